import { isUnfinished } from '@orca/protocol';
import { budgetNear, budgetSpent, cannotAffordRetry, outOfTime } from './budget.ts';
import * as completion from './completion.ts';
import { contextFull, contextHigh, overflowed, shrank } from './context.ts';
import type { Facts, Guardrail, Verdict } from './guardrail.ts';
import * as honesty from './honesty.ts';
import { hookHalted, stopHookBlocked } from './hooks.ts';
import { noProgress, repeating } from './loops.ts';
import * as recovery from './recovery.ts';
import * as review from './review.ts';
import * as roles from './roles.ts';
import { teamGuards } from './team.ts';

function plain(holds: (facts: Facts) => boolean): Guardrail {
  return (facts): Verdict | false => holds(facts) && { numbers: {} };
}

const nobodyToAsk: Guardrail = ({ approvalId, attended }) =>
  approvalId !== null &&
  !attended && {
    numbers: {},
    message: 'The session needs an answer, and nobody is here to give it.',
    ends: 'approval_required',
  };

/** Every guard of the session machine, by the name that the chart and `guardrail.tripped` use. */
export const guardrails = {
  budgetSpent,
  budgetNear,
  outOfTime,
  cannotAffordRetry,
  repeating,
  noProgress,
  contextHigh,
  overflowed,
  shrank,
  contextFull,
  ...recovery,
  ...honesty,
  ...completion,
  ...roles,
  ...review,
  ...teamGuards,
  hookHalted,
  stopHookBlocked,
  nobodyToAsk,
  needsUser: plain(({ approvalId }) => approvalId !== null),
  hasCalls: plain(({ openCalls }) => openCalls > 0),
  steeringQueued: plain(({ steering }) => steering > 0),
  steeredLate: plain(({ steeredLate }) => steeredLate === true),
  mustWait: plain(({ hold }) => hold !== null),
  byHand: plain(({ turnOpen }) => !turnOpen),
  unfinished: plain(({ lastStatus }) => isUnfinished(lastStatus)),
} satisfies Record<string, Guardrail>;
