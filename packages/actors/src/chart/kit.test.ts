import { expect, test, vi } from 'vitest';
import { chartKit, startChart } from './index.ts';

const kit = chartKit()({
  id: 'job',
  guards: { mayRetry: ({ tries }) => tries < 2 && { numbers: { tries } } },
  effects: ['work'],
  actions: ['spawn', 'poke'],
});
const job = kit.define({
  initial: 'idle',
  on: { SPAWN: kit.doing('spawn'), POKE: kit.doing('poke') },
  states: {
    idle: { on: { GO: kit.goTo('working') } },
    working: kit.running('work', [kit.goTo('idle')], kit.when('mayRetry', 'retrying'), kit.goTo('idle')),
    retrying: { always: [kit.goTo('working')] },
  },
});

function portOf(overrides = {}) {
  const moves = [];
  const journal = ({ to, guard, sender }) => moves.push([to, guard, sender].filter(Boolean).join(' '));
  return { moves, facts: () => ({}), effects: { work() {} }, actions: {}, journal, onFault() {}, ...overrides };
}

test('a chart with an error that could take no route is refused', () => {
  const working = kit.running('work', [], kit.when('mayRetry', 'working'));
  expect(() => kit.define({ initial: 'working', states: { working } })).toThrow(
    'job.working has no route for every error',
  );
});

test("an error's guards see the facts as the failed effect left them", async () => {
  let tries = 0;
  const port = portOf({
    facts: () => ({ tries }),
    effects: { work: () => Promise.reject(new Error(`Try ${++tries}.`)) },
  });
  startChart(job, port, { address: 'root', onDeath: expect.unreachable }).send({ type: 'GO' });
  await vi.waitUntil(() => port.moves.at(-1) === 'idle');
  expect(port.moves).toEqual(['working', 'retrying mayRetry', 'working', 'idle']);
});

test("an event names the actor that sent it, and a child's death reaches its parent alone", async () => {
  const onChildDeath = vi.fn();
  const child = portOf({ actions: { poke: () => expect.unreachable('A fault.') } });
  const actions = {
    spawn(_, system) {
      system.spawn(job, 'child', child);
      system.send('child', { type: 'GO' });
    },
    poke: (_, system) => system.send('child', { type: 'POKE' }),
  };
  const parent = portOf({ actions, onChildDeath });
  const root = startChart(job, parent, { address: 'root', onDeath: expect.unreachable });
  root.send({ type: 'SPAWN' });
  await vi.waitUntil(() => child.moves.length === 2);
  expect(child.moves).toEqual(['working root', 'idle']);
  root.send({ type: 'POKE' });
  await vi.waitUntil(() => onChildDeath.mock.calls.length);
  expect(onChildDeath.mock.calls).toMatchObject([['child', { message: expect.stringContaining('A fault.') }, {}]]);
  root.send({ type: 'GO' });
  expect(parent.moves).toEqual(['working']);
  await root.stop();
});

test.each(['root', 'child'])('the effect of a %s that dies is aborted', async (address) => {
  let signal;
  const dying = portOf({
    effects: { work: (given) => new Promise((resolve) => (signal = given).addEventListener('abort', () => resolve())) },
    actions: { poke: () => expect.unreachable('A fault.') },
  });
  const spawn = (_, system) => system.spawn(job, 'child', dying);
  const poke = ({ pass }, system) => system.send('child', { type: pass });
  const port = address === 'root' ? dying : portOf({ actions: { spawn, poke } });
  const root = startChart(job, port, { address: 'root', onDeath() {} });
  const send = (type) => root.send(address === 'root' ? { type } : { type: 'POKE', pass: type });
  if (address === 'child') root.send({ type: 'SPAWN' });
  send('GO');
  await vi.waitUntil(() => signal);
  send('POKE');
  await vi.waitUntil(() => signal.aborted);
  expect(dying.moves).toEqual([address === 'root' ? 'working' : 'working root']);
  await root.stop();
});

test('the effects of the actors that a dead child spawned are aborted too', async () => {
  let signal;
  const work = (given) => new Promise((resolve) => (signal = given).addEventListener('abort', () => resolve()));
  const spawning = (address, port, type) => (_, system) => {
    system.spawn(job, address, port);
    system.send(address, { type });
  };
  const spawn = spawning('grandchild', portOf({ effects: { work } }), 'GO');
  const child = portOf({ actions: { spawn, poke: () => expect.unreachable('A fault.') } });
  const poke = (_, system) => system.send('child', { type: 'POKE' });
  const parent = portOf({ actions: { spawn: spawning('child', child, 'SPAWN'), poke } });
  const root = startChart(job, parent, { address: 'root', onDeath: expect.unreachable });
  root.send({ type: 'SPAWN' });
  await vi.waitUntil(() => signal);
  expect(signal.aborted).toBe(false);
  root.send({ type: 'POKE' });
  await vi.waitUntil(() => signal.aborted);
  await root.stop();
});
