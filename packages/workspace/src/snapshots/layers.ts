// Snapshots of named files, which need no scan and no git. Each is a layer over an earlier snapshot, and a line in
// one log. So is a small edit's content, since a file of its own would take a whole disk block.
// The files are few and small, and reading them in place takes a fraction of a trip through the thread pool.
import { appendFileSync, existsSync, linkSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync, inflateSync } from 'node:zlib';
import { sha256, writePrivateSync } from '@orca/base/files';
import * as z from 'zod';
import { codeOf, OrcaError, parseJson } from '@orca/base';
import { onDisk } from '../git/names.ts';
import { folded, spellingOf } from './spelling.ts';
import {
  blobHeader,
  blockerOf,
  type FileState,
  readVersion,
  same,
  stampOf,
  statIfThere,
  type Version,
} from './version.ts';

const PREFIX = 'files-';
const MAX_SPLICE_BYTES = 4096;
const MAX_SPLICES_IN_A_ROW = 100;
const RECENT_BLOBS = 4;
/** A file this young may change again without its timestamp doing so. */
export const YOUNG_MS = 2000;

const versionSchema = z.object({ blob: z.string(), mode: z.union([z.number(), z.literal('symlink')]) });
const layerSchema = z.object({
  id: z.string(),
  on: z.string().optional(),
  files: z.array(z.tuple([z.string(), z.union([versionSchema, z.literal('skipped'), z.null()])])),
});
/** A blob that is `base` with all but its first `head` and last `tail` bytes replaced. */
const spliceSchema = z.object({
  blob: z.string(),
  base: z.string(),
  head: z.number(),
  tail: z.number(),
  middle: z.string(),
});
const lineSchema = z.union([layerSchema, spliceSchema]);
type Splice = z.output<typeof spliceSchema>;

/** `scan` is the scan at the bottom, if there has been one, and `files` outrank it. */
export interface Layered {
  scan: string | undefined;
  files: ReadonlyMap<string, FileState>;
}

export class Layers {
  readonly #layers = new Map<string, z.output<typeof layerSchema>>();
  readonly #splices = new Map<string, Splice>();
  readonly #recent = new Map<string, Buffer>();
  readonly #known = new Map<string, { stamp: string; version: Version }>();
  #loaded = false;

  constructor(private readonly folder: string) {}

