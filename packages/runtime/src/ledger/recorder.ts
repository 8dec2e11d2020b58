import { type Envelope, failure } from '@orca/tools';
import type { EventType, OpenCall, Payload, Plan } from '@orca/protocol';
import type { Message } from '@orca/provider';
import type { Ledger } from './ledger.ts';

export interface Recorder {
  readonly ledger: Ledger;
  /** Appends to the journal and folds into the ledger. The only way that a session's state changes. */
  readonly record: <Type extends EventType>(type: Type, payload: Payload<Type>) => void;
}

/** Adds a note from Orca to the model's history. */
export function tell({ record }: Pick<Recorder, 'record'>, code: string, text: string): void {
  record('note.added', { code, text: `<note>${text}</note>` });
}

/** The last note in a history whose text starts with `opening`, with its tags. */
export function latestNote(messages: readonly Message[], opening: string): string | undefined {
  const isNote = ({ role, content }: Message): boolean =>
    role === 'user' && typeof content === 'string' && content.startsWith(`<note>${opening}`);
  return messages.findLast(isNote)?.content as string | undefined;
}

/** Journals a call's result, and what it means for the plan and the goal. */
export function completeCall(
  { ledger, record }: Recorder,
  { id, name, arguments: args }: OpenCall,
  envelope: Envelope,
  observed: Partial<Payload<'tool.call.completed'>> = {},
): void {
  const succeeded = envelope.status === 'success';
  record('tool.call.completed', { id, name, ...envelope, ...observed });
  if (name === 'update_plan') {
    record('plan.updated', { plan: succeeded ? (args.plan as Plan) : ledger.plan.plan, stale: !succeeded });
  }
  if (name === 'update_goal' && succeeded) {
    const { status, reason } = args as Pick<Payload<'goal.updated'>, 'status' | 'reason'>;
    record('goal.updated', { goal: ledger.goal.goal, status, reason });
  }
}

/** The API rejects a history with an unanswered call, so each gets a true answer. */
export function abandonCalls(recorder: Recorder, why: string): void {
  const { approval } = recorder.ledger;
  if (approval) recorder.record('approval.resolved', { id: approval.id, decision: 'withdrawn' });
  answerOpenCalls(recorder, why);
}

export function answerOpenCalls(recorder: Recorder, why: string): void {
  for (const call of recorder.ledger.openCalls.values()) {
    const message = call.started
      ? `Outcome unknown: ${why} while this call ran. Check what it did before you repeat it.`
      : `Not started: ${why}.`;
    completeCall(recorder, call, failure(message));
  }
}
