import { mkdir, realpath, rename, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { type Environment, ifMissing, messageOf, OrcaError } from '@orca/base';
import { findRepository } from '@orca/base/repository';
import { requireSupportedGit } from '../git/version.ts';
import { endIntent } from '../intents/index.ts';
import { borrowedFolder, draftsOf, exists, idOf, intentOf, removeFolder, worktreePath } from './folders.ts';
import { SEAL } from './git-folder.ts';
import { all, checkOut } from './lend.ts';
import { notesPath, writeNotes } from './notes.ts';
import { branchesFor, deleteAllRefs, writeRefs } from './refs.ts';
import { commitOf, withRepositoryLock, openRepository, type Repository, repositoryAt } from './repository.ts';
import { keepReserve } from './reserve.ts';
import { unpinSubmodules } from './submodules.ts';
import type { Worktree } from './worktree.ts';

interface Placement {
  worktree?: Worktree;
  /** Where the session works. */
  cwd: string;
  warnings: string[];
}

export function namesFor(home: string, id: string): Pick<Worktree, 'path' | 'branch'> {
  return { path: worktreePath(home, id), branch: branchesFor(id)[0] };
}

/** Gives a session its own repository and branch at the current commit, if `cwd` is in a repository that has one. */
export async function createWorktree(options: {
  home: string;
  id: string;
  cwd: string;
  env: Environment;
  /** A commit to start from instead. */
  base?: string;
}): Promise<Placement> {
  const { home, id, cwd, env } = options;
  if (!findRepository(cwd)) return { cwd, warnings: [] };
  await requireSupportedGit(env);
  let repository: Repository;
  try {
    repository = await repositoryAt(cwd, env);
  } catch (error) {
    if (/not a git repository \(or any|must be run in a work tree/.test(messageOf(error))) return { cwd, warnings: [] };
    if (!messageOf(error).startsWith('git was not found')) throw error;
    return { cwd, warnings: [`git was not found, so the session has no worktree and works in ${cwd} itself.`] };
  }
  const { git, folder } = repository;
  const [source, base] = await Promise.all([realpath(cwd), options.base ?? commitOf(git, 'HEAD')]);
  if (!base)
    return { cwd, warnings: [`${folder} has no commit yet, so the session has no worktree and works in it directly.`] };

  const subfolder = relative(folder, source);
  const inside = join(worktreePath(home, id), subfolder);
  const warnings: string[] = [];
  const unsaved = options.base ? Promise.resolve(false) : hasUnsaved(repository);
  unsaved.catch(() => {});
  const worktree = await addWorktree(
    { repository: folder, source, base, ...namesFor(home, id) },
    repository,
    async () => {
      if (await unsaved)
        warnings.push(
          `The session starts from commit ${base.slice(0, 7)}, without your uncommitted changes. ` +
            'To include them, commit first or use --no-worktree.',
        );
      if (await mkdir(inside, { recursive: true }))
        warnings.push(`${subfolder} is not in commit ${base.slice(0, 7)}, so the session starts in an empty folder.`);
    },
  );
  await keepReserve(home);
  return { worktree, cwd: inside, warnings };
}

export async function hasUnsaved({ git }: Repository): Promise<boolean> {
  const status = ['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty'];
  return (await git([...status, '--', ':(exclude,glob)**/node_modules/**', ':(exclude,glob)**/__pycache__/**'])) !== '';
}

/** Checks the base out on a new branch, then runs `finish`. If either fails, nothing is left behind. */
export async function addWorktree(
  wanted: Worktree,
  repository: Repository,
  finish: (worktree: Worktree) => Promise<void>,
): Promise<Worktree> {
  const { path, base } = wanted;
  const failed = (error: unknown): OrcaError =>
    new OrcaError(
      `Cannot create a worktree of ${wanted.repository}. ${messageOf(error)}\nFix that, or use --no-worktree.`,
    );
  if (await exists(path)) throw failed(`${path} already exists.`);
  let worktree: Worktree;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    // First, so that whatever a crash leaves in the user's repository can be found.
    await writeNotes(wanted, { common: repository.common, landmarks: [] });
    worktree = await createBranch(wanted, repository);
  } catch (error) {
    // Not `discard`, which would delete a branch that was there before.
    await rm(notesPath(wanted), { force: true }).catch(() => {});
    throw failed(error);
  }
  try {
    await checkOut({ repository, borrowed: borrowedFolder(worktree) }, path, base, worktree.branch);
    await finish(worktree);
    return worktree;
  } catch (error) {
    await discard(worktree, repository).catch(() => {});
    throw failed(error);
  }
}

export async function createBranch(wanted: Worktree, repository: Repository): Promise<Worktree> {
  const { base } = wanted;
  const create = async (branch: string): Promise<Worktree> => {
    await writeRefs(repository, { ...wanted, branch }, { tip: base, base, checkpoint: base, head: base }, 'create');
    return { ...wanted, branch };
  };
  const [usual, other] = branchesFor(idOf(wanted));
  return create(usual).catch(async (error: unknown) => {
    if (!(await commitOf(repository.git, 'refs/heads/orca'))) throw error;
    return create(other);
  });
}

/** Removes a session's repository and its refs, whatever they hold and whichever of them is left. Safe to repeat. */
export async function discardWorktree(worktree: Worktree, env: Environment): Promise<void> {
  await discard(worktree, await openRepository(worktree, env).catch(() => undefined));
}

async function discard(worktree: Worktree, repository: Repository | undefined): Promise<void> {
  const { path } = worktree;
  // In one step, so that no half-removed folder is ever where a session's work would be.
  const doomed = `${path}.removing`;
  await removeFolder(doomed);
  await rename(path, doomed)
    .catch(ifMissing)
    .catch(() => rm(join(path, '.git', SEAL), { force: true }));
  await all([doomed, path, draftsOf(worktree), borrowedFolder(worktree)].map(removeFolder));
  if (repository) await withRepositoryLock(worktree, repository.common, () => deleteRefs(worktree, repository));
  await endIntent(intentOf(worktree, 'hand-back'));
  // Last, since a second try may need them to find the repository.
  await rm(notesPath(worktree), { force: true });
}

async function deleteRefs(worktree: Worktree, repository: Repository): Promise<void> {
  const { common } = repository;
  // Where an earlier version registered it. `git worktree prune` would also drop the user's own on an absent disk.
  await removeFolder(join(common, 'worktrees', idOf(worktree)));
  await unpinSubmodules(idOf(worktree), repository);
  await deleteAllRefs(repository, worktree);
}
