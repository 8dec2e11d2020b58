// Puts a merge that is under way into a session's repository. The intent is recorded before any file changes, so that
// whoever next opens the session finishes a hand-back that was cut short, and never takes its markers for work.
import { readJson, writePrivate } from '@orca/base/files';
import type { output } from 'zod';
import { joinNames } from '../git/names.ts';
import { finishIntent, intentPath, withIntent } from '../intents/index.ts';
import { makeCommit } from './commit.ts';
import { intentOf } from './folders.ts';
import { writeText } from './git-folder.ts';
import type { Trial } from './history.ts';
import { openSessionCheckout, type SessionCheckout, withIndex } from './session-checkout.ts';
import { handBackSchema, readNotes, writeNotes } from './notes.ts';
import { holdCandidate } from './refs.ts';
import { commitOf, type Repository, withRepositoryLock } from './repository.ts';
import type { Worktree } from './worktree.ts';

export const MERGE_STATE = ['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'AUTO_MERGE'];

export function namesOf(stages: string[]): string[] {
  return [...new Set(stages.map((entry) => entry.slice(entry.indexOf('\t') + 1)))];
}

/** Leaves the session's repository as `git merge THEIRS` would, had it stopped at these conflicts. */
export async function handBack(
  checkout: SessionCheckout,
  ours: string,
  theirs: string,
  { tree, stages }: Trial,
  into: string,
): Promise<void> {
  const { repository } = checkout;
  // The session's index will name merged files that are in no commit, and `git gc` would collect those.
  const commit = await makeCommit(repository.git, tree, [ours, theirs], `Merge ${into}`);
  await holdCandidate(repository, checkout, commit);
  const merge = { commit, ours, theirs, tree, stages, into };
  await withIntent(intentOf(checkout, 'hand-back'), JSON.stringify(merge), () => putMerge(checkout, merge));
}

/** Waits for a hand-back that is under way, and finishes one that was cut short. */
export async function finishHandBack(worktree: Pick<Worktree, 'path'>, repository: Repository): Promise<void> {
  const intent = intentOf(worktree, 'hand-back');
  // Version 0.1 kept the intent in the session's notes.
  if ((await readNotes(worktree)).handBack)
    await withRepositoryLock(worktree, `the hand-backs of ${repository.common}`, async () => {
      const { handBack: merge, ...notes } = await readNotes(worktree);
      if (merge) await writePrivate(intentPath(intent), JSON.stringify(merge));
      await writeNotes(worktree, notes);
    });
  const finish = async (): Promise<void> => {
    const [merge, checkout] = [
      await readJson(intentPath(intent), handBackSchema),
      await openSessionCheckout(worktree, repository),
    ];
    // A new clone of the repository lacks the merge, and the session's files are then all that there is.
    if (merge && checkout && (await commitOf(repository.git, merge.commit))) await putMerge(checkout, merge);
  };
  await finishIntent(intent, finish, Infinity);
}

async function putMerge(
  checkout: SessionCheckout,
  { ours, theirs, tree, stages, into }: output<typeof handBackSchema>,
): Promise<void> {
  const removals = namesOf(stages).map((name) => `0 ${'0'.repeat(tree.length)}\t${name}`);
  await withIndex(checkout, ours, async (git, save) => {
    await git(['read-tree', '--reset', '-u', tree]);
    await git(['update-index', '-z', '--index-info'], { input: joinNames([...removals, ...stages]) });
    await save();
  });
  await setMergeState(checkout, { MERGE_HEAD: theirs, AUTO_MERGE: tree, MERGE_MSG: `Merge ${into}` });
}

export async function setMergeState({ gitDir }: SessionCheckout, state: Record<string, string>): Promise<void> {
  for (const name of MERGE_STATE) await writeText(gitDir, name, state[name] && Buffer.from(`${state[name]}\n`));
}
