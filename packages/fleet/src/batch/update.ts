// What a newer backlog changes in a batch. Work that has started is never changed by a file, only by name.
import { isDeepStrictEqual } from 'node:util';
import type { BacklogChanges, BatchSnapshot, BatchTask, TaskSpec } from '@orca/protocol';
import { checkTasks } from './backlog.ts';

export interface UpdatePlan {
  changes: BacklogChanges;
  /** The new and reworded tasks, and those that an earlier update dropped and this one lists again. */
  tasks: TaskSpec[];
}

function hasStarted({ sessionId, state, takenOff }: BatchTask): boolean {
  return sessionId !== undefined || state === 'running' || takenOff !== undefined;
}

function meaningOf({ prompt, verify, agent, allow = [] }: TaskSpec): unknown[] {
  return [prompt, verify, agent, allow.toSorted()];
}

/** Throws if the tasks would then wait for one another, or be too many. */
export function planUpdate(batch: BatchSnapshot, specs: TaskSpec[]): UpdatePlan {
  const changes: BacklogChanges = { added: [], reworded: [], dropped: [], started: [] };
  const tasks: TaskSpec[] = [];
  const named = new Set(specs.map(({ name }) => name));
  // People tick a task off once it is under way, and the file then no longer says what has to wait for it.
  const isStillAhead = (name: string): boolean => {
    const task = batch.tasks.get(name) as BatchTask;
    return !named.has(name) && hasStarted(task) && !task.droppedBy;
  };
  for (const given of specs) {
    const known = batch.tasks.get(given.name);
    if (known && hasStarted(known)) {
      if (!isDeepStrictEqual(meaningOf(given), meaningOf(known))) changes.started.push(given.name);
      continue;
    }
    const spec = { ...given, after: [...given.after, ...(known?.after.filter(isStillAhead) ?? [])] };
    const both = (each: TaskSpec): unknown[] => [meaningOf(each), each.after.toSorted()];
    const isNew = !known || known.droppedBy === 'backlog';
    if (!isNew && isDeepStrictEqual(both(spec), both(known))) continue;
    changes[isNew ? 'added' : 'reworded'].push(spec.name);
    tasks.push(spec);
  }
  for (const task of batch.tasks.values()) {
    if (!task.listed || named.has(task.name) || task.droppedBy || task.state === 'landed') continue;
    changes[hasStarted(task) ? 'started' : 'dropped'].push(task.name);
  }
  checkTasks([...new Map([...batch.tasks.values(), ...tasks].map((task) => [task.name, task])).values()]);
  return { changes, tasks };
}
