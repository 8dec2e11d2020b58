// What happens on the machine's transitions. Actions only write to the journal; all other work is an effect's.
import type { Transition } from '@orca/actors/chart';
import { isTeammate } from '@orca/protocol';
import { noPriceWarning } from '../config/prices.ts';
import type { Facts, Verdict } from '../guardrails/guardrail.ts';
import { outcomeOf } from '../ledger/describe.ts';
import { abandonCalls, tell } from '../ledger/recorder.ts';
import { takeSteering } from './effects/prepare.ts';
import type { ActionName, SessionEvent } from './machine.ts';
import { goalNote } from './prompt.ts';
import type { Scope } from './scope.ts';

/** Journals a transition. Its guard may then stop the turn or warn the user, and leave the model a note. */
export function journalTransition(
  scope: Scope,
  { to, event, guard, decision }: Transition<Verdict>,
  facts: Facts,
): void {
  const { ledger, record } = scope;
  const { numbers = {}, message, ends, note } = decision ?? {};
  const code = guard ?? '';
  record('state.changed', {
    from: ledger.state,
    to,
    event,
    guard,
    ...(Object.keys(numbers).length > 0 && { numbers }),
  });
  if (message) record('guardrail.tripped', { code, message, numbers, ends });
  if (message && ends === 'failed') record('error', { code: facts.failure?.kind ?? code, message });
  if (note) tell(scope, code, note);
}

/** Gives up what a turn holds, when its own ending has failed. */
export function letGo({ gate, shell, handover, team, parent }: Scope): void {
  if (!parent) team.pause().catch(() => undefined);
  gate?.leave();
  void shell.close();
  void handover.verifierSlot?.release();
}

export const actions: Record<ActionName, (scope: Scope, event: SessionEvent) => void> = {
  abandonTurn(scope) {
    abandonCalls(scope, 'Orca hit a fault');
    letGo(scope);
  },

  startTurn(scope, event) {
    const { ledger, settings, record } = scope;
    // A turn that was taken over from another worker keeps its budget.
    if (ledger.turn.open) return;
    const { text: prompt = null, from: sender } = event.type === 'PROMPT' ? event : {};
    const { goal, status } = ledger.goal;
    const steered = ledger.steering.length > 0;
    if (prompt !== null) {
      abandonCalls(scope, 'the user sent a new prompt instead');
      takeSteering(scope);
    }
    record('turn.started', { turn: ledger.turns + 1, prompt, ...(sender && { sender }), limits: settings.budget });

    // A goal outlives its turn until the model has met it and the verifier has agreed.
    const met = status === 'complete' && ledger.outcome?.status === 'success';
    if (status !== 'active') record('goal.updated', { goal: met ? null : goal, status: 'active' });
    if (event.type === 'PROMPT' && event.goal) tell(scope, 'goal', goalNote('the request above.'));
    // It follows the prompt, so that the cache serves the context that a backlog's tasks share.
    if (event.type === 'PROMPT' && event.briefing) tell(scope, 'briefing', event.briefing);
    if (event.type !== 'MAIL' && prompt === null && !steered && ledger.openCalls.size === 0) {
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

  queueSteering({ record }, event) {
    if (event.type === 'STEER')
      record('steering.queued', { text: event.text, ...(event.from && { sender: event.from }) });
  },

  explainCancel({ record }, event) {
    if (event.type === 'CANCEL' && event.why)
      record('guardrail.tripped', { ...event.why, numbers: {}, ends: 'cancelled' });
  },

  hearChild({ ledger, record, files, parent }, event) {
    if (event.type !== 'CHILD_REPORT') return;
    const { report } = event;
    // One budget serves a whole tree, so every ancestor journals what a child spends, as it happens.
    if ('spent' in report) record('child.spent', report.spent);
    else files.accept(report);
    if ('spent' in report || !isTeammate(ledger.header)) parent?.send(report);
  },
};
