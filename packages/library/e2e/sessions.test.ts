import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import * as z from 'zod';
import {
  type Answer,
  defineTool,
  type OrcaEvent,
  OrcaError,
  openSession,
  startSession,
  type Tool,
} from '../src/index.ts';
import { call, collect, gate, payloads, world } from './world.ts';

const DONE = { text: 'Done.' };
const tool = (run: Tool['run'], more: Partial<Tool> = {}) =>
  defineTool({ name: 'act', description: 'Acts.', schema: z.object({}), readOnly: true, run, ...more });
const streamed = (events: OrcaEvent[]) =>
  payloads(events, 'assistant.message.delta')
    .map(({ text }) => text)
    .join('');

describe('your own tools', () => {
  it('get repaired calls, and never one with a key dropped', async () => {
    const { cwd, env, simulator } = await world([
      call('Act', '{"city":"Oslo","maxDays":"3",}'),
      call('act', { city: 'Oslo', dayz: 3 }),
      call('act', { city: 'Rome' }),
      DONE,
    ]);
    const run = vi.fn();
    const schema = z.object({ city: z.string(), max_days: z.number().default(1) });
    const session = await startSession('Go', { cwd, env, tools: [tool(run, { schema })], builtinTools: false });
    const requests = payloads(await collect(session.events()), 'tool.call.requested');

    expect(run.mock.calls.map(([args]) => args)).toEqual([
      { city: 'Oslo', max_days: 3 },
      { city: 'Rome', max_days: 1 },
    ]);
    expect(requests[0]?.repairs).toContain('key-alias');
    expect(requests[1]?.refusal).toContain('dayz');
    expect(simulator.requests[0]?.body.tools?.map((each) => each.function.name)).toEqual([
      'update_plan',
      'update_goal',
      'act',
    ]);
    expect(await session.outcome()).toMatchObject({ status: 'success', report: 'Done.' });
  });

  it('turn a check that throws, or that waits, into an error for the model', async () => {
    const { cwd, env, sent } = await world([
      call('act', { json: '{' }),
      call('act', { json: '1', late: 'x' }),
      DONE,
      DONE,
    ]);
    const run = vi.fn();
    const schema = z.object({
      json: z.string().transform((text) => JSON.parse(text)),
      late: z
        .string()
        .refine(() => Promise.resolve(false), 'is taken')
        .optional(),
    });
    await (await startSession('Go', { cwd, env, tools: [tool(run, { schema })] })).outcome();
    expect(run).not.toHaveBeenCalled();
    expect(sent()).toMatch(/error: .*JSON.*late: is taken/);
  });

  it('run together when read-only, and are refused in plan mode when not', async () => {
    const calls = [1, 2].map((n) => ({ name: 'act', arguments: { n } }));
    const { cwd, env, sent } = await world([{ calls }, call('change'), DONE, DONE]);
    const second = gate();
    const meet = tool((args) => ((args as { n: number }).n === 1 ? second.opened : second.open()), {
      schema: z.object({ n: z.number() }),
    });
    const change = vi.fn();
    const tools = [meet, tool(change, { name: 'change', readOnly: false })];
    await (await startSession('Go', { cwd, env, tools, mode: 'plan' })).outcome();
    expect(change).not.toHaveBeenCalled();
    expect(sent()).toContain('plan mode');
  });

  it('run many at once without a warning from Node', async () => {
    const calls = Array.from({ length: 16 }, (_, n) => ({ name: 'act', arguments: { n } }));
    const { cwd, env } = await world([{ calls }, DONE]);
    const warn = vi.spyOn(process, 'emitWarning');
    const run = vi.fn();
    await (
      await startSession('Go', { cwd, env, tools: [tool(run, { schema: z.object({ n: z.number() }) })] })
    ).outcome();
    expect(run).toHaveBeenCalledTimes(16);
    expect(warn).not.toHaveBeenCalled();
  });

  it('cannot hang a cancel', async () => {
    const { cwd, env } = await world([call('act')]);
    const running = gate();
    const session = await startSession('Go', { cwd, env, tools: [tool(() => new Promise(running.open))] });
    await running.opened;
    await session.cancel();
    expect((await session.outcome()).status).toBe('cancelled');
    expect(payloads(await collect(session.events()), 'tool.call.completed')[0]?.message).toMatch(/^Outcome unknown/);
  });

  it('cannot outlast the wall time', async () => {
    const { cwd, env } = await world(({ index }) => (index ? DONE : call('act')));
    const session = await startSession('Go', {
      cwd,
      env,
      tools: [tool(() => new Promise(() => {}))],
      maxWallTimeSecs: 1,
    });
    expect((await session.outcome()).status).toBe('budget_exhausted');
  });
});

