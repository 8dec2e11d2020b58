// Make, Cargo and Maven rebuild what is newer than its output. A session inherits the user's output, so the times of
// its sources decide both whether the first build is warm and whether a build tests the right code.
import { lutimesSync, type Stats } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Environment } from '@orca/base';
import { batches, onDisk } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { gitIn } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';
import { blockerOf, statIfReadable } from '../snapshots/version.ts';

const BATCH = 500;

/** Visits each file of the session's first commit that it still has, with the user's file of that name. */
async function eachFile(
  { repository, path, base }: Worktree,
  env: Environment,
  visit: (name: string, own: Stats, users: Stats | undefined) => void,
): Promise<void> {
  const names = fields(await gitIn(repository, env)(['ls-tree', '-r', '-z', '--name-only', base]));
  for (const batch of batches(names, BATCH)) {
    for (const name of batch) {
      const own = statIfReadable(onDisk(path, name));
      if (own?.isFile()) visit(name, own, statIfReadable(onDisk(repository, name)));
    }
    await nextTurn();
  }
}

/** Gives each file that is the same as the user's the same time. */
export async function keepTimestamps(worktree: Worktree, env: Environment): Promise<void> {
  const startedAt = Date.now();
  const differing = async (folder: string): Promise<string[]> =>
    fields(await gitIn(folder, env)(['diff-index', '-z', '--name-only', '--ignore-submodules', worktree.base, '--']));
  const different = new Set(await differing(worktree.repository));
  await eachFile(worktree, env, (name, own, users) => {
    if (different.has(name) || users?.size !== own.size || users.mtimeMs >= startedAt) return;
    lutimesSync(onDisk(worktree.path, name), own.atime, users.mtimeMs / 1000);
  });
}

/** The user may have built since the session changed a file. Its files that may differ become newer than that output. */
export async function outdateBuilds(worktree: Worktree, env: Environment): Promise<void> {
  const names: string[] = [];
  await eachFile(worktree, env, (name, own, users) => {
    if (!users || Math.abs(users.mtimeMs - own.mtimeMs) >= 1) names.push(name);
  });
  const now = new Date();
  for (const name of names) {
    if (!blockerOf(worktree.path, name)) lutimesSync(onDisk(worktree.path, name), now, now);
  }
}
