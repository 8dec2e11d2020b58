// The charts' shapes. The simulation runs them, with their real guards.
import { type Edge, edgesOf, reachable, statesOf } from '@orca/actors/testing';
import { BATCH_STATES, QUEUE_STATES, TASK_STATES } from '@orca/protocol';
import { describe, expect, test } from 'vitest';
import { fleetCharts } from '../charts.ts';

const publicName = (state: string) => state.split('.')[0]!;
const [batch, queue] = [edgesOf(fleetCharts.batch), edgesOf(fleetCharts.queue)];
const task = edgesOf(fleetCharts.task)
  .map((edge) => ({ ...edge, from: publicName(edge.from), to: publicName(edge.to) }))
  .filter(({ from, to }) => from !== to);
const into = (state: string, edges: Edge[]) =>
  [...new Set(edges.filter(({ to }) => to === state).map(({ from, guard }) => `${from} ${guard ?? 'else'}`))].sort();

describe.each([
  { name: 'batch', names: BATCH_STATES, goal: 'finished' },
  { name: 'queue', names: QUEUE_STATES, goal: 'idle' },
  { name: 'task', names: TASK_STATES, goal: 'landed.freed' },
] as const)('$name', ({ name, names, goal }) => {
  const [states, edges] = [statesOf(fleetCharts[name]), edgesOf(fleetCharts[name])];

  test("has the protocol's states, each reachable, and none is a dead end", () => {
    expect(new Set(states.map(publicName))).toEqual(new Set(names));
    expect(reachable(states[0]!, edges)).toEqual(new Set(states));
    expect(states.filter((state) => state !== goal && !reachable(state, edges).has(goal))).toEqual([]);
  });

  test('uses every guard', () => {
    expect(new Set(edges.flatMap(({ guard }) => guard ?? []))).toEqual(new Set(Object.keys(fleetCharts[name].guards)));
  });
});

test('the branch moves only after a pass, and only a failed trial rejects', () => {
  expect(into('landing', queue)).toEqual(['gathering passed', 'verifying passed']);
  expect(into('takingOff', queue)).toEqual(['bisecting culpritFound']);
  expect(into('rejecting', queue)).toEqual(['gathering taskFailed', 'verifying taskFailed']);
  expect(queue.filter(({ from, event }) => from === 'landing' && event === 'STOP')).toEqual([]);
});

const USERS = ['RESUME', 'APPROVE', 'STEER'];

test('a task lands only from the queue, leaves the branch only if taken off, and leaves held only for the user', () => {
  expect(into('landed', task)).toEqual(['queued alreadyFreed', 'queued onBranch']);
  expect(new Set(task.filter(({ from }) => from === 'landed').map(({ guard }) => guard))).toEqual(
    new Set(['takenOff']),
  );
  expect(new Set(task.filter(({ from }) => from === 'held').map(({ event }) => event))).toEqual(new Set(USERS));
  expect(into('queued', task)).toEqual(['landed takenOff', 'running else']);
});

test('without the user, a task runs again only when sent back or paused', () => {
  const unaided = task.filter(({ event, guard }) => !USERS.includes(event) && guard !== 'hasMail');
  const rest = unaided.filter(({ guard }) => guard !== 'canSendBack' && guard !== 'paused');
  expect(reachable('running', unaided).has('running')).toBe(true);
  expect(reachable('running', rest).has('running')).toBe(false);
});

test('a batch can always be stopped, and a resume checks its base', () => {
  const stoppable = batch.filter(({ event }) => event === 'STOP').map(({ from }) => from);
  expect(stoppable.sort()).toEqual(['checkingBase', 'draining', 'finished', 'holding', 'running']);
  expect(into('running', batch)).toEqual(['checkingBase else', 'holding answered']);
  expect(new Set(batch.filter(({ event }) => event === 'RESUME').map(({ to }) => to))).toEqual(
    new Set(['checkingBase']),
  );
});
