// What the merge queue costs, in runs and in time, and whom it lets go first. The world is the simulation's.
import type { BatchEvent } from '@orca/protocol';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { rest, resume } from './fixtures/drive.ts';
import { type Plan, World } from './fixtures/world.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const many = (count: number, plan: Plan = {}): Plan[] => Array.from({ length: count }, () => ({ ms: 30, ...plan }));
const worldOf = (plans: Plan[], slots: number) => Object.assign(new World(plans, { max_parallel: 64 }), { slots });
const all = <Type extends BatchEvent['type']>({ events }: World, type: Type) =>
  events.filter((event) => event.type === type) as BatchEvent<Type>[];
const groups = (world: World) =>
  all(world, 'queue.combined').flatMap(({ payload }) =>
    payload.trial ? payload.commits.map(({ task }) => task).join(' ') : [],
  );
const ends = (world: World) =>
  all(world, 'state.changed').flatMap(({ payload: { trial, to } }) => (trial ? `${trial} ${to}` : []));

test('with slots to spare, it tries A, A+B and A+B+C at once', async () => {
  const world = worldOf(many(3), 4);
  await rest(world);
  const started = all(world, 'queue.combined');
  expect(started.map(({ payload }) => world.commits.get(payload.commits[0]!.commit)!.length)).toEqual([1, 2, 3]);
  expect(started.at(-1)!.seq).toBeLessThan(all(world, 'queue.verified')[0]!.seq);
  expect([ends(world), world.landed]).toEqual([
    ['1 passed', '2 passed', '3 passed'],
    ['t0', 't1', 't2'],
  ]);
});

test('with slots to spare, a task does not wait for others to finish', async () => {
  const world = worldOf([{ ms: 30 }, { ms: 1000 }, { ms: 60_000 }], 4);
  await rest(world);
  expect(all(world, 'state.changed').map(({ payload }) => payload.to)).not.toContain('gathering');
});

test('a failure stops the trials above it, and their tasks go on while it is run again', async () => {
  const world = worldOf(many(3).with(1, { ms: 30, slips: true }), 4);
  const times = [10, 1000, 500, 9000];
  world.runMs = () => times.shift() ?? 2000;
  const { tasks } = await rest(world);
  expect(groups(world)).toEqual(['t0', 't1', 't2', 't1', 't2', 't1']);
  expect(ends(world)).toEqual(['2 failed', '3 stopped', '1 passed', '4 failed', '5 passed', '6 passed']);
  expect(tasks.map(({ send_backs }) => send_backs)).toEqual([0, 1, 0]);
});

test.each([1, 2, 5])('no more trials run at once than its %i slots', async (slots) => {
  const world = worldOf(many(20).with(7, { ms: 30, broken: true }), slots);
  await rest(world);
  let [running, most] = [0, 0];
  for (const { type, payload } of world.events) {
    if (type === 'queue.combined' && payload.trial) most = Math.max(most, ++running);
    if (type === 'state.changed' && payload.trial) running--;
  }
  expect([most, running]).toEqual([slots, 0]);
});

test('wherever two of twenty tasks fail, the others land within three runs', async () => {
  for (const bad of [
    [0, 1],
    [0, 19],
    [6, 13],
    [17, 18],
  ]) {
    const world = worldOf(
      many(20).map((plan, at) => ({ ...plan, broken: bad.includes(at) })),
      32,
    );
    await rest(world);
    const took = all(world, 'queue.landed').at(-1)!.timestamp_ms - all(world, 'queue.combined')[0]!.timestamp_ms;
    expect([world.landed.length, Math.floor(took / 2000) <= 3]).toEqual([18, true]);
  }
});

test('groups grow while tasks pass, and a failed one is halved', async () => {
  const world = worldOf(many(16).with(11, { ms: 30, broken: true }), 1);
  const { tasks } = await rest(world);
  expect(tasks[11]).toMatchObject({ state: 'failed', send_backs: 2, verifier_output: 'not ok' });
  expect(
    groups(world)
      .map((group) => group.split(' ').length)
      .slice(0, 6),
  ).toEqual([1, 7, 8, 4, 2, 1]);
  expect(world.landed).toHaveLength(15);
});

