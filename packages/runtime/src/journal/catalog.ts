// Finds and reads stored sessions. Nothing here writes.
import { listActors, readActor } from '@orca/actors';
import { OrcaError } from '@orca/base';
import type { Summary } from '@orca/protocol';
import type { Ledger } from '../ledger/ledger.ts';
import type { SessionStore } from './session-store.ts';

export async function currentLedger(store: SessionStore, id: string): Promise<Ledger> {
  const reading = await readActor(store, id);
  if (!reading) throw new OrcaError(`Session ${id} never started: its journal is empty.`);
  return reading.state;
}

export interface Listing {
  /** Most recently prompted first. */
  sessions: Summary[];
  /** Journals that could not be read. */
  problems: string[];
}

export async function listSessions(store: SessionStore, hosted?: () => Promise<Summary[]>): Promise<Listing> {
  const { summaries, problems } = await listActors(store, hosted);
  return { sessions: summaries, problems };
}

export async function resolvePrefix(store: SessionStore, given: string): Promise<string> {
  const prefix = given.trim().toLowerCase();
  const matches = prefix ? (await store.list()).filter((id) => id.startsWith(prefix)) : [];
  const [id, other] = matches;
  if (!id) throw new OrcaError(`No session matches "${given}". \`orca ps\` lists them.`);
  if (other) {
    throw new OrcaError(
      `"${given}" matches ${matches.length} sessions, such as ${id} and ${other}. Type more of the id.`,
    );
  }
  return id;
}

/** The session most recently prompted in `cwd`. */
export async function lastSessionIn(store: SessionStore, cwd: string): Promise<string> {
  const last = (await listSessions(store)).sessions.find((session) => !session.parent_id && session.cwd === cwd);
  if (!last) throw new OrcaError(`No session has run in ${cwd} yet.`);
  return last.id;
}
