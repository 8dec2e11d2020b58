import { type Environment, messageOf } from '@orca/base';
import { checkpoint } from '@orca/workspace/repository';
import type { Recorder } from '../ledger/recorder.ts';
import { commitMessage, describeWork } from './commit-message.ts';
import type { WorkTrees } from './diff.ts';

/** Puts the session's work on its branch in the user's repository. A failure is only a warning. */
export async function checkpointSession(
  { ledger, record }: Recorder,
  env: Environment,
): Promise<WorkTrees | undefined> {
  const { worktree, parent_id } = ledger.header;
  if (!worktree || parent_id) return undefined;
  try {
    const { start, tree } = await checkpoint(worktree, env, (merged) => commitMessage(describeWork(ledger, merged)));
    const { open, verdict } = ledger.turn;
    if (open && verdict?.passed && verdict.tree && verdict.tree !== tree) {
      const message =
        'Files changed after the verifier had passed, as a background job may do, so they are not verified.';
      record('warning', { code: 'changed_after_verifying', message });
    }
    return { start, tree };
  } catch (error) {
    const message = `The latest work is not on the branch ${worktree.branch}. ${messageOf(error)}`;
    record('warning', { code: 'no_checkpoint', message });
    return undefined;
  }
}
