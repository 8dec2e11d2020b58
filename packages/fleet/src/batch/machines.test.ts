// Walks the real charts. Only the guards are replaced: each event says which one of them holds.
import { BATCH_STATES, QUEUE_STATES, TASK_STATES } from '@orca/protocol';
import { describe, expect, test } from 'vitest';
import { type Edge, edgesOf, reachable } from '../machine/fixtures/graph.ts';
import { batchChart } from './batch-machine.ts';
import { queueChart } from './queue-machine.ts';
import { taskChart } from './task-machine.ts';

const [batch, queue, task] = [edgesOf(batchChart), edgesOf(queueChart), edgesOf(taskChart)];
const into = (state: string, edges: Edge[]) =>
  [...new Set(edges.filter(({ to }) => to === state).map(({ from, guard }) => `${from} ${guard ?? 'else'}`))].sort();

describe.each([
  { name: 'batch', chart: batchChart, edges: batch, states: BATCH_STATES, goal: 'finished' },
  { name: 'queue', chart: queueChart, edges: queue, states: QUEUE_STATES, goal: 'idle' },
  { name: 'task', chart: taskChart, edges: task, states: TASK_STATES, goal: 'landed' },
])('$name', ({ chart, edges, states, goal }) => {
  test("has the protocol's states, each reachable, and none is a dead end", () => {
    expect(new Set(Object.keys(chart.machine.states))).toEqual(new Set(states));
    expect(reachable(states[0], edges)).toEqual(new Set(states));
    expect(states.filter((state) => state !== goal && !reachable(state, edges).has(goal))).toEqual([]);
  });

  test('uses every guard, and journals every transition', () => {
    expect(new Set(edges.flatMap(({ guard }) => guard ?? []))).toEqual(new Set(Object.keys(chart.guards)));
    expect(edges.filter(({ to, journalled }) => journalled !== to)).toEqual([]);
  });
});

test('the branch moves only after a pass, and only a failed trial rejects', () => {
  expect(into('landing', queue)).toEqual(['verifying passed']);
  expect(into('takingOff', queue)).toEqual(['bisecting culpritFound']);
  expect(into('rejecting', queue)).toEqual(['verifying else']);
  expect(queue.filter(({ from, event }) => from === 'landing' && event === 'STOP')).toEqual([]);
});

test('a task lands only from the queue, leaves the branch only if taken off, and leaves held only for the user', () => {
  expect(into('landed', task)).toEqual(['queued onBranch']);
  expect(task.filter(({ from }) => from === 'landed').map(({ guard }) => guard)).toEqual(['takenOff']);
  expect(task.filter(({ from }) => from === 'held').map(({ event }) => event)).toEqual(['APPROVE', 'RESUME']);
  expect(into('queued', task)).toEqual(['landed takenOff', 'running else']);
});

test('without the user, a task runs again only when sent back or paused', () => {
  const unaided = task.filter(({ event }) => event !== 'APPROVE' && event !== 'RESUME');
  const rest = unaided.filter(({ guard }) => guard !== 'canSendBack' && guard !== 'paused');
  expect(reachable('running', unaided).has('running')).toBe(true);
  expect(reachable('running', rest).has('running')).toBe(false);
});

test('an error in any effect takes a transition, whichever guards hold', () => {
  for (const [chart, edges] of [
    [batchChart, batch],
    [queueChart, queue],
    [taskChart, task],
  ] as const) {
    const invoking = Object.entries(chart.machine.states).filter(([, { invoke }]) => invoke.length > 0);
    const caught = edges.filter(({ event, guard }) => event.startsWith('xstate.error') && !guard);
    expect(new Set(caught.map(({ from }) => from))).toEqual(new Set(invoking.map(([name]) => name)));
  }
});

test('a batch can always be stopped, and a resume checks its base', () => {
  const stoppable = batch.filter(({ event }) => event === 'STOP').map(({ from }) => from);
  expect(stoppable.sort()).toEqual(['checkingBase', 'draining', 'finished', 'holding', 'running']);
  expect(into('running', batch)).toEqual(['checkingBase else', 'holding answered']);
  expect(new Set(batch.filter(({ event }) => event === 'RESUME').map(({ to }) => to))).toEqual(
    new Set(['checkingBase']),
  );
});
