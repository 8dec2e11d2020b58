import type { Approval, TestEvidence } from './events.ts';
import { isUnfinished } from './format.ts';
import { lastLines } from './outcome.ts';
import type { SessionSnapshot } from './snapshot.ts';
import type { Summary } from './summary-schema.ts';
import { isAtWork, type TeamSnapshot } from './team.ts';
import { describeCall } from './wording.ts';

const MAX_REPORT_CHARS = 4000;

/** `broken` is why the journal cannot be written, which then is the outcome. */
export function summarize(id: string, snapshot: SessionSnapshot, broken?: Error): Summary {
  const { header, setup, turn, outcome, plan, hints } = snapshot;
  // A request that is being reconsidered, after a resume or a change of mode, may never be put again.
  const isOpen = !turn.open || snapshot.state === 'toolCalling.awaitingUser' || snapshot.approval?.teammate;
  const approval = (isOpen ? snapshot.approval : null) ?? null;
  const { verdict } = turn;
  const verifier = verdict ? (verdict.passed ? 'passed' : 'failed') : null;
  // Files that stayed behind matter only if the turn did not succeed.
  const shown = [...hints].flatMap(([code, hint]) =>
    code !== 'left_behind' || isUnfinished(outcome?.status) ? hint : [],
  );
  return {
    id,
    title: snapshot.title,
    state: snapshot.state,
    status: turn.open ? null : (outcome?.status ?? null),
    cwd: header.cwd,
    source: header.worktree?.source,
    branch: header.worktree?.branch ?? null,
    parent_id: header.parent_id ?? null,
    member: header.member,
    team: teamAtAGlance(snapshot.team),
    race: header.race,
    batch: header.batch,
    diff: snapshot.changes.total,
    merged: snapshot.changes.merged,
    pruned: snapshot.changes.pruned || undefined,
    steps: snapshot.steps,
    cost_usd: snapshot.costUsd,
    model: setup.request.model,
    mode: setup.mode,
    plan: {
      done: plan.plan.filter(({ status }) => status === 'completed').length,
      total: plan.plan.length,
      stale: plan.stale,
    },
    verifier,
    verifier_output: verifier === 'failed' ? lastLines(verdict?.output ?? '').join('\n') : undefined,
    verified: turn.verified,
    clean: verdict?.clean,
    known_failures: verdict?.known_failures,
    flaky: verdict?.flaky,
    report: turn.open || !outcome ? undefined : shortened(outcome.report),
    cautions: snapshot.cautions,
    ...(outcome && verdict && !turn.open && testEvidenceOf(outcome)),
    hints: !turn.open && shown.length > 0 ? shown : undefined,
    activity: activity(snapshot, approval).slice(0, 200).split('\n', 1).join('').toWellFormed(),
    approval,
    hold: snapshot.hold ?? null,
    created_ms: snapshot.createdAt,
    prompted_ms: Math.max(snapshot.createdAt, turn.startedAt),
    updated_ms: snapshot.updatedAt,
    ...(broken && !turn.open && { status: 'failed', activity: broken.message, approval: null, unwritten: true }),
  };
}

export function teamAtAGlance({ teammates, tasks, openTasks }: TeamSnapshot): Summary['team'] {
  if (teammates.length === 0) return undefined;
  const at_work = teammates.filter(isAtWork).length;
  return { teammates: teammates.length, at_work, tasks: tasks.size, open_tasks: openTasks.length };
}

/** A report often ends with what was left undone, so the cut is in the middle. */
function shortened(report: string): string {
  const half = MAX_REPORT_CHARS / 2;
  return report.length > MAX_REPORT_CHARS
    ? `${report.slice(0, half)}\n…\n${report.slice(-half)}`.toWellFormed()
    : report;
}

function activity({ turn, outcome, openCalls, plan, hold }: SessionSnapshot, approval: Approval | null): string {
  if (approval) return approval.kind === 'question' ? approval.detail : approval.reason;
  if (!turn.open) return outcome?.reason ?? outcome?.report ?? '';
  if (hold?.message) return hold.message;
  const [call] = openCalls.values();
  return call ? describeCall(call) : (plan.plan.find(({ status }) => status === 'in_progress')?.step ?? '');
}

function testEvidenceOf({ proof, proving_tests, fixed_tests, changed_tests }: TestEvidence): TestEvidence {
  return { proof, proving_tests, fixed_tests, changed_tests };
}
