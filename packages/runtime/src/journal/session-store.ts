// Sessions as one kind of actor, and where a home keeps their journals.
import { type ActorKind, Busy, diskStore as onDisk, type Journal, type Store } from '@orca/actors';
import type { Environment } from '@orca/base';
import {
  isAtRest,
  isLive,
  JOURNAL_FORMAT,
  type OrcaEvent,
  type Outcome,
  type Summary,
  summarize,
} from '@orca/protocol';
import { statePath } from '../config/home.ts';
import { endInterruptedTurn } from '../ledger/interruption.ts';
import { fold, type Ledger } from '../ledger/ledger.ts';
import { isRemote, readMirror } from './mirror.ts';

/** `home` holds the sessions' other files too, such as their snapshots. */
export type SessionStore = Store<OrcaEvent, Ledger, Summary> & { readonly home: string };
export type SessionJournal = Journal<OrcaEvent, Summary>;

/** A session as its journal has it, and where its files are kept. Reading its work needs no more. */
export interface SessionRef {
  id: string;
  home: string;
  store: SessionStore;
  env: Environment;
  readonly ledger: Ledger;
}

/** An outcome that could not be written is a failure, whatever the turn achieved. */
export function unwrittenOutcome(outcome: Outcome, why: Error): Outcome {
  return { ...outcome, status: 'failed', reason: why.message, verified: false };
}

export const sessionKind: ActorKind<OrcaEvent, Ledger, Summary> = {
  noun: 'Session',
  whenBusy: 'in a turn',
  header: { type: 'session.started', format: JOURNAL_FORMAT },
  loadSchemas: async () => (await import('@orca/protocol/events')).payloadSchemas,
  envelope: (session_id) => ({ session_id }),
  isLive,
  weightOf(type) {
    if (type === 'session.completed') return 'final';
    return type === 'turn.started' || type === 'approval.requested' ? 'notable' : undefined;
  },
  unwritten: (event, why) =>
    event.type === 'session.completed' ? { ...event, payload: unwrittenOutcome(event.payload, why) } : event,
  fold,
  isAtRest: ({ turn, state }) => !turn.open && isAtRest(state),
  endInterrupted: (ledger, record) => endInterruptedTurn({ ledger, record: record as never }),
  summarize: (ledger, id) => summarize(id, ledger),
  summaryCache: { version: 5, loadSchema: async () => (await import('@orca/protocol/summary-schema')).summarySchema },
};

/** A session that runs on workers has a copy of its journal here, which nobody here may write. */
export function diskStore(home: string): SessionStore {
  const disk = onDisk(sessionKind, statePath(home, 'sessions'));
  return {
    ...disk,
    home,
    isHeld: async (id) => isRemote(home, id) || disk.isHeld(id),
    lastSummary: async (id) => (await disk.lastSummary(id)) ?? readMirror(home, id)?.summary,
    async acquire(id, replay) {
      if (isRemote(home, id)) throw new Busy(`Session ${id} runs on workers. Use \`orca send ${id} TEXT\`.`);
      return disk.acquire(id, replay);
    },
  };
}
