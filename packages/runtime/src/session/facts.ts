import { compactionThreshold } from '../guardrails/context.ts';
import type { Facts } from '../guardrails/guardrail.ts';
import { hasTeamTools } from '../ledger/teamwork.ts';
import { CANNOT_ASK } from './prompt.ts';
import type { Scope } from './scope.ts';
import { verifierOf } from '../site/verifier.ts';

type Needs = Pick<Scope, 'attended' | 'settings' | 'ledger' | 'root' | 'team'>;

function taskFacts({ header, setup, changes, plan: { plan } }: Needs['ledger']): Facts['task'] {
  if (!header.batch || header.parent_id || header.role?.read_only || setup.mode === 'plan') return null;
  return {
    owesChange: changes.total.files === 0 && !changes.latest.blind && !setup.flags.allow?.includes('no-change'),
    steps: plan.length,
    openSteps: plan.filter(({ status }) => status !== 'completed').map(({ step }) => step),
  };
}

/** The small view of the ledger that the machine decides on. */
export function gatherFacts(scope: Needs): Facts {
  const { ledger, attended } = scope;
  const budget = scope.root.ledger.turn;
  const { turn, evidence, repeats, transcript, setup, submission } = ledger;
  const { role } = ledger.header;
  const worst = repeats.worst;
  return {
    turnOpen: turn.open,
    lastStatus: ledger.outcome?.status ?? null,
    limits: budget.limits,
    spent: {
      max_steps: budget.steps,
      max_tool_calls: budget.toolCalls,
      max_tokens_total: budget.usage.prompt_tokens + budget.usage.completion_tokens,
      max_cost_usd: budget.costUsd,
      max_wall_time_secs: budget.open ? budget.elapsedMs(Date.now()) / 1000 : 0,
    },
    trips: { ...turn.trips },
    reply: turn.reply,
    badReplies: { ...turn.badReplies },
    failure: null,
    openCalls: ledger.openCalls.size,
    approvalId: ledger.approval?.teammate ? null : (ledger.approval?.id ?? null),
    attended,
    steering: ledger.steering.length,
    repeat: worst ? { tool: worst.tool, count: worst.count, similar: worst.similar } : null,
    goal: ledger.goal,
    idleContinuations: repeats.idleContinuations,
    context: {
      tokens: transcript.tokens,
      threshold: compactionThreshold(setup.request.max_tokens, setup.context_window),
      window: setup.context_window,
      compactable: ledger.steps > 0,
    },
    verifier: verifierOf(scope)
      ? {
          passed: turn.verdict?.passed ?? false,
          failures: turn.verifierFailures,
          knownRefusals: turn.knownRefusals,
          broken: turn.verdict?.new_failures,
        }
      : null,
    evidence: {
      // A child's report lists that refusal, and it can do nothing more about it.
      failures: evidence.failures.filter(({ message }) => message !== CANNOT_ASK),
      unclear: evidence.unclear,
      filesChanged: evidence.files.size,
      emptyLookups: evidence.emptyLookups === evidence.lookups ? evidence.lookups : 0,
    },
    halted: turn.halted,
    stopHook: null,
    role: role?.max_steps === undefined ? null : { name: role.name, steps: turn.steps, maxSteps: role.max_steps },
    result: submission ? { submitted: submission.result !== undefined, reminders: submission.reminders } : null,
    task: taskFacts(ledger),
    challenged: [...ledger.completion.challenged],
    merging: ledger.completion.merge !== undefined,
    dropped: null,
    review: setup.flags.review && ledger.completion.reviewDue ? { status: 'due' } : null,
    team: hasTeamTools(ledger.header) ? scope.team.factsFor(ledger) : null,
    hold: null,
  };
}
