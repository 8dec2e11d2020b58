import { messageOf, OrcaError } from '@orca/base';
import { EventEmitter } from 'eventemitter3';
import { type ActorKind, type JournalRecord, makeRecord } from './kind.ts';
import type { Lease } from './store.ts';

/**
 * An actor's one writer. Appends are batched, and an event is announced only once it is written, in order, so
 * a listener that reads the file and then follows the announcements misses nothing.
 */
export class Journal<Event extends JournalRecord, Summary = unknown> {
  readonly events = new EventEmitter<{ event: [Event] }>();
  /** Why writing stopped. Events are still announced after that, so that the user hears of it. */
  broken?: OrcaError;
  private queue: Event[] = [];
  private durable = false;
  private scheduled = false;
  private written: Promise<void> = Promise.resolve();
  private seq: number;

  constructor(
    private readonly kind: ActorKind<Event>,
    readonly id: string,
    private readonly lease: Lease<Event, Summary>,
  ) {
    this.seq = lease.seq;
  }

  append(type: Event['type'], payload: unknown): Event {
    const event = makeRecord(this.kind, this.id, { seq: ++this.seq, timestamp_ms: Date.now(), type, payload });
    this.queue.push(event);
    if (this.kind.weightOf?.(type) === 'final') this.durable = true;
    this.schedule();
    return event;
  }

  /** Resolves once all that was appended is written and announced; `durable` also forces it to the disk. */
  async flush(durable = false): Promise<void> {
    if (durable) {
      this.durable = true;
      this.schedule();
    }
    await this.written;
    if (this.broken) throw this.broken;
  }

  /** `summary` is kept for readers, unless the journal lacks some of what it tells. */
  async close(summary?: Summary): Promise<void> {
    await this.written;
    await this.lease.release(this.broken ? undefined : summary);
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    this.written = this.written.then(() => this.writeBatch());
  }

  private async writeBatch(): Promise<void> {
    // One turn of the event loop gathers a whole run of transitions into one write.
    await new Promise(setImmediate);
    const { queue, durable } = this;
    this.queue = [];
    this.durable = false;
    this.scheduled = false;
    const records = queue.filter(({ type }) => !this.kind.isLive?.(type));
    if (!this.broken && (durable || records.length > 0)) {
      await this.lease
        .append(records, durable)
        .catch((error: unknown) => (this.broken = new OrcaError(messageOf(error))));
    }
    for (const event of queue) this.announce(event);
  }

  private announce(event: Event): void {
    if (this.broken) event = this.kind.unwritten?.(event, this.broken) ?? event;
    for (const listener of this.events.listeners('event')) {
      try {
        listener(event);
      } catch (error) {
        // One faulty listener must not stop the actor, or the others from hearing of it.
        this.events.off('event', listener);
        const message = `A listener failed on ${event.type}, and gets no more events: ${messageOf(error)}`;
        process.emitWarning(`${this.kind.noun} ${this.id}: ${message}`, {
          code: 'ORCA_LISTENER_FAILED',
          detail: (error as Error | undefined)?.stack,
        });
      }
    }
  }
}
