// Tells a session's unmerged work from the user's commits beneath it, which they may since have rewritten or left.
import type { Worktree } from './worktree.ts';
import { mergeTree, type Trial } from './merge-tree.ts';
import { readNotes } from './notes.ts';
import { commitOf, type Git, isAncestor, mergeBase, treeOf } from './repository.ts';

export type { Trial };

export interface Start {
  /** The unmerged work is all that differs from this commit. */
  start: string;
  /** How many of the session's prompts led to work that is merged. */
  mergedPrompts: number;
}

/** `heads` are the session's commit and any that it is merging. `target` is the user's. */
export async function findStart(
  git: Git,
  worktree: Worktree,
  target: string | undefined,
  heads: string[],
): Promise<Start> {
  let floor = worktree.base;
  let mergedPrompts = 0;
  for (const { commit, merged } of (await readNotes(worktree)).landmarks) {
    if (!(await isIn(git, commit, heads))) continue;
    // A merge that the user has reset away is unmerged again. One that they have amended or rebased is not.
    const holds =
      !merged ||
      (target &&
        ((await isIn(git, merged.as, [target])) ||
          (await isAmendedIn(git, merged.as, target)) ||
          (await addsNothing(git, await startAbove(git, floor, target, [commit]), target, commit))));
    if (!holds) continue;
    floor = commit;
    mergedPrompts = merged?.prompts ?? mergedPrompts;
  }
  return { start: target ? await startAbove(git, floor, target, heads) : floor, mergedPrompts };
}

/** Git may have collected `commit` as garbage. */
async function isIn(git: Git, commit: string, heads: string[]): Promise<boolean> {
  if (!(await commitOf(git, commit))) return false;
  return (await Promise.all(heads.map((head) => isAncestor(git, commit, head)))).includes(true);
}

/** Only the reflog tells a commit that was amended, perhaps several times, from one that was dropped. */
async function isAmendedIn(git: Git, commit: string, target: string): Promise<boolean> {
  const log = await git(['log', '--walk-reflogs', '--no-show-signature', '--format=%H %gs', 'HEAD', '--']);
  const versions = new Set([commit]);
  let previous = '';
  for (const entry of log.split('\n').reverse()) {
    const [id = ''] = entry.split(' ', 1);
    if (versions.has(previous) && entry.startsWith(`${id} commit (amend)`)) {
      if (await isAncestor(git, id, target)) return true;
      versions.add(id);
    }
    previous = id;
  }
  return false;
}

/** Git's own merge base, raised to include `floor`. */
async function startAbove(git: Git, floor: string, target: string, heads: string[]): Promise<string> {
  const common = await mergeBase(git, target, ...heads);
  if (!common) return floor;
  if (common === floor || (await isAncestor(git, floor, target))) return common;
  if (await isAncestor(git, common, floor)) return floor;
  // The session has itself brought in newer commits of the user's.
  return scaffold(git, (await mergeTree(git, floor, common)).tree, [floor, common]);
}

/** A commit that only steers git's choice of a merge base. It never reaches the user's branch. */
async function scaffold(git: Git, tree: string, parents: string[]): Promise<string> {
  const identity = ['-c', 'user.name=Orca', '-c', 'user.email=orca@localhost'];
  const message = ['-m', "The user's files"];
  return (await git([...identity, 'commit-tree', tree, ...message, ...parents.flatMap((each) => ['-p', each])])).trim();
}

/** A commit with the files of `commit` that descends from `start`. `merge-tree --merge-base` would need git 2.40. */
export async function reparent(git: Git, start: string, commit: string): Promise<string> {
  return (await isAncestor(git, start, commit)) ? commit : scaffold(git, `${commit}^{tree}`, [commit, start]);
}

/** Merges, in memory, how two commits differ from `start`. */
export async function tryMerge(git: Git, start: string, ours: string, theirs: string): Promise<Trial> {
  return mergeTree(git, await reparent(git, start, ours), await reparent(git, start, theirs));
}

/** Whether `target` already has all that `commit` changes from `start`. */
export async function addsNothing(git: Git, start: string, target: string, commit: string): Promise<boolean> {
  if (start === commit) return true;
  const { clean, tree } = await tryMerge(git, start, target, commit);
  return clean && tree === (await treeOf(git, target));
}
