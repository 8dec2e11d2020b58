// The real machines, effects and fold, in a simulated world.
import { toMessage } from '@orca/protocol';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { rest, resume } from './fixtures/drive.ts';
import { type Plan, STEP_USD, World } from './fixtures/world.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const approve = (actor) => actor.receive(toMessage({ type: 'approve', tasks: [] }));

const many = (count: number, plan: Plan = {}) => Array.from({ length: count }, () => ({ ...plan }));
const states = ({ tasks }: { tasks: { state: string }[] }) => tasks.map(({ state }) => state);

const strays = (world: World) => [...world.sessions.values()].filter(({ status }) => status === null);

const sometimes = <Value>(value: fc.Arbitrary<Value>, oneIn: number) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary: value, weight: 1 });
const yes = fc.constant(true);
const scenarios = fc.record({
  plans: fc.array(
    fc.record({
      fails: sometimes(yes, 10),
      broken: sometimes(yes, 12),
      deletesTest: sometimes(yes, 12),
      hides: sometimes(fc.constantFrom('test', 't0', 't1'), 7),
      mends: fc.boolean(),
      file: sometimes(fc.constantFrom('a', 'b'), 4),
      topic: sometimes(fc.constantFrom('x', 'y'), 4),
      follows: fc.array(fc.nat(), { maxLength: 2 }),
      ms: fc.integer({ min: 30, max: 12_000 }),
    }),
    { minLength: 1, maxLength: 20, size: 'max' },
  ),
  parallel: fc.integer({ min: 1, max: 12 }),
  slots: fc.constantFrom(1, 2, 4, 32),
  runMs: fc.array(fc.integer({ min: 10, max: 9000 }), { minLength: 1, maxLength: 5 }),
  flakes: fc.array(fc.integer({ min: 3, max: 30 }), { maxLength: 6 }),
  kills: fc.array(fc.noBias(fc.integer({ min: 1, max: 250 })), { maxLength: 6 }),
});

test('through failures, clashes, flakes and kills, the tip is green and every task ends once', async () => {
  const met = new Set<unknown>();
  const holds = fc.asyncProperty(scenarios, async ({ plans, parallel, slots, runMs, flakes, kills }) => {
    const ordered = plans.map(({ follows, ...plan }, at) => ({
      ...plan,
      verify: at < 2 ? `t${at}` : undefined,
      after: at % 2 ? [...new Set(follows.map((each) => `t${each % at}`))] : [],
    }));
    const world = new World(ordered, { max_parallel: parallel });
    let [acts, runs, asked] = [0, 0, 0];
    Object.assign(world, { slots, runMs: () => runMs[asked++ % runMs.length] });
    const gaps = [...kills];
    world.isFlaky = () => flakes.includes(++runs) && world.passed.has('base');
    world.onAct = () => {
      if (++acts !== gaps[0]) return;
      acts = 0;
      gaps.shift();
      world.kill();
    };
    let summary = await rest(world);
    for (let round = 0; summary.state !== 'finished' && round < 40; round++) {
      if (states(summary).includes('held')) void approve(world.open());
      else resume(world);
      summary = await rest(world);
    }
    vi.clearAllTimers();

    expect(summary.state).toBe('finished');
    expect(world.tips.filter((tip) => !world.isGreen(tip))).toEqual([]);
    const tip = world.tips.at(-1)!;
    expect(world.passed).toContain(tip);
    expect(['test', ...world.landed].filter((command) => !world.holds(tip, command))).toEqual([]);
    const landed = summary.tasks.filter(({ state }) => state === 'landed').map(({ name }) => name);
    expect(world.landed.toSorted()).toEqual(landed.toSorted());
    const moves = world.events.flatMap(({ type, payload }) => (type === 'state.changed' ? payload : []));
    const trials = world.events.flatMap(({ type, payload }) => (type === 'queue.combined' && payload.trial) || []);
    expect(moves.flatMap(({ trial }) => trial ?? []).sort((a, b) => a - b)).toEqual(trials);
    const takenOff = new Set(moves.filter(({ guard }) => guard === 'takenOff').map(({ task }) => task));
    const sessions = [...world.sessions.values()];
    for (const { name, state, after, send_backs } of summary.tasks) {
      const { fails, broken, hides } = world.plans.get(name)!;
      const own = moves.filter(({ task }) => task === name);
      const blocked = after.some((other) => !landed.includes(other));
      // Only one that hides a failure, or whose own verifier another breaks, may run out of send-backs.
      const unlucky = (hides || ordered.some((plan) => plan.hides === name)) && state === 'failed' && send_backs >= 2;
      expect(state).toBe(blocked ? 'skipped' : fails || broken || unlucky ? 'failed' : 'landed');
      expect(own.map(({ from }) => from)).toEqual(['waiting', ...own.slice(0, -1).map(({ to }) => to)]);
      if (takenOff.size > 0) continue;
      expect(own.filter(({ event }) => event === 'LANDED')).toHaveLength(Number(state === 'landed'));
      expect(sessions.filter((session) => session.name === name)).toHaveLength(Number(!blocked));
      expect(sessions.find((session) => session.name === name)?.seen ?? after).toEqual(expect.arrayContaining(after));
    }
    expect(summary.cost_usd).toBeCloseTo(sessions.reduce((sum, { costUsd }) => sum + costUsd, 0));
    for (const { guard, event, machine, from } of moves)
      met.add(event === 'CRASH' ? `${machine} killed in ${from}` : guard);
  });
  await fc.assert(holds, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 40) });
  const paths = [
    'trialsOutdated',
    'mayBeFlaky',
    'takenOff',
    'canSendBack',
    'sendBacksSpent',
    'dependencyLost',
    'needsReview',
  ];
  expect([...met]).toEqual(
    expect.arrayContaining([
      ...paths,
      'queue killed in verifying',
      'trial killed in judging',
      'task killed in running.working',
    ]),
  );
});

