import type { SessionStore } from '../journal/session-store.ts';
import { type Environment, OrcaError } from '@orca/base';
import { enterFolder } from '@orca/tools';
import { loadSettings } from '../config/load.ts';
import { readLedger } from '../journal/history.ts';
import { isRemote } from '../journal/mirror.ts';
import { sessionFolder } from '../journal/paths.ts';
import { reopenFolder } from './folder.ts';
import { Site } from './site.ts';

/** How to start a program of the user's where a session's commands run. */
export interface SessionEntry {
  /** Goes before the program. */
  prefix: string[];
  cwd: string;
  env: Environment;
  close: () => Promise<void>;
}

/** The session may be running meanwhile, in any process. Both then share one view. */
export async function enterSession(store: SessionStore, id: string, env: Environment): Promise<SessionEntry> {
  const { home } = store;
  if (isRemote(home, id))
    throw new OrcaError(`Session ${id} runs on workers. Its branch has its work, and \`orca diff ${id}\` shows it.`);
  const { header } = await readLedger(store, id);
  if (header.parent_id) return enterSession(store, header.parent_id, env);
  const { cwd, worktree } = await reopenFolder(id, header, env);
  const { settings } = await loadSettings({ cwd: worktree?.source ?? cwd, env, flags: {} });
  const site = new Site({ home, folder: sessionFolder(home, id), cwd, worktree, env, settings });
  const location = await site.locate('none');
  return { prefix: enterFolder(location), cwd, env: { ...env, ...location.variables }, close: () => site.close() };
}
