import { rm } from 'node:fs/promises';
import { type Environment, ifMissing } from '@orca/base';
import { findRepository } from '@orca/base/repository';
import { sessionFolder } from '../journal/paths.ts';
import type { SessionStore } from '../journal/session-store.ts';

/** Whether its journal holds its task. From then on it is a session like any other, which can be resumed. */
export async function hasStarted(store: SessionStore, id: string): Promise<boolean> {
  let started = false;
  await store.read(id, ({ type }) => void (started ||= type === 'turn.started')).catch(ifMissing);
  return started;
}

/** Removes whatever was made for a session. `source` is the folder of which it was to get a worktree, or empty. */
export async function discardSpawn(home: string, id: string, source: string, env: Environment): Promise<void> {
  await rm(sessionFolder(home, id), { recursive: true, force: true });
  if (!source) return;
  const { discardWorktree, namesFor } = await import('@orca/workspace/repository');
  const repository = findRepository(source)?.top ?? source;
  await discardWorktree({ ...namesFor(home, id), repository, source, base: '' }, env);
}
