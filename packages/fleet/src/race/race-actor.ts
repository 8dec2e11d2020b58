// A race in memory. Its attempts tell it when they start and when they pass.
import { type Hosted, Mailbox, type OpenJournal, readActor, summaryOf } from '@orca/actors';
import { type Port, type RunningChart, startChart } from '@orca/actors/chart';
import { type Message, receiptOf, toMessage } from '@orca/protocol';
import type { SessionHost } from '@orca/runtime';
import { raceChart, type RaceSignal } from './race-machine.ts';
import type { Race, RaceEvent, RaceStore } from './store.ts';

export class RaceActor implements Hosted<never> {
  readonly race: Race;
  onClose?: () => void;
  readonly #mailbox: Mailbox<Message>;
  #chart: RunningChart<RaceSignal>;
  #rested = (): void => {};

  constructor(
    private readonly open: OpenJournal<RaceEvent, Race, Race>,
    private readonly kind: RaceStore['kind'],
    private readonly sessions: SessionHost,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.race = open.state;
    this.#mailbox = new Mailbox<Message>({
      received: open.state.received,
      recordReceipt: (message) => open.record('message.received', receiptOf(message)),
      flush: () => open.journal.flush(true),
    });
    this.#chart = this.#start();
  }

  get id(): string {
    return this.open.journal.id;
  }

  get busy(): boolean {
    return !this.kind.isAtRest(this.race);
  }

  /** Resolves once the race has acted on it. */
  receive(message: Message<'attempt_started' | 'attempt_passed'>): Promise<unknown> {
    const sender = 'id' in message.sender ? message.sender.id : '';
    return this.#mailbox.deliver(message, () => async () => {
      if (!this.race.attempts.includes(sender)) this.open.record('attempt.joined', { session_id: sender });
      this.#chart.send({ type: message.type === 'attempt_passed' ? 'ATTEMPT_PASSED' : 'ATTEMPT_STARTED', sender });
      await this.stop();
    });
  }

  /** A race has no work of its own to cut short, so this only waits. */
  async stop(): Promise<void> {
    while (this.busy) await new Promise<void>((resolve) => (this.#rested = resolve));
  }

  async close(): Promise<void> {
    await this.#chart.stop();
    await this.open.journal.close().finally(() => this.onClose?.());
  }

  get #losers(): string[] {
    const { attempts, winner, stopped } = this.race;
    return attempts.filter((id) => id !== winner && !stopped.includes(id));
  }

  #start(): RunningChart<RaceSignal> {
    const { race, open, onFault } = this;
    const port: Port<typeof raceChart> = {
      facts: () => ({ winner: race.winner, losers: this.#losers.length }),
      effects: {
        judge: () => this.#judge(),
        stopLosers: async () => {
          await Promise.all(this.#losers.map((id) => this.#stopLoser(id).catch(onFault)));
        },
      },
      actions: {},
      journal: ({ decision, ...transition }) => {
        open.record('state.changed', { from: race.state, ...transition, ...decision });
        this.#rested();
      },
      onFault,
    };
    const onDeath = (error: unknown): void => {
      onFault(error);
      this.kind.endInterrupted(race, open.record);
      this.#chart = this.#start();
      this.#rested();
    };
    return startChart(raceChart, port, { address: this.id, at: race.state, onDeath });
  }

  /** The sessions' own journals decide, so a pass counts even if the daemon died before it heard of it. */
  async #judge(): Promise<void> {
    const { sessions } = this;
    for (const id of this.race.winner ? [] : this.race.attempts) {
      const summary = sessions.get(id)?.summary ?? (await summaryOf(sessions.store, id));
      if (summary?.status === 'success' && summary.verifier === 'passed')
        return this.open.record('attempt.won', { session_id: id });
    }
  }

  async #stopLoser(id: string): Promise<void> {
    const { sessions } = this;
    const why = { code: 'raceLost', message: `Attempt ${this.race.winner} passed the verifier first.` };
    const cancelled = await sessions.cancel(id, toMessage({ type: 'cancel', why }, { kind: 'machine', id: this.id }));
    // One that a crash cut short is stopped when it is resumed. Any other may be resumed on purpose.
    if (cancelled || !(await readActor(sessions.store, id))?.interruption.length)
      this.open.record('attempt.stopped', { session_id: id });
  }
}
