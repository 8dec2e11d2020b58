import { existsSync, mkdirSync, statfsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { codeOf, createQueue } from '@orca/base';
import { isWithin, onDisk } from '../git/names.ts';
import { YOUNG_MS } from '../snapshots/layers.ts';
import type { Uncovered } from '../snapshots/scanner.ts';
import type { Snapshots, Step } from '../snapshots/snapshots.ts';
import { spellingOf } from '../snapshots/spelling.ts';
import {
  blobOf,
  blockerOf,
  byName,
  type FileChange,
  type FileState,
  readVersion,
  same,
  stampOf,
  statIfThere,
  TICK_MS,
} from '../snapshots/version.ts';
import { fewMounts, type Inventory, LIMITS, type Limits, MAX_COPY_BYTES, takeInventory } from './inventory.ts';
import { InventoryWatch } from './inventory-watch.ts';
import { type Copy, type List, Pool } from './pool.ts';
import { looksBuilt } from './regenerable.ts';

/** The list from which the folder's next session starts. */
const LATEST = 'latest';
const LOG = /\.log$|(?:^|\/)logs?\//;
/** An open IDE rewrites this whenever a tab moves. */
const IDE_STATE = /(?:^|\/)\.idea\/workspace\.xml$/;

interface BackupOptions {
  /** Shared by all the sessions of a folder. */
  pool: string;
  session: string;
  snapshots: Snapshots;
  limits?: Limits;
}

/**
 * Covers, for one turn, the files that snapshots leave out because they are ignored or large. It keeps a current copy
 * of each, and makes a change to one into a step that undo treats like any other. Names are relative to the workspace.
 */
export class Backup {
  readonly #snapshots: Snapshots;
  readonly #session: string;
  readonly #pool: Pool;
  readonly #limits: Limits;
  readonly #watch: InventoryWatch;
  readonly #queue = createQueue();
  #current?: { copies: List['copies']; inventory: Inventory; source: Uncovered };
  /** What the next change is measured from. */
  #before?: List;
  #published?: List;
  /** How the steps left each file. Undo goes back to before the first, so the versions between need no keeping. */
  readonly #left = new Map<string, FileState>();
  readonly #superseded = new Set<string>();
  /** When commands ran. */
  readonly #spans: { from: number; to: number }[] = [];

  constructor({ pool, session, snapshots, limits = LIMITS }: BackupOptions) {
    this.#snapshots = snapshots;
    this.#session = session;
    this.#pool = new Pool(pool);
    this.#watch = new InventoryWatch(snapshots.workspace);
    mkdirSync(pool, { recursive: true, mode: 0o700 });
    const { bavail, bsize } = statfsSync(pool);
    this.#limits = { ...limits, bytes: Math.min(limits.bytes, (bavail * bsize) / 4) };
  }

  /** The checkouts inside the workspace, but for those that the turn made. */
  get repositories(): string[] {
    return (this.#current?.inventory.repositories ?? []).filter((name) => !this.isFromThisTurn(`${name}/.git`)).sort();
  }

  /** What commands must not change, together with `more`. */
  readOnly(more: readonly string[] = []): string[] {
    return fewMounts([...this.#guarded(), ...more]);
  }

  /** Undo would only remove such a file or folder, so it needs no guard. */
  isFromThisTurn(name: string): boolean {
    // It is zero on a disk that does not record it.
    const bornAt = (this.#spans.length > 0 && statIfThere(onDisk(this.#snapshots.workspace, name))?.birthtimeMs) || 0;
    return this.#spans.some(({ from, to }) => bornAt >= from && bornAt <= to);
  }

  /** Brings the copies up to date with the last snapshot of the whole workspace. */
  refresh(): Promise<Omit<List, 'takenAt'>> {
    return this.#queue(() => this.#refresh());
  }

  async #refresh(): Promise<Omit<List, 'takenAt'>> {
    const source = this.#snapshots.uncovered();
    const isQuiet = (await this.#watch.isQuiet()) && isDeepStrictEqual(this.#current?.source, source);
    const { copies, inventory } = isQuiet && this.#current ? this.#current : await this.#copyAll(source);
    return { copies, uncopied: inventory.uncopied, guarded: this.#guarded() };
  }

  /** Call it before commands run, once the last ones' changes are in the journal. What it notes outlives a crash. */
  async begin(): Promise<void> {
    const list = { ...(await this.refresh()), takenAt: Date.now() };
    this.#before = list;
    if (isDeepStrictEqual({ ...this.#published, takenAt: list.takenAt }, list)) return;
    this.#publish(this.#session, (this.#published = list));
  }

  /**
   * What has changed since `begin` or the last call, in this process or a dead one. `scanned` are the changes that
   * snapshots found over the same time. They stand, unless a file crossed their size limit.
   */
  async measure(scanned: readonly FileChange[]): Promise<{ step: Step; changes: FileChange[] } | undefined> {
    const before = this.#before ?? this.#pool.readList(this.#session);
    if (!before) return undefined;
    this.#spans.push({ from: before.takenAt - TICK_MS, to: Date.now() + 1 });
    const now = { ...(await this.refresh()), takenAt: Date.now() };
    const changes = now.copies === before.copies ? [] : await this.#compare(before, now, scanned);
    this.#before = now;
    if (changes.length === 0) return undefined;
    const objects = new Map<string, string>();
    for (const { name, from, to } of changes) {
      const isOurs = typeof from === 'object' && from.blob === before.copies.get(name)?.blob;
      if (isOurs && !same(this.#left.get(name), from)) objects.set(from.blob, this.#pool.pathOf(from.blob));
      this.#left.set(name, to);
    }
    return { step: await this.#snapshots.adopt(changes, objects), changes };
  }

  /** `measured` is false while a step's changes have yet to reach the journal, since its copies must stay until then. */
  async close(measured = true): Promise<void> {
    await this.#queue(() => this.#watch.close());
    if (!measured || !this.#current) return;
    this.#pool.dropList(this.#session);
    this.#published = undefined;
    this.#publish(LATEST, { copies: this.#current.copies, uncopied: [], guarded: [], takenAt: Date.now() });
  }

  #publish(owner: string, list: List): void {
    this.#pool.writeList(owner, list);
    if (this.#superseded.size > 0) this.#pool.prune(this.#superseded);
  }

  #guarded(): string[] {
    return (this.#current?.inventory.uncopied ?? []).filter((name) => !this.isFromThisTurn(name));
  }

  async #copyAll(source: Uncovered): Promise<{ copies: List['copies']; inventory: Inventory }> {
    const earlier = this.#current?.copies ?? this.#pool.readList(LATEST)?.copies;
    const inventory = await takeInventory(source, this.#limits, new Set(this.#current?.inventory.uncopied));
    const copies = new Map<string, Copy>();
    for (const [name, stats] of inventory.files) {
      const known = earlier?.get(name);
      // Another session may have pruned a copy that this one's list does not name.
      const isKept =
        known && (this.#published?.copies.get(name) === known || existsSync(this.#pool.pathOf(known.blob)));
      const copy = isKept && known.stamp === stampOf(stats) ? known : await this.#copy(name);
      if (copy) copies.set(name, copy);
    }
    for (const [name, { blob }] of earlier ?? []) if (copies.get(name)?.blob !== blob) this.#superseded.add(blob);
    await this.#watch.follow(inventory);
    this.#current = { copies, inventory, source };
    return this.#current;
  }

  async #copy(name: string): Promise<Copy | undefined> {
    // Other sessions share this process.
    await new Promise(setImmediate);
    try {
      return this.#pool.copy(onDisk(this.#snapshots.workspace, name));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  async #compare(before: List, now: List, scanned: readonly FileChange[]): Promise<FileChange[]> {
    const changes: FileChange[] = [];
    const seenBySnapshots = new Map(scanned.map((change) => [change.name, change]));
    const uncopied = new Set(before.uncopied);
    const output = new Set(this.#current?.inventory.output);
    for (const name of new Set([...before.copies.keys(), ...now.copies.keys()])) {
      const [was, seen] = [before.copies.get(name), seenBySnapshots.get(name)];
      if (seen && seen.from !== 'skipped' && seen.to !== 'skipped') continue;
      // A file that only came into view, as by a new ignore rule, is not the step's to remove.
      const isKnown = seen ? seen.from !== 'skipped' : !isWithin(uncopied, name) && this.#isNew(name, before);
      if (!was && !isKnown) continue;
      const is = now.copies.get(name) ?? (await this.#lookAgain(name, was));
      const change = { name, from: entryOf(was) ?? seen?.from, to: entryOf(is) };
      // What a build adds or rewrites stays. Put back, it would look newer than its sources, and not be built again.
      if (!seen && change.to && isWithin(output, name) && (!was || looksBuilt(name))) continue;
      if (!same(change.from, change.to) && (seen || !this.#isAmbient(change, was))) changes.push(change);
    }
    for (const name of before.guarded)
      if (!statIfThere(onDisk(this.#snapshots.workspace, name))) changes.push({ name, from: 'skipped', to: undefined });
    return changes.sort(byName);
  }

  #isNew(name: string, { takenAt }: List): boolean {
    const stats = statIfThere(onDisk(this.#snapshots.workspace, name));
    return (
      !!stats && (stats.birthtimeMs ? stats.birthtimeMs >= takenAt - TICK_MS : stats.ctimeMs >= takenAt - YOUNG_MS)
    );
  }

  /** A file may have left the inventory without leaving the disk. */
  async #lookAgain(name: string, was: Copy | undefined): Promise<Copy | 'skipped' | undefined> {
    const { workspace } = this.#snapshots;
    const stats = blockerOf(workspace, name) ? undefined : statIfThere(onDisk(workspace, name));
    if (!stats || stats.isDirectory() || spellingOf(workspace, name) !== name) return undefined;
    if (was?.stamp === stampOf(stats)) return was;
    return (stats.size <= MAX_COPY_BYTES && (await this.#copy(name).catch(() => undefined))) || 'skipped';
  }

  /** Whether a change destroys nothing and may well be the work of the user's own programs, as lines added to a log are. */
  #isAmbient({ name, to }: FileChange, was: Copy | undefined): boolean {
    if (IDE_STATE.test(name)) return to !== undefined;
    if (!LOG.test(name) || this.#left.has(name) || typeof to !== 'object') return false;
    const found = was && readVersion(onDisk(this.#snapshots.workspace, name));
    return !was || (typeof found === 'object' && blobOf(found.bytes.subarray(0, was.size)) === was.blob);
  }
}

function entryOf(copy: Copy | 'skipped' | undefined): FileState {
  return typeof copy === 'object' ? { blob: copy.blob, mode: copy.mode } : copy;
}
