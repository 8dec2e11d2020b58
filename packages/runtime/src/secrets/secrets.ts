// The secrets that Orca knows of, and the masks that stand for them.
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { Environment } from '@orca/base';
import { stampAt } from '@orca/base/files';
import type { Masks, MaskStream } from '@orca/tools';
import { mayHoldSecrets, readSecrets, userFiles, walkProject } from './files.ts';
import {
  KEY_MASK,
  MASKS,
  MIN_DISTINCT_CHARS,
  type Occurrence,
  occurrences,
  PUBLIC_CHARS,
  type Secret,
  unfinished,
} from './occurrences.ts';
import { encodings, likelyUrlPasswords, looksRandom, type NamedValue, secretsInVariable } from './recognize.ts';
import { TrackedText } from './tracked.ts';

const MAX_SECRETS = 5000;
/** Every text is searched for each form, and a value has about five. */
const MAX_ENCODED = 1000;
const MAX_NOTICED = 200;
/** How much of a project is searched before the first request, and then between two turns of the event loop. */
const ENTRIES_AT_ONCE = 300;
const ENTRIES_PER_FOLDER = 10;
/** Enough of a stream's past for a name and its separator. */
const CONTEXT_CHARS = 400;

export interface SecretSources {
  /** The endpoints' keys, in use or not. */
  apiKeys: string[];
  env: Environment;
  home: string;
  /** The top of the user's project. */
  root: string;
  /** More variables and headers, such as an MCP server's. */
  variables?: [name: string, value: string][];
}

/** Nothing is read until the first text is masked. A secret stays known after it has left its file. */
export class Secrets implements Masks {
  readonly apiKeys: string[];
  /** Whether the model has been sent a value already, as it has one that it made up. */
  alreadySent: (value: string) => boolean = () => false;
  readonly #sources: SecretSources;
  readonly #tracked: TrackedText;
  /** By name and value. */
  #known?: Map<string, Secret>;
  readonly #byMask = new Map<string, Secret>();
  readonly #namesUsed = new Map<string, number>();
  /** Those that were only seen in a URL, and in no file of secrets. */
  readonly #noticed = new Set<Secret>();
  readonly #inTrackedFiles = new Map<string, boolean>();
  readonly #ordinary = new Map<string, boolean>();
  readonly #fileVersions = new Map<string, string>();
  readonly #folderVersions = new Map<string, string>();
  /** The folders that launching left for later. */
  #unsearched?: ReturnType<typeof walkProject>;
  #encoded = 0;
  #survey?: { key: unknown; done: Promise<void> };

  constructor(sources: SecretSources) {
    this.#sources = sources;
    this.apiKeys = sources.apiKeys;
    this.#tracked = new TrackedText(sources.root, sources.env);
  }

