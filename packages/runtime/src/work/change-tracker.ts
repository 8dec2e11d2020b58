import { basename, relative } from 'node:path';
import { createQueue, type Environment, OrcaError } from '@orca/base';
import { findRepository } from '@orca/base/repository';
import type { Payload } from '@orca/protocol';
import type { Shell } from '@orca/tools';
import { clearPendingStep, isDiskFull, type PendingToolStep, writePendingStep } from './pending-step.ts';
import type { SessionJournal } from '../journal/session-store.ts';
import type { Recorder } from '../ledger/recorder.ts';
import type { Site } from '../site/site.ts';
import type { StepRecorder } from './step-recorder.ts';

export interface TrackerNeeds extends Recorder {
  id: string;
  home: string;
  cwd: string;
  env: Environment;
  journal: SessionJournal;
  site: Site;
  shell: Shell;
}

type ChangedFiles = Payload<'workspace.changed'>;

const NO_ROOM = 'The disk is full, so changes could not be undone. Make room, then resume the session.';
const BLIND = 'From here on, changes made by commands cannot be undone, and files_changed misses them.';
const BLIND_IN_PLACE = `${BLIND} So sandboxed ones cannot write here, unless [sandbox] writable lists ".".`;

/** What some work may change: the real `paths` that its file tools name, and with `anything`, whatever it likes. */
export interface PossibleChanges {
  paths: string[];
  anything: boolean;
  /** The text of its commands. */
  commands?: string;
}

interface Work {
  alone: boolean;
  anything: boolean;
  names: string[];
  commands: string;
  /** What its commands have changed while other work ran too. */
  changed: Set<string>;
}

/**
 * Says whose command changed each file, of the work that ran together: that of the only one with a command, or of the
 * only one whose command names the file. A file that a file tool named is that tool's, unless a command names it too.
 */
function attribute(files: string[], together: Work[]): void {
  const withCommands = together.filter(({ anything }) => anything);
  const named = new Set(together.flatMap(({ names }) => names.map((name) => Buffer.from(name, 'latin1').toString())));
  for (const file of files) {
    const isPlain = withCommands.length === 1 && !named.has(file);
    const [author, another] = withCommands.filter(({ commands }) => isPlain || commands.includes(basename(file)));
    if (!another) author?.changed.add(file);
  }
}

/** Snapshots a workspace around the work of a session and its children, and only then, so the user's edits stay theirs. */
export class ChangeTracker {
  private readonly running = new Set<Work>();
  private readonly inOrder = createQueue();
  /** Every file that a file tool has named. These stay covered, even if they are ignored. */
  private readonly named = new Set<string>();
  private recorder?: StepRecorder;
  /** What the next change is measured from, while any work is running. */
  private intent?: PendingToolStep;
  /** The latest snapshot, and the turn in which it is known to show the whole workspace. */
  private last?: { id: string; wholeIn?: number };
  /** Why scans have stopped. */
  private failure?: OrcaError;
  /** When the commands that are running began, or else when the last ones did. */
  private commandsFrom?: number;
  /** The last step, if it left something running. */
  private unfinished?: { intent: PendingToolStep; commands: number };
  private readonly shells = new Set<Shell>();
  /** The prefix under which this process reaches the files of the session's view. */
  private root = '';

  constructor(private readonly scope: TrackerNeeds) {}

  /** Real paths in the user's own folder that undo could not restore, and that commands therefore may not change. */
  get irreplaceable(): readonly string[] {
    const { ledger, cwd } = this.scope;
    return this.failure && !ledger.header.worktree ? [cwd] : (this.recorder?.readOnly ?? []);
  }

  /** What this shell leaves running may change files between steps. */
  follow(shell: Shell): void {
    this.shells.add(shell);
  }

