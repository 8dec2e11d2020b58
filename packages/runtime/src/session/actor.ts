import { createQueue, messageOf, OrcaError } from '@orca/base';
import { type Actor, createActor, fromPromise } from 'xstate';
import type { Facts } from '../guardrails/guardrail.ts';
import { actions } from './actions.ts';
import { authorize } from './effects/authorize.ts';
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
import { EFFECTS, type EffectName, type SessionEvent, sessionMachine, type Taken } from './machine.ts';
import { pace } from './pace.ts';
import { remainingMs, type Scope } from './scope.ts';

export type SessionActor = Actor<typeof sessionMachine>;

const effects: Record<EffectName, Effect<Scope>> = {
  prepare,
  wait,
  think,
  authorize,
  run,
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

interface Binding {
  scope: Scope;
  perform(name: EffectName, signal: AbortSignal): Promise<Facts>;
}

/** Providing effects rebuilds the whole chart, so all sessions share one machine and each actor's system finds its own. */
const bindings = new WeakMap<object, Binding>();
const bindingOf = (system: object): Binding => bindings.get(system) as Binding;

const machine = sessionMachine.provide({
  actors: Object.fromEntries(
    EFFECTS.map((name) => [name, fromPromise(({ system, signal }) => bindingOf(system).perform(name, signal))]),
  ),
  actions: Object.fromEntries(
    Object.entries(actions).map(([name, action]) => [
      name,
      ({ system, context, event }: { system: object; context: Facts; event: SessionEvent }, taken?: Taken) =>
        action(bindingOf(system).scope, { ...taken, facts: context, event }),
    ]),
  ),
});

/** Starts a session's root actor: the machine, with its effects and actions bound to `scope`. */
export function startActor(scope: Scope, onCrash: (error: unknown) => void): SessionActor {
  const actor = createActor(machine, { id: scope.id, input: gatherFacts(scope) });
  // Effects run one after another, so `cancelling` starts only once the effect that it stopped has wound down.
  const inOrder = createQueue();
  bindings.set(actor.system, {
    scope,
    perform: (name, signal) =>
      inOrder(async () => {
        await pace();
        return perform(scope, name, signal);
      }),
  });
  actor.subscribe({ error: onCrash });
  return actor.start();
}

function timeLimitMs(scope: Scope, name: EffectName): number {
  if (name === 'wait' || name === 'queue') return Number.POSITIVE_INFINITY;
  return name === 'report' ? REPORT_MS : remainingMs(scope);
}

async function perform(scope: Scope, name: EffectName, left: AbortSignal): Promise<Facts> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const limit = timeLimitMs(scope, name);
  // A timer can fire a millisecond early, and the guard must then find the time spent.
  const timer = Number.isFinite(limit) ? setTimeout(abort, limit + 5) : undefined;
  left.addEventListener('abort', abort);
  try {
    const extra = left.aborted ? undefined : await effects[name](scope, stop.signal);
    return { ...gatherFacts(scope), ...extra };
  } catch (error) {
    if (!left.aborted) recordFault(scope, error);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function recordFault({ record }: Scope, error: unknown): void {
  const message = error instanceof OrcaError ? error.message : `Orca hit a fault of its own: ${messageOf(error)}`;
  record('error', { code: 'runtime', message });
}
