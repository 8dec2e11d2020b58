// A batch in memory: its journal, its mailbox, and the root of its actors.
import { type Hosted, Mailbox, type Obey, type OpenJournal } from '@orca/actors';
import { type RunningChart, startChart } from '@orca/actors/chart';
import { listed, messageOf, OrcaError } from '@orca/base';
import {
  type BatchEvent,
  type BatchPayload,
  type BatchSnapshot,
  type BatchSummary,
  checkAuthority,
  type Message,
  openCautions,
  receiptOf,
} from '@orca/protocol';
import { batchChart } from './batch-machine.ts';
import { BATCH, type BatchSignal } from './events.ts';
import { PendingCalls } from './pending-calls.ts';
import { batchPort } from './ports.ts';
import type { BatchScope, Ports } from './scope.ts';

export type StopReason = BatchPayload<'batch.stopped'>;
export type OpenBatch = OpenJournal<BatchEvent, BatchSnapshot, BatchSummary>;

const CANCELLED: StopReason = { status: 'cancelled', reason: 'Cancelled by the user.' };

export class BatchActor implements Hosted<StopReason> {
  readonly batch: BatchSnapshot;
  onRest?: () => void;
  onClose?: () => void;
  readonly #mailbox: Mailbox<Message>;
  readonly #chart: RunningChart<BatchSignal>;
  readonly #halt = new AbortController();
  readonly #calls = new PendingCalls();
  readonly #waiters: (() => void)[] = [];

  constructor(
    private readonly open: OpenBatch,
    ports: Ports,
  ) {
    const { state: batch, journal, record } = open;
    const flush = (): Promise<void> => journal.flush(true);
    const fail = (error: unknown): void => void this.stop({ status: 'failed', reason: messageOf(error) });
    const [sessions, branch] = [this.#calls.track(ports.sessions), this.#calls.track(ports.branch)];
    const scope: BatchScope = { batch, sessions, branch, record, flush, fail, halted: this.#halt.signal };
    this.batch = batch;
    this.#mailbox = new Mailbox<Message>({
      received: batch.received,
      recordReceipt: (message) => record('message.received', receiptOf(message)),
      // A full disk must not stop a cancel.
      flush: ({ type }) => flush().catch((error: unknown) => (type === 'cancel' ? undefined : Promise.reject(error))),
    });
    journal.events.on('event', () => {
      if (journal.broken && !batch.atRest) fail(journal.broken);
      if (this.busy) return;
      for (const wake of this.#waiters.splice(0)) wake();
      this.onRest?.();
    });
    const haltSessions = (): void => this.#halt.abort(batch.stop?.reason ?? 'Its batch has reached its cap.');
    this.#chart = startChart(batchChart, batchPort(scope, haltSessions), {
      address: BATCH,
      at: batch.atRest ? batch.state : undefined,
      onDeath: (error) => {
        haltSessions();
        this.#calls.hurry();
        const why = { message: `Orca hit a fault of its own: ${messageOf(error)}`, ends: 'failed' } as const;
        for (const transition of batch.crashTransitions(why)) record('state.changed', transition);
      },
    });
    this.#chart.send({ type: 'OPEN' });
  }

  get id(): string {
    return this.batch.id;
  }

  /** A batch that holds may still have sessions that wait for the user. */
  get busy(): boolean {
    return !this.batch.atRest || this.batch.count('running') > 0;
  }

  /** One that has begun to stop its sessions cannot be set going again. Close it, and open the journal anew. */
  get ending(): boolean {
    return this.#halt.signal.aborted || this.batch.state === 'draining' || this.batch.state === 'stopping';
  }

  /** `terms` are those on which a `resume` goes on. */
  receive(message: Message, terms = this.batch.terms): Promise<unknown> {
    return this.#mailbox.deliver(message, () => {
      checkAuthority(message);
      if (message.type === 'approve') return this.#acceptApproval(message.tasks);
      if (message.type === 'cancel') return () => !this.#hasFinished && this.stop().then(() => true);
      if (message.type !== 'resume')
        throw new OrcaError(
          `${this.id} is a batch, which cannot take \`${message.type}\`. \`orca ps ${this.id}\` lists its tasks' sessions.`,
        );
      // Failed and skipped tasks are tried again, and the work of held ones is read again.
      return () => {
        this.open.record('batch.resumed', { terms });
        this.#chart.send({ type: 'RESUME' });
      };
    });
  }

  stop(why = CANCELLED): Promise<void> {
    if (this.batch.state !== 'stopping' && !this.#hasFinished) {
      this.#calls.hurry();
      this.open.record('batch.stopped', why);
      this.#chart.send({ type: 'STOP' });
    }
    return this.settled();
  }

  async settled(): Promise<void> {
    while (this.busy) await new Promise<void>((resolve) => this.#waiters.push(resolve));
  }

  async close(): Promise<void> {
    await this.settled();
    this.#calls.hurry();
    await this.#chart.stop();
    this.#calls.close();
    const { journal } = this.open;
    await journal.flush(true).catch(() => undefined);
    await journal.close().finally(() => this.onClose?.());
  }

  get #hasFinished(): boolean {
    return this.batch.state === 'finished' && !this.busy;
  }

  /** With no names, every held task. */
  #acceptApproval(names: string[]): Obey {
    const { batch, open } = this;
    const held = batch.inState('held');
    const others = names.filter((name) => !held.some((task) => task.name === name));
    if (held.length === 0) throw new OrcaError(`No task of batch ${batch.id} is held for review.`);
    if (others.length > 0)
      throw new OrcaError(`${listed(others)} is not held. These are: ${listed(held.map(({ name }) => name))}.`);
    const chosen = held.filter(({ name }) => names.length === 0 || names.includes(name));
    return () => {
      for (const task of chosen)
        open.record('task.approved', { task: task.name, cautions: openCautions(task).map(({ message }) => message) });
      if (batch.atRest) open.record('batch.resumed', { terms: batch.terms });
      const tasks = chosen.map(({ name }) => name);
      this.#chart.send({ type: 'APPROVE', tasks });
      return tasks;
    };
  }
}
