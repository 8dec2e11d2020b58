import { basename, join } from 'node:path';
import { codeOf, createQueue, messageOf, OrcaError } from '@orca/base';
import { writePrivateSync } from '@orca/base/files';
import { toText } from '../git/names.ts';
import { dropLargeIndex } from './capture.ts';
import { compare } from './compare.ts';
import { Layers } from './layers.ts';
import { Scanner, type Uncovered } from './scanner.ts';
import { openStore, type Store, type StoreOptions } from './store.ts';
import { byName, type FileChange, type FileState, same, type Version } from './version.ts';

export interface SnapshotOptions extends StoreOptions {
  /** What goes before a real path to reach the file that the session's tools see. Scans never use it. */
  root?: () => string;
}

export interface Step {
  before: string;
  after: string;
  /** It holds what a backup found of the same work as the step before it, if that changed anything. */
  backup?: boolean;
}

/** The workspace's files at moments in time, kept in a private git store. Names are as in names.ts. */
export class Snapshots {
  readonly #options: SnapshotOptions;
  readonly #layers: Layers;
  readonly #scanner: Scanner;
  /** One piece of work at a time, since all share an index. */
  readonly #queue = createQueue();
  #store: Promise<Store> | undefined;

  constructor(options: SnapshotOptions) {
    this.#options = options;
    this.#layers = new Layers(options.store);
    this.#scanner = new Scanner(() => this.#open(), this.#layers);
  }

  /** Where this process finds the files that are named to it. */
  get workspace(): string {
    return (this.#options.root?.() ?? '') + this.#options.cwd;
  }

  /**
   * Takes the whole workspace, and returns an opaque id. Ids may differ where `changes` finds nothing, as when an
   * ignored file appears. `names` are covered even if they are ignored, large or outside.
   */
  take(names: Iterable<string> = [], { scan = false } = {}): Promise<string> {
    return this.withStore(async () => this.#layers.add(await this.#scanner.look(scan), this.workspace, names));
  }

  /** Does now, while there is time, what lets the next `take` do without a scan. */
  prepare(): Promise<void> {
    return this.withStore(() => this.#scanner.follow());
  }

  /** What the last `take` left out. */
  uncovered(): Uncovered {
    return this.#scanner.uncovered();
  }

  /** Makes a step of changes that a backup found. `objects` are the paths of the blobs that undoing it needs. */
  adopt(changes: readonly FileChange[], objects: ReadonlyMap<string, string>): Promise<Step> {
    return explained(() => {
      for (const [blob, path] of objects) this.#layers.adopt(blob, path);
      const idOf = (side: 'from' | 'to'): string =>
        this.#layers.put(undefined, new Map(changes.map((change) => [change.name, change[side]])));
      return { before: idOf('from'), after: idOf('to'), backup: true };
    });
  }

  /** Writes out a version that undo could not put back, and returns the file's path. */
  async setAside(name: string, version: Version): Promise<string | undefined> {
    const bytes = (await this.read([version])).get(version.blob);
    const path = join(this.#options.store, 'earlier', version.blob.slice(0, 8), basename(toText(name)));
    if (bytes) await explained(() => writePrivateSync(path, bytes));
    return bytes && path;
  }

  /** When a file last changed, if that raised no event, as a write through memory or through a hard link does not. */
  unheardChange(name: string): number | undefined {
    return this.#scanner.unheardChange(name);
  }

  /** Gives up the watches and processes that make steps quick. Everything still works afterwards. */
  rest(): Promise<void> {
    this.#scanner.interrupt();
    return this.#queue(async () => {
      await this.#scanner.unfollow();
      (await this.#store?.catch(() => undefined))?.objects.close();
    });
  }

  /** For a store that this process has finished with. */
  async close(): Promise<void> {
    await this.rest();
    const store = await this.#store?.catch(() => undefined);
    if (store) await dropLargeIndex(store);
  }

  /** Looks at these files alone, and takes the rest to be as in the snapshot `on`. It starts no process. */
  takeFiles(names: Iterable<string>, on?: string): Promise<string> {
    return explained(() => this.#layers.add(on, this.workspace, names));
  }

  /** The scan that a snapshot rests on. It has none if only named files had been looked at by then. */
  scanOf(id: string): string | undefined {
    return this.#layers.resolve(id).scan;
  }

  /** The paths that differ, relative to the workspace, and which of them are new or gone. */
  async changes(before: string, after: string): Promise<Record<'files' | 'created' | 'deleted', string[]>> {
    return pathsOf(await this.compare(before, after));
  }

  async compare(before: string, after: string): Promise<FileChange[]> {
    if (before === after) return [];
    return explained(() => compare(() => this.#open(), this.#layers.resolve(before), this.#layers.resolve(after)));
  }

  /** Each file from how the steps first found it to how they last left it. */
  async netChanges(steps: readonly Step[]): Promise<FileChange[]> {
    const net = new Map<string, FileChange>();
    for (const { before, after } of steps)
      for (const change of await this.compare(before, after))
        net.set(change.name, { ...change, from: (net.get(change.name) ?? change).from });
    return [...net.values()].filter(({ from, to }) => !same(from, to)).sort(byName);
  }

  /** The contents of these versions, by blob. One that the store has lost is left out. */
  read(entries: readonly FileState[]): Promise<Map<string, Buffer>> {
    return explained(async () => {
      const found = blobsOf(entries).map(async (blob) => {
        const bytes = this.#layers.read(blob) ?? (await (await this.#open()).objects.read(blob));
        return bytes ? [[blob, bytes] as const] : [];
      });
      return new Map((await Promise.all(found)).flat());
    });
  }

  /** For work with git itself, which can then read both sides of `changes`. */
  withStore<Result>(work: (store: Store) => Promise<Result>, changes: readonly FileChange[] = []): Promise<Result> {
    return explained(() =>
      this.#queue(async () => {
        for (const blob of blobsOf(changes.flatMap(({ from, to }) => [from, to]))) this.#layers.publish(blob);
        return work(await this.#open());
      }),
    );
  }

  #open(): Promise<Store> {
    return (this.#store ??= openStore(this.#options).catch((error: unknown) => {
      this.#store = undefined;
      throw error;
    }));
  }
}

async function explained<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const fromDisk = /^(E[A-Z]+|Z_\w+)$/.test(codeOf(error) ?? '');
    throw fromDisk ? new OrcaError(`Snapshots failed: ${messageOf(error)}`) : error;
  }
}

export function pathsOf(changes: readonly FileChange[]): Record<'files' | 'created' | 'deleted', string[]> {
  const paths = (wanted: (change: FileChange) => boolean): string[] =>
    changes.filter(wanted).map(({ name }) => toText(name));
  return { files: paths(() => true), created: paths(({ from }) => !from), deleted: paths(({ to }) => !to) };
}

function blobsOf(entries: readonly FileState[]): string[] {
  return [...new Set(entries.flatMap((entry) => (typeof entry === 'object' ? entry.blob : [])))];
}
