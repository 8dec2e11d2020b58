import { type Port, type RunningChart, startChart } from '@orca/actors/chart';
import { mapValues, messageOf, OrcaError } from '@orca/base';
import type { Facts } from '../guardrails/guardrail.ts';
import { actions, journalTransition } from './actions.ts';
import { authorize } from './effects/authorize.ts';
import { awaitTeam } from './effects/await-team.ts';
import { compact } from './effects/compact.ts';
import { compare } from './effects/compare.ts';
import type { Effect } from './effects/effect.ts';
import { halt, report, settle } from './effects/finish.ts';
import { prepare } from './effects/prepare.ts';
import { review } from './effects/review.ts';
import { run } from './effects/run.ts';
import { think } from './effects/think.ts';
import { queue, verify } from './effects/verify.ts';
import { wait } from './effects/wait.ts';
import { gatherFacts } from './facts.ts';
import { type EffectName, type SessionEvent, sessionChart } from './machine.ts';
import { pace } from './pace.ts';
import { remainingMs, type Scope } from './scope.ts';

const effects: Record<EffectName, Effect<Scope>> = {
  prepare,
  wait,
  think,
  authorize,
  run,
  awaitTeam,
  compact,
  verify,
  queue,
  compare,
  review,
  report,
  settle,
  halt,
};

/** The report is asked for after the budget is spent, so it has a limit of its own. */
const REPORT_MS = 60_000;

/** Starts a session's root actor: the chart, with its effects and actions bound to `scope`. */
export function startActor(scope: Scope, onDeath: (error: unknown) => void): RunningChart<SessionEvent> {
  const port: Port<typeof sessionChart> = {
    facts: () => gatherFacts(scope),
    effects: mapValues(effects, (_, name) => (signal: AbortSignal) => perform(scope, name, signal)),
    actions: mapValues(actions, (action) => (event: SessionEvent) => action(scope, event)),
    journal: (transition, facts) => journalTransition(scope, transition, facts),
    onFault: (error) => recordFault(scope, error),
  };
  return startChart(sessionChart, port, { address: scope.id, onDeath });
}

function timeLimitMs(scope: Scope, name: EffectName): number {
  if (name === 'wait' || name === 'queue' || name === 'awaitTeam') return Number.POSITIVE_INFINITY;
  return name === 'report' ? REPORT_MS : remainingMs(scope);
}

async function perform(scope: Scope, name: EffectName, left: AbortSignal): Promise<Partial<Facts> | undefined> {
  await pace();
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const limit = timeLimitMs(scope, name);
  // A timer can fire a millisecond early, and the guard must then find the time spent.
  const timer = Number.isFinite(limit) ? setTimeout(abort, limit + 5) : undefined;
  left.addEventListener('abort', abort);
  try {
    return left.aborted ? undefined : await effects[name](scope, stop.signal);
  } finally {
    clearTimeout(timer);
  }
}

export function recordFault({ record }: Scope, error: unknown): void {
  const message = error instanceof OrcaError ? error.message : `Orca hit a fault of its own: ${messageOf(error)}`;
  record('error', { code: 'runtime', message });
}
