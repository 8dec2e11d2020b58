// What a merge queue does with a session at rest. `onto` is the branch that it lands on, or a commit of that.
import type { Environment } from '@orca/base';
import type { TaskFailure, TaskWork } from '@orca/protocol';
import { carryOver, catchUp, collectWork, plainCheckpoint, type Relock, whyKeep } from '@orca/workspace/merge';
import { exists, type Worktree } from '@orca/workspace/repository';
import type { SessionRef } from '../journal/session-store.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { type Collected, describeCollected } from './collected.ts';
import { evidenceOf } from './left-out.ts';
import { reviewStoredWork } from './measure-cautions.ts';
import { conflictPrompt, recordSides, worktreeOf } from './merge.ts';
import { pruneSession } from './prune.ts';

export { redact } from '../config/secrets.ts';
export { discardScratchSite } from '../site/scratch-site.ts';
export { commitMessage } from './commit-message.ts';
export { forkSession } from './fork.ts';
export { openJudge, slotsFor } from './judge.ts';
export type { MergeChoices } from './merge.ts';
export { installAdvice } from './merge-advice.ts';
export { mergeVerifier } from './merge-verifier.ts';

/** The batch's branch, as a session catches up with it. */
interface Onto {
  tip: string;
  branch: string;
  relock?: Relock;
}

export interface HeldSession extends SessionRef, Recorder {
  journal: { flush(durable: boolean): Promise<void> };
}

/** `fresh`: its turn has only just ended, with a checkpoint and a measure of its cautions. */
export async function collectSession(
  session: HeldSession,
  onto: string,
  { fresh = false } = {},
): Promise<Collected & { conflicts: string[] }> {
  const { env, ledger } = session;
  const plain = fresh && (await plainCheckpoint(worktreeOf(ledger), env));
  if (plain) return { ...(await describeCollected(session, plain)), conflicts: [] };
  const { conflicts, ...work } = await collectWork(worktreeOf(ledger), env, onto);
  await reviewStoredWork(session);
  return { ...(await describeCollected(session, work)), conflicts };
}

/** Brings `tip` into the session's files, and returns the prompt that tells it why its work did not land. */
export async function sendBackPrompt(
  session: HeldSession,
  { tip, branch, relock }: Onto,
  failure?: TaskFailure,
): Promise<string> {
  const worktree = worktreeOf(session.ledger);
  const files = await catchUp(worktree, session.env, tip, branch, relock);
  await recordSides(session, session.env);
  if (files.length > 0) return conflictPrompt(worktree, files, branch);
  const merged = `The newer changes on ${branch} are now merged into your working folder.`;
  if (!failure) return `${merged} Check that your work still holds. You need not commit.`;
  return `${merged} ${describeFailure(failure)}`;
}

export function describeFailure({ command, explanation, output }: TaskFailure): string {
  const facts = [
    `Your work fails \`${command}\` in a fresh clone, together with the other tasks that have landed.`,
    explanation,
  ];
  const cure = 'Fix the cause, keeping the intent of both, and do not weaken a test. You need not commit.';
  return `${[...facts, cure].filter(Boolean).join(' ')} The output:\n${output}`;
}

/** Gives a new session the work that was taken off the branch, and returns what to tell it. */
export async function carryOverPrompt(
  worktree: Worktree,
  env: Environment,
  { work, failure }: { work: TaskWork; failure?: TaskFailure },
  { tip, branch, relock }: Onto,
): Promise<string> {
  await carryOver(worktree, env, work.commit);
  const files = await catchUp(worktree, env, tip, branch, relock);
  const opening = 'Your working folder already holds the changes for this task, which are now yours.';
  if (files.length > 0) return `${opening} ${conflictPrompt(worktree, files, branch)}`;
  return `${opening} ${failure ? describeFailure(failure) : 'Check that it still holds. You need not commit.'}`;
}

/** Frees the workspace, now that `work` has landed. Returns why not, if that would lose anything else. */
export async function freeLanded(
  session: HeldSession,
  work: TaskWork,
  landing: { commit: string; into: string },
): Promise<string | undefined> {
  const { env, ledger, record } = session;
  const worktree = worktreeOf(ledger);
  // An earlier try may have been cut short.
  const why =
    !ledger.changes.pruned &&
    (await exists(worktree.path)) &&
    (await whyKeep(worktree, env, work, evidenceOf(session, worktree)));
  if (why) return why;
  if (!ledger.changes.merged) record('worktree.merged', landing);
  await pruneSession(session);
  return undefined;
}
