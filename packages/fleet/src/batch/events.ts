// A batch's actors, and the events that each understands.
import type { Address } from '@orca/actors/chart';
import type { SessionStatus } from './scope.ts';

/** `OPEN` comes once, when the batch is loaded. With `STEER` and `DROP`, the journal has what the user wants of `tasks`. */
export type BatchSignal =
  | { type: 'OPEN' | 'RESUME' | 'STOP' | 'TASK_MOVED' | 'TASK_SPENT' | 'QUEUE_IDLE' }
  | { type: 'APPROVE' | 'DROP'; tasks: string[] }
  | { type: 'STEER'; tasks: string[]; added: string[] };

/** The batch gives a task its orders, and the queue its verdicts. */
export type Order = 'START' | 'SKIP' | 'FREE' | 'STEER';
export type QueueVerdict = 'LANDED' | 'REJECTED' | 'TAKEN_OFF';
/** A task's session reports what it has spent or asks, and the end of its turn. */
export type SessionReport = { type: 'PROGRESS' | 'TURN_ENDED'; sender: string; facts: { turn: SessionStatus } };
export type TaskSignal = { type: Order | QueueVerdict | 'RESUME' | 'APPROVE' | 'HALT' } | SessionReport;

/**
 * `GO`: the batch has room for the queue's work. `ANNOUNCE`: a crash may have cut off the verdicts of an earlier run.
 */
export type QueueSignal = { type: 'ENQUEUE' | 'GO' | 'ANNOUNCE' | 'STOP' } | { type: 'TRIAL_ENDED'; trial: number };

export type TrialSignal = { type: 'STOP' };

export const BATCH: Address<BatchSignal> = 'batch';
export const QUEUE: Address<QueueSignal> = 'queue';

export function trialAddress(id: number): Address<TrialSignal> {
  return `trial ${id}`;
}

export function addressOf({ name }: { name: string }): Address<TaskSignal> {
  return `task ${name}`;
}
