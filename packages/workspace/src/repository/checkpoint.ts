// Keeps a session's work in the user's repository, where it outlasts the session's folder and can be pushed.
import { type Environment, OrcaError } from '@orca/base';
import { makeCommit } from './commit.ts';
import { idOf } from './folders.ts';
import { writeRefs } from './refs.ts';
import { openRepository, type Repository, treeOf } from './repository.ts';
import { pinSubmodules } from './submodules.ts';
import { readLiveWork, type Work } from './work.ts';
import type { Worktree } from './worktree.ts';

/**
 * Puts the session's commits on its branch in the user's repository, and above them its uncommitted work, under
 * `message`. The session's own HEAD, index and files stay as they are.
 */
export async function checkpoint(
  worktree: Worktree,
  env: Environment,
  message: (mergedPrompts: number) => string = () => "A session's work",
): Promise<{ commit: string; start: string; tree: string }> {
  const repository = await openRepository(worktree, env);
  const work = await readLiveWork(worktree, repository);
  const { git } = repository;
  const { checkout, head, merging, saved, tree } = work;
  await pinSubmodules(idOf(worktree), checkout, tree);
  // Building on the last checkpoint lets a branch that was pushed be pushed again.
  const parent = saved ?? head;
  const commit =
    !merging && tree === (await treeOf(git, parent))
      ? parent
      : await makeCommit(git, tree, merging ? [parent, merging] : [parent], message(work.mergedPrompts));
  if (await saveCheckpoint(worktree, repository, work, head, commit)) return { commit, start: work.start, tree };
  throw new OrcaError(`You have checked out or moved ${worktree.branch}, so the work is in commit ${commit} instead.`);
}

/** Returns whether the branch has it too. A branch that the user has checked out or committed to is theirs. */
export async function saveCheckpoint(
  worktree: Worktree,
  repository: Repository,
  { refs }: Pick<Work, 'refs'>,
  head: string,
  commit: string,
): Promise<boolean> {
  const isOrcas = !refs.checkedOut && (!refs.tip || [refs.checkpoint ?? refs.tip, refs.head].includes(refs.tip));
  const wanted = { base: worktree.base, checkpoint: commit, head, ...(isOrcas && { tip: commit }) };
  if (Object.entries(wanted).some(([key, id]) => refs[key as keyof typeof wanted] !== id))
    await writeRefs(repository, worktree, wanted);
  return isOrcas || refs.tip === commit;
}
