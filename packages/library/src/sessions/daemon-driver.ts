import { EventEmitter, on } from 'node:events';
import { type Fold, follow, summaryOf, Tail } from '@orca/actors';
import { createQueue } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import {
  type Command,
  type Flags,
  foldSnapshot,
  type OrcaEvent,
  type Outcome,
  type SessionSnapshot,
} from '@orca/protocol';
import type { SessionStore } from '@orca/runtime';
import { repeatable } from '../options.ts';
import type { TurnOptions } from '../types.ts';
import type { WithWork } from '../work.ts';
import { Approvals } from './approvals.ts';
import type { Driver } from './handle.ts';

export type WithClient = <Value>(work: (client: Client) => Promise<Value>) => Promise<Value>;

const TURN: Fold<OrcaEvent, SessionSnapshot> = { fold: foldSnapshot, isAtRest: ({ turn }) => !turn.open };

/** Commands go to the daemon, and what came of them is read from the journal. */
export class DaemonDriver implements Driver {
  private readonly commands = createQueue();
  private readonly attending = createQueue();
  private fault?: { error: unknown };

  constructor(
    private readonly store: SessionStore,
    private readonly id: string,
    private readonly withClient: WithClient,
    private flags: Flags,
    private readonly onApproval: TurnOptions['onApproval'],
  ) {
    this.attend();
  }

  async *events(after: number, signal?: AbortSignal): AsyncGenerator<OrcaEvent> {
    await this.commands(() => undefined);
    const left = new AbortController();
    const emitter = new EventEmitter();
    const coming = on(emitter, 'event', { close: ['rest'], signal }) as AsyncIterable<[OrcaEvent]>;
    const fail = (error: unknown): void => {
      if (emitter.listenerCount('error')) emitter.emit('error', error);
    };
    const following = this.withClient(async (client) => {
      let delivered = after;
      const onEvent = (event: OrcaEvent): void => {
        if (event.seq <= delivered) return;
        delivered = event.seq;
        emitter.emit('event', event);
      };
      const stop = await client.follow(this.id, { after, onEvent, onError: fail });
      await this.untilRest(left.signal).finally(stop);
      // The follower may have been a write behind.
      const tail = new Tail(this.store, this.id, onEvent);
      await tail.read();
      await tail.foresee();
      emitter.emit('rest');
    }).catch(fail);
    try {
      for await (const [event] of coming) yield event;
    } finally {
      left.abort();
      await following;
    }
  }

  async outcome(signal?: AbortSignal): Promise<Outcome | undefined> {
    await this.commands(() => undefined);
    const outcome = await this.untilRest(signal);
    if (this.fault) throw this.fault.error;
    return outcome;
  }

  tell(command: Command): Promise<unknown> {
    if (command.type === 'cancel') return this.inOrder((client) => client.tell(this.id, command));
    return this.inOrder(async (client) => {
      await client.tell(this.id, { ...command, flags: this.flags });
      this.flags = repeatable(this.flags);
      this.fault = undefined;
      this.attend();
    });
  }

  readonly withWork: WithWork = (use) => this.inOrder((client) => use(client.work));

  private inOrder<Value>(work: (client: Client) => Promise<Value>): Promise<Value> {
    return this.commands(() => this.withClient(work));
  }

  /** Answers requests until the session comes to rest. */
  private attend(): void {
    if (!this.onApproval) return;
    const approvals = new Approvals(this.onApproval, {
      answer: (answer) =>
        this.inOrder((client) => client.tell(this.id, { type: 'answer', answer })).catch(async (error: unknown) => {
          if ((await summaryOf(this.store, this.id))?.approval?.id === answer.id) throw error;
        }),
      fail: (error) => {
        this.fault = { error };
        this.tell({ type: 'cancel' }).catch(() => undefined);
      },
    });
    // Attending runs one at a time, so that no request goes to the callback twice.
    void this.attending(async () => {
      await this.untilRest(undefined, approvals).catch((error: unknown) => (this.fault = { error }));
      approvals.withdraw();
    });
  }

  /** Waits on the one journal, so that a thousand waits cost the daemon nothing. */
  private async untilRest(signal?: AbortSignal, approvals?: Approvals): Promise<Outcome | undefined> {
    for await (const { state, events } of follow(this.store, this.id, TURN, signal)) {
      signal?.throwIfAborted();
      if (TURN.isAtRest(state)) return state.outcome;
      for (const event of events) approvals?.note(event);
      approvals?.ask();
    }
    throw signal?.reason;
  }
}
