// Sorts what snapshots leave out into what is cheap to copy and what has to be read-only instead.
import { accessSync, constants, readdirSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { codeOf } from '@orca/base';
import { isWithin, onDisk, parentsOf, toName, toText } from '../git/names.ts';
import type { Uncovered } from '../snapshots/scanner.ts';
import { statIfThere } from '../snapshots/version.ts';
import { isInOutput, isMarked, isRegenerable, looksBuilt } from './regenerable.ts';

export const MAX_COPY_BYTES = 64 * 2 ** 20;
export const LIMITS: Limits = { bytes: 128 * 2 ** 20, files: 5000 };
/** Each read-only path is a mount, which adds a millisecond to a command. Past this many, their folder is one mount. */
const MAX_UNCOPIED_IN_FOLDER = 8;
const MAX_UNCOPIED = 200;
/** A build rewrites its output often, so only this much of it is looked at and copied. */
const IN_OUTPUT = { entries: 500, bytes: 16 * 2 ** 20, fileBytes: 2 ** 20 };

export interface Limits {
  bytes: number;
  files: number;
}

/** Names are relative to the workspace, which is itself `.`. */
export interface Inventory {
  files: Map<string, Stats>;
  uncopied: string[];
  /** The ignored folders that were looked into. */
  folders: string[];
  /** The checkouts found in those. */
  repositories: string[];
  /** Folders of build output, in which only some files have a copy, and none is read-only. */
  output: string[];
}

/** A file, or a folder with all that is in it. */
interface Part extends Omit<Inventory, 'files' | 'output'> {
  name: string;
  files: [string, Stats][];
  bytes: number;
}

function emptyPart(name: string): Part {
  return { name, files: [], uncopied: [], folders: [], repositories: [], bytes: 0 };
}

function uncopiedPart(name: string): Part {
  // A mount's path has to be text.
  return toName(toText(name)) === name ? { ...emptyPart(name), uncopied: [name] } : uncopiedPart(posix.dirname(name));
}

/** The parts of one folder. Whenever they pass the limits, the heaviest gives up its copy. */
class Selection {
  readonly #parts: Part[] = [];
  #bytes = 0;
  #files = 0;
  uncopied = 0;

  constructor(private readonly limits: Limits) {}

  add(part: Part): void {
    this.#count(part, 1);
    this.#parts.push(part);
    while (this.#bytes > this.limits.bytes || this.#files > this.limits.files) {
      const weigh = ({ bytes, files }: Part): number => (this.#bytes > this.limits.bytes ? bytes : files.length);
      const heaviest = this.#parts.reduce((a, b) => (weigh(b) >= weigh(a) ? b : a));
      this.#count(heaviest, -1);
      this.#count(Object.assign(heaviest, uncopiedPart(heaviest.name)), 1);
    }
  }

  merge(name: string): Part {
    const all = <Item>(pick: (part: Part) => Item[]): Item[] => this.#parts.flatMap(pick);
    return {
      name,
      bytes: this.#bytes,
      files: all(({ files }) => files),
      uncopied: all(({ uncopied }) => uncopied),
      folders: all(({ folders }) => folders),
      repositories: all(({ repositories }) => repositories),
    };
  }

  #count({ bytes, files, uncopied }: Part, sign: 1 | -1): void {
    this.#bytes += sign * bytes;
    this.#files += sign * files.length;
    this.uncopied += sign * uncopied.length;
  }
}

/** `settled` are names that were too large a moment ago, and are not measured again. */
export async function takeInventory(
  { workspace, ignored, skipped, excluded, nested }: Uncovered,
  limits: Limits,
  settled: ReadonlySet<string>,
): Promise<Inventory> {
  let looks = 0;
  const output: string[] = [];

  async function look(name: string, isIgnored = true): Promise<Part> {
    // Other sessions share this process.
    if (++looks % 1000 === 0) await new Promise(setImmediate);
    try {
      const stats = excluded.has(name) ? undefined : statIfThere(onDisk(workspace, name));
      if (!stats) return emptyPart(name);
      if (isIgnored && isRegenerable(workspace, name, stats)) {
        if (stats.isDirectory() && isInOutput(posix.basename(name)) && !isMarked(workspace, name)) output.push(name);
        return emptyPart(name);
      }
      if (stats.isDirectory()) return settled.has(name) ? uncopiedPart(name) : await lookInto(name);
      if (!stats.isFile() && !stats.isSymbolicLink()) return emptyPart(name);
      if (stats.size > MAX_COPY_BYTES) return uncopiedPart(name);
      if (stats.isFile()) accessSync(onDisk(workspace, name), constants.R_OK);
      return { ...emptyPart(name), files: [[name, stats]], bytes: stats.size };
    } catch (error) {
      if (!codeOf(error)) throw error;
      return codeOf(error) === 'ENOENT' ? emptyPart(name) : uncopiedPart(name);
    }
  }

  async function lookInto(folder: string): Promise<Part> {
    const entries = readdirSync(onDisk(workspace, folder), 'latin1');
    if (entries.length > limits.files) return uncopiedPart(folder);
    const selection = new Selection(limits);
    for (const entry of entries) {
      selection.add(entry === '.git' ? await lookAtGit(folder) : await look(`${folder}/${entry}`));
      if (selection.uncopied > MAX_UNCOPIED_IN_FOLDER) return uncopiedPart(folder);
    }
    const part = selection.merge(folder);
    // With nothing in it to keep writable, one mount does for all.
    return part.files.length === 0 && part.uncopied.length > 1
      ? uncopiedPart(folder)
      : { ...part, folders: [folder, ...part.folders] };
  }

  /** A repository's history is kept in a vault, which knows nothing of its hooks or of a `.git` that is a file. */
  async function lookAtGit(checkout: string): Promise<Part> {
    const name = `${checkout}/.git`;
    if (!statIfThere(onDisk(workspace, name))?.isDirectory()) return look(name, false);
    return { ...(await look(`${name}/hooks`)), repositories: [checkout] };
  }

  const parts: Part[] = [];
  for (const name of ignored) parts.push(await look(name));
  const marked = new Set([...new Set(skipped.flatMap(parentsOf))].filter((folder) => isMarked(workspace, folder)));
  for (const name of skipped) if (!isWithin(marked, name)) parts.push(await look(name, false));
  for (const name of nested) parts.push(await lookAtGit(name));
  const selection = new Selection(limits);
  // Lightest first, so that no number of larger things can crowd out a `.env`.
  for (const part of parts.sort((a, b) => a.bytes - b.bytes))
    selection.add(selection.uncopied > limits.files ? uncopiedPart(part.name) : part);
  const { files, uncopied, folders, repositories } = selection.merge('.');
  const strays = lookThroughOutput(workspace, output);
  return {
    files: new Map([...files, ...strays.files]),
    uncopied,
    folders: [...folders, ...strays.folders],
    repositories,
    output,
  };
}

/** The files in build output that someone may have put there by hand: small ones, and the shallowest first. */
function lookThroughOutput(workspace: string, output: string[]): Pick<Part, 'files' | 'folders'> {
  const [files, folders]: [Part['files'], string[]] = [[], []];
  let { entries, bytes } = IN_OUTPUT;
  const queue = [...output];
  for (const name of queue) {
    try {
      const stats = statIfThere(onDisk(workspace, name));
      if (!stats || name.endsWith('/.git') || (!output.includes(name) && isRegenerable(workspace, name, stats)))
        continue;
      if (stats.isDirectory() && entries > 0) {
        const names = readdirSync(onDisk(workspace, name), 'latin1').map((entry) => `${name}/${entry}`);
        const likeliest = [...names.filter((each) => !looksBuilt(each)), ...names.filter(looksBuilt)].slice(0, entries);
        entries -= likeliest.length;
        folders.push(name);
        queue.push(...likeliest);
      } else if (stats.isFile() && stats.size <= Math.min(bytes, IN_OUTPUT.fileBytes)) {
        accessSync(onDisk(workspace, name), constants.R_OK);
        bytes -= stats.size;
        files.push([name, stats]);
      }
    } catch (error) {
      if (!codeOf(error)) throw error;
    }
  }
  return { files, folders };
}

/** Few enough paths to mount, which together hold all of `names`. */
export function fewMounts(names: readonly string[]): string[] {
  let mounts = [...new Set(names)];
  for (let most = MAX_UNCOPIED_IN_FOLDER; ; most = 0) {
    const counts = new Map<string, number>();
    for (const folder of mounts.map((name) => posix.dirname(name))) counts.set(folder, (counts.get(folder) ?? 0) + 1);
    const isCrowded = (folder: string): boolean => folder !== '.' && (counts.get(folder) ?? 0) > most;
    const fewer = [...new Set(mounts.map((name) => (isCrowded(posix.dirname(name)) ? posix.dirname(name) : name)))];
    if (fewer.length <= MAX_UNCOPIED) return fewer.sort();
    if (counts.size === 1 && counts.has('.')) return ['.'];
    mounts = fewer;
  }
}
