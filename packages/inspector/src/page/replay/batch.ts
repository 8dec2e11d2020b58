// A batch at one point of its replay.
import type { MachineName } from '../../chart/statechart.ts';
import type { Check, TaskRow } from '../../server/protocol.ts';
import { toneOf } from '../format.ts';
import type { Replay, Transition } from './replay.ts';

/** The latest transition of each actor. One that has not moved yet has none, and `task` is the task that moved last. */
export interface BatchMoment extends Partial<Record<MachineName, Transition>> {
  tasks: Map<string, Transition>;
  /** The trials under way, oldest first. */
  judging: Check[];
}

export function momentAt({ transitions, batch }: Replay, at: number): BatchMoment {
  const judging = (batch?.checks ?? []).filter(
    ({ kind, began, ended = Infinity }) => kind === 'trial' && began <= at && at < ended,
  );
  const moment: BatchMoment = { tasks: new Map(), judging };
  for (const transition of transitions.slice(0, at + 1)) {
    const { machine, task } = transition;
    if (machine) moment[machine] = transition;
    if (task !== undefined) moment.tasks.set(task, transition);
  }
  return moment;
}

/** A task stands as the last of its parts that has moved. One whose revert has landed is dropped. */
export function statusAt({ tasks }: BatchMoment, { parts, reverts }: TaskRow): string {
  const states = parts.map((part) => ({ part, state: toneOf(tasks.get(part)?.to ?? '') }));
  const { part = '', state = '' } = states.findLast(({ state }) => state && state !== 'dropped') ?? states[0] ?? {};
  return state === 'landed' && reverts.includes(part) ? 'dropped' : state || 'waiting';
}
