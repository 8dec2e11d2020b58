// Brings a stored session's repository up to date before it is used.
import { lstat, mkdir, rename, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { type Environment, ifMissing } from '@orca/base';
import { readConfig } from './config.ts';
import { borrowedFolder, draftsOf, exists, idOf, removeFolder } from './folders.ts';
import { isSealed, readText, SEAL, writeText } from './git-folder.ts';
import { finishHandBack, MERGE_STATE } from './hand-back.ts';
import { copyIndex } from './session-checkout.ts';
import { lendObjects, lendRefs, makeGitFolder, seal } from './lend.ts';
import { readNotes, writeNotes } from './notes.ts';
import { readRefs, writeRefs } from './refs.ts';
import { commitOf, withRepositoryLock, openRepository, type Repository, repositoryAt } from './repository.ts';
import type { Worktree } from './worktree.ts';

/** Finds the user's repository for a stored session. If it is gone, the one at `cwd` may be it, moved or cloned again. */
export async function findHome(worktree: Worktree, env: Environment, cwd?: string): Promise<Repository> {
  const repository = await followMove(worktree, env, cwd);
  await migrate(worktree, repository);
  await finishHandBack(worktree, repository);
  return repository;
}

/** Records where the repository is now, if that is at `cwd`, so that processes which run elsewhere find it too. */
export function followMove(worktree: Worktree, env: Environment, cwd?: string): Promise<Repository> {
  return openRepository(worktree, env).catch(async (error: unknown) => {
    const here = cwd ? await repositoryAt(cwd, env).catch(() => undefined) : undefined;
    // A session's own repository has the commit too, and its config must not be obeyed.
    if (!here || (await isSessions(worktree, here)) || !(await commitOf(here.git, worktree.base))) throw error;
    await writeNotes(worktree, { ...(await readNotes(worktree)), common: here.common, movedTo: here.folder });
    await lendObjects({ repository: here, borrowed: borrowedFolder(worktree) }, join(worktree.path, '.git')).catch(
      () => {},
    );
    return here;
  });
}

/** The folder of the user's checkout that the work is for, wherever the repository was last found. */
export async function sourceOf(worktree: Worktree): Promise<string> {
  const { movedTo } = await readNotes(worktree);
  const hasMoved = movedTo && (await exists(movedTo));
  return hasMoved ? join(movedTo, relative(worktree.repository, worktree.source)) : worktree.source;
}

async function isSessions({ path }: Worktree, { folder }: Repository): Promise<boolean> {
  return folder.startsWith(join(path, '../')) || (await isSealed(folder));
}

/**
 * Call before a stored session runs, and before its view is mounted. It gets the user's newest branches and tags, and
 * the result follows a project that has moved.
 */
export async function openWorktree(worktree: Worktree, env: Environment): Promise<Worktree> {
  const repository = await findHome(worktree, env);
  if (await isSealed(worktree.path)) {
    const gitDir = join(worktree.path, '.git');
    await lendObjects({ repository, borrowed: borrowedFolder(worktree) }, gitDir);
    await lendRefs(repository, gitDir);
  }
  const { folder } = repository;
  return { ...worktree, repository: folder, source: join(folder, relative(worktree.repository, worktree.source)) };
}

/** Earlier versions gave a session a linked worktree. Its files stay, and it gets a git folder of its own. */
async function migrate(worktree: Worktree, repository: Repository): Promise<void> {
  const { path, branch, base } = worktree;
  if ((await isSealed(path)) || !(await exists(path))) return;
  const [dotGit, draft] = [join(path, '.git'), join(draftsOf(worktree), 'git')];
  // Found from the repository's side, since the `.git` file could name any folder.
  const linked = join(repository.common, 'worktrees', idOf(worktree));
  await withRepositoryLock(worktree, repository.common, async () => {
    if ((await lstat(dotGit).catch(ifMissing))?.isFile()) {
      const { git } = repository;
      const { tip = base } = await readRefs(git, worktree);
      const known = await exists(join(linked, 'HEAD'));
      const own = known ? await commitOf(git, `worktrees/${idOf(worktree)}/HEAD`) : undefined;
      const head = own ?? tip;
      await removeFolder(draft);
      await mkdir(draft, { recursive: true, mode: 0o700 });
      const loan = { repository, borrowed: borrowedFolder(worktree) };
      await makeGitFolder(loan, draft, await readConfig(repository), tip, branch);
      if (head !== tip) await writeText(draft, 'HEAD', `${head}\n`);
      if (!(await copyIndex(join(linked, 'index'), join(draft, 'index'))))
        await git(['read-tree', head], { variables: { GIT_INDEX_FILE: join(draft, 'index') } });
      for (const name of MERGE_STATE) await writeText(draft, name, (await readText(linked, name)) || undefined);
      await writeRefs(repository, worktree, { base, tip, checkpoint: tip, head });
      await seal(draft);
      await rm(dotGit);
    }
    // A sealed draft is all that a migration which was cut short needs.
    if ((await exists(dotGit)) || !(await exists(join(draft, SEAL)))) return;
    await removeFolder(linked);
    await rename(draft, dotGit);
  });
}