  /** `ownWords` leaves a short or tracked value alone, for text that the model wrote and that will run as written. */
  mask(text: string, ownWords = false): string {
    return replace(text, this.#find(text, ownWords), 0, text.length);
  }

  stream(): MaskStream {
    let [past, held] = ['', ''];
    const take = (piece: string, last: boolean): string => {
      const text = past + held + piece;
      this.notice(text);
      const found = this.#find(text);
      let end = text.length;
      for (const { value } of last ? [] : this.#all().values()) {
        const { length } = unfinished(text, value);
        if (length > PUBLIC_CHARS) end = Math.min(end, Math.max(past.length, text.length - length));
      }
      for (const each of found) if (each.kind !== 'part' && each.start < end && end < each.end) end = each.end;
      const shown = replace(text, found, past.length, end);
      [past, held] = [text.slice(Math.max(0, end - CONTEXT_CHARS), end), text.slice(end)];
      return shown;
    };
    return { push: (piece) => take(piece, false), end: () => take('', true) };
  }

  unmask(text: string): string {
    this.#all();
    return text.replace(MASKS, (mask) => this.#byMask.get(mask)?.value ?? mask);
  }

  unmaskFor(file: string, text: string): { text: string; refused?: string } {
    if (!firstMask(text)) return { text };
    this.notice(file);
    const masksIn = (holder: string): Set<string> =>
      new Set(occurrences(holder, this.#all().values()).map(({ secret }) => secret.mask));
    const held = masksIn(file);
    const meanings = new Map<string, string | undefined>();
    for (const mask of new Set(text.match(MASKS))) {
      const value = this.#byMask.get(mask)?.value;
      if (held.has(mask)) meanings.set(mask, value);
      else if (file.includes(mask)) meanings.set(mask, mask);
      else if (value && masksIn(this.#tracked.find([value], 'lines')).has(mask)) meanings.set(mask, value);
      if (meanings.get(mask) === undefined) return { text, refused: mask };
    }
    return { text: text.replace(MASKS, (mask) => meanings.get(mask) ?? mask) };
  }

  /** Learns the passwords of the URLs in a file or a command's output. */
  notice(text: string): void {
    const known = this.#all();
    for (const found of likelyUrlPasswords(text)) {
      if (this.#noticed.size >= MAX_NOTICED) return;
      if ([...known.values()].some(({ value }) => value === found.value)) continue;
      for (const secret of this.#add(found)) this.#noticed.add(secret);
    }
  }

  /** Reads the files that have changed, any new one in `cwd`, and any that the words of a call name. */
  refresh(cwd: string, words = ''): void {
    this.#all();
    for (const word of words.split(/[\s"'`;|&<>()=]+/, 1000)) {
      const path = resolve(
        cwd,
        word.replace(/^(?:~|\$HOME)(?=\/)/, () => this.#sources.home),
      );
      if (mayHoldSecrets(basename(path)) || this.#fileVersions.has(path)) this.#read(path);
    }
    for (const folder of new Set([this.#sources.root, cwd])) {
      const version = stampAt(folder);
      if (version === this.#folderVersions.get(folder)) continue;
      this.#folderVersions.set(folder, version);
      const [top] = walkProject(folder);
      for (const path of top?.files ?? []) this.#read(path);
    }
    // Most of the user's files never exist, so only a survey looks for those again.
    for (const [path, version] of this.#fileVersions) if (version) this.#read(path);
  }

  /** A first prompt comes before any survey. It waits for one only if it holds what may be a pasted secret. */
  surveyFor(prompt: string): void {
    this.#all();
    if (this.#survey || (!looksRandom(prompt) && likelyUrlPasswords(prompt).length === 0)) return;
    while (this.#unsearched && this.#walkSome(this.#unsearched));
  }

  /** Searches the whole project, once for each `key`. */
  survey(key: unknown): Promise<void> {
    const search = async (): Promise<void> => {
      this.#all();
      for (const path of this.#fileVersions.keys()) this.#read(path);
      const folders = walkProject(this.#sources.root);
      while (this.#walkSome(folders)) await nextTick();
    };
    if (!this.#survey || this.#survey.key !== key) this.#survey = { key, done: search() };
    return this.#survey.done;
  }

  #all(): Map<string, Secret> {
    if (this.#known) return this.#known;
    const known = (this.#known = new Map<string, Secret>());
    const { env, home, root, variables = [] } = this.#sources;
    for (const key of this.apiKeys.filter(({ length }) => length >= MIN_DISTINCT_CHARS)) {
      // Wherever a key is cut, one half of it is still whole.
      const middle = key.length >> 1;
      const halves = middle < MIN_DISTINCT_CHARS ? [] : [key.slice(0, middle), key.slice(middle)];
      for (const value of [key, ...halves, ...encodings(key)])
        known.set(value, { name: 'API key', value, mask: KEY_MASK });
    }
    for (const [name, value] of [...Object.entries(env), ...variables])
      for (const found of secretsInVariable(name, value ?? '')) this.#learn(found);
    for (const path of userFiles(env, home)) this.#read(path);
    // Settings that belong to no project are loaded at the top of the disk.
    if (root !== dirname(root)) this.#walkSome((this.#unsearched = walkProject(root)));
    return known;
  }

  /** False once there are no more folders. */
  #walkSome(folders: ReturnType<typeof walkProject>): boolean {
    for (let spent = 0; spent < ENTRIES_AT_ONCE; ) {
      const { value, done } = folders.next();
      if (done) return false;
      for (const path of value.files) this.#read(path);
      spent += value.entries + ENTRIES_PER_FOLDER;
    }
    return true;
  }

  #read(path: string): void {
    const version = stampAt(path);
    if (version && version !== this.#fileVersions.get(path)) for (const found of readSecrets(path)) this.#learn(found);
    this.#fileVersions.set(path, version);
  }

  /** The encoded forms of a short value would be too short to tell from other text. */
  #learn(found: NamedValue): void {
    if (this.#add(found).length === 0 || found.value.length < MIN_DISTINCT_CHARS || this.#encoded >= MAX_ENCODED)
      return;
    for (const value of encodings(found.value))
      this.#encoded += this.#add({ name: `encoded ${found.name}`, value }).length;
  }

  /** Each value gets a mask of its own, so that the mask can be turned back. */
  #add({ name, value, after }: NamedValue): Secret[] {
    const known = this.#all();
    // A placeholder for a local server, or a path such as that of a key file.
    if (this.apiKeys.includes(value) || (isAbsolute(value) && existsSync(value))) return [];
    // A command's output is masked with a character for each byte.
    return [...new Set([value, Buffer.from(value).toString('latin1')])].flatMap((form) => {
      const id = `${name}\n${after}\n${form}`;
      if (known.has(id) || known.size - this.#encoded >= MAX_SECRETS) return [];
      const label = name.replace(/[^\w. -]/g, '_').slice(0, 120);
      const count = (this.#namesUsed.get(label) ?? 0) + 1;
      const secret = { name, value: form, after, mask: `[secret hidden: ${label}${count > 1 ? ` ${count}` : ''}]` };
      this.#namesUsed.set(label, count);
      this.#byMask.set(secret.mask, secret);
      known.set(id, secret);
      return [secret];
    });
  }

  #find(text: string, ownWords = false): Occurrence[] {
    const found = occurrences(text, this.#all().values());
    if (found.length === 0) return found;
    // Text is often masked twice, and a mask's own words are no secret.
    const masks = [...text.matchAll(MASKS)].map(({ index, 0: { length } }) => [index, index + length] as const);
    let [next, covered] = [0, 0];
    return found.filter(({ secret, start, end, kind }) => {
      while ((masks[next]?.[1] ?? Infinity) <= start) next++;
      const [from, to] = masks[next] ?? [Infinity, 0];
      if (end <= covered || (from <= start && end <= to)) return false;
      const named = kind === 'named' && !ownWords && !this.#noticed.has(secret);
      const hidden = secret.mask === KEY_MASK || named || !this.#isOrdinary(secret);
      if (hidden) covered = end;
      return hidden;
    });
  }

  /** Whether masking the value wherever it stands would damage text that is no secret. */
  #isOrdinary(secret: Secret): boolean {
    const { value } = secret;
    const isShort = (each: Secret): boolean => each.value.length < MIN_DISTINCT_CHARS && !this.#noticed.has(each);
    if (isShort(secret)) return true;
    if (!this.#inTrackedFiles.has(value)) {
      const values = [...this.#all().values()]
        .filter((each) => !isShort(each) && !this.#inTrackedFiles.has(each.value))
        .map((each) => each.value);
      const matches = this.#tracked.find(values, 'matches');
      for (const each of values) this.#inTrackedFiles.set(each, matches.includes(each));
    }
    if (!this.#ordinary.has(value)) {
      const isPublic = this.#inTrackedFiles.get(value) || this.#sources.root.includes(value) || this.alreadySent(value);
      this.#ordinary.set(value, isPublic);
    }
    return this.#ordinary.get(value) === true;
  }
}

export function firstMask(text: string): string | undefined {
  return text.match(MASKS)?.[0];
}

/** The part of `text` between `from` and `to`, masked. */
function replace(text: string, found: Occurrence[], from: number, to: number): string {
  let [shown, position] = ['', from];
  for (const { secret, start, end, kind } of found) {
    if (end <= position || end > to) continue;
    const isPart = kind === 'part' && secret.mask !== KEY_MASK;
    shown += text.slice(position, start) + (isPart ? secret.mask.replace(': ', ': part of ') : secret.mask);
    position = end;
  }
  return shown + text.slice(position, to);
}
