import { type Outcome } from '@orca/protocol';
import { plural } from '@orca/base';
import type { Ledger } from './ledger.ts';

/** How the open turn ends, if it ends now. */
export function outcomeOf(ledger: Ledger): Outcome {
  const { turn, evidence } = ledger;
  const status = turn.ending?.status ?? 'success';
  const answered = status === 'success' || status === 'verification_failed';
  const submitted = answered ? ledger.submission?.result : undefined;
  const answer = submitted ? JSON.stringify(submitted.value) : turn.answer.trim();
  const open_tasks = ledger.team.openTasks.map(({ id, subject }) => `${id}: ${subject}`);
  return {
    status,
    reason: turn.ending?.reason,
    report: (answered ? answer : turn.report) || journalReport(ledger),
    verified: turn.verified && status === 'success',
    clean: turn.verdict?.clean ?? false,
    known_failures: turn.verdict?.known_failures ?? [],
    unresolved_failures: evidence.failures,
    files_changed: [...evidence.files].sort(),
    ...ledger.tested?.evidence,
    ...(ledger.cautions.length > 0 && { cautions: ledger.cautions }),
    ...(turn.remembered.length > 0 && { remembered: turn.remembered }),
    ...(open_tasks.length > 0 && { open_tasks }),
    ...(submitted && status === 'success' && { result: submitted.value }),
    steps: turn.steps,
    usage: turn.usage,
    cost_usd: turn.costUsd,
  };
}

/** The report when the model gave none. */
function journalReport({ turn, evidence, plan, approval }: Ledger): string {
  const next = plan.plan.find(({ status }) => status !== 'completed');
  const lines = [
    turn.ending?.reason,
    approval &&
      `Waiting for ${approval.kind === 'question' ? 'an answer to' : `approval of ${approval.tool}`}:\n${approval.detail}`,
    turn.steps > 0 &&
      `Progress: ${plural(turn.steps, 'step')}, ${plural(turn.toolCalls, 'tool call')}, ${plural(evidence.files.size, 'file')} changed.`,
    turn.badReplies.truncated && turn.answer && `The reply so far:\n${turn.answer}`,
    next && `Next: ${next.step}`,
  ];
  return lines.filter(Boolean).join('\n');
}
