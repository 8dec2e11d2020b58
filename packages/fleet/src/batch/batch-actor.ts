// A batch in memory: its journal, its mailbox, and the root of its actors.
import { type Hosted, Mailbox, type OpenJournal } from '@orca/actors';
import { type RunningChart, startChart } from '@orca/actors/chart';
import { messageOf } from '@orca/base';
import {
  type BatchEvent,
  type BatchPayload,
  type BatchSnapshot,
  type BatchSummary,
  checkAuthority,
  type Message,
  receiptOf,
} from '@orca/protocol';
import { batchChart } from './batch-machine.ts';
import { BATCH, type BatchSignal } from './events.ts';
import { PendingCalls } from './pending-calls.ts';
import { batchPort } from './ports.ts';
import type { BatchScope, Ports } from './scope.ts';
import { acceptSteering } from './steering.ts';

export type StopReason = BatchPayload<'batch.stopped'>;
export type OpenBatch = OpenJournal<BatchEvent, BatchSnapshot, BatchSummary>;

const CANCELLED: StopReason = { status: 'cancelled', reason: 'Cancelled by the user.' };

export class BatchActor implements Hosted<StopReason> {
  readonly batch: BatchSnapshot;
  onRest?: () => void;
  onClose?: () => void;
  readonly #mailbox: Mailbox<Message>;
  readonly #chart: RunningChart<BatchSignal>;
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
    const scope: BatchScope = { batch, sessions, branch, record, flush, fail };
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
    this.#chart = startChart(batchChart, batchPort(scope), {
      address: BATCH,
      at: batch.atRest ? batch.state : undefined,
      onDeath: (error) => {
        const why = { message: `Orca hit a fault of its own: ${messageOf(error)}`, ends: 'failed' } as const;
        this.#calls.hurry();
        // Its tasks died with it, and cannot stop their sessions.
        for (const { sessionId } of batch.inState('running'))
          if (sessionId) sessions.stop(sessionId, why.message).catch(console.error);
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

  /** `terms` are those on which a `resume` goes on. */
  receive(message: Message, terms = this.batch.terms): Promise<unknown> {
    const { batch, open } = this;
    const helm = { batch, terms, record: open.record, signal: (signal: BatchSignal) => this.#chart.send(signal) };
    const deliver = (): Promise<unknown> =>
      this.#mailbox.deliver(message, () => {
        checkAuthority(message);
        if (message.type === 'cancel') return () => !this.#hasFinished && this.stop().then(() => true);
        return acceptSteering(helm, message);
      });
    // What a message means for a task depends on whether that has landed, so it waits while the branch moves.
    const whenStill = (): Promise<unknown> =>
      'task' in message && batch.queue.state === 'landing' && !batch.atRest
        ? new Promise((resolve) => open.journal.events.once('event', resolve)).then(whenStill)
        : deliver();
    return whenStill();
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
}
