import { type Environment, OrcaError } from '@orca/base';
import type { Command } from '@orca/protocol';
import {
  type MergeOptions,
  type MergeResult,
  mergeSides,
  mergeWork,
  type PublishChoices as Choices,
  type Published,
  publishWork,
  startResolving,
  type Verification,
} from '@orca/workspace/merge';
import type { Worktree } from '@orca/workspace/repository';
import type { SessionRef } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { evidenceOf } from './left-out.ts';
import { CONFLICT_OPENING, commitMessage, describeWork } from './commit-message.ts';
import { installAdvice } from './merge-advice.ts';
import { mergeVerifier, type VerifyChoices } from './merge-verifier.ts';

export type { MergeResult, Published, Verification };
/** How a sender in this process follows a merge, or stops it. */
export type MergeWatcher = Pick<MergeOptions, 'cwd' | 'onTaking'> & Pick<VerifyChoices, 'onVerifying' | 'signal'>;
export type MergeChoices = Omit<Command<'merge'>, 'type' | 'flags'> & MergeWatcher;
export type PublishChoices = Choices & Omit<VerifyChoices, 'ratchet'>;

const MAX_NAMED_FILES = 200;

/** Commits the session's work and merges it into whatever the user has checked out. */
export async function mergeSession(
  session: SessionRef & Recorder,
  { message, ...choices }: MergeChoices = {},
): Promise<MergeResult> {
  const { ledger, record, env } = session;
  const worktree = worktreeOf(ledger);
  if (ledger.changes.pruned) return { status: 'nothing' };
  const { flags, mode } = ledger.setup;
  const result = await mergeWork(worktree, {
    ...choices,
    // A message would otherwise be lost whenever the session has made the commits itself.
    squash: choices.squash || message !== undefined,
    keepMessages: message === undefined,
    env,
    message: message ? () => message : messageFor(ledger),
    evidence: evidenceOf(session, worktree),
    prompts: ledger.userWords.length,
    verify: mergeVerifier({ ...flags, mode }, env, choices),
    advise: installAdvice(env),
  });
  if (result.status === 'merged') record('worktree.merged', { commit: result.commit, into: result.into });
  return result;
}

/** With `resolve`, a push that is refused comes with the prompt that asks the session to mend that. */
export async function publishSession(
  session: SessionRef & Recorder,
  choices: PublishChoices,
  cwd?: string,
): Promise<Published & { prompt?: string }> {
  const { ledger, env } = session;
  const worktree = worktreeOf(ledger);
  if (ledger.changes.pruned) throw new OrcaError('This session has been pruned, and has no unmerged work to push.');
  const { flags, mode } = ledger.setup;
  const result = await publishWork(worktree, {
    ...choices,
    env,
    cwd,
    message: messageFor(ledger),
    evidence: evidenceOf(session, worktree),
    verify: mergeVerifier({ ...flags, mode }, env, choices),
  });
  if (result.status === 'pushed' || !choices.resolve) return result;
  await recordSides(session, env);
  const theirs = `${result.remote}/${result.branch}`;
  const prompt =
    result.status === 'failed'
      ? failurePrompt(result.verification, theirs)
      : conflictPrompt(worktree, result.files, theirs);
  return { ...result, prompt };
}

/**
 * Starts merging the user's branch into the worktree, and returns the prompt that asks the session to finish.
 * `failure` is that of a merge with no conflict.
 */
export async function startResolution(recorder: Recorder, env: Environment, failure?: Verification): Promise<string> {
  const { ledger } = recorder;
  const worktree = worktreeOf(ledger);
  const { files, into } = await startResolving(worktree, {
    env,
    message: messageFor(ledger),
    failed: Boolean(failure),
  });
  await recordSides(recorder, env);
  return failure && files.length === 0 ? failurePrompt(failure, into) : conflictPrompt(worktree, files, into);
}

function failurePrompt(failure: Verification, into: string): string {
  return (
    `${CONFLICT_OPENING} ${into}: git merges the two, but the result fails the verifier \`${failure.command}\`. ` +
    'That branch is now merged into your working folder. Make it pass, and keep the intent of both sides. ' +
    `Do not abort the merge. You need not commit. ${failure.remarks.join(' ')} The verifier printed:\n${failure.output}`
  );
}

/** Journals the merge that the session has just been handed, so that its resolution can be compared with both sides. */
export async function recordSides({ ledger, record }: Recorder, env: Environment): Promise<void> {
  const sides = await mergeSides(worktreeOf(ledger), env);
  if (sides && sides.theirs !== ledger.completion.merge?.theirs) record('merge.started', sides);
}

export function conflictPrompt(worktree: Worktree, files: string[], into: string): string {
  const root = worktree.source === worktree.repository ? '' : " (paths are from the repository's root)";
  return [
    `${CONFLICT_OPENING} ${into}. That branch is now being merged into your working folder, ` +
      `and these files need resolving${root}:`,
    ...files.slice(0, MAX_NAMED_FILES).map((file) => `- ${file}`),
    ...(files.length > MAX_NAMED_FILES ? [`- and ${files.length - MAX_NAMED_FILES} more; see \`git status\``] : []),
    `In each conflict your side comes first, and that of ${into} second. Keep the intent of both, remove every ` +
      'conflict marker, and run the tests. A file without markers is binary, or was moved or deleted on one side: ' +
      'settle it with `git add` or `git rm`. Do not abort the merge. You need not commit.',
  ].join('\n');
}

export function worktreeOf({ header: { worktree, parent_id, cwd } }: Ledger): Worktree {
  if (parent_id) throw new OrcaError(`This session is a child. \`orca merge ${parent_id}\` includes its changes.`);
  if (!worktree) throw new OrcaError(`This session has no worktree to merge: its changes are already in ${cwd}.`);
  return worktree;
}

function messageFor(ledger: Ledger): MergeOptions['message'] {
  return (mergedPrompts, prefix) => commitMessage(describeWork(ledger, mergedPrompts), prefix);
}