  /** The id of `on` with these files as they are now. Equal contents get equal ids. */
  add(on: string | undefined, workspace: string, names: Iterable<string>): string {
    if (!this.#loaded) this.#load();
    const below = this.resolve(on).files;
    const entries = new Map<string, FileState>();
    const [wanted, twins] = [new Set(names), new Set<string>()];
    const look = (name: string): void => {
      const entry = this.#keep(workspace, name, below.get(name));
      const spelling = typeof entry === 'object' ? spellingOf(workspace, name) : name;
      entries.set(name, spelling === name ? entry : undefined);
      wanted.add(spelling);
      // Writing a file under another spelling may have renamed it.
      if (entry && below.has(name) && !below.get(name)) twins.add(folded(name));
    };
    for (const name of wanted) look(name);
    for (const name of twins.size > 0 ? below.keys() : []) if (twins.has(folded(name)) && !wanted.has(name)) look(name);
    return this.put(on, entries);
  }

  /** The id of `on` with these entries. */
  put(on: string | undefined, entries: ReadonlyMap<string, FileState>): string {
    if (!this.#loaded) this.#load();
    const { scan, files: below } = this.resolve(on);
    const changed = [...entries].filter(([name, entry]) => !below.has(name) || !same(below.get(name), entry));
    if (on && changed.length === 0) return on;
    const all = [...new Map([...below, ...changed])].sort(([a], [b]) => (a < b ? -1 : 1));
    const id = PREFIX + sha256(JSON.stringify([scan, all]), 24);
    if (!this.#layers.has(id)) this.#append({ id, on, files: changed.map(([name, entry]) => [name, entry ?? null]) });
    return id;
  }

  resolve(id: string | undefined): Layered {
    const files = new Map<string, FileState>();
    let at = id;
    while (at?.startsWith(PREFIX)) {
      if (!this.#layers.has(at)) this.#load();
      const layer = this.#layers.get(at);
      if (!layer) throw new OrcaError(`The snapshot ${at} is not in ${this.folder}.`);
      for (const [name, entry] of layer.files) if (!files.has(name)) files.set(name, entry ?? undefined);
      at = layer.on;
    }
    return { scan: at, files };
  }

  /** Undefined for a blob that only git can read. */
  read(blob: string): Buffer | undefined {
    const recent = this.#recent.get(blob);
    if (recent) return recent;
    const splice = this.#splices.get(blob);
    if (!splice) {
      if (!existsSync(this.#pathOf(blob))) return undefined;
      const object = inflateSync(readFileSync(this.#pathOf(blob)));
      return object.subarray(object.indexOf(0) + 1);
    }
    const base = this.read(splice.base);
    const middle = Buffer.from(splice.middle, 'base64');
    return base && Buffer.concat([base.subarray(0, splice.head), middle, base.subarray(base.length - splice.tail)]);
  }

  /** Takes in a loose object that lies elsewhere under Orca's home. If that is gone, undo says so. */
  adopt(blob: string, path: string): void {
    const own = this.#pathOf(blob);
    if (existsSync(own) || !existsSync(path)) return;
    mkdirSync(dirname(own), { recursive: true, mode: 0o700 });
    try {
      linkSync(path, own);
    } catch {
      writePrivateSync(own, readFileSync(path));
    }
  }

  /** Makes a blob one that git can read. */
  publish(blob: string): void {
    const bytes = this.#splices.has(blob) && !existsSync(this.#pathOf(blob)) && this.read(blob);
    if (bytes) this.#writeObject(blob, bytes);
  }

  #keep(workspace: string, name: string, earlier: FileState): FileState {
    const path = onDisk(workspace, name);
    let found: ReturnType<typeof readVersion>;
    let stamp: string | undefined;
    try {
      const stats = blockerOf(workspace, name) ? undefined : statIfThere(path);
      if (!stats) return undefined;
      if (stats.ctimeMs < Date.now() - YOUNG_MS) stamp = stampOf(stats);
      const known = this.#known.get(name);
      if (known && known.stamp === stamp) return known.version;
      found = readVersion(path);
    } catch (error) {
      if (!codeOf(error)) throw error;
      return 'skipped';
    }
    if (typeof found !== 'object') return found;
    const { version, bytes } = found;
    if (!this.#splices.has(version.blob) && !existsSync(this.#pathOf(version.blob))) {
      const splice = typeof earlier === 'object' && this.#spliceOf(earlier.blob, version.blob, bytes);
      if (splice) this.#append(splice);
      else this.#writeObject(version.blob, bytes);
    }
    if (stamp) this.#known.set(name, { stamp, version });
    this.#recent.set(version.blob, bytes);
    for (const blob of [...this.#recent.keys()].slice(0, -RECENT_BLOBS)) this.#recent.delete(blob);
    return version;
  }

  #spliceOf(base: string, blob: string, bytes: Buffer): Splice | undefined {
    let depth = 0;
    for (let splice = this.#splices.get(base); splice; splice = this.#splices.get(splice.base)) depth++;
    const old = depth < MAX_SPLICES_IN_A_ROW && this.read(base);
    if (!old) return undefined;
    const shorter = Math.min(old.length, bytes.length);
    let [head, tail] = [0, 0];
    while (head < shorter && old[head] === bytes[head]) head++;
    while (head + tail < shorter && old[old.length - 1 - tail] === bytes[bytes.length - 1 - tail]) tail++;
    const middle = bytes.subarray(head, bytes.length - tail);
    return middle.length > MAX_SPLICE_BYTES ? undefined : { blob, base, head, tail, middle: middle.toString('base64') };
  }

  #pathOf(blob: string): string {
    return join(this.folder, 'objects', blob.slice(0, 2), blob.slice(2));
  }

  #writeObject(blob: string, bytes: Buffer): void {
    writePrivateSync(this.#pathOf(blob), deflateSync(Buffer.concat([blobHeader(bytes), bytes]), { level: 1 }));
  }

  #append(line: z.output<typeof lineSchema>): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    // The line break comes first, so that a line torn by a crash spoils no other.
    appendFileSync(join(this.folder, 'layers'), `\n${JSON.stringify(line)}`, { mode: 0o600 });
    this.#remember(line);
  }

  #remember(line: z.output<typeof lineSchema>): void {
    // The first line for an id stands, so no chain can lead back to itself.
    if ('id' in line) this.#layers.set(line.id, this.#layers.get(line.id) ?? line);
    else this.#splices.set(line.blob, this.#splices.get(line.blob) ?? line);
  }

  #load(): void {
    this.#loaded = true;
    const path = join(this.folder, 'layers');
    for (const text of existsSync(path) ? readFileSync(path, 'utf8').split('\n') : []) {
      // Nothing refers to a line that was never finished.
      const { data } = lineSchema.safeParse(parseJson(text));
      if (data) this.#remember(data);
    }
  }
}
