// A batch in memory: one actor for it, one for its queue, and one for each task. They share the journal's fold, and
// whenever that changes, each is asked to reconsider.
import { listed, messageOf, OrcaError } from '@orca/base';
import {
  type BatchEvent,
  type BatchSnapshot,
  type BatchTask,
  type BatchTerms,
  openCautions,
  type Status,
} from '@orca/protocol';
import { type ChartActor, startChart } from '../machine/actor.ts';
import type { JournalWriter } from '../machine/journal.ts';
import { batchChart } from './batch-machine.ts';
import { batchFacts, isOpen, isReady, queueFacts, taskFacts } from './facts.ts';
import { PendingCalls } from './pending-calls.ts';
import { checkBase, combine, land, reject } from './queue-effects.ts';
import { queueChart } from './queue-machine.ts';
import type { BatchScope, Ports } from './scope.ts';
import { free, recordFault, work } from './task-effects.ts';
import { taskChart } from './task-machine.ts';
import { bisect, checkTip, takeOff } from './tip-effects.ts';
import { verify } from './trial.ts';

interface RunOptions extends Ports {
  batch: BatchSnapshot;
  journal: JournalWriter<BatchEvent>;
  /** Masks the secrets in a record. */
  redact?: <Payload>(payload: Payload) => Payload;
  /** The journal was written by an earlier run, which may have died. */
  reopened: boolean;
  /** It has come to rest with nothing under way, and may be closed. */
  onIdle: () => void;
}

export class BatchRun {
  readonly batch: BatchSnapshot;
  readonly #options: RunOptions;
  readonly #scope: BatchScope;
  readonly #halt = new AbortController();
  readonly #calls = new PendingCalls();
  readonly #tasks = new Map<BatchTask, ChartActor>();
  readonly #queue: ChartActor;
  readonly #actor: ChartActor;
  readonly #unfreed: Set<BatchTask>;
  readonly #waiters: (() => void)[] = [];
  #freeing = 0;
  #records = 0;
  #scheduled = false;

  constructor(options: RunOptions) {
    const { batch, journal, reopened } = options;
    const [sessions, branch] = [this.#calls.track(options.sessions), this.#calls.track(options.branch)];
    const record: BatchScope['record'] = (type, payload) => {
      batch.apply(journal.append(type, options.redact?.(payload) ?? payload));
      this.#changed();
    };
    const scope = { batch, sessions, branch, record, halted: this.#halt.signal, flush: () => journal.flush() };
    this.batch = batch;
    this.#options = options;
    this.#scope = scope;
    for (const transition of reopened ? batch.crashTransitions() : []) record('state.changed', transition);
    this.#unfreed = new Set(batch.inState('landed').filter(({ freed }) => !freed));
    for (const task of batch.tasks.values()) this.#tasks.set(task, this.#startTask(task));

    const onFault = (error: unknown): void => this.stop('failed', messageOf(error));
    this.#queue = startChart(queueChart, {
      facts: () => queueFacts(batch),
      effects: {
        combine: (signal) => combine(scope, signal),
        verify: (signal) => verify(scope, signal),
        land: () => land(scope),
        reject: () => reject(scope),
        checkTip: (signal) => checkTip(scope, signal),
        bisect: (signal) => bisect(scope, signal),
        takeOff: () => takeOff(scope),
      },
      journal: (transition) => record('state.changed', { machine: 'queue', ...transition }),
      onFault,
    });
    this.#actor = startChart(batchChart, {
      at: reopened ? batch.state : undefined,
      facts: () => batchFacts(batch, this.#freeing),
      effects: { checkBase: (signal) => checkBase(scope, signal), stopSessions: () => this.#stopSessions() },
      journal: (transition) => record('state.changed', { machine: 'batch', ...transition }),
      onFault,
    });
  }

  get idle(): boolean {
    return this.batch.atRest && this.batch.count('running') === 0;
  }

  /** A run that has begun to stop its sessions cannot be set going again. Close it, and open the journal anew. */
  get ending(): boolean {
    return this.#halt.signal.aborted || this.batch.state === 'draining' || this.batch.state === 'stopping';
  }

