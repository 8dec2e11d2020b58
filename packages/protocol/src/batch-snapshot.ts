// The one fold of a batch's journal. Its machines and every front end read this.
import type { Backlog, BatchEvent, BatchPayload, BatchTerms, BatchVerdict } from './batch-events.ts';
import {
  type BatchTask,
  foldTask,
  giveWork,
  newTask,
  openCautions,
  prepareRevert,
  TASK_STATES,
  type TaskState,
} from './batch-task.ts';
import type { Status } from './events.ts';
import { MergeQueue } from './merge-queue.ts';
import { commandsOf } from './verifier.ts';

/** A test checks that this list matches the machine's states. */
export const BATCH_STATES = ['checkingBase', 'running', 'draining', 'stopping', 'holding', 'finished'] as const;

export type BatchState = (typeof BATCH_STATES)[number];

const INTERRUPTED = { message: 'Orca stopped in the middle of this batch.', ends: 'blocked' } as const;

export class BatchSnapshot {
  readonly header: BatchPayload<'batch.started'>;
  /** In the backlog's order. */
  readonly tasks = new Map<string, BatchTask>();
  readonly queue = new MergeQueue();
  /** All the tasks that amend another. */
  readonly amendments: BatchTask[] = [];
  /** Of the latest backlog. */
  backlog: Omit<Backlog, 'tasks'>;
  readonly createdAt: number;
  promptedAt: number;
  updatedAt: number;
  state: BatchState = 'checkingBase';
  terms: BatchTerms;
  /** Set while it holds or has finished. */
  outcome?: { status: Status; reason: string };
  stop?: BatchPayload<'batch.stopped'>;
  /** Cleared when the verifier or the ratchet changes. */
  baseCheck?: BatchPayload<'base.checked'>;
  tip: string;
  /** The last commit of the branch that passed cold. */
  sound: { commit: string; verdict?: BatchVerdict };
  /** The last verdict that accepted the tip. */
  verdict?: BatchVerdict;
  /** The ids of the messages that it has taken in. */
  readonly received = new Set<string>();
  readonly flaky = new Set<string>();
  costUsd = 0;
  merged = false;
  /** The first results since it was last set going, up to the first success. */
  opening: BatchPayload<'task.finished'>[] = [];
  readonly #byState = new Map(TASK_STATES.map((state) => [state, new Set<BatchTask>()]));

  constructor(
    readonly id: string,
    { payload, timestamp_ms }: BatchEvent<'batch.started'>,
  ) {
    this.header = payload;
    this.terms = payload.terms;
    this.tip = payload.worktree.base;
    this.sound = { commit: this.tip };
    this.createdAt = this.promptedAt = this.updatedAt = timestamp_ms;
    const { tasks, ...backlog } = payload.backlog;
    this.backlog = backlog;
    for (const spec of tasks) this.#add(spec, true);
  }

  get atRest(): boolean {
    return this.state === 'holding' || this.state === 'finished';
  }

  /** A commit that the branch holds for sure, even if a crash came while it was being moved back. */
  get known(): string {
    return this.queue.blame?.onto ?? this.tip;
  }