test('a kill at any point of a landing lands nothing twice', async () => {
  for (let at = 1, killed = true; killed; at++) {
    const world = new World([{ ms: 30 }, { ms: 30, after: ['t0'] }]);
    let acts = 0;
    world.onAct = () => ++acts === at && world.kill();
    expect((await rest(world)).status).toBe('success');
    expect(world.landed).toEqual(['t0', 't1']);
    expect([...world.actor.batch.tasks.values()].every(({ freed }) => freed)).toBe(true);
    killed = acts >= at;
  }
});

test('a kill at any point of taking a task off loses no task, and lands none twice', async () => {
  for (let at = 1, killed = true; killed; at++) {
    const world = new World([{ ms: 30 }, { ms: 30, hides: 'test', mends: true }, { ms: 30, after: ['t1'] }]);
    let acts = 0;
    world.onAct = () => ++acts === at && world.kill();
    expect(await rest(world), `kill ${at}`).toMatchObject({ status: 'success', clean: true });
    expect([world.landed.toSorted(), world.holds(world.tips.at(-1)!, 'test')]).toEqual([['t0', 't1', 't2'], true]);
    killed = acts >= at;
  }
});

test('the task that fails cold is found by bisecting, and only it goes back to a model', async () => {
  const world = new World(many(32).with(20, { hides: 'test' }), { max_parallel: 32 });
  const { status, tasks, clean, queue } = await rest(world);
  expect([status, clean, world.landed.length, world.sessions.size]).toEqual(['verification_failed', true, 31, 33]);
  expect(tasks.filter(({ clean }) => !clean)).toMatchObject([{ name: 't20', state: 'failed', commit: null }]);
  expect(queue.runs).toBeLessThanOrEqual(15);
});

test("every landed task's own verifier holds at the end, at a cost of two runs each", async () => {
  const chain = (count: number) => many(count).map((_, at) => ({ verify: `t${at}`, after: at ? [`t${at - 1}`] : [] }));
  expect((await rest(new World(chain(40), { verifier: undefined }))).queue.runs).toBe(80);
  const world = new World([...chain(3), { after: ['t2'], hides: 't1' }]);
  expect((await rest(world)).tasks.at(-1)).toMatchObject({
    state: 'failed',
    activity: expect.stringContaining('`t1`'),
  });
  expect(world.landed).toEqual(['t0', 't1', 't2']);
});

test('under a ratchet, what one task of a group fixes the next may not break', async () => {
  const { tasks, known_failures } = await rest(new World([{}, { old: 'fixes' }, { old: 'breaks' }], { ratchet: true }));
  expect(tasks.map((task) => [task.send_backs, task.known_failures])).toEqual([
    [0, ['old']],
    [0, []],
    [1, []],
  ]);
  expect(known_failures).toEqual([]);
});

