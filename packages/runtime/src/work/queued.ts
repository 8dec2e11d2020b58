// What a merge queue does with a session at rest. `onto` is the branch that it lands on, or a commit of that.
import type { Environment } from '@orca/base';
import type { TaskWork } from '@orca/protocol';
import { catchUp, collectWork, plainCheckpoint, whyKeep } from '@orca/workspace/merge';
import { exists } from '@orca/workspace/repository';
import type { Recorder } from '../ledger/recorder.ts';
import { type Collected, describeCollected } from './collected.ts';
import { evidenceOf } from './left-out.ts';
import { reviewStoredWork } from './measure-cautions.ts';
import { conflictPrompt, recordSides, worktreeOf } from './merge.ts';
import { pruneSession } from './prune.ts';

export { redact } from '../config/secrets.ts';
export { discardScratchSite } from '../site/scratch-site.ts';
export { commitMessage } from './commit-message.ts';
export { openJudge } from '../site/judge.ts';
export type { MergeChoices } from './merge.ts';
export { mergeVerifier } from './merge-verifier.ts';

export interface HeldSession extends Recorder {
  home: string;
  id: string;
  env: Environment;
  /** Forces the journal to the disk. */
  flush: () => Promise<void>;
}

/** `fresh`: its turn has only just ended, with a checkpoint and a measure of its cautions. */
export async function collectSession(
  session: HeldSession,
  onto: string,
  { fresh = false } = {},
): Promise<Collected & { conflicts: string[] }> {
  const { home, id, env, ledger } = session;
  const plain = fresh && (await plainCheckpoint(worktreeOf(ledger), env));
  if (plain) return { ...(await describeCollected(session, plain)), conflicts: [] };
  const { conflicts, ...work } = await collectWork(worktreeOf(ledger), env, onto);
  await reviewStoredWork(session, home, id, env);
  return { ...(await describeCollected(session, work)), conflicts };
}

/** Brings `tip` into the session's files, and returns the prompt that tells it why its work did not land. */
export async function sendBackPrompt(
  session: HeldSession,
  { tip, branch }: { tip: string; branch: string },
  failure?: { command: string; output: string },
): Promise<string> {
  const worktree = worktreeOf(session.ledger);
  const files = await catchUp(worktree, session.env, tip, branch);
  await recordSides(session, session.env);
  if (files.length > 0) return conflictPrompt(worktree, files, branch);
  const merged = `The newer changes on ${branch} are now merged into your working folder.`;
  if (!failure) return `${merged} Check that your work still holds. You need not commit.`;
  return (
    `Your work fails \`${failure.command}\` together with the other tasks that have landed. ${merged} Fix the cause, ` +
    `keeping the intent of both, and do not weaken a test. You need not commit. The output:\n${failure.output}`
  );
}

/** Frees the workspace, now that `work` has landed. Returns why not, if that would lose anything else. */
export async function freeLanded(
  session: HeldSession,
  work: TaskWork,
  landing: { commit: string; into: string },
): Promise<string | undefined> {
  const { home, env, ledger, record } = session;
  const worktree = worktreeOf(ledger);
  // An earlier try may have been cut short.
  const why =
    !ledger.changes.pruned &&
    (await exists(worktree.path)) &&
    (await whyKeep(worktree, env, work, evidenceOf(home, ledger, worktree, env)));
  if (why) return why;
  if (!ledger.changes.merged) record('worktree.merged', landing);
  await pruneSession(session);
  return undefined;
}
