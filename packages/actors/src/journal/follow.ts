// Follows a journal that any process may be writing, with no gap and no repeat.
import { codeOf, OrcaError } from '@orca/base';
import { readActor } from './catalog.ts';
import type { Fold, JournalRecord } from './kind.ts';
import { START } from './reader.ts';
import type { Store } from './store.ts';

/** A writer's death changes no file, so a follower has to look. */
const POLL_MS = 500;

/** Reads on from where it last stopped. One call at a time. */
export class Tail<Event extends JournalRecord> {
  #cursor = START;
  /** The types of the records that `foresee` has delivered, and the journal does not yet have. */
  #foreseen: string[] = [];

  constructor(
    private readonly store: Store<Event>,
    private readonly id: string,
    private readonly visit: (event: Event) => void,
  ) {}

  async read(): Promise<void> {
    const visit = (event: Event): void => {
      if (event.type === this.#foreseen[0]) this.#foreseen.shift();
      else this.visit(event);
    };
    this.#cursor = await this.store.read(this.id, visit, this.#cursor);
  }

  /** For an actor that seems to be at work: if its writer has died, delivers the end that the next will journal. */
  async foresee(): Promise<void> {
    if (this.#foreseen.length > 0 || (await this.store.isHeld(this.id))) return;
    const { interruption = [] } = (await readActor(this.store, this.id)) ?? {};
    await this.read();
    if (interruption[0]?.seq !== this.#cursor.seq + 1) return;
    this.#foreseen = interruption.map(({ type }) => type);
    for (const event of interruption) this.visit(event);
  }
}

/** Yields the actor as it is, and again with the new records whenever it changes, until `signal` aborts. */
export async function* follow<Event extends JournalRecord, State>(
  store: Store<Event>,
  id: string,
  view: Fold<Event, State>,
  signal?: AbortSignal,
): AsyncGenerator<{ state: State; events: Event[] }, void> {
  const events: Event[] = [];
  let state: State | undefined;
  const tail = new Tail(store, id, (event) => {
    state = view.fold(state, event, id);
    events.push(event);
  });
  let wake = (): void => undefined;
  const nudge = (): void => wake();
  const timer = setInterval(nudge, POLL_MS);
  let unwatch: (() => void) | undefined;
  signal?.addEventListener('abort', nudge);
  try {
    unwatch = store.watch(nudge, id);
    do {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      await tail.read();
      if (state === undefined) throw new OrcaError(`${store.kind.noun} ${id} never started: its journal is empty.`);
      if (!view.isAtRest(state)) await tail.foresee();
      if (events.length > 0) yield { state, events: events.splice(0) };
      if (!signal?.aborted) await woken;
    } while (!signal?.aborted);
  } catch (error) {
    throw codeOf(error) === 'ENOENT' ? new OrcaError(`${store.kind.noun} ${id} is gone.`) : error;
  } finally {
    unwatch?.();
    clearInterval(timer);
    signal?.removeEventListener('abort', nudge);
  }
}
