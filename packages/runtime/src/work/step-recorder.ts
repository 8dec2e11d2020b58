import { codeOf, type Environment, listed, messageOf, OrcaError } from '@orca/base';
import { toText } from '@orca/workspace/git';
import { checkoutOf, lostBetween, Vault } from '@orca/workspace/history';
import { type FileChange, pathsOf, type Snapshots, Tally, TICK_MS } from '@orca/workspace/snapshots';
import type { Payload } from '@orca/protocol';
import { looksBuilt } from '@orca/workspace/backup';
import { FolderGuard } from './folder-guard.ts';
import { keepFor, useVaults, vaultsIn } from './project-history.ts';
import { snapshotsOf } from './session-snapshots.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { isDiskFull, type PendingToolStep } from './pending-step.ts';

export { TooLarge } from '@orca/workspace/snapshots';

export interface StoredSession extends Recorder {
  home: string;
  id: string;
  env: Environment;
  /** See `snapshotsOf`. */
  root?: () => string;
}

/** Measures what a step did, and journals it. The session uses it, and so does whoever finds the session dead. */
export class StepRecorder {
  readonly snapshots: Snapshots;
  #tally: Tally | undefined;
  /** Held, so that what they know of their repositories lasts from step to step. */
  #vaults: Vault[] = [];
  #nested: Vault[] = [];
  #guard: Promise<FolderGuard> | undefined;
  #readOnly: string[] = [];
  /** Counts the rests, so that work begun ahead of time does not outlast its turn. */
  #turn = 0;
  /** The backup's files that this turn has changed. The user hears of each once. */
  readonly #reported = new Set<string>();
  /** When commands ran whose changes no scan has confirmed. */
  readonly #unscanned: { from: number; to: number }[] = [];

  constructor(private readonly place: StoredSession) {
    const { home, id, env, root, ledger } = place;
    const { cwd, worktree } = ledger.header;
    this.snapshots = snapshotsOf(home, id, cwd, env, { root, project: worktree?.repository ?? cwd });
  }

  /** What commands must not change, since nothing has a copy of it. */
  get readOnly(): string[] {
    return this.#readOnly;
  }

  /** Does now, while there is time, the scan and the copying that the next command needs. */
  async prepare(): Promise<void> {
    const turn = this.#turn;
    await this.snapshots.prepare();
    if (turn === this.#turn) await this.#withGuard(({ backup }) => backup.refresh());
  }

  /** Keeps the user's git history, if commands can reach it. */
  async markHistory(): Promise<string[]> {
    const { home, id, env, ledger } = this.place;
    const { cwd, worktree } = ledger.header;
    const marks = await this.#withHistory(async () => {
      this.#vaults = worktree ? [] : await useVaults(home, id, cwd);
      const checkout = this.#vaults.length > 0 ? checkoutOf(cwd) : '';
      return Promise.all(this.#vaults.map((vault, at) => vault.mark(env, at === 0 ? checkout : '')));
    });
    return marks ?? [];
  }