describe('events', () => {
  it('are the same whether read at once, midway or afterwards', async () => {
    const [running, proceed] = [gate(), gate()];
    const { cwd, env } = await world([{ text: 'Looking.', ...call('act') }, DONE]);
    const session = await startSession('Go', { cwd, env, tools: [tool(() => (running.open(), proceed.opened))] });
    const early = collect(session.events());
    await running.opened;
    const midway = collect(session.events({ after: 0 }));
    proceed.open();
    await session.outcome();
    const late = await collect(session.events({ after: 0 }));

    expect(late.map(({ seq }) => seq)).toEqual(late.map((_, index) => index + 1));
    expect(streamed(late)).toBe('Looking.Done.');
    expect(late.at(-1)?.type).toBe('session.completed');
    expect(await early).toEqual(late);
    expect(await midway).toEqual(late);
  });

  it('keep all streamed text for a reader, and only the latest for nobody', async () => {
    const text = Array.from({ length: 3000 }, (_, index) => index).join(' ');
    const { cwd, env } = await world([{ text, chunkChars: 1 }]);
    const session = await startSession('Go', { cwd, env });
    expect(streamed(await collect(session.events()))).toBe(text);
    const late = await collect(session.events({ after: 0 }));
    expect(streamed(late).length).toBeLessThan(text.length / 2);
    expect(payloads(late, 'step.completed')[0]?.reply.text).toBe(text);
  });

  it('go on from a break, and across turns, without a repeat', async () => {
    const { cwd, env } = await world([{ text: 'One.' }, { text: 'Two.' }]);
    const session = await startSession('Go', { cwd, env });
    for await (const { type } of session.events()) if (type === 'turn.started') break;
    const first = await collect(session.events());
    await session.send('Again');
    const second = await collect(session.events());
    expect([first, second].map(streamed)).toEqual(['One.', 'Two.']);
    expect([first, second].map((events) => payloads(events, 'turn.started').length)).toEqual([0, 1]);
  });

  it('and the wait for an outcome end on a signal, while the turn goes on', async () => {
    const finish = gate();
    const { cwd, env } = await world([{ ...DONE, hold: finish.opened }]);
    const session = await startSession('Go', { cwd, env });
    const stop = new AbortController();
    const { signal } = stop;
    const ended = Promise.allSettled([collect(session.events({ signal })), session.outcome({ signal })]);
    stop.abort('enough');
    expect(await ended).toMatchObject([{ reason: 'enough' }, { reason: 'enough' }]);
    finish.open();
    expect((await session.outcome()).status).toBe('success');
  });
});

describe('a session', () => {
  it('takes steering in a turn, and commands in the order given', async () => {
    const finish = gate();
    const { cwd, env, sent } = await world(({ index }) => ({ text: `Reply ${index}.`, hold: finish.opened }));
    const session = await startSession('Go', { cwd, env });
    await session.send('In French');
    finish.open();
    await session.outcome();
    expect(sent()).toContain('In French');

    void session.send('First');
    void session.send('Second');
    expect((await session.outcome()).status).toBe('success');
    expect(sent()).toMatch(/First.*Second/);
  });

  it('answers a message sent the moment that a turn ends', async () => {
    const { cwd, env } = await world(({ index }) => ({ text: `Reply ${index}.` }));
    const session = await startSession('Go', { cwd, env });
    for await (const { type } of session.events()) if (type === 'session.completed') break;
    await session.send('More');
    expect((await session.outcome()).report).toBe('Reply 1.');
  });

  it('resumes on a new budget after being opened again', async () => {
    const { cwd, env } = await world([call('act'), { text: 'Out of steps.' }, DONE]);
    const tools = [tool(() => 'ok')];
    const first = await startSession('Go', { cwd, env, tools, maxSteps: 1 });
    expect((await first.outcome()).status).toBe('budget_exhausted');

    await expect(openSession('last', { env, tools: [tool(() => 1, { name: 'other' })] })).rejects.toThrow(
      'began without other',
    );
    const again = await openSession(first.id.slice(0, 5), { env, tools, maxSteps: 9 });
    expect((await again.outcome()).status).toBe('budget_exhausted');
    await again.resume();
    expect(await again.outcome()).toMatchObject({ status: 'success', report: 'Done.' });
  });

  it('lets its options outrank the environment on every turn', async () => {
    const [chosen, other] = [await world([DONE, DONE]), await world([])];
    const env = { ...other.env, DEEPSEEK_API_KEY: 'wrong' };
    const options = { cwd: chosen.cwd, env, baseUrl: chosen.simulator.url, apiKey: chosen.env.DEEPSEEK_API_KEY };
    const session = await startSession('Go', options);
    await session.outcome();
    await session.send('Again');
    expect((await session.outcome()).status).toBe('success');
    expect(other.simulator.requests).toEqual([]);
  });

  it.each([
    [{ maxStep: 3 }, /startSession has no option maxStep\. It takes .*maxSteps/],
    [{ maxSteps: 1.5 }, /startSession: maxSteps: /],
    [{ mode: 'yolo' }, /mode: .*"suggest"/],
    [{ baseUrl: 'localhost' }, /baseUrl: expected an http/],
    [{ onApproval: true }, /onApproval: expected a function/],
    [{ tools: [undefined] }, /A tool: /],
    [{ tools: [tool(() => 1, { name: 'bash' })] }, /Two tools are named bash/],
    [{ cwd: '/no/such/folder' }, /does not exist/],
  ])('refuses wrong options, and stores nothing (%#)', async (wrong, message) => {
    const { cwd, env } = await world([]);
    const started = startSession('Go', { cwd, env, ...(wrong as object) });
    await expect(started).rejects.toThrow(message);
    await expect(started).rejects.toBeInstanceOf(OrcaError);
    expect(existsSync(join(env.ORCA_HOME, 'runtime', 'sessions'))).toBe(false);
  });
});

