// A batch's merge queue, as the batch's journal shows it.
import type { BatchEvent, BatchPayload, BatchVerdict } from './batch-events.ts';
import { lineOf, passedIn, type Trial, type TrialState } from './trials.ts';

/** A test checks that this list matches the machine's states. */
export const QUEUE_STATES = [
  'idle',
  'gathering',
  'combining',
  'verifying',
  'landing',
  'splitting',
  'rechecking',
  'rejecting',
  'discarding',
  'checkingTip',
  'bisecting',
  'takingOff',
] as const;
export type QueueState = (typeof QUEUE_STATES)[number];

/** The queue sizes its groups by how this many of the latest tasks fared. */
const REMEMBERED_TASKS = 200;

export class MergeQueue {
  state: QueueState = 'idle';
  /** Those that may yet land or tell of a failure, oldest first. */
  readonly trials = new Map<number, Trial>();
  /** The trials whose end is not recorded yet. One that was discarded may still be among them. */
  readonly judging = new Set<number>();
  lastTrial = 0;
  /** The trials that the branch is being moved to, or was when a fault came. */
  landing: Trial[] = [];
  slots = 1;
  /** Tasks that conflict with one in the line. */
  readonly clashing = new Set<string>();
  /** Whether each of the latest tasks failed at its first try. */
  readonly failures = new Map<string, boolean>();
  /** Tasks among which one is known to fail. */
  suspects: string[] = [];
  runs = 0;
  /** Verdicts in which something failed and then passed. */
  flakes = 0;
  /** What has landed since the branch was last checked or merged, and so may still be taken off. */
  unchecked: { task: string; parent: string; commit: string }[] = [];
  /** Cleared when the tip moves or the terms change. */
  tipCheck?: BatchPayload<'queue.tip_checked'>;
  blame?: BatchPayload<'queue.bisected'>['blame'];
  /** The commands that the tip has failed. Those of landed tasks are part of every later trial. */
  readonly watched = new Set<string>();

  apply({ type, payload }: BatchEvent, tip: string): void {
    switch (type) {
      case 'queue.combined': {
        const { trial: id = 0, onto = tip, commits, recheck = false, clashing = [], slots = this.slots } = payload;
        Object.assign(this, { slots, landing: [], blame: undefined });
        if (onto === tip && !recheck) this.clashing.clear();
        for (const name of clashing) this.clashing.add(name);
        if (recheck) for (const { task } of commits) this.noteFailure(task);
        if (commits.length > 0) this.trials.set(id, { id, state: 'judging', onto, commits, recheck });
        if (id > 0) this.judging.add((this.lastTrial = id));
        break;
      }
      case 'queue.verified': {
        const trial = this.trials.get(payload.trial ?? 0);
        this.#count(payload);
        // An earlier Orca tried a candidate again by itself, and recorded no end of a trial.
        if (payload.passed && trial?.verdict) this.flakes++;
        if (trial?.id === 0) trial.state = payload.passed ? 'passed' : 'failed';
        if (trial) trial.verdict = payload;
        break;
      }
      case 'queue.split':
        this.suspects = this.trials.get(payload.trial)?.commits.map(({ task }) => task) ?? [];
        this.trials.delete(payload.trial);
        break;
      case 'queue.discarded':
        for (const id of payload.trials) this.trials.delete(id);
        break;
      case 'queue.landed':
        for (const { task } of payload.commits) {
          this.#noteOutcome(task, false);
          this.suspects = this.suspects.filter((suspect) => suspect !== task);
        }
        for (const { id } of this.landing) this.trials.delete(id);
        Object.assign(this, { landing: [], tipCheck: undefined });
        break;
      case 'queue.tip_checked':
        this.#count(payload);
        Object.assign(this, { tipCheck: payload, blame: undefined });
        if (payload.passed) this.unchecked = [];
        break;
      case 'queue.bisected':
        this.runs += payload.runs;
        this.blame = payload.blame;
        break;
      default:
    }
  }

  /** Takes a transition of the queue's machine, or of a trial's. */
  move({ machine, trial: id = 0, to }: BatchPayload<'state.changed'>, tip: string): void {
    if (machine === 'trial') {
      this.judging.delete(id);
      Object.assign(this.trials.get(id) ?? {}, { state: to as TrialState });
      return;
    }
    this.state = to as QueueState;
    if (to === 'landing') this.landing = passedIn(lineOf(this.trials.values(), tip));
    if (to === 'idle') this.trials.clear();
  }

  /** Marks a task's trials, since it may be back with other work before the queue looks at them. */
  withdraw(name: string): void {
    for (const trial of this.trials.values())
      if (trial.commits.some(({ task }) => task === name)) trial.withdrawn = true;
  }

  noteFailure(name: string): void {
    this.#noteOutcome(name, true);
    // The other suspects may pass without this task, so they are tried together again.
    if (this.suspects.includes(name)) this.suspects = [];
  }

  #noteOutcome(name: string, failed: boolean): void {
    const { failures } = this;
    if (!failures.has(name)) failures.set(name, failed);
    if (failures.size > REMEMBERED_TASKS) failures.delete(failures.keys().next().value as string);
  }

  #count({ command, runs = Number(command !== ''), flaky = [] }: BatchVerdict): void {
    this.runs += runs;
    if (flaky.length > 0) this.flakes++;
  }
}
