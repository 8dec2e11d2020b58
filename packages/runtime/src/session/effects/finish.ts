import { isTeammate } from '@orca/protocol';
import { claimsChange } from '../../guardrails/claims.ts';
import { abandonCalls, tell } from '../../ledger/recorder.ts';
import { isCutShort } from '../../team/reports.ts';
import type { Scope } from '../scope.ts';
import type { Effect } from './effect.ts';
import { recordFailure, type StepNeeds, step } from './step.ts';
import { releaseSlot } from './verify.ts';

type Needs = StepNeeds &
  Pick<
    Scope,
    'id' | 'home' | 'store' | 'env' | 'journal' | 'shell' | 'keepServices' | 'root' | 'parent' | 'team' | 'handover'
  >;

/** One last reply. Its request keeps the tools, since dropping them would lose the cache; its calls never run. */
export const report: Effect<Needs> = async (scope, signal) => {
  if (!scope.parent) await scope.team.pause();
  // When the whole team stops, the lead reports for it.
  else if (isTeammate(scope.ledger.header) && isCutShort(scope.ledger)) return undefined;
  tell(
    scope,
    'report',
    `This turn is ending. ${scope.ledger.turn.ending?.reason}\nDo not call tools; none will run. Report briefly to ` +
      'the user: what is done, why the task is unfinished, and what to do next.',
  );
  const { failure } = await step(scope, signal, 'report');
  if (failure) recordFailure(scope, failure);
  return undefined;
};

export const halt: Effect<Needs> = async ({ shell, team, parent }) => {
  await Promise.all([shell.close(), parent ? undefined : team.pause()]);
  return undefined;
};

/** Spares a session that only answered a question the time that measuring takes. */
function mayNeedCautions({ header, turn, changes, plan, cautions, completion }: Scope['ledger']): boolean {
  const worked = changes.touched.size > 0 || (header.worktree !== undefined && turn.toolCalls > 0);
  const wasToWork = Boolean(header.batch ?? completion.review) || plan.plan.length > 0 || claimsChange(turn.answer);
  return worked || wasToWork || cautions.length > 0;
}

export const settle: Effect<Needs> = async (scope) => {
  const { turn } = scope.ledger;
  if (!scope.parent) await scope.team.pause();
  scope.gate?.leave();
  await releaseSlot(scope);
  await scope.shell.standDown();
  if (!scope.keepServices) await scope.shell.stopOverdueJobs();
  if (!turn.open) return undefined;
  if (!scope.parent) await scope.root.tracker.endTurn();
  const saved =
    scope.ledger.header.worktree &&
    (await (await import('../../work/checkpoint.ts')).checkpointSession(scope, scope.env));
  const status = scope.journal.broken ? 'failed' : (turn.ending?.status ?? 'success');
  // A call that waits for approval stays open, so that a resume can run it.
  if (status !== 'approval_required') {
    abandonCalls(scope, status === 'cancelled' ? 'the user cancelled the turn' : 'the turn ended with an error');
  }
  if (!scope.parent && mayNeedCautions(scope.ledger))
    await (await import('../../work/measure-cautions.ts')).reviewWork(scope, saved);
  return { lastStatus: status };
};