  /**
   * Call the result when the work ends, with the files that its tools wrote. That records the change, and resolves
   * with the work's own part of it. Beside other work, that is `written` and what `attribute` gives it.
   */
  begin(
    { paths, anything, commands = '' }: PossibleChanges = { paths: [], anything: true },
  ): Promise<(written: string[]) => Promise<{ all: ChangedFiles; own: ChangedFiles }>> {
    return this.inOrder(async () => {
      const { cwd } = this.scope;
      const names = paths.map((path) => Buffer.from(relative(cwd, path)).toString('latin1'));
      await this.settleJobs();
      const work = {
        alone: this.running.size === 0,
        anything: anything || !!this.unfinished,
        names,
        commands,
        changed: new Set<string>(),
      };
      this.unfinished = undefined;
      // What the others have done so far is recorded first, or a wider snapshot would take it for the start.
      const widens = names.length > 0 || !this.intent?.scan;
      const earlier = work.alone || !widens ? [] : (await this.settle([])).files;
      attribute(earlier, [...this.running]);
      for (const other of this.running) other.alone = false;
      for (const name of names) this.named.add(name);
      this.running.add(work);
      try {
        if (work.alone || widens) await this.intend(work);
      } catch (error) {
        this.running.delete(work);
        throw isDiskFull(error) ? new OrcaError(NO_ROOM) : error;
      }
      return (written) =>
        this.inOrder(async () => {
          const together = [...this.running];
          this.running.delete(work);
          const { files, created, deleted } = await this.settle(written).catch((error: unknown) =>
            this.postpone(error),
          );
          attribute(files, together);
          const all = { files: [...earlier, ...files] };
          return {
            all,
            own: work.alone ? { files, created, deleted } : { files: [...new Set([...written, ...work.changed])] },
          };
        });
    });
  }

  /** For while the model thinks. A session that has changed something is likely to run a command soon. */
  async prepare(): Promise<void> {
    const { recorder } = this;
    if (!recorder || this.failure || this.running.size > 0) return;
    // A plain folder may be a home folder or a disk, which is worth no scan until a command needs one.
    if (this.commandsFrom || findRepository(this.scope.cwd)) await recorder.prepare();
  }

  /** Confirms by a scan what was taken from events, and lets go of what only a turn needs. */
  endTurn(): Promise<void> {
    return this.inOrder(async () => {
      const { recorder } = this;
      const warnIfFull = (error: unknown): void => {
        if (!isDiskFull(error)) throw error;
        this.warn(NO_ROOM);
      };
      await this.settleJobs().catch(warnIfFull);
      this.unfinished = undefined;
      if (recorder?.owesScan) {
        await this.findRoot();
        await this.attempt(() => recorder.takeAll(this.named, this.last?.id, true)).catch(warnIfFull);
      }
      const journalled =
        recorder &&
        (await this.scope.journal.flush().then(
          () => true,
          () => false,
        ));
      await recorder?.rest(!!journalled && !this.intent);
    });
  }

  async close(): Promise<void> {
    await this.recorder?.rest(false);
    await this.recorder?.snapshots.close();
  }

  /** Takes the "before" snapshot, and notes it where a crash cannot lose it. */
  private async intend({ alone, anything, names }: Work): Promise<void> {
    const { home, id, env, ledger, record, journal, shell } = this.scope;
    const { StepRecorder, TooLarge } = await import('./step-recorder.ts');
    // Any other failure may have passed.
    if (alone && !(this.failure instanceof TooLarge)) this.failure = undefined;
    const recorder = (this.recorder ??= new StepRecorder({ home, id, env, ledger, record, root: () => this.root }));
    const { snapshots } = recorder;
    await this.findRoot();
    const commands = [...this.running].some((work) => work.anything);
    // Nobody else works in a session's own folder during a turn, so one step's end is the next one's start.
    const current = alone
      ? ledger.header.worktree && this.last?.wholeIn === ledger.turns && !shell.hasRunningJobs
      : this.intent?.scan;
    const history = commands && !alone && this.intent?.history.length ? this.intent.history : undefined;
    const marks = history ?? (commands ? await recorder.markHistory() : []);
    const below = this.last?.id ?? ledger.changes.lastSnapshot;
    const scanned = anything && !current ? await this.scanning(() => recorder.takeAll(this.named, below)) : undefined;
    if (commands) this.commandsFrom = Date.now();
    const before =
      scanned ??
      (await this.attempt(() => snapshots.takeFiles(names, below).catch(() => snapshots.takeFiles(names, undefined))));
    // Neither the last intent nor the backup's list may be replaced until the journal says what came of them.
    await journal.flush();
    const nested = scanned ? await this.scanning(() => recorder.keepTheRest()) : undefined;
    const scan = commands && !this.failure;
    if (commands && !scan) this.warn();
    this.intent = {
      kind: 'step',
      epoch: 0,
      before,
      scan,
      names: this.covered(scan),
      history: [...new Set([...marks, ...(nested ?? [])])],
    };
    if (before) this.last = { id: before, wholeIn: current || scanned ? ledger.turns : undefined };
    await this.attempt(() => this.publish(commands));
  }

