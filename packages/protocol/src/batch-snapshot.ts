// The one fold of a batch's journal. Its machines and every front end read this.
import { isAllowed } from './allowances.ts';
import type { Backlog, BatchEvent, BatchPayload, BatchTerms, BatchVerdict, TaskWork } from './batch-events.ts';
import type { Caution, Status } from './events.ts';
import { lineOf, passedIn, type Trial, type TrialState } from './trials.ts';
import { commandsOf } from './verifier.ts';

/** Tests check that these lists match the machines' states. */
export const TASK_STATES = ['waiting', 'running', 'queued', 'landed', 'held', 'failed', 'skipped', 'dropped'] as const;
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
export const BATCH_STATES = ['checkingBase', 'running', 'draining', 'stopping', 'holding', 'finished'] as const;

export type TaskState = (typeof TASK_STATES)[number];
export type QueueState = (typeof QUEUE_STATES)[number];
export type BatchState = (typeof BATCH_STATES)[number];

type AddedTask = BatchPayload<'task.added'>;

/** The queue sizes its groups by how this many of the latest tasks fared. */
const REMEMBERED_TASKS = 200;
const INTERRUPTED = { message: 'Orca stopped in the middle of this batch.', ends: 'blocked' } as const;

export interface BatchTask extends AddedTask {
  state: TaskState;
  /** Its machine's own state, such as `running.mending`. */
  step: string;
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
  /** The files of its work, if that was refused for a conflict. */
  contested: string[];
  /** It was last refused only for what landed while it was sent back. */
  overtaken?: boolean;
  /** How often that was so. Those send-backs do not count against it. */
  excused: number;
  /** It has been in a trial. */
  tried?: boolean;
  behind?: string;
  /** The user has dropped it or written to it, so its work is not to land. Cleared when its state changes. */
  withdrawn?: boolean;
  /** On the batch's branch. */
  commit?: string;
  /** The commit beneath that one. */
  parent?: string;
  freed?: BatchPayload<'task.freed'>;
  /** Of the last verdict on its work: its session's, and then that of the commit with which it landed. */
  clean: boolean;
  knownFailures: string[];
  /** Work that no workspace holds, until a new session has it: that of a revert or a merge, or what was taken off. */
  takenOff?: { sessionId?: string; result: BatchPayload<'task.finished'> & { work: TaskWork } };
  /** It once made the tip fail after passing a quick trial, so its trials are cold. */
  blamed?: boolean;
  /** Sessions that it had before this one. */
  earlierSessions: string[];
  /** Whether a backlog gave it, so that an update may drop it. */
  listed: boolean;
  /** The user's messages that its session has yet to get. */
  mail: BatchPayload<'task.messaged'>[];
  /** Set once the user has taken it out. Its state follows when its session has stopped. */
  droppedBy?: 'user' | 'backlog';
  /** Its follow-ups and reverts, oldest first. */
  amendments: BatchTask[];
  /** Its latest revert, which need not have landed. */
  undoneBy?: BatchTask;
}

interface MergeQueue {
  state: QueueState;
  /** Those that may yet land or tell of a failure, oldest first. */
  trials: Map<number, Trial>;
  /** The trials whose end is not recorded yet. One that was discarded may still be among them. */
  judging: Set<number>;
  lastTrial: number;
  /** The trials that the branch is being moved to, or was when a fault came. */
  landing: Trial[];
  slots: number;
  /** Tasks that conflict with one in the line. */
  clashing: Set<string>;
  /** Whether each of the latest tasks failed at its first try. */
  failures: Map<string, boolean>;
  /** Tasks among which one is known to fail. */
  suspects: string[];
  runs: number;
  /** Verdicts in which something failed and then passed. */
  flakes: number;
  /** What has landed since the branch was last checked or merged, and so may still be taken off. */
  unchecked: { task: string; parent: string; commit: string }[];
  /** Cleared when the tip moves or the terms change. */
  tipCheck?: BatchPayload<'queue.tip_checked'>;
  blame?: BatchPayload<'queue.bisected'>['blame'];
  /** The commands that the tip has failed. Those of landed tasks are part of every later trial. */
  watched: Set<string>;
}

