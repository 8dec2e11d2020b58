import { Tail } from '@orca/actors';
import { createQueue } from '@orca/base';
import { endsLive, foldSnapshot, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import type { Update } from '@orca/protocol/rpc';
import type { SessionStore } from '@orca/runtime';

export interface FollowOptions {
  /** Only events after this sequence number. */
  after?: number;
  /** `snapshot` is where the session stands after the event. It is the same object each time. */
  onEvent(event: OrcaEvent, snapshot: SessionSnapshot): void;
  /** The journal is damaged or gone. Nothing more is delivered. */
  onError(error: unknown): void;
}

/** Merges a session's journal with its live events into one stream, in order, with no gap and no repeat. */
export class Follower {
  private readonly tail: Tail<OrcaEvent>;
  private snapshot?: SessionSnapshot;
  private readonly live: OrcaEvent[] = [];
  /** The live events that are being put among the records, latest first. */
  private merging: OrcaEvent[] = [];
  private unread = true;
  /** Live events up to this number have been delivered, or overtaken by a record. */
  private liveSeq = 0;
  /** How much of the latest run of live text was delivered, so that a reconnection does not repeat it. */
  private run?: { type: string; length: number };
  private subscribing = false;
  private readonly fromStart = new WeakSet<OrcaEvent>();
  private readonly queue = createQueue();
  private stopped = false;

  constructor(
    store: SessionStore,
    id: string,
    private readonly options: FollowOptions,
  ) {
    this.tail = new Tail(store, id, (event) => {
      this.deliverLive(event.seq);
      if (endsLive(event.type)) [this.liveSeq, this.run] = [event.seq, undefined];
      this.emit(event);
    });
  }

  /** Resolves once all that was known at the call has been delivered. */
  update({ live, written }: Omit<Update, 'id'>): Promise<void> {
    if (!this.subscribing) this.live.push(...live);
    this.unread ||= written;
    return this.queue(() => this.deliver()).catch((error: unknown) => this.fail(error));
  }

  /** If the session's process died in a turn, delivers the end that its next writer will give that turn. */
  noticeInterruption(): Promise<void> {
    const notice = async (): Promise<void> => (this.snapshot?.turn.open ? this.tail.foresee() : undefined);
    return this.queue(notice).catch((error: unknown) => this.fail(error));
  }

  /** Live events are dropped until `begin`. They were sent for another follower, and the partial reply repeats them. */
  expectPartial(): void {
    this.subscribing = true;
  }

  /** Takes the partial reply that a subscription starts with. */
  begin(partial: OrcaEvent[]): Promise<void> {
    this.subscribing = false;
    for (const event of partial) this.fromStart.add(event);
    return this.update({ live: partial, written: true });
  }

  stop(): void {
    this.stopped = true;
  }

  private async deliver(): Promise<void> {
    this.merging = this.live.splice(0).reverse();
    if (this.unread && !this.stopped) {
      this.unread = false;
      await this.tail.read();
    }
    this.deliverLive(Number.POSITIVE_INFINITY);
  }

  private deliverLive(before: number): void {
    while ((this.merging.at(-1)?.seq ?? before) < before) this.emitLive(this.merging.pop() as OrcaEvent);
  }

  private emitLive(event: OrcaEvent): void {
    if (event.seq <= this.liveSeq) return;
    const delivered = this.run?.type === event.type ? this.run.length : 0;
    const text = (event.payload as { text: string }).text.slice(this.fromStart.has(event) ? delivered : 0);
    this.liveSeq = event.seq;
    this.run = { type: event.type, length: delivered + text.length };
    if (text) this.emit({ ...event, payload: { ...event.payload, text } } as OrcaEvent);
  }

  private emit(event: OrcaEvent): void {
    this.snapshot = foldSnapshot(this.snapshot, event);
    if (!this.stopped && event.seq > (this.options.after ?? 0)) this.options.onEvent(event, this.snapshot);
  }

  private fail(error: unknown): void {
    if (!this.stopped) this.options.onError(error);
    this.stop();
  }
}