  /** Keeps what the last scan left out of the user's own folder, and returns the marks of the repositories in it. */
  async keepTheRest(): Promise<string[]> {
    const { home, id, env } = this.place;
    const marks = await this.#withGuard(async (guard) => {
      await guard.backup.begin();
      ({ vaults: this.#nested, readOnly: this.#readOnly } = await guard.cover());
      await keepFor(
        home,
        id,
        this.#nested.map(({ folder }) => folder),
      );
      return Promise.all(this.#nested.map((vault) => vault.mark(env)));
    });
    return marks ?? [];
  }

  /** Lets go of what only a turn needs. See `Backup.close` for `measured`. */
  async rest(measured: boolean): Promise<void> {
    const opening = this.#guard;
    this.#guard = undefined;
    this.#turn++;
    const guard = await opening?.catch(() => undefined);
    this.#reported.clear();
    await this.snapshots.rest();
    // A failure here only leaves old copies, which a later turn prunes.
    await guard?.backup.close(measured).catch((error: unknown) => (codeOf(error) ? undefined : Promise.reject(error)));
  }

  /** Returns the marks as they are now. */
  async recordHistory(marks: string[]): Promise<string[]> {
    const { home, env, record } = this.place;
    const now = marks.map(async (before) => {
      const vault = Vault.holding(vaultsIn(home), before);
      const after = await vault.mark(env, vault.checkoutIn(before));
      if (after === before) return after;
      const lost = (await lostBetween(vault, before, after, env)).map(toText);
      record('history.changed', { before, after, lost });
      if (lost.includes('objects') || lost.includes('HEAD')) {
        const message = `A command took ${listed(lost)} from ${vault.gitDir}. \`orca undo\` puts that back.`;
        record('warning', { code: 'history_lost', message });
      }
      return after;
    });
    return (await this.#withHistory(() => Promise.all(now))) ?? [];
  }

  async recordFiles(
    before: string,
    { scan, names }: Pick<PendingToolStep, 'scan' | 'names'>,
  ): Promise<Payload<'workspace.changed'>> {
    const { snapshots } = this;
    const after = await (scan ? snapshots.take(names) : snapshots.takeFiles(names, before));
    const changes = await snapshots.compare(before, after);
    const total = changes.length > 0 && (await (await this.tally()).add(changes));
    const recordBackup = scan ? await this.#measureBackup(changes) : undefined;
    const change = total ? { ...pathsOf(changes), before, after, total } : { files: [], after };
    // Nothing comes between these two, since the first record retires the intent.
    if (total) this.place.record('workspace.changed', change);
    recordBackup?.();
    return change;
  }

  /**
   * For the time between two steps while a job runs, when a change may be the job's or the user's. Each file is
   * recorded as deleted, so undo brings back one that is gone, and of one that is there sets the old content aside.
   */
  async recordDoubtful(before: string, names: string[]): Promise<void> {
    const { snapshots } = this;
    const changes = await snapshots.compare(before, await snapshots.take(names));
    (await this.#measureBackup(changes))?.();
    const replaced = changes.flatMap((change) => (typeof change.from === 'object' ? { ...change, to: undefined } : []));
    if (replaced.length === 0) return;
    const step = await snapshots.adopt(replaced, new Map());
    this.place.record('backup.changed', { before: step.before, after: step.after, files: pathsOf(replaced).files });
  }

  get owesScan(): boolean {
    return this.#unscanned.length > 0;
  }

  /** Notes that commands ran from `startedAt` until now, between these snapshots. */
  noteCommands(before: string, after: string, startedAt: number): void {
    if (this.snapshots.scanOf(before) !== this.snapshots.scanOf(after)) this.#unscanned.length = 0;
    else this.#unscanned.push({ from: startedAt - TICK_MS, to: Date.now() + 1 });
  }

  /** Takes the whole workspace. If that is by a scan, it journals what commands changed since `last` without an event. */
  async takeAll(names: Iterable<string>, last: string | undefined, scan = false): Promise<string> {
    const { snapshots } = this;
    const now = await snapshots.take(names, { scan });
    if (!last || !this.owesScan || snapshots.scanOf(last) === snapshots.scanOf(now)) return now;
    const spans = this.#unscanned.splice(0);
    const missed = (await snapshots.compare(last, now)).flatMap(({ name }) => {
      const at = snapshots.unheardChange(name);
      return at && spans.some(({ from, to }) => at >= from && at <= to) ? name : [];
    });
    if (missed.length > 0) await this.recordFiles(last, { scan: false, names: missed });
    return now;
  }

  /** The session's diff, up to the last change in its journal. */
  async tally(): Promise<Tally> {
    if (this.#tally) return this.#tally;
    const tally = new Tally(this.snapshots);
    // A store that has lost old snapshots can still take new ones.
    await tally.add(this.inDiff(await this.snapshots.netChanges(this.place.ledger.changes.steps).catch(() => [])));
    return (this.#tally = tally);
  }

  /** What only a backup covers is no part of the session's diff. */
  inDiff(changes: FileChange[]): FileChange[] {
    return changes.filter(({ name }) => this.place.ledger.changes.touched.has(toText(name)));
  }

  /** Returns what journals the changes to ignored and large files, if there were any. */
  #measureBackup(scanned: FileChange[]): Promise<(() => void) | undefined> {
    const { record } = this.place;
    return this.#withGuard(async ({ backup }) => {
      const found = await backup.measure(scanned);
      if (!found) return undefined;
      const { step, changes } = found;
      const news = changes.filter(({ name }) => !this.#reported.has(name));
      for (const { name } of news) this.#reported.add(name);
      const named = (wanted: (change: FileChange) => boolean): string => listed(pathsOf(news.filter(wanted)).files, 5);
      const [kept, lost] = [
        named(({ name, from }) => typeof from === 'object' && !looksBuilt(name)),
        named(({ from }) => from === 'skipped'),
      ];
      return () => {
        record('backup.changed', { before: step.before, after: step.after, files: pathsOf(changes).files });
        const changed = `A command changed or deleted ignored or large files: ${kept}. \`orca undo\` puts them back.`;
        if (kept) record('warning', { code: 'ignored_changed', message: changed });
        if (lost)
          record('warning', { code: 'no_copy', message: `A command removed ${lost}, of which undo has no copy.` });
      };
    });
  }

  /** A session in a copy of its own cannot reach the user's files. */
  async #withGuard<Result>(work: (guard: FolderGuard) => Promise<Result>): Promise<Result | undefined> {
    const { home, id, ledger } = this.place;
    if (ledger.header.worktree) return undefined;
    try {
      this.#guard ??= FolderGuard.open(home, id, ledger.header.cwd, this.snapshots).catch((error: unknown) => {
        this.#guard = undefined;
        throw error;
      });
      return await work(await this.#guard);
    } catch (error) {
      throw codeOf(error) ? new OrcaError(`Ignored and large files could not be kept: ${messageOf(error)}.`) : error;
    }
  }

  async #withHistory<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if ((!(error instanceof OrcaError) && !codeOf(error)) || isDiskFull(error)) throw error;
      const message = `Git history could not be kept, so undo cannot put back what this step takes from it: ${messageOf(error)}`;
      this.place.record('warning', { code: 'no_history', message });
      return undefined;
    }
  }
}