test('a test that is lost only in the queue holds its task, unless that is allowed', async () => {
  const world = new World([{}, { losesWith: 't0' }, {}]);
  expect(states(await rest(world))).toEqual(['landed', 'held', 'landed']);
  void approve(world.open());
  expect((await rest(world)).status).toBe('success');
  const allowed = await rest(new World([{}, { losesWith: 't0', allow: ['test-changes'] }]));
  expect([allowed.status, allowed.tasks[1]?.allowed]).toEqual(['success', [expect.stringContaining('gone')]]);
});

test('a fault of the room stops the batch, and is held against no task', async () => {
  const world = new World(many(2));
  world.faultIn = (call) => (call === 'judge' ? 'before' : undefined);
  const stopped = await rest(world);
  expect([stopped.reason, ...states(stopped)]).toEqual(['A fault in judge.', 'queued', 'queued']);
});

test('whichever call fails or hangs, the batch comes to rest, and a resume lands every task once', async () => {
  const met = new Set<string>();
  for (const fault of ['before', 'after', 'hang'] as const)
    for (let at = 1, calls = at; calls >= at; at++) {
      const world = new World([
        { file: 'a', ms: 30 },
        { file: 'a', ms: 30 },
        { after: ['t0'], hides: 'test', mends: true },
      ]);
      calls = 0;
      world.faultIn = (call) => {
        if (++calls !== at + 1) return undefined;
        met.add(call);
        if (fault === 'hang') setTimeout(() => void world.actor.stop(), 1000);
        return fault;
      };
      for (let resumes = 0; (await rest(world)).status !== 'success'; resumes++) {
        expect(resumes, `${fault} at call ${at}`).toBeLessThan(3);
        expect(strays(world), `${fault} at call ${at}`).toEqual([]);
        resume(world);
      }
      expect(world.landed.toSorted()).toEqual(['t0', 't1', 't2']);
      vi.clearAllTimers();
    }
  const calls = ['newId', 'look', 'start', 'sendBack', 'listen', 'collect', 'free', 'combine', 'judge', 'advance'];
  expect([...met]).toEqual(expect.arrayContaining(calls));
});

test.each(['start', 'listen', 'collect', 'combine'])(
  'a fault in %s fails that task alone, with its reason',
  async (call) => {
    const world = new World(many(2));
    let calls = 0;
    world.faultIn = (name) => (name === call && ++calls === 1 ? 'before' : undefined);
    expect((await rest(world)).tasks).toMatchObject([
      { state: 'failed', activity: `A fault in ${call}.` },
      { state: 'landed' },
    ]);
  },
);

test('a flaky run is named, and costs the task nothing', async () => {
  const world = new World([{}]);
  let runs = 0;
  world.isFlaky = () => ++runs === 2;
  expect(await rest(world)).toMatchObject({
    status: 'success',
    flaky: ['sometimes'],
    queue: { flakes: 1 },
    tasks: [{ send_backs: 0 }],
  });
});

test("a task's own verifier must pass in the queue too", async () => {
  expect(states(await rest(new World([{ verify: 'false' }, {}])))).toEqual(['failed', 'landed']);
});

test('tasks that all conflict in one file take turns, and all land', async () => {
  const { tasks } = await rest(new World(many(6, { file: 'CHANGELOG' })));
  expect(tasks.map(({ state, send_backs }) => `${state} ${send_backs}`)).toEqual([
    'landed 0',
    ...Array(5).fill('landed 1'),
  ]);
});

test('a red base spends nothing', async () => {
  const world = Object.assign(new World(many(2)), { baseIsRed: true });
  expect(await rest(world)).toMatchObject({ status: 'verification_failed', cost_usd: 0, verifier_output: 'not ok' });
  expect(world.sessions.size).toBe(0);
});

test('the cap stops the sessions, lands what is done, and a higher one goes on', async () => {
  const world = new World([{ ms: 30 }, ...many(9)], { max_cost_usd: 0.06, max_parallel: 3 });
  const capped = await rest(world);
  expect(capped.status).toBe('budget_exhausted');
  expect(capped.cost_usd).toBeLessThanOrEqual(0.06 + 3 * STEP_USD);
  expect(states(capped)).toEqual(['landed', ...Array(9).fill('waiting')]);
  resume(world, { max_cost_usd: 1 });
  expect([(await rest(world)).status, world.sessions.size]).toEqual(['success', 10]);
});