describe('approvals', () => {
  it('end the turn when nobody is there, and are put again to whoever resumes', async () => {
    const { cwd, env } = await world([call('act'), DONE]);
    const run = vi.fn();
    const tools = [tool(run, { needsApproval: true })];
    const first = await startSession('Go', { cwd, env, tools });
    expect((await first.outcome()).status).toBe('approval_required');
    expect(run).not.toHaveBeenCalled();

    const again = await openSession(first.id, { env, tools, onApproval: () => true });
    await again.resume();
    expect((await again.outcome()).status).toBe('success');
    expect(run).toHaveBeenCalledOnce();
  });

  it("include a teammate's, which has the lead's own tools", async () => {
    const lead = [call('spawn_teammate', { name: 'helper', description: 'Helps', prompt: 'Act.' })];
    const helper = [call('act')];
    const { cwd, env } = await world(
      ({ raw }) => (raw.includes('In this team you are') ? helper : lead).shift() ?? DONE,
    );
    const [run, onApproval] = [vi.fn(), vi.fn(() => true)];
    const tools = [tool(run, { needsApproval: true })];
    const session = await startSession('Go', { cwd, env, tools, onApproval, team: true });
    expect((await session.outcome()).status).toBe('success');
    expect([onApproval.mock.calls.length, run.mock.calls.length]).toEqual([1, 1]);
  });

  it('are asked for in full-auto too', async () => {
    const { cwd, env } = await world([call('act'), DONE]);
    const [run, onApproval] = [vi.fn(), vi.fn(() => false)];
    const tools = [tool(run, { needsApproval: true })];
    await (await startSession('Go', { cwd, env: { ...env, ORCA_MODE: 'full-auto' }, tools, onApproval })).outcome();
    expect([onApproval.mock.calls.length, run.mock.calls.length]).toEqual([1, 0]);
  });

  it('take each kind of answer', async () => {
    const act = (n: number) => call('act', { n });
    const ask = (question: string) => call('ask_user', { question });
    const { cwd, env, sent } = await world([act(1), act(2), ask('Which?'), ask('Why?'), act(3), act(4), DONE]);
    const answers: Answer[] = [false, { deny: 'Too late' }, { answer: 'The blue one' }, true, 'always'];
    const run = vi.fn();
    const tools = [tool(run, { needsApproval: true, schema: z.object({ n: z.number() }) })];
    const session = await startSession('Go', { cwd, env, tools, onApproval: async () => answers.shift() as Answer });
    expect((await session.outcome()).status).toBe('success');
    expect(run.mock.calls.map(([{ n }]) => n)).toEqual([3, 4]);
    expect(sent()).toMatch(/Too late.*The blue one.*Nobody can answer/);
  });

  it.each([
    [() => Promise.reject(new Error('No dialog')), 'No dialog'],
    [() => 'yes' as Answer, "onApproval returned 'yes'"],
  ])('allow nothing when the callback fails (%#)', async (onApproval, message) => {
    const { cwd, env } = await world([call('act')]);
    const run = vi.fn();
    const session = await startSession('Go', { cwd, env, tools: [tool(run, { needsApproval: true })], onApproval });
    await expect(session.outcome()).rejects.toThrow(message);
    expect(run).not.toHaveBeenCalled();
  });

  it('are withdrawn by a cancel', async () => {
    const { cwd, env } = await world([call('act')]);
    const onApproval = vi.fn<(request: unknown, context: { signal: AbortSignal }) => Promise<Answer>>(
      () => new Promise(() => {}),
    );
    const session = await startSession('Go', { cwd, env, tools: [tool(() => 1, { needsApproval: true })], onApproval });
    await vi.waitUntil(() => onApproval.mock.calls.length, { timeout: 60_000 });
    await session.cancel();
    expect(onApproval.mock.calls[0]?.[1].signal.aborted).toBe(true);
    expect((await session.outcome()).status).toBe('cancelled');
  });
});

it('a session without the built-in tools gets no AGENTS.md when it is reopened', async () => {
  const { cwd, env, sent } = await world([DONE, DONE], { files: { 'AGENTS.md': 'PROJECT RULE' } });
  const first = await startSession('Go', { cwd, env, builtinTools: false });
  await first.outcome();
  const again = await openSession(first.id, { env });
  await again.send('Again');
  expect((await again.outcome()).status).toBe('success');
  expect(sent()).not.toContain('PROJECT RULE');
});
