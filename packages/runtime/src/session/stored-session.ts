import { type Hosted, Mailbox, type Obey } from '@orca/actors';
import { OrcaError } from '@orca/base';
import {
  type CancelReason,
  type Command,
  checkAuthority,
  isAtRest,
  type Message,
  type OrcaEvent,
  type Outcome,
  type Reply,
  receiptOf,
  type Sender,
  type Summary,
  summarize,
  toMessage,
} from '@orca/protocol';
import { type SessionJournal, type SessionRef, unwrittenOutcome } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Recorder } from '../ledger/recorder.ts';
import type { MergeWatcher } from '../work/merge.ts';

export interface OpenSession extends SessionRef, Recorder {
  journal: SessionJournal;
}

/** A session's journal and mailbox, in the hands of its one writer. With no machine, it takes messages about its work. */
export class StoredSession implements Hosted<CancelReason> {
  onRest?: () => void;
  onClose?: () => void;
  protected closed?: Promise<void>;
  readonly #mailbox: Mailbox<Message>;

  constructor(readonly open: OpenSession) {
    const { ledger, record, journal } = open;
    this.#mailbox = new Mailbox<Message>({
      received: ledger.received,
      recordReceipt: (message) => record('message.received', receiptOf(message)),
      // A full disk must not stop a cancel. Mail is on the disk already, in the lead's journal.
      flush: ({ type }) =>
        journal
          .flush(type !== 'mail')
          .catch((error: unknown) => (type === 'cancel' ? undefined : Promise.reject(error))),
    });
    this.subscribe(({ type }) => type === 'state.changed' && !this.busy && this.onRest?.());
  }

  get id(): string {
    return this.open.id;
  }

  get ledger(): Ledger {
    return this.open.ledger;
  }

  get summary(): Summary {
    return summarize(this.id, this.ledger, this.open.journal.broken);
  }

  get busy(): boolean {
    return !isAtRest(this.ledger.state);
  }

  get isChild(): boolean {
    return false;
  }

  /** Whether closing it would end a background job. */
  get hasJobs(): boolean {
    return false;
  }

  subscribe(listener: (event: OrcaEvent) => void): () => void {
    const { events } = this.open.journal;
    events.on('event', listener);
    return () => void events.off('event', listener);
  }

  /** Resolves once the journal holds the message. Only a sender in this process can watch a merge. */
  receive(message: Message, watcher?: MergeWatcher): Promise<unknown> {
    return this.#mailbox.deliver(message, () => {
      checkAuthority(message);
      // A turn that started now would lose its machine, and never end.
      if (this.closed && message.type !== 'cancel')
        throw new OrcaError(`Session ${this.id} is closing or closed. Open it again first.`);
      return this.accept(message, watcher);
    });
  }

  /** Sends it a new message, by default the user's. */
  tell<Sent extends Command>(command: Sent, sender?: Sender): Promise<Reply<Sent>> {
    return this.receive(toMessage(command, sender)) as Promise<Reply<Sent>>;
  }

  flush(durable = false): Promise<void> {
    return this.open.journal.flush(durable);
  }

  /** The last outcome, once the session has come to rest. */
  async settled(): Promise<Outcome | undefined> {
    const { journal } = this.open;
    await this.until(isAtRest);
    const { outcome } = this.ledger;
    await journal.flush().catch(() => undefined);
    return outcome && journal.broken ? unwrittenOutcome(outcome, journal.broken) : outcome;
  }

  async stop(_why?: CancelReason): Promise<void> {}

  close(): Promise<void> {
    return (this.closed ??= this.shutDown().finally(() => this.onClose?.()));
  }

  protected shutDown(): Promise<void> {
    return this.open.journal.close(this.summary);
  }

  protected accept(message: Message, watcher?: MergeWatcher): Promise<Obey | undefined> | Obey | undefined {
    if (message.type === 'cancel') return undefined;
    if (message.type === 'merge')
      return async () => (await import('../work/merge.ts')).mergeSession(this.open, { ...message, ...watcher });
    if (message.type === 'undo')
      return async () => (await import('../work/undo-task.ts')).undoTask(this.open, message.from);
    throw new OrcaError(`Session ${this.id} cannot take \`${message.type}\` now.`);
  }

  /** Resolves once the journal shows a state that passes `test`. */
  protected async until(test: (state: string) => boolean): Promise<void> {
    if (test(this.ledger.state)) return;
    await new Promise<void>((resolve) => {
      const unsubscribe = this.subscribe(() => test(this.ledger.state) && resolve(unsubscribe()));
    });
  }
}
