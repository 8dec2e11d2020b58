// What an id, a prefix or `last` names: a session or a batch.
import { realpath } from 'node:fs/promises';
import { listActors, summaryOf } from '@orca/actors';
import { type Environment, OrcaError } from '@orca/base';
import { projectRoot, resolveNearby, type SessionStore } from '@orca/runtime';
import type { BatchStore } from '../batch/store.ts';

export interface Address {
  id: string;
  kind: 'session' | 'batch';
}

interface Stores {
  sessions: SessionStore;
  batches: BatchStore;
}

/** Undefined if `given` names no batch, and so may be a session's. */
export async function findBatch(stores: Stores, given: string, env: Environment): Promise<string | undefined> {
  const prefix = given.trim().toLowerCase();
  const ids = await stores.batches.list();
  if (prefix === 'last' && ids.length > 0) return lastBatch(stores, env);
  const [id, ...others] = ids.filter((each) => prefix && each.startsWith(prefix));
  if (!id || id === prefix) return id;
  const [other] = [...others, ...(await stores.sessions.list()).filter((each) => each.startsWith(prefix))];
  if (other) throw new OrcaError(`"${given}" matches both ${id} and ${other}. Type more of the id.`);
  return id;
}

/** This project's latest batch, unless the user has prompted a session there since. */
async function lastBatch({ sessions, batches }: Stores, env: Environment): Promise<string | undefined> {
  const here = projectRoot(await realpath('.').catch(() => '/'), env);
  const batch = (await listActors(batches)).summaries.find(({ cwd }) => projectRoot(cwd, env) === here);
  if (!batch) return undefined;
  const id = await resolveNearby(sessions, 'last', { env }).catch(() => undefined);
  if (!id || batch.tasks.some(({ session_id }) => session_id === id)) return batch.id;
  return ((await summaryOf(sessions, id))?.prompted_ms ?? 0) > batch.prompted_ms ? undefined : batch.id;
}
