import { sha256 } from '@orca/base/files';
import { formatFinding } from '@orca/protocol';
import { type Recorder, tell } from '../../ledger/recorder.ts';
import type { Review } from '../../roles/review.ts';
import { runChild } from '../../team/delegate-task.ts';
import type { Scope } from '../scope.ts';
import type { Effect } from './effect.ts';

type Needs = Recorder &
  Pick<Scope, 'id' | 'home' | 'store' | 'cwd' | 'env' | 'site' | 'root' | 'settings' | 'roster' | 'team' | 'children'>;

/** Has a fresh, read-only child read the session's diff, beside what was asked for and what Orca has measured. */
export const review: Effect<Needs> = async (scope, signal) => {
  const { ledger, record } = scope;
  const { completion, header } = ledger;
  const { notReviewed, REVIEW_SCHEMA, reviewPrompt } = await import('../../roles/review.ts');
  const { briefReviewer } = await import('../../roles/review-brief.ts');
  const { bytes } = await (await import('../../work/diff.ts')).sessionPatch(scope);
  const diff_hash = sha256(bytes);
  const again = completion.reviewDue === 'again';
  if (again && diff_hash === completion.review?.diff_hash)
    return { review: { status: 'unanswered', serious: completion.seriousFindings.length } };

  await (await import('../../work/measure-cautions.ts')).reviewWork(scope);
  // An empty diff is right for a question, and no caution then speaks of it.
  if (bytes.length === 0 && ledger.cautions.length === 0 && !header.batch) return { review: null };

  const role = { ...(await scope.roster.require('reviewer')), read_only: true };
  const { text, withheld } = (await import('../../permissions/unreadable.ts')).sendableDiff(scope, bytes.toString());
  if (withheld.length > 0) record('warning', { code: 'not_reviewed', message: notReviewed(withheld) });
  const prompt = reviewPrompt(
    briefReviewer(ledger),
    Buffer.from(text),
    'Read the files below, and `git diff` where it helps.',
  );
  const ended = await runChild(scope, { prompt, role, outputSchema: REVIEW_SCHEMA }, signal);
  if (ended?.outcome.status !== 'success')
    return { review: { status: 'failed', why: ended?.outcome.reason ?? 'The time was up.' } };

  const { summary, findings } = ended.outcome.result as Review;
  record('reviewer.completed', { child_id: ended.id, summary, findings, diff_hash });
  if (again) return { review: { status: 'checked', serious: completion.seriousFindings.length } };
  if (findings.length > 0) {
    const request = 'Fix each that is real. Then give your whole answer again, and say why you left any.';
    tell(
      scope,
      'review',
      `A reviewer found these in your change. ${request}\n${findings.map(formatFinding).join('\n')}`,
    );
  }
  return { review: { status: 'done', findings: findings.length } };
};
