// Puts a merge that is under way into a session's repository. The intent is recorded before any file changes, so that
// whoever next opens the session finishes a hand-back that was cut short, and never takes its markers for work.
import { joinNames } from '../git/names.ts';
import { makeCommit } from './commit.ts';
import { writeText } from './git-folder.ts';
import type { Trial } from './history.ts';
import { enter, type Inside, withIndex } from './inside.ts';
import { readNotes, writeNotes } from './notes.ts';
import { holdCandidate } from './refs.ts';
import { commitOf, type Repository, withRepositoryLock } from './repository.ts';
import type { Worktree } from './worktree.ts';

export const MERGE_STATE = ['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'AUTO_MERGE'];

export function namesOf(stages: string[]): string[] {
  return [...new Set(stages.map((entry) => entry.slice(entry.indexOf('\t') + 1)))];
}

/** Leaves the session's repository as `git merge THEIRS` would, had it stopped at these conflicts. */
export async function handBack(
  inside: Inside,
  ours: string,
  theirs: string,
  { tree, stages }: Trial,
  into: string,
): Promise<void> {
  const { repository } = inside;
  // The session's index will name merged files that are in no commit, and `git gc` would collect those.
  const commit = await makeCommit(repository.git, tree, [ours, theirs], `Merge ${into}`);
  await holdCandidate(repository, inside, commit);
  await writeNotes(inside, { ...(await readNotes(inside)), handBack: { commit, ours, theirs, tree, stages, into } });
  await finishHandBack(inside, repository);
}

/** Does nothing unless a hand-back is recorded. Safe to repeat. */
export async function finishHandBack(worktree: Pick<Worktree, 'path'>, repository: Repository): Promise<void> {
  if (!(await readNotes(worktree)).handBack) return;
  await withRepositoryLock(worktree, `the hand-backs of ${repository.common}`, async () => {
    const { handBack: intent, ...notes } = await readNotes(worktree);
    if (!intent) return;
    const { commit, ours, theirs, tree, stages, into } = intent;
    const inside = await enter(worktree, repository);
    // A new clone of the repository lacks the merge, and the session's files are then all that there is.
    if (inside && (await commitOf(repository.git, commit))) {
      const removals = namesOf(stages).map((name) => `0 ${'0'.repeat(tree.length)}\t${name}`);
      await withIndex(inside, ours, async (git, save) => {
        await git(['read-tree', '--reset', '-u', tree]);
        await git(['update-index', '-z', '--index-info'], { input: joinNames([...removals, ...stages]) });
        await save();
      });
      await setMergeState(inside, { MERGE_HEAD: theirs, AUTO_MERGE: tree, MERGE_MSG: `Merge ${into}` });
    }
    await writeNotes(worktree, notes);
  });
}

export async function setMergeState({ gitDir }: Inside, state: Record<string, string>): Promise<void> {
  for (const name of MERGE_STATE) await writeText(gitDir, name, state[name] && Buffer.from(`${state[name]}\n`));
}