  private async settle(written: string[]): Promise<ChangedFiles> {
    const { intent, recorder } = this;
    const { home, id, ledger, record, journal, shell } = this.scope;
    if (!intent || !recorder) return { files: [] };
    const { before } = intent;
    await this.findRoot();
    const history = await recorder.recordHistory(intent.history);
    const measure = (scan: boolean) => async () =>
      before ? recorder.recordFiles(before, { ...intent, scan }) : undefined;
    const scanned = intent.scan ? await this.scanning(measure(true)) : undefined;
    if (intent.scan && !scanned) this.warn();
    if (before && scanned?.after) recorder.noteCommands(before, scanned.after, this.commandsFrom ?? 0);
    const change = scanned ?? (await this.attempt(measure(false)));
    if (!change && written.length > 0) record('workspace.changed', { files: written });

    const whole = (scanned || (change && !intent.scan && this.last?.wholeIn === ledger.turns)) && !shell.hasRunningJobs;
    if (change?.after) this.last = { id: change.after, wholeIn: whole ? ledger.turns : undefined };
    const scan = intent.scan && !this.failure && [...this.running].some((work) => work.anything);
    const next = { ...intent, before: change?.after ?? before, scan, names: this.covered(scan), history };
    this.intent = this.running.size > 0 ? next : undefined;
    const commands = this.liveCommands();
    this.unfinished =
      !this.intent && scanned && commands > 0 && !ledger.header.worktree
        ? { intent: { ...next, scan: true, names: this.covered(true) }, commands }
        : undefined;
    if (this.intent) await this.attempt(() => journal.flush().then(() => this.publish(false)));
    // It lasts until the journal says what came of it.
    else {
      const flushed = journal.flush().then(() => !this.intent && clearPendingStep(home, id));
      // A journal that cannot be written ends the turn by itself.
      flushed.catch(() => undefined);
    }
    return change ?? { files: written };
  }

  /** Records what has happened since a step that left something running. A job that has ended counts as a command. */
  private async settleJobs(): Promise<void> {
    const { unfinished, recorder } = this;
    if (!unfinished || !recorder) return;
    const { before, names, history } = unfinished.intent;
    if (this.liveCommands() < unfinished.commands) {
      this.intent = unfinished.intent;
      await this.settle([]).catch((error: unknown) => this.postpone(error));
    } else if (before) {
      await recorder.recordHistory(history);
      await this.scanning(() => recorder.recordDoubtful(before, names)).catch((error: unknown) => this.postpone(error));
    }
  }

  private liveCommands(): number {
    return [...this.shells].reduce((sum, shell) => sum + shell.liveCommands, 0);
  }

  /** The intent stays, so the next command measures this step once there is room. */
  private postpone(error: unknown): never {
    if (!isDiskFull(error)) throw error;
    this.last = undefined;
    this.scope.record('warning', { code: 'unmeasured', message: "There was no room to record this step's changes." });
    throw new OrcaError(NO_ROOM);
  }

  private async findRoot(): Promise<void> {
    const { site, cwd } = this.scope;
    if (site.worktree && this.named.size > 0) this.root = (await site.fileView(cwd, true))?.root ?? '';
  }

  private covered(scan: boolean): string[] {
    return scan ? [...this.named] : [...this.running].flatMap(({ names }) => names);
  }

  private async publish(durable: boolean): Promise<void> {
    const { home, id, ledger } = this.scope;
    if (this.intent) await writePendingStep(home, id, { ...this.intent, epoch: ledger.changes.epoch }, durable);
  }

  /** A workspace that cannot be scanned still gets its work done, and its file tools' changes can be undone. */
  private async scanning<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.failure ? undefined : await work();
    } catch (error) {
      if (!(error instanceof OrcaError) || isDiskFull(error)) throw error;
      this.failure = error;
      return undefined;
    }
  }

  private async attempt<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof OrcaError) || isDiskFull(error)) throw error;
      this.warn(`${error.message} This step's changes may not be undone.`);
      return undefined;
    }
  }

  /** Once for each task, which also keeps undo from passing over it. */
  private warn(
    message = `${this.failure?.message} ${this.scope.ledger.header.worktree ? BLIND : BLIND_IN_PLACE}`,
  ): void {
    const { ledger, record } = this.scope;
    if (!ledger.changes.current.blind) record('warning', { code: 'no_snapshots', message });
  }
}
