// Races as one kind of actor: their records, their fold, and where a home keeps their journals.
import { type ActorKind, diskStore, type JournalRecord, type Store } from '@orca/actors';
import { sha256 } from '@orca/base/files';
import { payloadSchemas } from '@orca/protocol/events';
import { statePath } from '@orca/runtime/home';
import * as z from 'zod';

const attempt = z.object({ session_id: z.string() });
const schemas = {
  'message.received': payloadSchemas['message.received'],
  'attempt.joined': attempt,
  'attempt.won': attempt,
  'attempt.stopped': attempt,
  'state.changed': payloadSchemas['state.changed'],
};

export type RaceEvent = {
  [Type in keyof typeof schemas]: JournalRecord & { type: Type; payload: z.output<(typeof schemas)[Type]> };
}[keyof typeof schemas];

export interface Race {
  state: string;
  attempts: string[];
  winner: string | null;
  stopped: string[];
  received: Set<string>;
}

export type RaceStore = Store<RaceEvent, Race, Race>;

function blank(): Race {
  return { state: 'racing', attempts: [], winner: null, stopped: [], received: new Set() };
}

function isAtRest({ state }: Race): boolean {
  return state === 'racing' || state === 'won';
}

const raceKind: ActorKind<RaceEvent, Race, Race> = {
  noun: 'Race',
  blank,
  loadSchemas: async () => schemas,
  fold(race = blank(), { type, payload }) {
    if (type === 'message.received') race.received.add(payload.id);
    if (type === 'attempt.joined') race.attempts.push(payload.session_id);
    if (type === 'attempt.won') race.winner ??= payload.session_id;
    if (type === 'attempt.stopped') race.stopped.push(payload.session_id);
    if (type === 'state.changed') race.state = payload.to;
    return race;
  },
  isAtRest,
  endInterrupted(race, record) {
    const to = race.winner ? 'won' : 'racing';
    if (!isAtRest(race)) record('state.changed', { from: race.state, to, event: 'CRASH', guard: null });
  },
  summarize: (race) => race,
};

/** `name` is what its attempts' journals call it, which a client chose. */
export function raceId(name: string): string {
  return sha256(name, 32);
}

export function raceStore(home: string): RaceStore {
  return diskStore(raceKind, statePath(home, 'races'), {
    entry: /^([\da-f]{32})\.jsonl$/,
    journalOf: (id) => `${id}.jsonl`,
  });
}
