// A user who steers at random, against the real machines, with parallel trials and kills.
import { OrcaError } from '@orca/base';
import { toMessage } from '@orca/protocol';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { rest, resume } from './fixtures/drive.ts';
import { STEP_USD, World } from './fixtures/world.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const NAMES = ['t0', 't1', 't2', 't3', 't4', 't5', 't6', 't7'];
const scenarios = fc.record({
  plans: fc.array(
    fc.record({
      ms: fc.integer({ min: 30, max: 9000 }),
      slips: fc.constantFrom(false, false, false, true),
      file: fc.constantFrom(undefined, undefined, 'a'),
      chained: fc.constantFrom(false, false, true),
    }),
    { minLength: 2, maxLength: 6 },
  ),
  slots: fc.constantFrom(1, 2, 32),
  wishes: fc.array(
    fc.record({
      ms: fc.oneof(fc.nat(40), fc.noBias(fc.nat(7000))),
      type: fc.constantFrom('send', 'send', 'drop', 'undo', 'resume', 'update'),
      task: fc.constantFrom(...NAMES.slice(0, 4)),
      listed: fc.subarray(NAMES, { minLength: 1 }),
    }),
    { minLength: 1, maxLength: 14, size: 'max' },
  ),
  kills: fc.array(fc.noBias(fc.integer({ min: 1, max: 200 })), { maxLength: 4 }),
});

function messageFor({ type, task, listed }, at: number) {
  const tasks = listed.map((name: string) => ({ name, prompt: `${name}, as of ${at}`, after: [] }));
  if (type === 'update') return toMessage({ type, backlog: { title: '', preamble: '', tasks } });
  return toMessage(type === 'send' ? { type, task, text: `mail ${at}` } : { type, task });
}

test('whatever the user sends, drops, undoes or updates, the tip is green and holds just what they wanted', async () => {
  const met = new Set<unknown>();
  const holds = fc.asyncProperty(scenarios, async ({ plans, slots, wishes, kills }) => {
    const world = new World(
      plans.map(({ chained, ...plan }, at) => ({ ...plan, after: chained && at ? [`t${at - 1}`] : [] })),
    );
    const gaps = [...kills];
    let acts = 0;
    world.slots = slots;
    world.onAct = () => {
      if (++acts !== gaps[0]) return;
      acts = 0;
      gaps.shift();
      world.kill();
    };
    world.open();
    const faults: unknown[] = [];
    for (const [at, wish] of wishes.entries()) {
      await vi.advanceTimersByTimeAsync(wish.ms);
      if (world.killed) resume(world);
      world.actor.receive(messageFor(wish, at)).catch((error) => error instanceof OrcaError || faults.push(error));
    }
    let summary = await rest(world);
    for (let round = 0; summary.state !== 'finished' && round < 10; round++) {
      resume(world);
      summary = await rest(world);
    }
    vi.clearAllTimers();

    expect([faults, summary.state, summary.status]).toEqual([[], 'finished', 'success']);
    expect(world.tips.filter((tip) => !world.isGreen(tip))).toEqual([]);
    expect(world.passed).toContain(world.tips.at(-1));
    const { tasks } = world.batch;
    const parts = [...tasks.values()];
    const wanted = parts.filter(({ state, reverts, undoneBy }) => state === 'landed' && !reverts && !undoneBy?.commit);
    const changes = world.landed.filter((name) => !tasks.get(name)!.reverts);
    expect(changes.toSorted()).toEqual(wanted.map(({ name }) => name).toSorted());
    expect(parts.filter(({ droppedBy, state }) => (droppedBy !== undefined) !== (state === 'dropped'))).toEqual([]);
    for (const { name, heard } of world.work) {
      const sent = world.events.flatMap(({ type, payload }) =>
        type === 'task.messaged' && payload.task === name ? payload.text : [],
      );
      // A kill may come between a follow-up's prompt and its copy in the mail.
      const { prompt } = tasks.get(name)!;
      expect(heard).toEqual(prompt.startsWith('mail') && sent[0] !== prompt ? [prompt, ...sent] : sent);
    }
    // A task that is dropped after a kill never reads what its session spent last.
    const unread = gaps.length < kills.length ? parts.filter(({ droppedBy }) => droppedBy).length * STEP_USD : 0;
    const spent = [...world.sessions.values()].reduce((sum, { costUsd }) => sum + costUsd, 0);
    expect(Math.abs(spent - summary.cost_usd)).toBeLessThan(unread + 1e-9);
    for (const { type, payload } of world.events)
      met.add(type === 'state.changed' ? `${payload.from} ${payload.guard}` : type);
    if (parts.some(({ reverts, commit }) => reverts && commit)) met.add('reverted');
    if (parts.some(({ amends, reverts, commit }) => amends && !reverts && commit)) met.add('amended');
  });
  await fc.assert(holds, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 60),
    endOnFailure: true,
  });
  const paths = ['queued dropped', 'queued hasMail', 'running.stopping dropped', 'dropped wanted', 'queue.discarded'];
  expect([...met]).toEqual(expect.arrayContaining([...paths, 'batch.updated', 'reverted', 'amended']));
});

test("a revert that fails leaves its task on the branch, and costs no model's time", async () => {
  const world = new World([{}]);
  await rest(world);
  world.isGreen = (commit) => world.commits.get(commit)?.length === 1;
  void world.actor.receive(toMessage({ type: 'undo', task: 't0' }));
  const { tasks } = await rest(world);
  expect([world.landed, world.sessions.size]).toEqual([['t0'], 1]);
  expect(tasks).toMatchObject([{ state: 'landed', activity: expect.stringContaining('Without this task') }]);
});

test('mail to a task that has yet to start is heard once, whenever the kill comes', async () => {
  for (let at = 1, killed = true; killed; at++) {
    const world = new World([{ ms: 30 }, { ms: 30, after: ['t0'] }]);
    world.open();
    for (const text of ['mail 1', 'mail 2']) void world.actor.receive(toMessage({ type: 'send', task: 't1', text }));
    await vi.advanceTimersByTimeAsync(500);
    let acts = 0;
    world.onAct = () => ++acts === at && world.kill();
    await rest(world);
    expect(world.work.at(-1)?.heard, `kill ${at}`).toEqual(['mail 1', 'mail 2']);
    killed = acts >= at;
  }
});

test('another endpoint for a task at work is refused, and the task goes on', async () => {
  const world = new World([{}]);
  world.open();
  await vi.advanceTimersByTimeAsync(2500);
  const message = toMessage({ type: 'send', task: 't0', text: 'mail 1', flags: { base_url: 'http://127.0.0.1:1' } });
  await expect(world.actor.receive(message)).rejects.toThrow('its endpoint cannot change');
  expect((await rest(world)).status).toBe('success');
});
