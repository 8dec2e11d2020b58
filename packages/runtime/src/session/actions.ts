// What happens on the machine's transitions. Actions only write to the journal; all other work is an effect's.
import { noPriceWarning } from '../config/prices.ts';
import type { Facts, Verdict } from '../guardrails/guardrail.ts';
import { guardrails } from '../guardrails/index.ts';
import { outcomeOf } from '../ledger/describe.ts';
import { abandonCalls, tell } from '../ledger/recorder.ts';
import { takeSteering } from './effects/prepare.ts';
import type { ActionName, SessionEvent, Taken } from './machine.ts';
import { goalNote } from './prompt.ts';
import type { Scope } from './scope.ts';

interface Transition extends Partial<Taken> {
  facts: Facts;
  event: SessionEvent;
}

function verdictOf({ guard, facts }: Transition): Partial<Verdict> {
  return (guard && guardrails[guard](facts)) || {};
}

function eventName({ event, guard }: Transition): string {
  if (guard === 'steeredLate') return 'always';
  return event.type.replace(/^xstate\.(done|error)\.actor\.(.*)/, '$2.$1').replace(/^xstate\.after\..*/, 'after');
}

export const actions: Record<ActionName, (scope: Scope, transition: Transition) => void> = {
  recordTransition({ ledger, record }, transition) {
    const { to = '', guard = null } = transition;
    const { numbers = {} } = verdictOf(transition);
    const decidedBy = Object.keys(numbers).length > 0 && { numbers };
    record('state.changed', { from: ledger.state, to, event: eventName(transition), guard, ...decidedBy });
  },

  tripGuard({ record }, transition) {
    const { guard: code = '', facts } = transition;
    const { message, numbers = {}, ends } = verdictOf(transition);
    if (message) record('guardrail.tripped', { code, message, numbers, ends });
    if (message && ends === 'failed') record('error', { code: facts.failure?.kind ?? code, message });
  },

  noteModel(scope, transition) {
    const { note } = verdictOf(transition);
    if (note) tell(scope, transition.guard ?? '', note);
  },

  startTurn(scope, { event }) {
    const { ledger, settings, record } = scope;
    // A turn that was taken over from another worker keeps its budget.
    if (ledger.turn.open) return;
    const prompt = event.type === 'PROMPT' ? event.text : null;
    const { goal, status } = ledger.goal;
    const steered = ledger.steering.length > 0;
    if (prompt !== null) {
      abandonCalls(scope, 'the user sent a new prompt instead');
      takeSteering(scope);
    }
    record('turn.started', { turn: ledger.turns + 1, prompt, limits: settings.budget });

    // A goal outlives its turn until the model has met it and the verifier has agreed.
    const met = status === 'complete' && ledger.outcome?.status === 'success';
    if (status !== 'active') record('goal.updated', { goal: met ? null : goal, status: 'active' });
    if (event.type === 'PROMPT' && event.goal) tell(scope, 'goal', goalNote('the request above.'));
    if (prompt === null && !steered && ledger.openCalls.size === 0) {
      const reminder = goal && !met ? `\n${goalNote(goal)}` : '';
      tell(scope, 'resumed', `The user resumed the session with a new budget. Go on with the task.${reminder}`);
    }
    const message = noPriceWarning(settings, ledger.setup.request.model);
    if (message) record('warning', { code: 'no_price', message });
  },

  writeOutcome({ ledger, record }) {
    // A compaction that the user asked for is no turn.
    if (ledger.turn.open) record('session.completed', outcomeOf(ledger));
  },

  queueSteering({ record }, { event }) {
    if (event.type === 'STEER') record('steering.queued', { text: event.text });
  },

  explainCancel({ record }, { event }) {
    if (event.type === 'CANCEL' && event.why)
      record('guardrail.tripped', { ...event.why, numbers: {}, ends: 'cancelled' });
  },

  hearChild({ record, files, parent }, { event }) {
    if (event.type !== 'CHILD_REPORT') return;
    const { report } = event;
    // One budget serves a whole tree, so every ancestor journals what a child spends, as it happens.
    if ('spent' in report) record('child.spent', report.spent);
    else files.accept(report);
    parent?.send(report);
  },
};
