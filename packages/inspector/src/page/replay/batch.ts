// A batch at one point of its replay.
import type { MachineName } from '../../chart/statechart.ts';
import type { Replay, Transition } from './replay.ts';

/** The latest transition of each actor. One that has not moved yet has none, and `task` is the task that moved last. */
export interface BatchMoment extends Partial<Record<MachineName, Transition>> {
  tasks: Map<string, Transition>;
}

export function momentAt({ transitions }: Replay, at: number): BatchMoment {
  const moment: BatchMoment = { tasks: new Map() };
  for (const transition of transitions.slice(0, at + 1)) {
    const { machine, task, to } = transition;
    if (machine) moment[machine] = transition;
    if (machine === 'queue' && to === 'verifying') moment.trial = undefined;
    if (task !== undefined) moment.tasks.set(task, transition);
  }
  return moment;
}
