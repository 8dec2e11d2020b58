// A batch at one point of its replay, and where its tasks go in the task graph.
import type { Point } from '../../chart/drawing.ts';
import type { MachineName } from '../../chart/statechart.ts';
import type { TaskPoint } from '../../server/protocol.ts';
import type { Replay, Transition } from './replay.ts';

export const TASK_BOX = { width: 132, height: 38 };
const GAP = { x: 12, y: 8, layer: 44 };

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

/** A task's next transition after `at`, or else its first, so that repeated clicks go round its history. */
export function nextOfTask({ transitions }: Replay, name: string, at: number): number {
  const next = transitions.findIndex(({ task }, index) => task === name && index > at);
  return next >= 0 ? next : transitions.findIndex(({ task }) => task === name);
}

/** Each task goes to the right of all that it is after. A layer of many tasks wraps into several columns. */
export function layOutTasks(tasks: TaskPoint[]): { width: number; height: number; corners: Map<string, Point> } {
  const afters = new Map(tasks.map(({ name, after }) => [name, after]));
  const depths = new Map<string, number>();
  const depthOf = (name: string): number => {
    if (!depths.has(name)) depths.set(name, 1 + Math.max(-1, ...(afters.get(name) ?? []).map(depthOf)));
    return depths.get(name) as number;
  };
  const layers: string[][] = [];
  for (const { name } of tasks) (layers[depthOf(name)] ??= []).push(name);

  // Tasks that others wait for go in their layer's last column, so that their arrows cross few boxes.
  const awaited = new Set(tasks.flatMap(({ after }) => after));
  const rows = Math.min(
    Math.max(3, Math.ceil(Math.sqrt(tasks.length * 0.7))),
    Math.max(...layers.map(({ length }) => length)),
  );
  const corners = new Map<string, Point>();
  let left = 0;
  for (const layer of layers) {
    const columns = Math.ceil(layer.length / rows);
    const ordered = layer.toSorted((a, b) => Number(awaited.has(b)) - Number(awaited.has(a)));
    for (const [at, name] of ordered.entries()) {
      const column = columns - 1 - Math.floor(at / rows);
      corners.set(name, { x: left + column * (TASK_BOX.width + GAP.x), y: (at % rows) * (TASK_BOX.height + GAP.y) });
    }
    left += columns * (TASK_BOX.width + GAP.x) - GAP.x + GAP.layer;
  }
  return { width: left - GAP.layer, height: rows * (TASK_BOX.height + GAP.y) - GAP.y, corners };
}
