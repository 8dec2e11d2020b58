// What an id, a prefix, `last` or `BATCH/TASK` names: a session, a batch or one of its tasks.
import { realpath } from 'node:fs/promises';
import { listActors, readActor, summaryOf } from '@orca/actors';
import { type Environment, listed, OrcaError } from '@orca/base';
import { type BatchSummary, summarizeBatch, type TaskSummary } from '@orca/protocol';
import { projectRoot, resolveNearby, type SessionStore } from '@orca/runtime';
import type { BatchStore } from '../batch/store.ts';

export interface Address {
  id: string;
  kind: 'session' | 'batch';
}

export interface TaskAddress {
  batch: string;
  task: TaskSummary;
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

/** For `BATCH/TASK`. Undefined if `given` is not written so. A proposal gives the task that made it. */
export async function findNamedTask(
  stores: Stores,
  given: string,
  env: Environment,
): Promise<(TaskAddress & { proposal?: string }) | undefined> {
  const [, prefix, name = ''] = /^([^/]*)\/(.*)$/s.exec(given.trim()) ?? [];
  if (prefix === undefined) return undefined;
  const id = await (prefix.toLowerCase() === 'last'
    ? latestBatch(stores, env).then((batch) => batch?.id)
    : findBatch(stores, prefix, env));
  const { tasks } = (id && (await summaryOf(stores.batches, id))) || {};
  if (!id || !tasks) throw new OrcaError(`No batch matches "${prefix}". \`orca ps\` lists batches and sessions.`);
  const alike = tasks.filter((task) => task.name.toLowerCase() === name.toLowerCase());
  const task = alike.length === 1 ? alike[0] : alike.find((each) => each.name === name);
  if (task) return { batch: id, task };
  const proposer = tasks.find(({ proposals }) => proposals.some((each) => each.name === name));
  if (proposer) return { batch: id, task: proposer, proposal: name };
  const names = listed(
    tasks.map((each) => each.name),
    12,
  );
  throw new OrcaError(`Batch ${id} has no task named "${name}". It has ${names}.`);
}

/** The task that a session works or has worked for, if its batch is still there. */
export async function findTaskOf({ sessions, batches }: Stores, id: string): Promise<TaskAddress | undefined> {
  const batch = (await summaryOf(sessions, id).catch(() => undefined))?.batch;
  const state = batch && (await readActor(batches, batch).catch(() => undefined))?.state;
  if (!state) return undefined;
  const part = [...state.tasks.values()].find((each) => [each.sessionId, ...each.earlierSessions].includes(id));
  const task = summarizeBatch(state).tasks.find(({ name }) => name === (part?.amends ?? part?.name));
  return task && { batch, task };
}

async function latestBatch({ batches }: Stores, env: Environment): Promise<BatchSummary | undefined> {
  const here = projectRoot(await realpath('.').catch(() => '/'), env);
  return (await listActors(batches)).summaries.find(({ cwd }) => projectRoot(cwd, env) === here);
}

/** This project's latest batch, unless the user has prompted a session there since. */
async function lastBatch(stores: Stores, env: Environment): Promise<string | undefined> {
  const { sessions } = stores;
  const batch = await latestBatch(stores, env);
  if (!batch) return undefined;
  const id = await resolveNearby(sessions, 'last', { env }).catch(() => undefined);
  const session = id ? await summaryOf(sessions, id) : undefined;
  return session && session.batch !== batch.id && session.prompted_ms > batch.prompted_ms ? undefined : batch.id;
}
