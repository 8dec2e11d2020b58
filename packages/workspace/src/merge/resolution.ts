// The two sides of a merge that was handed to a session, and what its resolution has kept of them.
import type { Environment } from '@orca/base';
import { batches, toText } from '../git/names.ts';
import { parseDiffRows, splitPatches } from '../git/output.ts';
import { readRef } from '../repository/git-folder.ts';
import { namesOf } from '../repository/hand-back.ts';
import { tryMerge } from '../repository/history.ts';
import { openSessionCheckout } from '../repository/session-checkout.ts';
import { commitOf, type Git, isAncestor, mergeBase, openRepository } from '../repository/repository.ts';
import { readWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { changesBetween } from './changes.ts';
import { type Delta, droppedFiles, readDelta, type Side } from './dropped.ts';
import { LOCKFILE } from './settle.ts';

export interface Sides {
  ours: string;
  theirs: string;
}

/** Files in which a change of the session's own, or one that it was merging in, is gone. */
export interface Dropped {
  own: string[];
  landed: string[];
}

const FILES_PER_COMMAND = 200;

/** Undefined unless a merge is under way in the session's repository. */
export async function mergeSides(worktree: Worktree, env: Environment): Promise<Sides | undefined> {
  const checkout = await openSessionCheckout(worktree, await openRepository(worktree, env));
  if (!checkout) return undefined;
  const [ours, theirs] = await Promise.all([readRef(checkout.gitDir, 'HEAD'), readRef(checkout.gitDir, 'MERGE_HEAD')]);
  return ours && theirs ? { ours, theirs } : undefined;
}

export async function droppedWork(worktree: Worktree, env: Environment, sides: Sides): Promise<Dropped> {
  const repository = await openRepository(worktree, env);
  const { git } = repository;
  // Git may have collected a side that the user has since rewritten.
  if (!(await commitOf(git, sides.ours)) || !(await commitOf(git, sides.theirs))) return { own: [], landed: [] };
  const { head, merging, tree } = await readWork(worktree, repository);
  // A merge that was aborted has dropped nothing: it conflicts again when the work is taken.
  const taken = merging === sides.theirs || (await isAncestor(git, sides.theirs, head));
  return taken ? compareSides(git, sides, tree) : { own: [], landed: [] };
}

export async function compareSides(git: Git, { ours, theirs }: Sides, result: string): Promise<Dropped> {
  const base = await mergeBase(git, ours, theirs);
  if (!base) return { own: [], landed: [] };
  const trial = await tryMerge(git, base, ours, theirs);
  const conflicts = new Set(namesOf(trial.stages));
  // Where the result is git's own merge, it has both sides.
  const files = new Set([...conflicts, ...(await changesBetween(git, trial.tree, result)).map(({ name }) => name)]);
  for (const file of files) if (LOCKFILE.test(file)) files.delete(file);
  const read = async (commit: string): Promise<Side> => ({
    made: await deltaOf(git, base, commit, files),
    gained: await deltaOf(git, commit, result, files),
  });
  const [own, landed] = await Promise.all([read(ours), read(theirs)]);
  return {
    own: droppedFiles(own, landed, conflicts).map(toText),
    landed: droppedFiles(landed, own, conflicts).map(toText),
  };
}

async function deltaOf(git: Git, from: string, to: string, files: ReadonlySet<string>): Promise<Delta> {
  const delta: Delta = new Map();
  const options = ['-r', '-z', '--raw', '-U0', '--full-index', '--no-renames', '--no-ext-diff', '--no-textconv'];
  for (const some of batches([...files], FILES_PER_COMMAND)) {
    const output = await git(['--literal-pathspecs', 'diff-tree', ...options, from, to, '--', ...some.map(toText)]);
    // The names come first, unquoted, and then a patch for each.
    const end = output.indexOf('\0\0');
    const patches = splitPatches(toText(output.slice(end + 2)));
    for (const [at, [name]] of parseDiffRows(output.slice(0, end + 1)).entries())
      delta.set(name, readDelta(patches[at] ?? ''));
  }
  return delta;
}