  /** Tries failed and skipped tasks again, and reads the work of held ones again. */
  resume(terms: BatchTerms): void {
    this.#scope.record('batch.resumed', { terms });
    for (const actor of this.#tasks.values()) actor.send('RESUME');
    this.#actor.send('RESUME');
  }

  /** With no names, every held task. Returns the names. */
  approve(names: string[] = []): string[] {
    const held = this.batch.inState('held');
    const others = names.filter((name) => !held.some((task) => task.name === name));
    if (held.length === 0) throw new OrcaError(`No task of batch ${this.batch.id} is held for review.`);
    if (others.length > 0)
      throw new OrcaError(`${listed(others)} is not held. These are: ${listed(held.map(({ name }) => name))}.`);
    const chosen = held.filter(({ name }) => names.length === 0 || names.includes(name));
    for (const task of chosen) {
      this.#scope.record('task.approved', {
        task: task.name,
        cautions: openCautions(task).map(({ message }) => message),
      });
      this.#tasks.get(task)?.send('APPROVE');
    }
    if (this.batch.atRest) this.#scope.record('batch.resumed', { terms: this.batch.terms });
    this.#actor.send('RESUME');
    return chosen.map(({ name }) => name);
  }

  stop(status: Status, reason: string): void {
    if (this.batch.state === 'stopping' || (this.batch.state === 'finished' && this.idle)) return;
    this.#calls.hurry();
    this.#scope.record('batch.stopped', { status, reason });
    this.#actor.send('STOP');
  }

  /** Waits until it is idle, and then lets go of everything. */
  async close(): Promise<void> {
    while (!this.idle) await new Promise<void>((resolve) => this.#waiters.push(resolve));
    this.#calls.hurry();
    await Promise.all([this.#actor, this.#queue, ...this.#tasks.values()].map((actor) => actor.stop()));
    this.#calls.close();
    await this.#options.journal.close();
  }

  #startTask(task: BatchTask): ChartActor {
    const scope = this.#scope;
    return startChart(taskChart, {
      at: task.state,
      facts: () => taskFacts(scope.batch, task),
      effects: { work: () => work(scope, task) },
      journal: (transition) => {
        scope.record('state.changed', { machine: 'task', task: task.name, ...transition });
        if (task.state === 'landed' && !task.freed) this.#unfreed.add(task);
        else this.#unfreed.delete(task);
      },
      onFault: (error) => recordFault(scope, task, error),
    });
  }

  #stopSessions(): void {
    this.#halt.abort(this.batch.stop?.reason ?? 'Its batch has reached its cap.');
    if (this.batch.state === 'stopping') this.#queue.send('STOP');
  }

  #changed(): void {
    this.#records++;
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => this.#reconsider());
  }

  /** The batch is asked last, once nothing else moves, so that a lull between two steps never looks like the end. */
  #reconsider(): void {
    const { batch } = this;
    const { journal, onIdle } = this.#options;
    if (journal.broken && !batch.atRest) this.stop('failed', journal.broken.message);
    for (let seen = -1; seen !== this.#records; ) {
      seen = this.#records;
      this.#reconsiderTasks();
      if (seen === this.#records) this.#queue.send('RECONSIDER');
      if (seen === this.#records) this.#actor.send('RECONSIDER');
    }
    this.#scheduled = false;
    if (!this.idle) return;
    for (const wake of this.#waiters.splice(0)) wake();
    onIdle();
  }

  #reconsiderTasks(): void {
    const { batch } = this;
    const { dependencyLost, canStart } = taskChart.guards;
    for (const task of batch.inState('landed')) if (!task.commit) this.#tasks.get(task)?.send('RECONSIDER');
    for (const task of batch.inState('queued'))
      if (!isReady(task) || task.after.length > 0) this.#tasks.get(task)?.send('RECONSIDER');
    // In the backlog's order. Most of a long one cannot move, which is far quicker to see here than by an event each.
    for (const [task, actor] of this.#tasks) {
      if (task.state !== 'waiting') continue;
      if (task.after.length === 0 && batch.count('running') >= batch.terms.max_parallel) continue;
      const facts = taskFacts(batch, task);
      if (dependencyLost?.(facts) || canStart?.(facts)) actor.send('RECONSIDER');
    }
    for (const task of isOpen(batch) ? this.#unfreed : []) {
      this.#unfreed.delete(task);
      this.#freeing++;
      void free(this.#scope, task).finally(() => {
        this.#freeing--;
        this.#changed();
      });
    }
  }
}
