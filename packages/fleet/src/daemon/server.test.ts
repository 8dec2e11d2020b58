import { toMessage } from '@orca/protocol';
import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { createConnection, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../client/link.ts';
import type { OrcaEvent } from '@orca/protocol';
import { scratch } from '@orca/runtime/testing';
import { Batches } from './batches.ts';
import { serveClient } from './connection.ts';
import type { Update } from '@orca/protocol/rpc';
import { rpcOver, STOPPING } from './rpc.ts';
import { serve } from './server.ts';
import { daemonPath, withSocketPath } from './socket.ts';
import { Supervisor } from './supervisor.ts';

const ID = '0123456789';
const until = <Value>(condition: () => Value | Promise<Value>) =>
  vi.waitUntil(condition, { timeout: 60_000, interval: 5 });

test('the daemon stays while a client is connected, and goes once it has been idle', async () => {
  const { home } = scratch();
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  const served = serve({ home, version: 'v', idleMs: 600_000, signal: new AbortController().signal });
  const link = await until(() => connect(home));
  await until(() => vi.getTimerCount());
  vi.advanceTimersByTime(3_600_000);
  await expect(link.request('release', { id: '../x' })).rejects.toThrow('at id');
  expect(await link.request('list', {})).toEqual([]);
  link.close();
  await until(() => !vi.advanceTimersByTime(600_001).getTimerCount());
  await served;
  expect(existsSync(daemonPath(home, 'socket'))).toBe(false);
});

async function subscribed() {
  const { home, env } = scratch();
  const supervisor = new Supervisor(home);
  const server = createServer();
  mkdirSync(daemonPath(home), { recursive: true });
  const socket = await withSocketPath(home, async (path) => {
    await once(server.listen(path), 'listening');
    return createConnection(path);
  });
  const [served] = (await once(server, 'connection')) as [Socket];
  serveClient(served, supervisor, new Batches(supervisor, home), { hello: vi.fn(), stop: vi.fn() });
  onTestFinished(() => {
    socket.destroy();
    server.close();
  });
  const connection = rpcOver(socket);
  const texts: string[] = [];
  connection.onNotification('update', ({ live }: Update) => {
    texts.push(...live.map(({ payload }) => (payload as { text: string }).text));
  });
  connection.listen();
  await connection.sendRequest('subscribe', { id: ID });
  let seq = 0;
  const publish = (type: string, text?: string) =>
    supervisor.feed.publish({ session_id: ID, seq: ++seq, type, payload: { text } } as OrcaEvent);
  return { env, supervisor, socket, served, connection, texts, publish };
}

test('deltas are joined within a reply, never across two, and a second subscription loses none', async () => {
  const { connection, texts, publish } = await subscribed();
  for (const text of ['void ', 'text']) publish('assistant.message.delta', text);
  publish('step.failed');
  publish('assistant.message.delta', 'retry');
  await connection.sendRequest('subscribe', { id: ID });
  expect(texts).toEqual(['void text', 'retry']);
});

test('a client that does not read is dropped', async () => {
  const { supervisor, socket, served, publish } = await subscribed();
  socket.pause();
  await until(() => {
    publish('assistant.message.delta', 'x'.repeat(200_000));
    return served.closed;
  });
  await until(() => supervisor.feed.events.listenerCount(ID) === 0);
  expect(served.destroyed).toBe(true);
});

test('a daemon that is stopping turns a prompt away untouched', async () => {
  const { env, supervisor, connection } = await subscribed();
  await supervisor.close();
  const sent = connection.sendRequest('deliver', { id: ID, env, message: toMessage({ type: 'send', text: 'Go.' }) });
  await expect(sent).rejects.toMatchObject({ code: STOPPING });
});
