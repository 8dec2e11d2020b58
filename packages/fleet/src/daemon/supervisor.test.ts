import { ORCA, toMessage } from '@orca/protocol';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeState, type Flags, type OrcaEvent, SHUT_DOWN } from '@orca/protocol';
import { guardrails } from '@orca/runtime/machine';
import { diskStore, readLedger } from '@orca/runtime';
import { model, replyWith, scratch } from '@orca/runtime/testing';
import { Supervisor } from './supervisor.ts';

const until = <Value>(condition: () => Value | Promise<Value>) =>
  vi.waitUntil(condition, { timeout: 60_000, interval: 5 });

function host() {
  const { home, cwd, env } = scratch();
  const supervisor = new Supervisor(home, model);
  onTestFinished(() => supervisor.close());
  return {
    home,
    supervisor,
    launch: { env, flags: {} },
    spawn: async (prompt: string, flags: Flags = {}) =>
      (await supervisor.spawn({ launch: { env, flags }, cwd, prompt, worktree: false })).id,
    emptied: () => until(() => supervisor.host.actors.length === 0),
    outcome: async (id: string) => (await readLedger(diskStore(home), id)).outcome,
  };
}

test('a session whose effect or guard throws ends failed, and disturbs no other', async () => {
  const { spawn, emptied, outcome } = host();
  const { budgetSpent } = guardrails;
  const guard = vi.spyOn(guardrails, 'budgetSpent').mockImplementation((facts) => {
    if (facts.limits.max_steps === 13) throw new Error('bad guard');
    return budgetSpent(facts);
  });
  onTestFinished(() => guard.mockRestore());
  replyWith(async ({ messages }) => {
    if (messages.some(({ content }) => content === 'throws')) throw new Error('bad effect');
    await until(() => ids.length === 3);
    return [];
  });
  const ids: string[] = [];
  ids.push(await spawn('fine'), await spawn('throws'), await spawn('guard', { max_steps: 13 }));
  await emptied();
  expect(await Promise.all(ids.map(outcome))).toMatchObject([
    { status: 'success' },
    { status: 'failed', reason: expect.stringContaining('bad effect') },
    { status: 'failed', reason: expect.stringContaining('bad guard') },
  ]);
});

test('messages that are sent together to a session at rest keep their order', async () => {
  const { home, supervisor, launch, spawn, emptied } = host();
  replyWith(() => []);
  const id = await spawn('start');
  await emptied();
  const commands = [{ type: 'send', text: 'More' } as const, { type: 'rename', title: 'New' } as const];
  await Promise.all(commands.map((command) => supervisor.deliver(id, launch.env, toMessage(command))));
  await emptied();
  const received: string[] = [];
  await readLedger(diskStore(home), id, ({ type, payload }) => {
    if (type === 'message.received') received.push(payload.type);
  });
  expect(received.slice(-2)).toEqual(['send', 'rename']);
});

test("only the user's text counts as the user's words, and nobody else may sign mail as the user", async () => {
  const { home, supervisor, launch, spawn, emptied } = host();
  replyWith(() => []);
  const id = await spawn('start');
  await emptied();
  const send = (command, sender?) => supervisor.deliver(id, launch.env, toMessage(command, sender));
  await Promise.all(['Output.', 'More output.'].map((text) => send({ type: 'send', text }, ORCA)));
  await send({ type: 'send', text: 'end' });
  for (const sender of [ORCA, { kind: 'agent', id: 'user' }])
    await expect(send({ type: 'mail', mail: { id: 'm', from: 'user', text: 'Yes.' } }, sender)).rejects.toThrow(
      'signed',
    );
  await emptied();
  const ledger = await readLedger(diskStore(home), id);
  expect(ledger.userWords.map(({ text }) => text)).toEqual(['start', 'end']);
  expect(JSON.stringify(ledger.request().messages)).toMatch(/Output\..*More output\./);
});

test('however commands race with rest and unloading, each prompt is heard once and each turn ends once', async () => {
  const { home, supervisor, launch, spawn, emptied } = host();
  replyWith(() => []);
  const step = fc.tuple(fc.constantFrom('send', 'send', 'send', 'cancel', 'resume', 'release'), fc.nat(30));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 16 }), async (steps) => {
      const id = await spawn('start');
      const send = (text: string) => supervisor.deliver(id, launch.env, toMessage({ type: 'send', text }));
      const said = ['start'];
      const commands: Promise<unknown>[] = [];
      for (const [command, ticks] of steps) {
        for (let tick = 0; tick < ticks * 20; tick++) await new Promise(setImmediate);
        if (command === 'send') commands.push(send(`prompt ${said.push(`prompt ${said.length}`) - 1}`));
        if (command === 'cancel') commands.push(supervisor.host.cancel(id));
        if (command === 'resume') commands.push(supervisor.deliver(id, launch.env, toMessage({ type: 'resume' })));
        if (command === 'release') commands.push(supervisor.release(id).catch(() => undefined));
      }
      await Promise.all([...commands, send('end')]);
      await emptied();

      const turns: OrcaEvent['type'][] = [];
      const ledger = await readLedger(diskStore(home), id, ({ type }) => {
        if (type === 'turn.started' || type === 'session.completed') turns.push(type);
      });
      expect(ledger.userWords.map(({ text }) => text)).toEqual([...said, 'end']);
      expect(turns).toEqual(Array.from({ length: ledger.turns }, () => ['turn.started', 'session.completed']).flat());
      expect(ledger.outcome?.status).toBe('success');
    }),
    { seed: 6, numRuns: 25 },
  );
});

test('--off-peak holds requests until the peak ends, or until the user lifts it', async () => {
  const { supervisor, launch, spawn, emptied, outcome } = host();
  const peakEnds = Date.parse('2026-12-21T10:00:00Z');
  const held = () => until(async () => (await supervisor.list()).find(({ hold }) => hold));
  const script = vi.fn(() => []);
  replyWith(script);
  vi.useFakeTimers({ toFake: ['Date'], now: peakEnds - 3_600_000 });

  const lifted = await spawn('now', { off_peak: true });
  const summary = await held();
  expect(summary).toMatchObject({ state: 'waiting', hold: { reason: 'off_peak', until_ms: peakEnds } });
  expect(describeState(summary)).toBe(`off-peak at ${new Date(peakEnds).toTimeString().slice(0, 5)}`);
  expect(script).not.toHaveBeenCalled();
  await supervisor.deliver(lifted, launch.env, toMessage({ type: 'resume', flags: { off_peak: false } }));
  expect((await supervisor.list()).filter(({ hold }) => hold)).toEqual([]);
  await emptied();

  // Polling moves a faked clock on, so this one is read directly.
  vi.setSystemTime(peakEnds - 20);
  const patient = await spawn('now', { off_peak: true });
  while (!supervisor.host.actors[0]?.summary.hold) await new Promise(setImmediate);
  expect(script).toHaveBeenCalledTimes(1);
  vi.setSystemTime(peakEnds);
  await emptied();
  const [dear, cheap] = await Promise.all([lifted, patient].map(outcome));
  expect(cheap?.cost_usd).toBeGreaterThan(0);
  expect(cheap?.cost_usd).toBeCloseTo((dear?.cost_usd ?? 0) / 2, 8);
});

test('a session that a shutdown catches in its spawn says so, and is not put down to the user', async () => {
  const { supervisor, spawn, outcome } = host();
  replyWith((_, { signal }) => until(() => signal?.aborted).then(() => []));
  const spawned = spawn('late');
  await supervisor.close();
  expect(await outcome(await spawned)).toMatchObject({ status: 'cancelled', reason: SHUT_DOWN });
});
