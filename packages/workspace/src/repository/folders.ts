// Orca's own folders for a session's repository, and the means to remove them.
import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { codeOf, ifMissing, OrcaError } from '@orca/base';
import type { Intent, IntentKind } from '../intents/index.ts';
import type { Worktree } from './worktree.ts';

type Placed = Pick<Worktree, 'path'>;

export function worktreePath(home: string, id: string): string {
  return join(home, 'runtime', 'worktrees', id);
}

export function idOf({ path }: Placed): string {
  return basename(path);
}

/** `ORCA_HOME/runtime/NAME`, which is on the worktree's filesystem and out of the model's reach. */
export function stateFolder({ path }: Placed, name: string): string {
  return resolve(path, '../..', name);
}

export function intentOf(worktree: Placed, kind: IntentKind): Intent {
  return { home: resolve(worktree.path, '../../..'), kind, id: idOf(worktree) };
}

export function draftsOf(worktree: Placed): string {
  return join(stateFolder(worktree, 'drafts'), idOf(worktree));
}

/** Holds only symlinks, one to each folder of the user's that the session's git reads. None may be written through. */
export function borrowedFolder(worktree: Placed): string {
  return join(stateFolder(worktree, 'borrowed'), idOf(worktree));
}

export async function exists(path: string | Buffer): Promise<boolean> {
  return (await lstat(path).catch(ifMissing)) !== undefined;
}

/** Never follows a link, and copes with read-only folders such as Go's module cache. */
export async function removeFolder(path: string | Buffer): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  try {
    await remove().catch(() => unlock(Buffer.from(path)).then(remove));
  } catch (error) {
    throw new OrcaError(`Cannot remove ${path.toString()} (${codeOf(error)}). Remove it by hand, then try again.`);
  }
}

async function unlock(path: Buffer): Promise<void> {
  if (!(await lstat(path).catch(ifMissing))?.isDirectory()) return;
  await chmod(path, 0o700).catch(ifMissing);
  for (const name of (await readdir(path, 'buffer').catch(ifMissing)) ?? [])
    await unlock(Buffer.concat([path, Buffer.from('/'), name]));
}
