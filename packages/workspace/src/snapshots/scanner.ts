import { existsSync } from 'node:fs';
import { OrcaError } from '@orca/base';
import { onDisk, parentsOf } from '../git/names.ts';
import { capture, type Scan, type TrackedCache } from './capture.ts';
import { ChangeWatch } from './change-watch.ts';
import type { Layers } from './layers.ts';
import type { Store } from './store.ts';
import { TooLarge } from './survey.ts';
import { statIfThere } from './version.ts';

/** What a scan left out. Names are relative to the workspace. */
export interface Uncovered {
  workspace: string;
  ignored: string[];
  /** Too large or unreadable. */
  skipped: string[];
  /** Folders with a `.git`. Their other files are covered. */
  nested: string[];
  /** Orca's own. */
  excluded: Set<string>;
}

/** Finds how the whole workspace stands: from the kernel's events where it can, and otherwise by a scan. */
export class Scanner {
  readonly #tracked: TrackedCache = new Map();
  /** When each name last had an event. */
  readonly #heard = new Map<string, number>();
  /** Files that were taken from events since the last scan. */
  readonly #followed = new Set<string>();
  #last: { scan: Scan; id: string; store: Store; uncovered?: Uncovered } | undefined;
  #watch: ChangeWatch | undefined;
  #watchable = process.platform === 'linux';
  #interruption = new AbortController();
  /** A workspace that was too large from the start is not listed again at every step. */
  #tooLarge: TooLarge | undefined;

  constructor(
    private readonly open: () => Promise<Store>,
    private readonly layers: Layers,
  ) {}

  /** Returns a snapshot's id. Like `follow`, it must run alone. */
  async look(mustScan: boolean): Promise<string> {
    const store = await this.open();
    // A folder that cannot be read is for a scan to describe.
    const names = mustScan ? undefined : await this.#watch?.changed().catch(() => undefined);
    if (!names || !this.#last) {
      await this.unfollow();
      return (await this.#scan(store)).id;
    }
    try {
      this.#last.id = this.layers.add(this.#last.id, store.cwd, names);
    } catch (error) {
      // These events are gone, so the next look has to scan.
      await this.unfollow();
      throw error;
    }
    for (const name of names) this.#followed.add(store.prefix + name);
    return this.#last.id;
  }

  async follow(): Promise<void> {
    if (this.#watch || !this.#watchable) return;
    const { signal } = this.#interruption;
    const plain = await this.open();
    const store: Store = { ...plain, git: (args, options) => plain.git(args, { ...options, signal }) };
    const watch = new ChangeWatch(plain, this.#heard);
    try {
      const state = await watch.start(this.#last?.scan ?? (await this.#scan(store)), () => this.#scan(store));
      this.#watchable = state !== 'impossible';
      if (state === 'following') this.#watch = watch;
    } finally {
      if (!this.#watch) await watch.close();
    }
  }

  /** Fails a `follow` that is under way. */
  interrupt(): void {
    this.#interruption.abort();
    this.#interruption = new AbortController();
  }

  async unfollow(): Promise<void> {
    const watch = this.#watch;
    this.#watch = undefined;
    await watch?.close();
  }

  /** It holds until the next scan, since any event that could change it leads to one. */
  uncovered(): Uncovered {
    if (!this.#last) throw new OrcaError('The workspace has not been scanned.');
    return (this.#last.uncovered ??= leftOutOf(this.#last.scan, this.#last.store));
  }

  unheardChange(name: string): number | undefined {
    const changedAt = this.#last && statIfThere(onDisk(this.#last.store.cwd, name))?.ctimeMs;
    return changedAt && Math.floor(changedAt) > (this.#heard.get(name) ?? 0) ? changedAt : undefined;
  }

  async #scan(store: Store): Promise<Scan> {
    if (this.#tooLarge) throw this.#tooLarge;
    try {
      const scan = await capture(store, this.#tracked, this.#followed);
      this.#followed.clear();
      this.#last = { scan, id: scan.id, store };
      return scan;
    } catch (error) {
      if (error instanceof TooLarge && !this.#last) this.#tooLarge = error;
      throw error;
    }
  }
}

function leftOutOf({ held, ignored, skipped, nested }: Scan, { cwd, root, prefix, excluded }: Store): Uncovered {
  const inside = (names: Iterable<string>): string[] =>
    [...names].flatMap((name) => (name.startsWith(prefix) && name !== prefix ? name.slice(prefix.length) : []));
  // Git names a nested repository only while the index has nothing in it.
  const folders = new Set(nested);
  for (const name of held)
    if (!folders.has(name.slice(0, name.lastIndexOf('/')))) for (const parent of parentsOf(name)) folders.add(parent);
  return {
    workspace: cwd,
    ignored: inside(ignored),
    skipped: inside(skipped),
    nested: inside([...folders].filter((folder) => existsSync(onDisk(root, `${folder}/.git`)))),
    excluded: new Set(inside(excluded)),
  };
}