  /** In the order in which they came to it, which for `queued` is the queue's. */
  inState(state: TaskState): BatchTask[] {
    return [...(this.#byState.get(state) ?? [])];
  }

  count(state: TaskState): number {
    return this.#byState.get(state)?.size ?? 0;
  }

  /** The transitions that bring to rest what a dead process left under way. */
  crashTransitions(why: { message: string; ends: Status } = INTERRUPTED): BatchPayload<'state.changed'>[] {
    const crash = { event: 'CRASH', guard: null };
    const running = this.inState('running');
    const freeing = this.inState('landed').filter(({ step }) => step === 'landed.freeing');
    const transitions = [...running, ...freeing].map(({ name, state, step }): BatchPayload<'state.changed'> => {
      return {
        machine: 'task',
        task: name,
        from: step,
        to: state === 'landed' ? 'landed.unfreed' : 'waiting',
        ...crash,
      };
    });
    for (const trial of this.queue.judging)
      transitions.push({ machine: 'trial', trial, from: 'judging', to: 'stopped', ...crash });
    if (this.queue.state !== 'idle')
      transitions.push({ machine: 'queue', from: this.queue.state, to: 'idle', ...crash });
    if (!this.atRest || running.length > 0) {
      transitions.push({ machine: 'batch', from: this.state, to: 'holding', ...crash, ...why });
    }
    return transitions;
  }

  apply(event: BatchEvent): void {
    const { queue } = this;
    this.updatedAt = event.timestamp_ms;
    if ('flaky' in event.payload) for (const name of event.payload.flaky ?? []) this.flaky.add(name);
    const task = 'task' in event.payload ? this.tasks.get(event.payload.task ?? '') : undefined;
    if (task) return this.#applyToTask(task, event);
    switch (event.type) {
      case 'batch.resumed':
        if (!judgesAlike(event.payload.terms, this.terms)) this.baseCheck = queue.tipCheck = undefined;
        if (!queue.tipCheck?.passed) queue.tipCheck = undefined;
        this.terms = event.payload.terms;
        this.promptedAt = event.timestamp_ms;
        this.stop = undefined;
        this.opening = [];
        break;
      case 'message.received':
        this.received.add(event.payload.id);
        break;
      case 'batch.stopped':
        this.stop = event.payload;
        break;
      case 'batch.updated': {
        const { tasks, ...backlog } = event.payload;
        this.backlog = backlog;
        for (const { verify, agent, allow, ...spec } of tasks) {
          const known = this.tasks.get(spec.name);
          if (known) Object.assign(known, spec, { verify, agent, allow });
          else this.#add({ ...spec, verify, agent, allow }, true);
        }
        break;
      }
      case 'task.added':
        this.#add(event.payload, false);
        break;
      case 'batch.merged': {
        const { tip = this.tip } = event.payload;
        this.merged = tip === this.tip;
        queue.unchecked.splice(0, queue.unchecked.findIndex(({ commit }) => commit === tip) + 1);
        break;
      }
      case 'state.changed': {
        const { machine, to, ends = 'failed', message = '' } = event.payload;
        if (machine === 'queue' || machine === 'trial') queue.move(event.payload, this.tip);
        if (machine !== 'batch') break;
        this.state = to as BatchState;
        this.outcome = this.atRest ? { status: ends, reason: message } : undefined;
        break;
      }
      case 'base.checked':
        this.baseCheck = event.payload;
        if (!event.payload.passed) break;
        // Going back past commits of the user's would drop them.
        if (event.payload.commit !== this.tip)
          Object.assign(queue, { unchecked: [], tipCheck: undefined, blame: undefined });
        this.tip = event.payload.commit;
        this.verdict = { command: '', ...event.payload };
        this.sound = { commit: this.tip, verdict: this.verdict };
        break;
      default:
        this.#applyToQueue(event);
    }
  }

  #add(spec: BatchPayload<'task.added'>, listed: boolean): void {
    const task = newTask(spec, listed);
    this.tasks.set(spec.name, task);
    this.#byState.get('waiting')?.add(task);
    if (spec.amends === undefined) return;
    this.amendments.push(task);
    this.tasks.get(spec.amends)?.amendments.push(task);
    const reverted = spec.reverts === undefined ? undefined : this.tasks.get(spec.reverts);
    if (!reverted) return;
    reverted.undoneBy = task;
    prepareRevert(reverted);
  }

  /** The queue keeps its trials. What they mean for the tasks and the tip is folded here. */
  #applyToQueue(event: BatchEvent): void {
    const { queue } = this;
    const { type, payload } = event;
    switch (type) {
      case 'queue.combined':
        for (const name of [...(payload.clashing ?? []), ...payload.commits.map(({ task }) => task)])
          Object.assign(this.tasks.get(name) ?? {}, { tried: true });
        break;
      case 'queue.landed':
        for (const { task: name, commit } of payload.commits) {
          this.verdict = queue.landing.find(({ commits }) => commits.some(({ task }) => task === name))?.verdict;
          const { clean = false, known_failures: knownFailures = [] } = this.verdict ?? {};
          const task = this.tasks.get(name);
          const landed = { commit, parent: this.tip, clean, knownFailures, contested: [], overtaken: false };
          if (task) prepareRevert(Object.assign(task, landed));
          queue.unchecked.push({ task: name, parent: this.tip, commit });
          this.tip = commit;
        }
        this.merged = false;
        break;
      case 'queue.tip_checked':
        for (const task of this.inState('landed')) task.clean = payload.passed && payload.clean === true;
        this.verdict = payload.passed ? payload : undefined;
        if (payload.passed) this.sound = { commit: payload.commit, verdict: payload };
        break;
      case 'queue.took_off':
        this.#takeOff();
        break;
      default:
    }
    queue.apply(event, this.tip);
  }

