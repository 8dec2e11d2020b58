import { addAbortListener, EventEmitter, once } from 'node:events';
import { messageOf } from '@orca/base';
import type { Command, OrcaEvent, Outcome } from '@orca/protocol';
import { diskStore, type Launch, orcaHome, SessionHost, type StoredSession } from '@orca/runtime';
import { repeatable } from '../options.ts';
import type { TurnOptions } from '../types.ts';
import type { WithWork } from '../work.ts';
import { Approvals } from './approvals.ts';
import { Feed } from './feed.ts';
import type { Driver } from './handle.ts';

/** Its host keeps the session loaded only during a turn, so that nothing outlives the outcome or needs closing. */
export class LocalDriver implements Driver {
  readonly host: SessionHost;
  private readonly feed: Feed;
  private readonly unloads = new EventEmitter().setMaxListeners(0);
  private last?: Promise<Outcome | undefined>;
  private fault?: { error: unknown };

  constructor(
    private readonly id: string,
    private readonly launch: Launch,
    private readonly onApproval: TurnOptions['onApproval'],
  ) {
    this.host = new SessionHost(diskStore(orcaHome(launch.env)));
    this.feed = new Feed(this.host.store, id);
    this.host.events
      .on('loaded', (session) => session.id === id && this.listenTo(session))
      .on('unloaded', (session) => {
        if (session.id !== id) return;
        this.last = session.settled();
        this.feed.rest();
        this.unloads.emit('unloaded');
      });
  }

  async *events(after: number, signal?: AbortSignal): AsyncGenerator<OrcaEvent> {
    await this.host.sweep(this.id);
    yield* this.feed.read(after, signal);
  }

  async outcome(signal?: AbortSignal): Promise<Outcome | undefined> {
    await new Promise<void>((resolve, reject) => {
      const listener = signal && addAbortListener(signal, () => reject(signal.reason));
      void this.rested().then(() => {
        listener?.[Symbol.dispose]();
        resolve();
      });
    });
    if (this.fault) throw this.fault.error;
    return this.last;
  }

  tell(command: Command): Promise<unknown> {
    if (command.type === 'cancel') return this.host.cancel(this.id);
    const launch = (): Launch => ({ ...this.launch, flags: repeatable(this.launch.flags) });
    return this.host.withSession(this.id, launch, (session) => {
      if (!session.busy) this.fault = undefined;
      return session.tell(command);
    });
  }

  readonly withWork: WithWork = async (use) => {
    const { SessionWork } = await import('@orca/runtime/work');
    return use(new SessionWork(this.host, this.launch.env));
  };

  private async rested(): Promise<void> {
    await this.host.sweep(this.id);
    if (this.host.get(this.id)) await once(this.unloads, 'unloaded');
  }

  private listenTo(session: StoredSession): void {
    const approvals = new Approvals(this.onApproval, {
      async answer(answer) {
        const isOpen = (): boolean => session.busy && session.ledger.approval?.id === answer.id;
        if (!isOpen()) return;
        await session.tell({ type: 'answer', answer }).catch((error: unknown) => {
          if (isOpen()) throw error;
        });
      },
      fail: (error) => {
        this.fault = { error };
        const why = { code: 'approvalFailed', message: `onApproval failed: ${messageOf(error)}` };
        void session.tell({ type: 'cancel', why });
      },
    });
    session.subscribe((event) => {
      this.feed.publish(event);
      approvals.note(event);
      approvals.ask();
    });
  }
}
