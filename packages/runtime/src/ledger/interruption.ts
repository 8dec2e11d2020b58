// How a turn ends when its machine is gone. A writer journals this, and a reader only works it out.
import { isUnfinished } from '@orca/protocol';
import { failure, success } from '@orca/tools';
import { outcomeOf } from './describe.ts';
import { abandonCalls, answerOpenCalls, completeCall, type Recorder } from './recorder.ts';
import { sendKey, type Teamwork } from './teamwork.ts';

const INTERRUPTED = 'Orca stopped in the middle of this turn. Nothing was run again; resume to go on.';
const STILL_ASKING = 'Orca stopped while this turn waited for you. Answer the request, or resume to have it put again.';

/** A message that a dead process was sending is in the team's journal or it is not, so its outcome is known. */
export function answerOpenSend(recorder: Recorder, sessionId: string, { sent }: Teamwork): void {
  for (const call of recorder.ledger.openCalls.values()) {
    if (!call.started || (call.name !== 'send_message' && call.name !== 'spawn_teammate')) continue;
    const messageId = sent.get(sendKey(sessionId, recorder.ledger, call.id));
    const done = messageId && success('Sent.', JSON.stringify({ messageId, status: 'accepted' }));
    completeCall(recorder, call, done || failure('Not sent: Orca stopped first. Make the call again.'));
  }
}

/** Ends the turn that a dead process left open, if it left one. */
export function endInterruptedTurn(recorder: Recorder): void {
  const { ledger, record } = recorder;
  if (ledger.turn.open) {
    // Nothing was running while it waited for the user, so the request stays open, to be answered or put again.
    const [ends, message] = ledger.approval
      ? (['approval_required', STILL_ASKING] as const)
      : (['blocked', INTERRUPTED] as const);
    record('guardrail.tripped', { code: 'interrupted', message, numbers: {}, ends });
  }
  forceRest(recorder, 'Orca stopped');
}

export function forceRest(recorder: Recorder, why: string): void {
  const { ledger, record } = recorder;
  const { state, turn, outcome } = ledger;
  const to = turn.open || isUnfinished(outcome?.status) ? 'blocked' : 'idle';
  if (turn.open && turn.ending?.status !== 'approval_required') abandonCalls(recorder, why);
  // A teammate's request stays open, but it is about none of the lead's own calls.
  else if (turn.open && ledger.approval?.teammate) answerOpenCalls(recorder, why);
  if (state !== to) record('state.changed', { from: state, to, event: 'CRASH', guard: null });
  if (turn.open) record('session.completed', outcomeOf(ledger));
}