test('after a long run of passes, spare slots are left alone', async () => {
  const world = worldOf(many(160), 32);
  expect((await rest(world)).queue.runs).toBeLessThan(55);
});

// One at a time, a pass takes one run and a failure two, since it is run again to tell a flake.
test.each([
  { kind: 'slips', cost: 3 },
  { kind: 'broken', cost: 6 },
])(
  'with one slot it makes at most 15% more runs than one at a time, at any rate of failure: $kind',
  async ({ kind, cost }) => {
    const [seeds, sizes] = [Number(process.env.RUNS ?? 6), process.env.RUNS ? [2, 3, 5, 12, 20, 60] : [3, 12]];
    for (const size of sizes)
      for (const percent of [0, 5, 15, 30, 50, 75, 100]) {
        let [runs, oneAtATime] = [0, 0];
        const draws = fc.array(fc.noBias(fc.nat(99)), { minLength: size, maxLength: size });
        for (const draw of fc.sample(draws, { seed: percent, numRuns: seeds })) {
          const world = worldOf(
            draw.map((each) => ({ ms: 30, [kind]: each < percent })),
            1,
          );
          world.runMs = () => 200;
          await rest(world);
          runs += all(world, 'queue.verified').reduce((sum, { payload }) => sum + payload.runs!, 0);
          oneAtATime += draw.reduce((sum, each) => sum + (each < percent ? cost : 1), 0);
        }
        if (process.env.RUNS) console.log(`${kind}, ${size} tasks, ${percent}%: ${(runs / oneAtATime).toFixed(2)}`);
        expect(runs / oneAtATime, `${size} tasks, of which ${percent}% fail`).toBeLessThanOrEqual(1.15);
      }
  },
  600_000,
);

test.each([1, 32])(
  'with %i slots, new tasks wait while one mends a conflict in their file, and others land',
  async (slots) => {
    const late = many(8).map((_, at) => ({ file: at % 2 ? undefined : 'a', ms: 9000 + 1500 * at }));
    const world = worldOf([{ file: 'a', ms: 30 }, { file: 'a', ms: 15_000 }, ...late], slots);
    const { status, tasks } = await rest(world);
    expect([status, Math.max(...tasks.map(({ send_backs }) => send_backs))]).toEqual(['success', 1]);
  },
);

test.each([1, 32])('with %i slots, a task that others keep overtaking still lands', async (slots) => {
  // Each of the chain starts once the one before has landed, and fails together with t0 unless t0 has seen it.
  const chain = many(12).map((_, at) => ({ topic: 'x', ms: 3000, after: at ? [`t${at}`] : [] }));
  const world = worldOf([{ topic: 'x', ms: 15_000 }, ...chain], slots);
  const { status, tasks } = await rest(world);
  expect([status, tasks[0]!.send_backs]).toEqual(['success', 2]);
  expect(all(world, 'task.rejected').filter(({ payload }) => payload.overtaken)).toMatchObject([
    { payload: { task: 't0' } },
  ]);
});

test('a task that fails by itself gets two send-backs, however many land meanwhile', async () => {
  const chain = many(12).map((_, at) => ({ ms: 3000, after: at ? [`t${at}`] : [] }));
  const { tasks } = await rest(worldOf([{ broken: true, ms: 9000 }, ...chain], 4));
  expect(tasks[0]).toMatchObject({ state: 'failed', send_backs: 2 });
});

test('a fault above another trial does not stop the batch, and its task is tried again', async () => {
  const world = worldOf(many(2), 4);
  let asked = 0;
  world.faultIn = (call) => (call === 'judge' && ++asked === 2 ? 'before' : undefined);
  expect((await rest(world)).status).toBe('success');
  expect(ends(world)).toEqual(['2 broken', '1 passed', '3 passed']);
});

test.each(['cancel', 'kill'])('a %s ends every trial on the record, and a resume lands each task once', async (how) => {
  const world = worldOf(many(3), 4);
  world.open();
  await vi.advanceTimersByTimeAsync(3000);
  if (how === 'cancel') await Promise.all([world.actor.stop(), rest(world)]);
  resume(world);
  await rest(world);
  expect(ends(world).slice(0, 3)).toEqual(['1 stopped', '2 stopped', '3 stopped']);
  expect(world.landed).toEqual(['t0', 't1', 't2']);
});