test('it holds when the first tasks fail alike, and a resume picks up what was mended', async () => {
  const world = new World([...many(9, { fails: true }), { after: ['t0'] }], { max_parallel: 1 });
  expect(await rest(world)).toMatchObject({
    state: 'holding',
    status: 'blocked',
    reason: expect.stringMatching(/same way/),
  });
  expect(world.sessions.size).toBe(3);
  for (const plan of world.plans.values()) plan.fails = false;
  resume(world);
  expect((await rest(world)).status).toBe('success');
});

test('it holds while only the user is missing, and goes on by itself once answered', async () => {
  const world = new World([{ asks: true }, { deletesTest: true }, { after: ['t1'] }, {}]);
  const waiting = await rest(world);
  expect([waiting.status, ...states(waiting)]).toEqual(['approval_required', 'running', 'held', 'waiting', 'landed']);
  world.plans.get('t0')!.asks = false;
  await vi.advanceTimersByTimeAsync(3000);
  expect(states(await rest(world))).toEqual(['landed', 'held', 'waiting', 'landed']);
  const approved = approve(world.actor);
  expect([(await rest(world)).status, await approved]).toEqual(['success', ['t1']]);
});

test('a cancelled batch stops its sessions, and loses no task', async () => {
  const world = new World(many(4), { max_parallel: 2 });
  world.open();
  await vi.advanceTimersByTimeAsync(3000);
  void world.actor.stop();
  expect(await rest(world)).toMatchObject({ state: 'finished', status: 'cancelled' });
  expect([...world.sessions.values()].map(({ status }) => status)).toEqual(['cancelled', 'cancelled']);
  resume(world);
  expect([(await rest(world)).status, world.sessions.size]).toEqual(['success', 4]);
});

test('whichever actor dies, its supervisor records it, all come to rest, and a resume lands every task once', async () => {
  const died = new Set<string>();
  for (let at = 1, moves = at; moves >= at; at++) {
    const world = new World([
      { file: 'a', ms: 30 },
      { file: 'a', ms: 30 },
      { after: ['t0'], hides: 'test', mends: true },
    ]);
    moves = 0;
    world.kills = (machine) => ++moves === at && Boolean(died.add(machine));
    for (let resumes = 0; (await rest(world)).status !== 'success'; resumes++) {
      expect([resumes < 2, world.actor.busy, strays(world)], `death ${at}`).toEqual([true, false, []]);
      expect([...world.batch.queue.judging], `death ${at}`).toEqual([]);
      resume(world);
    }
    expect(world.landed.toSorted(), `death ${at}`).toEqual(['t0', 't1', 't2']);
    expect(JSON.stringify(world.events).includes('A fault in the chart.'), `death ${at}`).toBe(moves >= at);
    vi.clearAllTimers();
  }
  expect(died).toEqual(new Set(['batch', 'task', 'queue', 'trial']));
});

test('a message that is sent again after a kill at any point is obeyed once', async () => {
  for (let at = 1, killed = true; killed; at++) {
    const world = new World([{ deletesTest: true, ms: 30 }]);
    await rest(world);
    const message = toMessage({ type: 'approve', tasks: [] });
    let acts = 0;
    world.onAct = () => ++acts === at && world.kill();
    for (let sent = 0; sent < 3; sent++) {
      void (world.killed ? world.open() : world.actor).receive(message).catch(() => 'No task is held any more.');
      await vi.advanceTimersByTimeAsync(10_000);
    }
    killed = acts >= at;
    world.onAct = () => {};
    if ((await rest(world)).status !== 'success') resume(world);
    expect((await rest(world)).status, `kill ${at}`).toBe('success');
    expect(
      world.events.filter(({ type, payload }) => type === 'task.approved' && payload.cautions.length),
    ).toHaveLength(1);
    expect(world.landed).toEqual(['t0']);
  }
});

test('only the user may approve', async () => {
  const world = new World([{ deletesTest: true }]);
  await rest(world);
  for (const sender of [
    { kind: 'agent', id: 's1' },
    { kind: 'machine', id: 'b1' },
  ] as const)
    await expect(world.actor.receive(toMessage({ type: 'approve', tasks: [] }, sender))).rejects.toThrow(
      'Only the user',
    );
  expect(states(await rest(world))).toEqual(['held']);
});