  /** The culprit is rejected. The tasks after it wait behind it, since they may build on it. */
  #takeOff(): void {
    const { queue } = this;
    if (!queue.blame) return;
    const { culprit, onto, failure } = queue.blame;
    const at = queue.unchecked.findIndex(({ task }) => task === culprit);
    for (const { task: name, parent, commit } of at < 0 ? [] : queue.unchecked.splice(at)) {
      const task = this.tasks.get(name);
      if (!task?.result?.work) continue;
      giveWork(task, { ...task.result.work, start: parent, commit });
      task.commit = undefined;
      if (name !== culprit) task.behind = culprit;
      else
        Object.assign(task, {
          blamed: true,
          conflicts: [],
          contested: [],
          overtaken: false,
          rejection: { task: name, conflicts: [], failure },
        });
    }
    queue.watched.add(failure.command);
    Object.assign(queue, { tipCheck: undefined, blame: undefined });
    this.tip = onto;
    if (onto === this.sound.commit) this.verdict = this.sound.verdict;
  }

  #applyToTask(task: BatchTask, event: BatchEvent): void {
    const { type, payload } = event;
    if (type === 'state.changed') return this.#move(task, payload);
    if (type === 'task.spent') this.costUsd += payload.cost_usd - task.costUsd;
    if (type === 'task.finished' && payload.status !== 'cancelled' && this.opening.at(-1)?.status !== 'success')
      this.opening.push(payload);
    foldTask(task, event);
    if (type === 'task.messaged' || (type === 'task.dropped' && payload.by)) this.queue.withdraw(task.name);
    if ((type === 'task.rejected' && payload.failure) || (type === 'task.cautioned' && openCautions(task).length > 0))
      this.queue.noteFailure(task.name);
  }

  #move(task: BatchTask, { to, message, ends }: BatchPayload<'state.changed'>): void {
    const state = to.split('.')[0] as TaskState;
    // An earlier Orca had no steps within a state.
    task.step = to === 'landed' ? 'landed.unfreed' : to;
    if (to === 'running' || to === 'running.starting' || to === 'running.mending') task.result = undefined;
    if (state === task.state && to !== state) return;
    // A failed or dropped task that is resumed starts afresh, with whatever the user has made of its workspace.
    if (task.state === 'failed' || task.state === 'dropped')
      Object.assign(task, { result: undefined, rejection: undefined, sendBacks: 0, excused: 0 });
    const behind = task.state === 'landed' ? task.behind : undefined;
    this.#byState.get(task.state)?.delete(task);
    Object.assign(task, { state, reason: message, ends, asking: undefined, behind, withdrawn: false });
    this.#byState.get(task.state)?.add(task);
  }
}

/** Whether a verdict under one set of terms holds under the other. */
export function judgesAlike(a: BatchTerms, b: BatchTerms): boolean {
  return JSON.stringify([commandsOf(a.verifier), !a.ratchet]) === JSON.stringify([commandsOf(b.verifier), !b.ratchet]);
}

export function foldBatch(
  id: string,
  snapshot: BatchSnapshot | undefined,
  event: BatchEvent,
): BatchSnapshot | undefined {
  if (event.type === 'batch.started') return new BatchSnapshot(id, event);
  snapshot?.apply(event);
  return snapshot;
}