export class BatchSnapshot {
  readonly header: BatchPayload<'batch.started'>;
  /** In the backlog's order. */
  readonly tasks = new Map<string, BatchTask>();
  readonly queue: MergeQueue = {
    state: 'idle',
    trials: new Map(),
    judging: new Set(),
    lastTrial: 0,
    landing: [],
    slots: 1,
    clashing: new Set(),
    failures: new Map(),
    suspects: [],
    runs: 0,
    flakes: 0,
    unchecked: [],
    watched: new Set(),
  };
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
        if (machine === 'queue' || machine === 'trial') this.#moveQueue(event.payload);
        if (machine !== 'batch') break;
        this.state = to as BatchState;
        this.outcome = this.atRest ? { status: ends, reason: message } : undefined;
        break;
      }
      case 'base.checked':
        this.baseCheck = event.payload;
        for (const name of event.payload.flaky ?? []) this.flaky.add(name);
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

  #add(spec: AddedTask, listed: boolean): void {
    const task: BatchTask = {
      ...spec,
      state: 'waiting',
      step: 'waiting',
      costUsd: 0,
      reports: [],
      approved: [],
      sendBacks: 0,
      conflicts: [],
      contested: [],
      excused: 0,
      clean: false,
      knownFailures: [],
      earlierSessions: [],
      listed,
      mail: [],
      amendments: [],
    };
    this.tasks.set(spec.name, task);
    this.#byState.get('waiting')?.add(task);
    if (spec.merges) giveWork(task, spec.merges);
    if (spec.amends === undefined) return;
    this.amendments.push(task);
    this.tasks.get(spec.amends)?.amendments.push(task);
    const reverted = spec.reverts === undefined ? undefined : this.tasks.get(spec.reverts);
    if (!reverted) return;
    reverted.undoneBy = task;
    prepareRevert(reverted);
  }

  #applyToQueue({ type, payload }: BatchEvent): void {
    const { queue } = this;
    switch (type) {
      case 'queue.combined': {
        const { trial: id = 0, onto = this.tip, commits, recheck = false, clashing = [], slots } = payload;
        Object.assign(queue, { slots: slots ?? queue.slots, landing: [], blame: undefined });
        if (onto === this.tip && !recheck) queue.clashing.clear();
        for (const name of clashing) queue.clashing.add(name);
        for (const name of [...clashing, ...commits.map(({ task }) => task)]) {
          Object.assign(this.tasks.get(name) ?? {}, { tried: true });
          if (recheck) this.#noteFailure(name);
        }
        if (commits.length > 0) queue.trials.set(id, { id, state: 'judging', onto, commits, recheck });
        if (id > 0) queue.judging.add((queue.lastTrial = id));
        break;
      }
      case 'queue.verified': {
        const trial = queue.trials.get(payload.trial ?? 0);
        this.#count(payload);
        // An earlier Orca tried a candidate again by itself, and recorded no end of a trial.
        if (payload.passed && trial?.verdict) queue.flakes++;
        if (trial?.id === 0) trial.state = payload.passed ? 'passed' : 'failed';
        if (trial) trial.verdict = payload;
        break;
      }
      case 'queue.split':
        queue.suspects = queue.trials.get(payload.trial)?.commits.map(({ task }) => task) ?? [];
        queue.trials.delete(payload.trial);
        break;
      case 'queue.discarded':
        for (const id of payload.trials) queue.trials.delete(id);
        break;
      case 'queue.landed': {
        for (const { task: name, commit } of payload.commits) {
          this.verdict = queue.landing.find(({ commits }) => commits.some(({ task }) => task === name))?.verdict;
          const { clean = false, known_failures: knownFailures = [] } = this.verdict ?? {};
          const task = this.tasks.get(name);
          const landed = { commit, parent: this.tip, clean, knownFailures, contested: [], overtaken: false };
          if (task) prepareRevert(Object.assign(task, landed));
          this.#noteOutcome(name, false);
          queue.suspects = queue.suspects.filter((suspect) => suspect !== name);
          queue.unchecked.push({ task: name, parent: this.tip, commit });
          this.tip = commit;
        }
        for (const { id } of queue.landing) queue.trials.delete(id);
        Object.assign(queue, { landing: [], tipCheck: undefined });
        this.merged = false;
        break;
      }
      case 'queue.tip_checked':
        this.#count(payload);
        Object.assign(queue, { tipCheck: payload, blame: undefined });
        for (const task of this.inState('landed')) task.clean = payload.passed && payload.clean === true;
        this.verdict = payload.passed ? payload : undefined;
        if (!payload.passed) break;
        this.sound = { commit: payload.commit, verdict: payload };
        queue.unchecked = [];
        break;
      case 'queue.bisected':
        queue.runs += payload.runs;
        queue.blame = payload.blame;
        break;
      case 'queue.took_off':
        this.#takeOff();
        break;
      default:
    }
  }

  #moveQueue({ machine, trial: id = 0, to }: BatchPayload<'state.changed'>): void {
    const { queue } = this;
    if (machine === 'trial') {
      queue.judging.delete(id);
      Object.assign(queue.trials.get(id) ?? {}, { state: to as TrialState });
      return;
    }
    queue.state = to as QueueState;
    if (to === 'landing') queue.landing = passedIn(lineOf(queue.trials.values(), this.tip));
    if (to === 'idle') queue.trials.clear();
  }

  #noteOutcome(name: string, failed: boolean): void {
    const { failures } = this.queue;
    if (!failures.has(name)) failures.set(name, failed);
    if (failures.size > REMEMBERED_TASKS) failures.delete(failures.keys().next().value as string);
  }

  #noteFailure(name: string): void {
    this.#noteOutcome(name, true);
    // The other suspects may pass without this task, so they are tried together again.
    if (this.queue.suspects.includes(name)) this.queue.suspects = [];
  }

  #count({ command, runs = Number(command !== ''), flaky = [] }: BatchVerdict): void {
    this.queue.runs += runs;
    if (flaky.length > 0) this.queue.flakes++;
    for (const name of flaky) this.flaky.add(name);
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

  #applyToTask(task: BatchTask, { type, payload }: BatchEvent): void {
    switch (type) {
      case 'state.changed':
        this.#move(task, payload);
        break;
      case 'task.started':
        // If the user removed an earlier session, its cost stays in the batch's.
        if (task.sessionId) task.earlierSessions.push(task.sessionId);
        Object.assign(task, { sessionId: payload.session_id, costUsd: 0, freed: undefined });
        // The user's branch may change tests as it likes, but a model that resolves the merge may not.
        if (task.merges) task.allow = ['no-change'];
        break;
      case 'task.messaged':
        task.mail.push(payload);
        task.droppedBy = undefined;
        this.#withdraw(task);
        break;
      case 'task.told':
        task.mail = task.mail.filter(({ id }) => !payload.ids.includes(id));
        break;
      case 'task.dropped':
        task.droppedBy = payload.by ?? undefined;
        if (task.droppedBy) this.#withdraw(task);
        break;
      case 'task.spent':
        this.costUsd += payload.cost_usd - task.costUsd;
        task.costUsd = payload.cost_usd;
        break;
      case 'task.asked':
        task.asking = payload.request ?? undefined;
        break;
      case 'task.finished':
        Object.assign(task, {
          result: payload,
          clean: payload.clean ?? false,
          knownFailures: payload.known_failures ?? [],
        });
        for (const name of payload.flaky ?? []) this.flaky.add(name);
        task.rejection = undefined;
        if (payload.status === 'success' && task.reports.at(-1) !== payload.report) task.reports.push(payload.report);
        if (payload.status !== 'cancelled' && this.opening.at(-1)?.status !== 'success') this.opening.push(payload);
        break;
      case 'task.work_missing':
        task.result = undefined;
        break;
      case 'task.cautioned':
        task.result &&= { ...task.result, cautions: [...task.result.cautions, payload.caution] };
        if (openCautions(task).length > 0) this.#noteFailure(task.name);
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
        task.contested = payload.failure ? [] : [...payload.conflicts, ...(task.result?.evidence?.paths ?? [])];
        task.overtaken = payload.overtaken;
        if (payload.overtaken) task.excused++;
        if (payload.failure) this.#noteFailure(task.name);
        break;
      case 'task.sent_back':
        task.rejection = undefined;
        task.takenOff = undefined;
        task.sendBacks++;
        break;
      case 'task.freed':
        task.freed = payload;
        if (task.step === 'landed.unfreed') task.step = 'landed.freed';
        break;
      default:
    }
  }

  /** Its trials are marked too, since it may be back with other work before the queue looks at them. */
  #withdraw(task: BatchTask): void {
    task.withdrawn = true;
    for (const trial of this.queue.trials.values())
      if (trial.commits.some((each) => each.task === task.name)) trial.withdrawn = true;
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

/** Gives a task work that no workspace holds. */
function giveWork(task: BatchTask, work: TaskWork): void {
  const result = { task: task.name, status: 'success' as const, report: '', cautions: [], ...task.result, work };
  Object.assign(task, { result, takenOff: { sessionId: task.sessionId, result } });
}

/** A revert's work is its task's commit backwards, and follows that task if it is taken off and lands again. */
function prepareRevert({ undoneBy, commit, parent, result }: BatchTask): void {
  if (undoneBy && !undoneBy.sessionId && commit && parent)
    giveWork(undoneBy, { start: commit, commit: parent, empty: result?.work?.empty ?? false });
}

/** Whether a verdict under one set of terms holds under the other. */
export function judgesAlike(a: BatchTerms, b: BatchTerms): boolean {
  return JSON.stringify([commandsOf(a.verifier), !a.ratchet]) === JSON.stringify([commandsOf(b.verifier), !b.ratchet]);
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
