// A session's side of landing on a staging branch. `onto` is that branch, or a commit of it.
import type { Environment } from '@orca/base';
import { toText } from '../git/names.ts';
import { checkpoint } from '../repository/checkpoint.ts';
import { handBack, namesOf } from '../repository/hand-back.ts';
import { tryMerge } from '../repository/history.ts';
import { setState } from '../repository/lend.ts';
import { addLandmark } from '../repository/notes.ts';
import { findHome } from '../repository/open.ts';
import { readRefs } from '../repository/refs.ts';
import { openRepository, treeOf } from '../repository/repository.ts';
import { readLiveWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { unresolved } from './conflicts.ts';
import { type Evidence, leftOut } from './left-out.ts';
import { commitWork } from './merge.ts';
import { type OwnMessage, ownMessage, TASK_WORK } from './own-message.ts';
import { type Relock, settle } from './settle.ts';

/**
 * The last checkpoint, if all of it is uncommitted work above the base. That is most tasks' case, and it takes a
 * sixth of the git processes that reading the files does.
 */
export async function plainCheckpoint(
  worktree: Worktree,
  env: Environment,
): Promise<{ start: string; commit: string; empty: boolean } | undefined> {
  const { base } = worktree;
  const { git } = await openRepository(worktree, env);
  const { head, checkpoint: commit } = await readRefs(git, worktree);
  if (!commit || head !== base) return undefined;
  if (commit === base) return { start: base, commit, empty: true };
  const [before, after, ...parents] = (await git(['rev-parse', `${base}^{tree}`, `${commit}^{tree}`, `${commit}^@`]))
    .trim()
    .split('\n');
  return parents.join() === base ? { start: base, commit, empty: before === after } : undefined;
}

/** The work as it is now. `conflicts` are still unresolved. */
export async function collectWork(
  worktree: Worktree,
  env: Environment,
  onto: string,
): Promise<{ start: string; commit: string; empty: boolean; message?: OwnMessage; conflicts: string[] }> {
  const repository = await findHome(worktree, env);
  const work = await readLiveWork(worktree, repository, onto);
  const { start, tree, refs } = work;
  const saved = refs.checkpoint ?? worktree.base;
  const [before, last] = (await repository.git(['rev-parse', `${start}^{tree}`, `${saved}^{tree}`])).split('\n');
  const commit = tree === last ? saved : (await checkpoint(worktree, env)).commit;
  // Until it has been handed a merge, a marker is only text that the task wrote.
  const conflicts = start !== worktree.base || work.merging ? await unresolved(repository.git, work) : [];
  return { start, commit, empty: tree === before, message: await ownMessage(repository.git, work), conflicts };
}

/** Starts merging the commit `onto`, of the branch `name`, into the session's files. Returns those that need resolving. */
export async function catchUp(
  worktree: Worktree,
  env: Environment,
  onto: string,
  name: string,
  relock?: Relock,
): Promise<string[]> {
  const repository = await findHome(worktree, env);
  const work = await readLiveWork(worktree, repository, onto);
  const marked = work.start !== worktree.base || work.merging ? await unresolved(repository.git, work) : [];
  if (marked.length > 0 || work.start === onto) return marked;
  const ours = await commitWork({ worktree, repository, work, into: name, message: () => TASK_WORK });
  const trial = await settle(repository, await tryMerge(repository.git, work.start, ours, onto), relock);
  await addLandmark(worktree, { commit: onto });
  await handBack(work.checkout, ours, onto, trial, name);
  return namesOf(trial.stages).map(toText);
}

/** Gives a new session the files of `commit`, as uncommitted work above its base. */
export async function carryOver(worktree: Worktree, env: Environment, commit: string): Promise<void> {
  const repository = await findHome(worktree, env);
  const { checkout } = await readLiveWork(worktree, repository, worktree.base);
  await setState(checkout, worktree.base, await treeOf(repository.git, commit), worktree.branch);
}

/** What would be lost with the session's folder, once `commit` has landed. Undefined if nothing. */
export async function whyKeep(
  worktree: Worktree,
  env: Environment,
  { start, commit }: { start: string; commit: string },
  evidence: Evidence,
): Promise<string | undefined> {
  const repository = await findHome(worktree, env);
  const work = await readLiveWork(worktree, repository, start);
  if (work.tree !== (await treeOf(repository.git, commit))) return 'Its files have changed since it was queued.';
  return (await leftOut(worktree, repository, work, evidence)).work.join(' ') || undefined;
}
