import { basename } from 'node:path/posix';
import { isWithin, joinNames, onDisk, parentsOf } from '../git/names.ts';
import type { Scan } from './capture.ts';
import { ruleFiles } from './repository.ts';
import type { Store } from './store.ts';
import { MAX_FILE_BYTES, stampOf, statIfThere, TICK_MS } from './version.ts';
import { TreeWatch } from './watch.ts';

/** Git reads more than this sooner, and without holding up the other sessions in the process. */
const MAX_FILES = 200;
const MAX_BYTES = 16 * 2 ** 20;

/**
 * Knows which files have changed since a scan, so that a command needs no scan of its own. Whatever could change
 * which files count, such as a new folder or an ignore rule, ends it.
 */
export class ChangeWatch {
  readonly #watch: TreeWatch;
  /** Names that have had an event, and whether they came or went. */
  readonly #pending = new Map<string, boolean>();
  #scan: Scan | undefined;
  #rules = new Map<string, string | undefined>();

  /** `heard` gets the time of each name's last event. */
  constructor(
    private readonly store: Store,
    heard: Map<string, number>,
  ) {
    this.#watch = new TreeWatch(store.cwd, (name, moved) => {
      this.#pending.set(name, moved || this.#pending.get(name) === true);
      heard.set(name, Date.now());
    });
  }

  /** `earlier` tells which folders to watch. They are watched before `scan` begins, so no change falls between. */
  async start(earlier: Scan, scan: () => Promise<Scan>): Promise<'following' | 'unsettled' | 'impossible'> {
    const startedAt = Date.now();
    const passed = await this.#watch.cover(this.#outside(earlier));
    if (!passed) return 'impossible';
    this.#scan = await scan();
    const rules = (await ruleFiles(this.store, this.#scan.nested)).map((path) => [path, statIfThere(path)] as const);
    this.#rules = new Map(rules.map(([path, stats]) => [path, stats && stampOf(stats)]));
    const settled = rules.every(([, stats]) => !stats || stats.ctimeMs < startedAt - TICK_MS);
    return settled && passed.every(this.#outside(this.#scan)) ? 'following' : 'unsettled';
  }

  /** The files that may have changed since the last call, or undefined if only a scan can tell. */
  async changed(): Promise<string[] | undefined> {
    if (!this.#scan || !(await this.#watch.catchUp()) || this.#pending.size > MAX_FILES) return undefined;
    for (const [path, stamp] of this.#rules) {
      const stats = statIfThere(path);
      if (stamp !== (stats && stampOf(stats))) return undefined;
    }
    const { cwd, prefix, excluded } = this.store;
    const { held, ignored, skipped } = this.#scan;
    const events = [...this.#pending];
    this.#pending.clear();
    const [names, fresh]: [string[], string[]] = [[], []];
    let bytes = 0;
    for (const [name, moved] of events) {
      const full = prefix + name;
      if (isWithin(excluded, full)) continue;
      if (/^\.git(ignore)?$/.test(basename(name)) || this.#watch.folders.has(name) || skipped.has(full))
        return undefined;
      // A scan notes which ignored files were there, or undo would delete one that stops being ignored.
      if (ignored.has(full)) {
        if (moved) return undefined;
        continue;
      }
      const stats = statIfThere(onDisk(cwd, name));
      if (stats && !(stats.isFile() || stats.isSymbolicLink())) return undefined;
      if (stats && (stats.size > MAX_FILE_BYTES || (bytes += stats.size) > MAX_BYTES)) return undefined;
      if (stats && !held.has(full)) fresh.push(full);
      if (stats || held.delete(full)) names.push(name);
    }
    if (fresh.length > 0 && (await this.#mayIgnore(fresh))) return undefined;
    for (const name of fresh) held.add(name);
    return names;
  }

  close(): Promise<void> {
    return this.#watch.close();
  }

  /** Tests whether a folder is one that the scan holds nothing of, and would not look into. */
  #outside({ held, ignored }: Scan): (folder: string) => boolean {
    const { prefix, excluded } = this.store;
    const holding = new Set<string>();
    for (const name of held)
      if (!holding.has(name.slice(0, name.lastIndexOf('/')))) for (const parent of parentsOf(name)) holding.add(parent);
    return (folder) => {
      const full = prefix + folder;
      return excluded.has(full) || (isWithin(ignored, full) && !holding.has(full));
    };
  }

  #mayIgnore(names: string[]): Promise<boolean> {
    // This command refuses literal pathspecs, so `./` keeps a leading colon from being read as magic.
    const options = { input: joinNames(names.map((name) => `./${name}`)), variables: { GIT_LITERAL_PATHSPECS: '0' } };
    return this.store.git(['check-ignore', '--no-index', '-z', '--stdin'], options).then(
      () => true,
      (error: Error) => (error.cause as { code?: unknown } | undefined)?.code !== 1,
    );
  }
}
