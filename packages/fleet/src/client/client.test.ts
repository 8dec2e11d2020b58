import { existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createSession, model, replyWith, scratch } from '@orca/runtime/testing';
import { daemonPath } from '../daemon/socket.ts';
import { Client } from './client.ts';

/** A client with no daemon, and a session in a turn that another host runs until `finish`. */
async function beside() {
  const { home, cwd, env } = scratch();
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  replyWith(() => finished.then(() => []));
  const session = await createSession({ env, flags: {}, attended: false, model }, { cwd, title: 'task' });
  await session.tell({ type: 'send', text: 'task' });
  const client = new Client(env);
  onTestFinished(async () => {
    finish();
    client.close();
    await session.close();
  });
  return { home, cwd, env, client, session, finish };
}

test('it lists, follows and waits for a session of another host, and starts no daemon', async () => {
  const { home, client, session, finish } = await beside();
  expect((await client.list()).sessions).toMatchObject([{ id: session.id, status: null }]);
  const types: string[] = [];
  await client.follow(session.id, { onEvent: ({ type }) => types.push(type), onError: expect.unreachable });
  expect(types.slice(0, 2)).toEqual(['session.started', 'turn.started']);

  const waiting = client.wait([session.id]);
  finish();
  expect(await waiting).toMatchObject([{ id: session.id, status: 'success' }]);
  await vi.waitUntil(() => types.at(-1) === 'session.completed', { timeout: 60_000 });
  expect(await client.daemon()).toBeUndefined();
  expect(existsSync(daemonPath(home, 'socket'))).toBe(false);
});

test('a wait that is given up returns the session as it stands', async () => {
  const { client, session } = await beside();
  expect(await client.wait([session.id], AbortSignal.abort())).toMatchObject([{ status: null }]);
});

test('it says why it cannot cancel what another host holds, or wait for what is gone', async () => {
  const { client, session } = await beside();
  await expect(client.tell(session.id, { type: 'cancel' })).rejects.toThrow(session.id);
  await expect(client.wait(['0123456789'])).rejects.toThrow('0123456789 is gone');
});

test('with no key, a command is refused before a daemon starts', async () => {
  const { home, cwd, env } = scratch();
  const client = new Client({ ...env, ORCA_API_KEY: undefined });
  await expect(client.spawn('task', { cwd })).rejects.toThrow('No API key is set');
  expect(existsSync(daemonPath(home, 'log'))).toBe(false);
});
