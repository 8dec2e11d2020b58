// Turns journals into state: for a reader, who never writes, and for the one writer.
import { codeOf, ifMissing, messageOf, OrcaError } from '@orca/base';
import { type JournalRecord, makeRecord, type Recorder } from './kind.ts';
import type { Cursor } from './reader.ts';
import type { Store } from './store.ts';
import { Journal } from './writer.ts';

/** An actor's journal, in the hands of its one writer. */
export interface OpenJournal<Event extends JournalRecord, State, Summary> {
  readonly journal: Journal<Event, Summary>;
  readonly state: State;
  readonly record: Recorder<Event>;
}

/**
 * Undefined if the actor is gone, or has no record yet. If its writer died at work, `interruption` holds the records
 * with which the next writer will end that, and the state includes them.
 */
export async function readActor<Event extends JournalRecord, State>(
  store: Store<Event, State>,
  id: string,
): Promise<{ state: State; interruption: Event[] } | undefined> {
  const { kind } = store;
  let state: State | undefined;
  let timestamp_ms = 0;
  const apply = (event: Event): void => {
    state = kind.fold(state, event, id);
    timestamp_ms = event.timestamp_ms;
  };
  let cursor = await store.read(id, apply).catch(ifMissing);
  if (!cursor || state === undefined) return undefined;
  const interruption: Event[] = [];
  while (interruption.length === 0 && !kind.isAtRest(state) && !(await store.isHeld(id))) {
    // Its writer may have finished, and left, since the read.
    const { seq }: Cursor = cursor;
    cursor = await store.read(id, apply, cursor);
    if (cursor.seq > seq) continue;
    kind.endInterrupted(state, (type, payload) => {
      interruption.push(makeRecord(kind, id, { seq: seq + interruption.length + 1, timestamp_ms, type, payload }));
      apply(interruption.at(-1) as Event);
    });
  }
  return { state, interruption };
}

export async function summaryOf<Event extends JournalRecord, State, Summary>(
  store: Store<Event, State, Summary>,
  id: string,
): Promise<Summary | undefined> {
  const kept = await store.lastSummary(id);
  const reading = kept ? undefined : await readActor(store, id);
  return kept ?? (reading && store.kind.summarize(reading.state, id));
}

/**
 * Every actor's summary, the most recently prompted first, and the journals that could not be read. `hosted` gives the
 * summaries that a host has in memory. It is asked second, so that it knows every id found.
 */
export async function listActors<
  Event extends JournalRecord,
  State,
  Summary extends { id: string; prompted_ms: number },
>(
  store: Store<Event, State, Summary>,
  hosted?: () => Promise<Summary[]>,
): Promise<{ summaries: Summary[]; problems: string[] }> {
  const ids = await store.list();
  const [summaries, problems] = [[...((await hosted?.()) ?? [])], [] as string[]];
  const known = new Set(summaries.map(({ id }) => id));
  for (const [at, id] of ids.entries()) {
    // Small files read several times faster in place than through the thread pool, so yield now and then instead.
    if (at % 200 === 199) await new Promise(setImmediate);
    try {
      const summary = known.has(id) ? undefined : await summaryOf(store, id);
      if (summary) summaries.push(summary);
    } catch (error) {
      // An actor that is being removed right now is skipped, not reported.
      if (codeOf(error) !== 'ENOENT') problems.push(messageOf(error));
    }
  }
  return { summaries: summaries.sort((a, b) => b.prompted_ms - a.prompted_ms), problems };
}

function writing<Event extends JournalRecord, State, Summary>(
  { kind }: Store<Event, State, Summary>,
  journal: Journal<Event, Summary>,
  state: State,
): OpenJournal<Event, State, Summary> {
  return {
    journal,
    state,
    record: (type, payload) => void kind.fold(state, journal.append(type, payload), journal.id),
  };
}

/** Makes a new actor's journal, with its first record. */
export async function start<Event extends JournalRecord, State, Summary>(
  store: Store<Event, State, Summary>,
  id: string,
  ...first: Parameters<Recorder<Event>>
): Promise<OpenJournal<Event, State, Summary>> {
  const journal = new Journal(store.kind, id, await store.create(id));
  return writing(store, journal, store.kind.fold(undefined, journal.append(...first), id) as State);
}

/** Becomes a journal's writer. `recover` runs before what a dead writer left under way is ended, and may end it itself. */
export async function reopen<Event extends JournalRecord, State, Summary>(
  store: Store<Event, State, Summary>,
  id: string,
  recover?: (open: OpenJournal<Event, State, Summary>) => Promise<'goes on' | void>,
): Promise<OpenJournal<Event, State, Summary>> {
  const { kind } = store;
  let state = kind.blank?.();
  const journal = new Journal(kind, id, await store.acquire(id, (event) => void (state = kind.fold(state, event, id))));
  try {
    if (state === undefined) throw new OrcaError(`${kind.noun} ${id} never started: its journal is empty.`);
    const open = writing(store, journal, state);
    if ((await recover?.(open)) !== 'goes on') kind.endInterrupted(state, open.record);
    // A full disk must not stop anyone from making room.
    await journal.flush().catch(() => undefined);
    return open;
  } catch (error) {
    await journal.close();
    throw error;
  }
}
