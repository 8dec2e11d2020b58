// A session's folder on a worker. It is only a copy: the remote has all that counts.
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing, OrcaError } from '@orca/base';
import { sessionFolder } from '@orca/runtime';
import { clearAway } from '@orca/runtime/worker';
import { namesFor, unpackWork } from '@orca/workspace/repository';
import type { Place } from '../store/localize.ts';
import type { GitRemote } from '../store/remote.ts';
import type { State } from '../store/state.ts';
import { prepareProject } from './projects.ts';
import type { WorkerHome } from './home.ts';

interface Kept {
  work?: string;
  place: Place;
}

function notePath({ home }: WorkerHome, id: string): string {
  return join(sessionFolder(home, id), 'kept.json');
}

/** `fresh` is false if the folder is as this worker left it, ignored files and all. */
export async function layOut(
  worker: WorkerHome,
  remote: GitRemote,
  id: string,
  { project, work }: State,
  signal: AbortSignal,
): Promise<{ place: Place; fresh: boolean }> {
  if (!project || !work) throw new OrcaError(`Session ${id} came without a project.`);
  const note = await readFile(notePath(worker, id), 'utf8').catch(ifMissing);
  // From here on the folder may get ahead of the remote.
  await rm(notePath(worker, id), { force: true });
  const kept = note ? (JSON.parse(note) as Kept) : undefined;
  if (kept?.work === work) return { place: kept.place, fresh: false };

  await discardCopy(worker, id);
  const repository = await prepareProject(worker, remote, { project, work }, signal);
  const source = join(repository, project.subfolder);
  const wanted = { ...namesFor(worker.home, id), repository, source, base: project.base };
  const worktree = await unpackWork(wanted, worker.env, work);
  await mkdir(sessionFolder(worker.home, id), { recursive: true, mode: 0o700 });
  return { place: { worktree, cwd: join(worktree.path, project.subfolder) }, fresh: true };
}

export function keepCopy(worker: WorkerHome, id: string, kept: Kept): Promise<void> {
  return writeFile(notePath(worker, id), JSON.stringify(kept), { mode: 0o600 });
}

export function discardCopy({ home, env }: WorkerHome, id: string): Promise<void> {
  return clearAway(home, id, env);
}
