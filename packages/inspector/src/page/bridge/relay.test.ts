import type { StatelyInspectionEvent } from '@statelyai/inspect';
import { expect, test } from 'vitest';
import { MACHINES } from '../../chart/describe.ts';
import type { RootMachine } from '../../chart/statechart.ts';
import { JOURNAL } from '../../server/journal.fixture.ts';
import { ActorTree } from '../../stately/projection.ts';
import { createRelay } from './relay.ts';

const ID = 'aaaaaaaaaa';

function move(machine: string, from: string, to: string, event: string, sender?: string, task?: string) {
  return { type: 'state.changed', payload: { machine, from, to, event, sender, task, guard: null, message: 'SECRET' } };
}

const tries = (trial: number) => ({ type: 'queue.combined', payload: { trial, commits: [{ task: 'SECRET' }] } });
const ends = (trial: number, to: string, event: string, sender?: string) => ({
  type: 'state.changed',
  payload: { machine: 'trial', trial, from: 'judging', to, event, sender, guard: null },
});

/** One task, whose first trial is stopped and whose second passes. */
const BATCH = [
  { type: 'batch.started', payload: { backlog: { title: 'SECRET', tasks: [{ name: 'SECRET' }] } } },
  move('task', 'waiting', 'running.starting', 'START', 'batch', 'SECRET'),
  move('queue', 'idle', 'combining', 'ENQUEUE', 'task SECRET'),
  tries(1),
  move('queue', 'combining', 'verifying', 'combine.done'),
  ends(1, 'stopped', 'STOP', 'queue'),
  { type: 'message.received', payload: { id: 'SECRET', type: 'resume', sender: { kind: 'user' } } },
  { type: 'message.received', payload: { id: 'SECRET', type: 'cancel', sender: { kind: 'machine', id: 'SECRET' } } },
  move('queue', 'combining', 'verifying', 'combine.done'),
  tries(2),
  ends(2, 'passed', 'verify.done'),
  move('queue', 'verifying', 'landing', 'TRIAL_ENDED', 'trial 2'),
  {
    type: 'state.changed',
    payload: { ...move('batch', 'running', 'finished', 'always', 'queue').payload, trigger: 'QUEUE_IDLE' },
  },
].map((record) => ({ ...record, timestamp_ms: 1 }));

function relayed(machine: RootMachine, journal: object[]) {
  const posted: StatelyInspectionEvent[] = [];
  const definitions = Object.entries(MACHINES).map(([name, { root }]) => [name, JSON.stringify(root.config)]);
  const relay = createRelay(Object.fromEntries(definitions), (event) => posted.push(event));
  const tree = new ActorTree(machine, ID);
  [...tree.announce(), ...journal.flatMap((event) => tree.apply(event as never))].forEach(relay);
  return posted;
}

test('no text of a journal gets through', () => {
  expect(JSON.stringify([relayed('session', JOURNAL), relayed('batch', BATCH)])).not.toContain('SECRET');
});

test('each event has the name that the machine itself takes it by', () => {
  const all = relayed('session', JOURNAL);
  let state = '';
  for (const posted of all) {
    if (posted.type === '@xstate.snapshot') {
      const value = posted.snapshot.value as string | object;
      state = typeof value === 'string' ? value : Object.entries(value).flat().join('.');
    }
    if (posted.type !== '@xstate.event') continue;
    expect(MACHINES.session.root.machine.getStateNodeById(`session.${state}`).ownEvents).toContain(posted.event.type);
  }
  expect(all.filter(({ type }) => type === '@xstate.event')).toHaveLength(10);
});

test('a batch is the parent of its tasks and its queue, and the queue of each trial', () => {
  const posted = relayed('batch', BATCH);
  expect(posted.flatMap((each) => (each.type === '@xstate.actor' ? [[each.sessionId, each.parentId]] : []))).toEqual([
    [ID, undefined],
    [`${ID}-task-1`, ID],
    [`${ID}-queue`, ID],
    [`${ID}-trial-1`, `${ID}-queue`],
    [`${ID}-trial-2`, `${ID}-queue`],
  ]);
  const last = (id: string) =>
    posted.findLast(({ type, sessionId }) => type === '@xstate.snapshot' && sessionId === id);
  expect(last(`${ID}-trial-1`)).toMatchObject({ snapshot: { status: 'done', value: 'stopped' } });
  expect(last(`${ID}-trial-2`)).toMatchObject({ snapshot: { status: 'done', value: 'passed' } });
});

test('an event names the actor that sent it', () => {
  const sent = relayed('batch', BATCH).flatMap((each) =>
    each.type === '@xstate.event' && each.sourceId ? `${each.sourceId} ${each.event.type} ${each.sessionId}` : [],
  );
  expect(sent.map((line) => line.replaceAll(ID, 'B'))).toEqual([
    'B START B-task-1',
    'B-task-1 ENQUEUE B-queue',
    'B-queue STOP B-trial-1',
    'B-trial-2 TRIAL_ENDED B-queue',
    'B-queue QUEUE_IDLE B',
  ]);
});

test("every message has the fields that Stately's types require of all", () => {
  const posted = relayed('batch', BATCH);
  const text = expect.any(String);
  for (const each of posted)
    expect(each).toMatchObject({ id: text, rootId: ID, sessionId: text, createdAt: text, _version: text });
  expect(new Set(posted.map(({ id }) => id)).size).toBe(posted.length);
});
