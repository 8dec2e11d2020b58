// What `last` means to a user who stands in a project.
import { realpath } from 'node:fs/promises';
import { type Environment, OrcaError } from '@orca/base';
import { orcaHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import { listSessions, resolvePrefix } from './catalog.ts';
import { readLedger } from './history.ts';
import { readMirror } from './mirror.ts';
import type { SessionStore } from './session-store.ts';

interface ResolveOptions {
  env: Environment;
  /** For a command that only looks, which may take another project's session when this one has none. */
  anywhere?: boolean;
}

/** Takes a unique prefix, or `last`: the session most recently prompted in the project of the current folder. */
export async function resolveNearby(
  store: SessionStore,
  given: string,
  { env, anywhere }: ResolveOptions,
): Promise<string> {
  if (given.toLowerCase() !== 'last') return resolvePrefix(store, given);
  const sessions = (await listSessions(store)).sessions.filter(({ parent_id }) => !parent_id);
  const here = projectRoot(await realpath('.').catch(() => '/'), env);
  let elsewhere: string | undefined;
  for (const { id, cwd, branch } of sessions) {
    // A remote session has no journal until a worker takes it.
    const place = branch ? (readMirror(orcaHome(env), id)?.place ?? (await readLedger(store, id)).header) : undefined;
    const source = place?.worktree?.source ?? cwd;
    if ([source, cwd].some((folder) => projectRoot(folder, env) === here)) return id;
    elsewhere ??= source;
  }
  const [latest] = sessions;
  if (!latest) throw new OrcaError('There are no sessions yet.');
  if (anywhere) return latest.id;
  throw new OrcaError(`No session has run in ${here}. The last one, in ${elsewhere}, is ${latest.id}: name it by id.`);
}
