// The one fold of a batch's journal. Its machines and every front end read this.
import { isAllowed } from './allowances.ts';
import type { BatchEvent, BatchPayload, BatchTerms, TaskSpec } from './batch-events.ts';
import type { Caution, Status } from './events.ts';

/** Tests check that these lists match the machines' states. */
export const TASK_STATES = ['waiting', 'running', 'queued', 'landed', 'held', 'failed', 'skipped'] as const;
export const QUEUE_STATES = ['idle', 'gathering', 'combining', 'verifying', 'landing', 'rejecting'] as const;
export const BATCH_STATES = ['checkingBase', 'running', 'draining', 'stopping', 'holding', 'finished'] as const;

export type TaskState = (typeof TASK_STATES)[number];
export type QueueState = (typeof QUEUE_STATES)[number];
export type BatchState = (typeof BATCH_STATES)[number];

const INTERRUPTED = 'Orca stopped in the middle of this batch.';

export interface BatchTask extends TaskSpec {
  state: TaskState;
  /** Why it is held, failed or skipped. */
  reason?: string;
  /** How it failed. */
  ends?: Status;
  sessionId?: string;
  costUsd: number;
  /** What its session waits for the user to answer. */
  asking?: string;
  /** How its session last came to rest. Cleared while it runs. */
  result?: BatchPayload<'task.finished'>;
  /** What the model said of each piece of work that it finished. */
  reports: string[];
  approved: string[];
  /** Why the queue refused it, until its session is told. */
  rejection?: BatchPayload<'task.rejected'>;
  sendBacks: number;
  /** The conflicts that it was last refused for. */
  conflicts: string[];
  behind?: string;
  /** On the batch's branch. */
  commit?: string;
  freed?: BatchPayload<'task.freed'>;
}

interface MergeQueue {
  state: QueueState;
  /** The commits under trial. */
  candidate: BatchPayload<'queue.combined'>['commits'];
  /** The verifiers' results on that candidate. */
  trials: BatchPayload<'queue.verified'>[];
  /** Tasks among which one is known to fail. */
  suspects: string[];
  runs: number;
  /** Candidates that failed and then passed. */
  flakes: number;
}

