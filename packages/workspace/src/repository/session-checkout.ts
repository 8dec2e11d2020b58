// The user's git, at work on a session's files.
import { copyFile, lstat, mkdtemp, readdir, readFile, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { filtersFrom, readConfig, type Setting } from './config.ts';
import { removeFolder } from './folders.ts';
import { isSealed, writeText } from './git-folder.ts';
import { type Git, gitIn, onIndex, type Repository } from './repository.ts';
import type { Worktree } from './worktree.ts';

export interface SessionCheckout {
  /** Has an empty index, unless it comes from `withIndex`. */
  git: Git;
  path: string;
  /** The session's own git folder. See git-folder.ts. */
  gitDir: string;
  repository: Repository;
}

/** What the user has set for their own checkout, and is untrue of another folder. */
const PLAIN = {
  'core.splitIndex': 'false',
  'core.sparseCheckout': 'false',
  'core.untrackedCache': 'false',
  'core.ignoreStat': 'false',
  'index.sparse': 'false',
  // A session's objects are checked as they are brought over, and its summaries of them could not be.
  'core.commitGraph': 'false',
  'core.multiPackIndex': 'false',
};

export function gitOn(path: string, repository: Repository, settings: Setting[]): SessionCheckout {
  const run = gitIn(path, repository.env, { ...filtersFrom(repository.folder, settings), ...PLAIN });
  const fixed = {
    GIT_DIR: repository.gitDir,
    GIT_WORK_TREE: path,
    GIT_INDEX_FILE: join(repository.common, 'objects/tmp_orca_none/index'),
  };
  const git: Git = (args, options) => run(args, { ...options, variables: { ...fixed, ...options?.variables } });
  return { git, path, gitDir: join(path, '.git'), repository };
}

/** Undefined if the folder is gone, or is no longer the repository that Orca made. */
export async function openSessionCheckout(
  { path }: Pick<Worktree, 'path'>,
  repository: Repository,
): Promise<SessionCheckout | undefined> {
  return (await isSealed(path)) ? gitOn(path, repository, await readConfig(repository)) : undefined;
}

/** A folder among the user's objects. It takes no room in ORCA_HOME, and `git gc` clears one that a crash leaves. */
export async function withScratch<Result>(
  { common }: Repository,
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(common, 'objects/tmp_orca_'));
  try {
    return await use(folder);
  } finally {
    await removeFolder(folder);
  }
}

/**
 * Gives `use` a git that sees the session's objects, and has a copy of its index or else one of `fallback`.
 * `save` makes the copy the session's index.
 */
export function withIndex<Result>(
  checkout: SessionCheckout,
  fallback: string,
  use: (git: Git, save: () => Promise<void>, seesOwnObjects: boolean) => Promise<Result>,
  { copy = true } = {},
): Promise<Result> {
  return withScratch(checkout.repository, async (scratch) => {
    const index = join(scratch, 'index');
    const objects = join(checkout.gitDir, 'objects');
    // Most sessions never add or commit, and then have none.
    const borrows = copy && (await readdir(objects).catch(() => [])).some((name) => name !== 'info');
    const git = onIndex(checkout.git, index, borrows ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: quotePath(objects) } : {});
    if (!copy || !(await copyIndex(join(checkout.gitDir, 'index'), index))) await git(['read-tree', fallback]);
    const save = async (): Promise<void> => {
      await writeText(checkout.gitDir, 'index', await readFile(index));
      await keepAge(index, join(checkout.gitDir, 'index'));
    };
    return use(git, save, borrows);
  });
}

/** For a list of object folders, in which a colon would split a name. */
export function quotePath(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&')}"`;
}

export async function copyIndex(from: string, to: string): Promise<boolean> {
  const stats = await lstat(from).catch(ifMissing);
  if (!stats?.isFile()) return false;
  await copyFile(from, to);
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
  return true;
}

/** By an index's age git knows which entries are too young to trust. */
async function keepAge(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await lstat(from);
  await utimes(to, atime, Math.floor(mtimeMs / 1000));
}
