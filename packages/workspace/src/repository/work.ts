// Reads what a session has done in its repository, and brings the objects of it into the user's.
import { readdir } from 'node:fs/promises';
import { messageOf, OrcaError } from '@orca/base';
import { fields } from '../git/output.ts';
import { readRef } from './git-folder.ts';
import { findStart, type Start } from './history.ts';
import { openSessionCheckout, type SessionCheckout, withIndex } from './session-checkout.ts';
import { importLargeFiles, importObjects } from './objects.ts';
import { type Refs, readRefs } from './refs.ts';
import { commitOf, isAncestor, type Repository, treeOf } from './repository.ts';
import { installed, type Staged, stageAll } from './stage.ts';
import type { Worktree } from './worktree.ts';

export interface Work extends Start, Staged {
  /** Undefined if the folder is gone or broken. The work is then the last checkpoint. */
  checkout?: SessionCheckout;
  /** The session's commit. `tree` has the files as they are now, committed or not. */
  head: string;
  /** Its own branch's commit, which is `head` unless the session has switched. */
  tip?: string;
  /** The other parent of a merge that is under way in the session's repository. */
  merging?: string;
  /** The last checkpoint, if it holds `head` and only uncommitted work above that. */
  saved?: string;
  refs: Refs & { checkedOut: boolean };
  /** The commit of the user's checkout. */
  target?: string;
  /** The session's own commits hold a node_modules or __pycache__ that `tree` leaves out. */
  polluted: boolean;
}

/**
 * Changes no file, index or ref, so it is safe while the session runs. `onto` stands in for the user's commit, and `at`
 * for the checkpoint of a branch that has no folder and may be moving.
 */
export async function readWork(worktree: Worktree, repository: Repository, onto = 'HEAD', at?: string): Promise<Work> {
  const { git, folder } = repository;
  const { base, path } = worktree;
  const [entered, target, refs] = await Promise.all([
    openSessionCheckout(worktree, repository),
    commitOf(git, onto),
    readRefs(git, worktree),
  ]);
  if (refs.base !== base && !(await commitOf(git, base)))
    throw new OrcaError(
      `${folder} lacks commit ${base.slice(0, 7)}, which the session started from. Fetch it, or copy the files from ${path}.`,
    );
  const checkout = entered && !(await isEmptied(entered, base)) ? entered : undefined;
  const last = at ?? refs.checkpoint ?? refs.tip ?? base;
  const head = (checkout && (await importCommit(checkout, 'HEAD', [base, last]))) ?? last;
  const tip = checkout && (await importCommit(checkout, `refs/heads/${worktree.branch}`, [base, last, head]));
  let merging = checkout && (await importCommit(checkout, 'MERGE_HEAD', [base, last]));
  if (merging && (await isAncestor(git, merging, head))) merging = undefined;
  const extendsHead = refs.head === head && !merging && (last === head || !(await commitOf(git, `${last}^2`)));
  const saved = extendsHead ? last : undefined;
  // The user may have merged a checkpoint, as through a pull request.
  const heads = [saved ?? head, ...(merging ? [merging] : [])];
  const { start, mergedPrompts } = await findStart(git, worktree, target, heads);

  const staged = checkout
    ? await readFiles(checkout, head, start, refs.checkpoint)
    : { tree: await treeOf(git, head), oversized: [] };
  const added = ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=A', start, head];
  const polluted = head !== start && (await installed(git, start, fields(await git(added)))).length > 0;
  return { checkout, head, tip, merging, saved, refs, target, start, mergedPrompts, polluted, ...staged };
}

/** As `readWork`, for a caller that needs the session's folder and cannot do with its last checkpoint. */
export async function readLiveWork(
  ...args: Parameters<typeof readWork>
): Promise<Work & { checkout: SessionCheckout }> {
  const { checkout, ...work } = await readWork(...args);
  if (!checkout) throw new OrcaError(`${args[0].path} is gone or emptied, or is no longer the session's repository.`);
  return { ...work, checkout };
}

/** A project that has lost every one of its files was emptied by a removal, and is not work that deletes them all. */
async function isEmptied({ path, gitDir, repository: { git } }: SessionCheckout, base: string): Promise<boolean> {
  // `rm -r *` spares hidden files.
  const isShown = (name: string): boolean => !name.startsWith('.');
  if ((await readdir(path)).some(isShown)) return false;
  const shownIn = async (commit: string): Promise<number> =>
    fields(await git(['ls-tree', '-r', '-z', '--name-only', commit])).filter(isShown).length;
  // A session that has committed the deletion meant it.
  const head = await readRef(gitDir, 'HEAD');
  return (await shownIn(head ?? base).catch(() => 0)) > 1;
}

export async function isDirty({ git }: Repository, { head, tree }: Work): Promise<boolean> {
  return tree !== (await treeOf(git, head));
}

/** Undefined if `name` names no commit, or one whose objects the session has lost. Its files still tell the work. */
export async function importCommit(
  checkout: SessionCheckout,
  name: string,
  known: string[],
): Promise<string | undefined> {
  const id = await readRef(checkout.gitDir, name);
  if (!id || known.includes(id)) return id;
  await importObjects(checkout, [id, ...known.map((commit) => `^${commit}`)]).catch(unlessDamaged);
  return commitOf(checkout.repository.git, id);
}

/** The files as a tree that the user's repository holds whole, as it already does those of `saved`. */
export async function readFiles(checkout: SessionCheckout, head: string, start: string, saved = head): Promise<Staged> {
  await importLargeFiles(checkout);
  const viaOwnIndex = await withIndex(checkout, head, async (git, _, seesOwnObjects) => {
    const staged = await stageAll(git, checkout.path, start);
    if (!seesOwnObjects) return staged;
    const committed = await treeOf(checkout.repository.git, head);
    if (staged.tree !== committed && staged.tree !== (await treeOf(checkout.repository.git, saved)))
      await importObjects(checkout, [staged.tree, `^${committed}`]);
    return staged;
  }).catch(unlessDamaged);
  return viaOwnIndex ?? withIndex(checkout, head, (git) => stageAll(git, checkout.path, start), { copy: false });
}

/** For `.catch()`: git could not use the session's index or objects. A full disk is not that. */
function unlessDamaged(error: unknown): undefined {
  if (error instanceof OrcaError && !/No space left|quota|took more than/i.test(messageOf(error))) return undefined;
  throw error;
}
