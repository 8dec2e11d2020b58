import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import type { Message, Reply } from '@orca/provider';
import { defineTool, success } from '@orca/tools';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { OrcaError } from '@orca/base';
import type { OrcaEvent } from '@orca/protocol';
import { Snapshots } from '@orca/workspace/snapshots';
import type { Launch } from './assemble.ts';
import { createSession, model, replyWith, scratch } from './fixtures/model.ts';

const KEY = 'sk-0123456789abcdef';

function call(name: string, args: object): Reply['calls'][number] {
  return { id: name, name, arguments: JSON.stringify(args) };
}

const isFirstStep = (messages: readonly Message[]) => messages.every(({ role }) => role !== 'assistant');

async function start(launch: Partial<Launch> = {}) {
  const { cwd, env } = scratch();
  const session = await createSession(
    {
      env: { ...env, PATH: process.env.PATH, ORCA_API_KEY: KEY },
      flags: { mode: 'full-auto' },
      attended: true,
      model,
      ...launch,
    },
    { cwd, title: 'task' },
  );
  const events: OrcaEvent[] = [];
  session.subscribe((event) => events.push(event));
  const close = () => session.close();
  onTestFinished(close);
  return { session, cwd, events, close };
}

test('a key that arrives in pieces is hidden in deltas and in live output', async () => {
  const pieces = ['It is sk-012', '3456789', 'abcdef, not sk-01', 'x.'];
  const print = defineTool({
    name: 'print',
    summary: 'print',
    description: 'Prints.',
    schema: z.strictObject({}),
    example: {},
    access: () => ({ kind: 'session' }),
    run(_, { onOutput }) {
      for (const piece of pieces) onOutput?.(piece);
      return success('Printed.');
    },
  });
  const { session, events } = await start({ tools: [print] });
  replyWith(({ messages }, options) => {
    if (isFirstStep(messages)) return [call('print', {})];
    for (const piece of pieces) options?.onDelta?.('text', piece);
    return [];
  });
  await session.tell({ type: 'send', text: 'task' });
  await session.settled();
  for (const wanted of ['tool.call.output', 'assistant.message.delta']) {
    const texts = events.map(({ type, payload }) => (type === wanted && 'text' in payload ? payload.text : ''));
    expect(texts.join('')).toBe('It is sk-[API key hidden], not sk-01x.');
  }
});

test('a message sent while the model gives up is acted on', async () => {
  const { session } = await start();
  replyWith(async ({ messages }) => {
    if (!isFirstStep(messages)) return [];
    await session.tell({ type: 'send', text: 'The password is in notes.txt.' });
    return [call('update_goal', { status: 'blocked', reason: 'No password.' })];
  });
  await session.tell({ type: 'send', text: 'task' });
  expect((await session.settled())?.status).toBe('success');
  expect(session.ledger.transcript.messages.slice(-2)).toMatchObject([
    { content: 'The password is in notes.txt.' },
    { content: 'Done.' },
  ]);
});

test('a call after a delegated task is judged once the child has ended', async () => {
  const { session, cwd } = await start();
  replyWith(({ messages }) => {
    if (messages[1]?.content === 'child') void session.tell({ type: 'configure', flags: { mode: 'plan' } });
    else if (isFirstStep(messages)) {
      return [call('delegate_task', { task: 'child' }), call('write_file', { path: 'a.txt', content: 'a' })];
    }
    return [];
  });
  await session.tell({ type: 'send', text: 'task' });
  await session.settled();
  expect(existsSync(`${cwd}/a.txt`)).toBe(false);
});

test('a check that a child left failing fails its parent, even where snapshots cannot be taken', async () => {
  const { session, cwd } = await start();
  writeFileSync(`${cwd}/test.sh`, 'exit 1');
  const take = vi.spyOn(Snapshots.prototype, 'take').mockRejectedValue(new OrcaError('Too many files.'));
  onTestFinished(() => take.mockRestore());
  replyWith(({ messages }) => {
    if (!isFirstStep(messages)) return [];
    if (messages[1]?.content === 'task') return [call('delegate_task', { task: 'child' })];
    return [call('write_file', { path: 'a.txt', content: 'a' }), call('bash', { command: 'bash test.sh' })];
  });
  await session.tell({ type: 'send', text: 'task' });
  expect(await session.settled()).toMatchObject({
    status: 'verification_failed',
    files_changed: ['a.txt'],
    unresolved_failures: [{ kind: 'check', name: 'bash test.sh' }],
  });
});

test('a prompt sent to a closing session is refused, and leaves no turn without an outcome', async () => {
  const { session, close } = await start();
  replyWith(() => []);
  const closing = close();
  await expect(session.tell({ type: 'send', text: 'task' })).rejects.toThrow('is closing');
  await closing;
  expect(session.ledger.turns).toBe(0);
});