export class BatchSnapshot {
  readonly header: BatchPayload<'batch.started'>;
  /** In the backlog's order. */
  readonly tasks = new Map<string, BatchTask>();
  readonly queue: MergeQueue = { state: 'idle', candidate: [], trials: [], suspects: [], runs: 0, flakes: 0 };
  readonly createdAt: number;
  promptedAt: number;
  updatedAt: number;
  state: BatchState = 'checkingBase';
  terms: BatchTerms;
  /** Set while it holds or has finished. */
  outcome?: { status: Status; reason: string };
  stop?: BatchPayload<'batch.stopped'>;
  /** Cleared when the verifier changes. */
  baseCheck?: BatchPayload<'base.checked'>;
  tip: string;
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
    this.createdAt = this.promptedAt = this.updatedAt = timestamp_ms;
    for (const spec of payload.backlog.tasks) {
      const task: BatchTask = {
        ...spec,
        state: 'waiting',
        costUsd: 0,
        reports: [],
        approved: [],
        sendBacks: 0,
        conflicts: [],
      };
      this.tasks.set(spec.name, task);
      this.#byState.get('waiting')?.add(task);
    }
  }

  get atRest(): boolean {
    return this.state === 'holding' || this.state === 'finished';
  }

  /** In the order in which they came to it, which for `queued` is the queue's. */
  inState(state: TaskState): BatchTask[] {
    return [...(this.#byState.get(state) ?? [])];
  }

  count(state: TaskState): number {
    return this.#byState.get(state)?.size ?? 0;
  }

  /** The transitions that bring to rest what a dead process left under way. */
  crashTransitions(): BatchPayload<'state.changed'>[] {
    const crash = { event: 'CRASH', guard: null };
    const running = this.inState('running');
    const transitions: BatchPayload<'state.changed'>[] = running.map(({ name }) => ({
      machine: 'task',
      task: name,
      from: 'running',
      to: 'waiting',
      ...crash,
    }));
    if (this.queue.state !== 'idle')
      transitions.push({ machine: 'queue', from: this.queue.state, to: 'idle', ...crash });
    if (!this.atRest || running.length > 0) {
      const why = { message: INTERRUPTED, ends: 'blocked' } as const;
      transitions.push({ machine: 'batch', from: this.state, to: 'holding', ...crash, ...why });
    }
    return transitions;
  }

  apply(event: BatchEvent): void {
    const { queue } = this;
    this.updatedAt = event.timestamp_ms;
    const task = 'task' in event.payload ? this.tasks.get(event.payload.task ?? '') : undefined;
    if (task) return this.#applyToTask(task, event);
    switch (event.type) {
      case 'batch.resumed':
        if (event.payload.terms.verifier !== this.terms.verifier) this.baseCheck = undefined;
        this.terms = event.payload.terms;
        this.promptedAt = event.timestamp_ms;
        this.stop = undefined;
        this.opening = [];
        break;
      case 'batch.stopped':
        this.stop = event.payload;
        break;
      case 'batch.merged':
        this.merged = true;
        break;
      case 'state.changed': {
        const { machine, to, ends = 'failed', message = '' } = event.payload;
        if (machine === 'queue') queue.state = to as QueueState;
        if (machine !== 'batch') break;
        this.state = to as BatchState;
        this.outcome = this.atRest ? { status: ends, reason: message } : undefined;
        break;
      }
      case 'base.checked':
        this.baseCheck = event.payload;
        if (event.payload.passed) this.tip = event.payload.commit;
        break;
      case 'queue.combined':
        queue.candidate = event.payload.commits;
        queue.trials = [];
        break;
      case 'queue.verified':
        if (event.payload.command) queue.runs++;
        if (event.payload.passed && queue.trials.length > 0) queue.flakes++;
        if (!event.payload.passed) queue.suspects = queue.candidate.map((each) => each.task);
        queue.trials.push(event.payload);
        break;
      case 'queue.landed':
        for (const { task: name, commit } of event.payload.commits) {
          Object.assign(this.tasks.get(name) ?? {}, { commit });
          queue.suspects = queue.suspects.filter((suspect) => suspect !== name);
          this.tip = commit;
        }
        queue.candidate = [];
        this.merged = false;
        break;
      default:
    }
  }

  #applyToTask(task: BatchTask, { type, payload }: BatchEvent): void {
    switch (type) {
      case 'state.changed':
        this.#move(task, payload);
        break;
      case 'task.started':
        // If the user removed an earlier session, its cost stays in the batch's.
        Object.assign(task, { sessionId: payload.session_id, costUsd: 0 });
        break;
      case 'task.spent':
        this.costUsd += payload.cost_usd - task.costUsd;
        task.costUsd = payload.cost_usd;
        break;
      case 'task.asked':
        task.asking = payload.request ?? undefined;
        break;
      case 'task.finished':
        task.result = payload;
        task.rejection = undefined;
        if (payload.status === 'success' && task.reports.at(-1) !== payload.report) task.reports.push(payload.report);
        if (payload.status !== 'cancelled' && this.opening.at(-1)?.status !== 'success') this.opening.push(payload);
        break;
      case 'task.work_missing':
        task.result = undefined;
        break;
      case 'task.approved':
        task.approved.push(...payload.cautions);
        break;
      case 'task.deferred':
        task.behind = payload.behind;
        break;
      case 'task.rejected':
        task.rejection = payload;
        task.conflicts = payload.conflicts;
        // The other suspects may pass without this task, so they are tried together again.
        if (this.queue.suspects.includes(task.name)) this.queue.suspects = [];
        break;
      case 'task.sent_back':
        task.rejection = undefined;
        task.sendBacks++;
        break;
      case 'task.freed':
        task.freed = payload;
        break;
      default:
    }
  }

  #move(task: BatchTask, { to, message, ends }: BatchPayload<'state.changed'>): void {
    // A failed task that is resumed starts afresh, with whatever the user has made of its workspace.
    if (task.state === 'failed') Object.assign(task, { result: undefined, rejection: undefined, sendBacks: 0 });
    if (to === 'running') task.result = undefined;
    this.#byState.get(task.state)?.delete(task);
    Object.assign(task, { state: to, reason: message, ends, asking: undefined, behind: undefined });
    this.#byState.get(task.state)?.add(task);
  }
}

/** The cautions that neither the user nor the backlog has accepted. */
export function openCautions({ result, approved, allow }: BatchTask): Caution[] {
  return (result?.cautions ?? []).filter((each) => !isAllowed(each, allow) && !approved.includes(each.message));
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