test('an undo takes back the pass of the verifier', async () => {
  const { session } = await start({ flags: { mode: 'full-auto', verifier: 'true' } });
  replyWith(() => []);
  await session.tell({ type: 'send', text: 'task' });
  await session.settled();
  expect(session.summary.verifier).toBe('passed');
  const payload = { restored: ['a.txt'], refused: [], before: 'a', after: 'b' };
  session.ledger.apply({ version: '1', session_id: '', seq: 0, timestamp_ms: 0, type: 'workspace.undone', payload });
  expect(session.summary.verifier).toBeNull();
});

test('a check that a child only reported is said to come from the child', async () => {
  const { session, cwd } = await start();
  writeFileSync(`${cwd}/test.sh`, 'exit 1');
  replyWith(({ messages }) => {
    if (!isFirstStep(messages)) return [];
    return [
      messages[1]?.content === 'task'
        ? call('delegate_task', { task: 'child' })
        : call('bash', { command: 'bash test.sh' }),
    ];
  });
  await session.tell({ type: 'send', text: 'task' });
  expect((await session.settled())?.unresolved_failures).toEqual([
    { kind: 'check', name: 'bash test.sh', message: 'A delegated task left it failing.' },
  ]);
});

test("a check that a child gets to pass clears its parent's failure", async () => {
  const { session, cwd } = await start();
  writeFileSync(`${cwd}/test.sh`, 'test -e fixed');
  const check = call('bash', { command: 'bash test.sh' });
  replyWith(({ messages }) => {
    const calls =
      messages[1]?.content === 'task'
        ? [check, call('delegate_task', { task: 'child' })]
        : [call('bash', { command: 'touch fixed' }), check];
    const step = messages.filter(({ role }) => role === 'assistant').length;
    return calls.slice(step, step + 1);
  });
  await session.tell({ type: 'send', text: 'task' });
  expect(await session.settled()).toMatchObject({
    status: 'success',
    unresolved_failures: [],
    files_changed: ['fixed'],
  });
});

test('a message sent while the turn is ending starts the next, unless it is cancelled', async () => {
  for (const cancels of [false, true]) {
    const { session } = await start({ flags: { mode: 'full-auto', max_steps: 1 } });
    let sent = false;
    replyWith(async () => {
      if (session.ledger.state !== 'finishing.reporting' || sent) return sent ? [] : [call('glob', { pattern: '*' })];
      sent = true;
      await session.tell({ type: 'send', text: 'One more thing.' });
      if (cancels) void session.tell({ type: 'cancel' });
      return [];
    });
    await session.tell({ type: 'send', text: 'task' });
    expect([(await session.settled())?.status, session.ledger.turns]).toEqual(
      cancels ? ['cancelled', 1] : ['success', 2],
    );
  }
});

test('a compaction first shows the hooks a prompt whose check was cancelled', async () => {
  const { home, cwd, env } = scratch();
  const command = 'grep -q hunter2 || exit 0; [ -e ~/seen ] && exit 2; touch ~/seen; sleep 600';
  mkdirSync(home);
  writeFileSync(
    `${home}/hooks.json`,
    JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command }] }] } }),
  );
  const launch = { env: { ...env, PATH: process.env.PATH }, flags: {}, attended: true, model };
  const session = await createSession(launch, { cwd, title: 'task' });
  onTestFinished(() => session.close());
  const requests: string[] = [];
  replyWith(({ messages }) => (requests.push(JSON.stringify(messages)), []));

  await session.tell({ type: 'send', text: 'task' });
  await session.settled();
  await session.tell({ type: 'send', text: 'my password is hunter2' });
  await vi.waitUntil(() => existsSync(`${env.HOME}/seen`), { timeout: 20_000 });
  await session.tell({ type: 'cancel' });
  await session.tell({ type: 'compact' });
  await session.settled();
  await session.tell({ type: 'send', text: 'go on' });
  await session.settled();
  expect(requests.map((request) => request.includes('hunter2'))).toEqual([false, false, false]);
});

test.each(['compaction', 'cancel'])('a message that is withdrawn during a %s starts no turn', async (during) => {
  const { session } = await start();
  replyWith(() => []);
  await session.tell({ type: 'send', text: 'task' });
  await session.settled();
  let reply = (): void => {};
  const asked = new Promise<void>((resolve) =>
    replyWith(() => {
      replyWith(() => []);
      resolve();
      return new Promise((answer) => (reply = () => answer([])));
    }),
  );
  await (during === 'compaction' ? session.tell({ type: 'compact' }) : session.tell({ type: 'send', text: 'more' }));
  await asked;
  const { turns } = session.ledger;
  if (during === 'cancel') void session.tell({ type: 'cancel' });
  await session.tell({ type: 'send', text: 'never mind' });
  expect(await session.tell({ type: 'withdraw' })).toEqual(['never mind']);
  reply();
  await session.settled();
  expect(session.ledger.turns).toBe(turns);
});
