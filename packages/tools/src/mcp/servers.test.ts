import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runTool } from '../run-tool.ts';
import type { Tool, ToolContext } from '../tool.ts';
import { isAlive, workspace } from '../workspace.fixture.ts';
import { openServers, type ServerContext, Pool, type ServerConfig } from './index.ts';

const SERVER = join(import.meta.dirname, 'fixtures/server.mjs');
const SECRET = 'hunter2-hunter2';
const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 30_000, interval: 20 });

function bench(behaviour: object = { tools: ['where', 'hang', 'freeze', 'crash'] }) {
  const { context, at } = workspace({ 'a/file': '', 'b/file': '' });
  const pool = new Pool();
  onTestFinished(() => pool.close());
  const log = at('log');
  const notes = (): { started?: number; method?: string }[] =>
    existsSync(log) ? JSON.parse(`[${readFileSync(log, 'utf8').trim().replaceAll('\n', ',')}]`) : [];

  async function open(settings: Partial<ServerConfig> = {}, place: Partial<ServerContext> = {}) {
    const config: ServerConfig = {
      name: 'odd',
      command: process.execPath,
      args: [SERVER, JSON.stringify({ ...behaviour, log })],
      env: {},
      headers: {},
      share: 'folder',
      start_timeout_seconds: 60,
      call_timeout_seconds: 60,
      keep_alive_seconds: 600,
      ...settings,
    };
    const env = { PATH: process.env.PATH, SECRET };
    const opened = await openServers(
      [config],
      { cwd: context.cwd, source: context.cwd, env, taken: [], ...place },
      pool,
    );
    const call = (name: string, overrides?: Partial<ToolContext>) =>
      runTool(opened.tools.find((tool) => tool.name === `mcp__odd__${name}`) as Tool, {}, { ...context, ...overrides });
    return { ...opened, ...opened.reports[0], names: opened.tools.map(({ name }) => name), call };
  }
  return {
    at,
    pool,
    open,
    started: () => notes().flatMap(({ started }) => started ?? []),
    heard: (method: string) => notes().filter((note) => note.method === method).length,
  };
}

describe('sharing', () => {
  test('a hundred worktrees start one copy, and each that calls gets its own', async () => {
    const { at, open, started, heard } = bench();
    const folders = ['a', 'b', ...Array.from({ length: 98 }, (_, index) => `w${index}`)];
    const [a, b] = await Promise.all(folders.map((folder) => open({}, { cwd: at(folder) })));
    expect([started().length, heard('tools/list')]).toEqual([1, 1]);
    expect((await a?.call('where'))?.data).toContain(at('a'));
    expect((await b?.call('where'))?.data).toContain(at('b'));
    expect(started()).toHaveLength(3);
  });

  test('sessions in one folder share a copy, which outlasts them', async () => {
    const { open, started } = bench();
    const first = await open();
    await first.call('where');
    await first.close();
    await (await open({}, { env: { PATH: process.env.PATH, TMUX_PANE: '%3' } })).call('where');
    expect(started()).toHaveLength(1);
  });

  test('a reopened session starts only the servers whose tools it has', async () => {
    const { open, started } = bench();
    await open({}, { known: ['mcp__other__where'] });
    expect(started()).toEqual([]);
    expect((await open({}, { known: ['mcp__odd__where'] })).names).toContain('mcp__odd__where');
  });

  test('sessions with different tokens do not', async () => {
    const { open, started } = bench();
    for (const SECRET of ['first', 'second']) await open({ env: { TOKEN: '${SECRET}' } }, { env: { SECRET } });
    expect(started()).toHaveLength(2);
  });

  test('"project" serves worktrees from the checkout, and "session" stops with its session', async () => {
    const { at, open, started } = bench();
    const shared = await open({ share: 'project' }, { cwd: at('a') });
    expect((await shared.call('where')).data).toBe(`${started()[0]} ${at('.')}`);
    const [one, other] = [await open({ share: 'session' }), await open({ share: 'session' })];
    const pids = (await Promise.all([one.call('where'), other.call('where')])).map(({ data = '' }) =>
      Number.parseInt(data),
    );
    await one.close();
    expect(pids.map(isAlive)).toEqual([false, true]);
  });

  test('an unused server stops, and the next call starts it', async () => {
    const { open, started } = bench();
    const { call } = await open({ keep_alive_seconds: 0.05 });
    await until(() => !started().some(isAlive));
    expect((await call('where')).status).toBe('success');
  });

  test('a server that ignores requests to stop is killed, with its children', async () => {
    const { open, pool, started } = bench({ stubborn: true });
    await open();
    await pool.close();
    expect(started().map(isAlive)).toEqual([false, false]);
  });
});

describe('failing', () => {
  test('an exit fails every pending call, hides secrets, and the next call starts afresh', async () => {
    const { open, started } = bench();
    const { call } = await open({ env: { TOKEN: '${SECRET}' } });
    for (const { status, message } of await Promise.all([call('hang'), call('crash')])) {
      expect(status).toBe('error');
      expect(message).toContain('it exited with code 7. Its last output: cannot log in with [hidden]');
    }
    await until(() => !started().some(isAlive));
    expect((await call('where')).status).toBe('success');
  });

  test('a call past its deadline is withdrawn, and only a frozen server is replaced', async () => {
    const { open, started, heard } = bench();
    const { call } = await open({ call_timeout_seconds: 0.3 });
    expect((await call('hang')).message).toContain('did not answer within 0.3 s (call_timeout_seconds)');
    expect([heard('notifications/cancelled'), started().map(isAlive)]).toEqual([1, [true]]);
    await call('freeze');
    expect(started().map(isAlive)).toEqual([false]);
  });

  test('cancelling a call tells the server, which goes on serving', async () => {
    const { open, started, heard } = bench();
    const { call } = await open();
    const cancel = new AbortController();
    const pending = call('hang', { signal: cancel.signal });
    await until(() => heard('tools/call'));
    cancel.abort();
    expect((await pending).message).toBe('Cancelled before it finished.');
    await call('where');
    expect([heard('notifications/cancelled'), started().length]).toEqual([1, 1]);
  });

  test('a silent server is waited for once', async () => {
    const { open, started } = bench();
    const silent = {
      command: 'sh',
      args: ['-c', 'echo "{\\"started\\":$$}" >> log; exec sleep 600'],
      start_timeout_seconds: 0.5,
    };
    for (const _ of [1, 2]) expect((await open(silent)).problem).toContain('start_timeout_seconds');
    await until(() => !started().some(isAlive));
    expect(started()).toHaveLength(1);
  });

  test.each<[Partial<ServerConfig>, string]>([
    [{ command: 'no-such-program --flag' }, 'was not found; its arguments belong in args'],
    [{ command: SERVER }, 'EACCES'],
    [{ args: ['\0'] }, 'null bytes'],
    [{ args: ['-e', 'throw new Error("no database")'] }, 'Error: no database'],
    [{ env: { TOKEN: '${MISSING}' } }, 'MISSING is not set'],
    [{ url: 'localhost:1/${SECRET}' }, 'not an http://'],
    [{ url: 'http://127.0.0.1:0/', headers: { Key: '${SECRET}\nx' } }, 'invalid header value'],
  ])('%j is a problem, not an exception', async (settings, expected) => {
    const { problem } = await bench().open(settings);
    expect(problem).toContain(expected);
    expect(problem).not.toContain(SECRET);
  });
});

test('`tools` chooses by name, wildcard or offered name, and warns of a miss', async () => {
  const { open } = bench({ tools: ['a.b', 'get/one', 'get/two', 'other', 'put'] });
  const { names, warnings } = await open({ tools: ['put', 'get*', 'mcp__odd__a_b', 'typo'] });
  expect(names).toEqual(['a_b', 'get_one', 'get_two', 'put'].map((name) => `mcp__odd__${name}`));
  expect(warnings).toEqual(['it has no tool typo. It has: a.b, get/one, get/two, other, put.']);
});

describe('over HTTP', () => {
  async function serve() {
    const state = { session: 0, calls: 0, hanging: 0, ended: 0 };
    const server = createServer((request, response) => {
      const { authorization = '', 'mcp-session-id': session } = request.headers;
      if (authorization !== `Bearer ${SECRET}`)
        return void response.writeHead(401).end(`bad token ${authorization.slice(7)}`);
      if (request.method === 'DELETE') return void response.end(String(state.ended++));
      void json(request).then((body) => {
        const { id, method, params } = body as { id?: number; method: string; params?: Record<string, string> };
        const answer = (result: object) =>
          response
            .writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': String(state.session) })
            .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
        if (method === 'initialize')
          return answer({ ...params, capabilities: { tools: {} }, serverInfo: { name: 'odd', version: '1' } });
        if (session !== String(state.session)) return response.writeHead(404).end();
        if (id === undefined) return response.writeHead(202).end();
        if (method !== 'tools/call') return answer({ tools: ['count', 'hang', 'crash'].map((name) => ({ name })) });
        if (params?.name === 'count') return answer({ content: [{ type: 'text', text: String(++state.calls) }] });
        state.hanging++;
        response.on('close', () => state.hanging--).writeHead(200, { 'content-type': 'text/event-stream' });
        return response.write(': working\n\n', () => params?.name === 'crash' && response.destroy());
      });
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
    return { state, server, url, headers: { Authorization: 'Bearer ${SECRET}' } };
  }

  test('an expired session is renewed, the call runs once, and the session is ended at the close', async () => {
    const { state, url, headers } = await serve();
    const { open, pool } = bench();
    const { call } = await open({ url, headers });
    state.session++;
    expect((await call('count')).data).toBe('1');
    await pool.close();
    expect(state.ended).toBe(2);
  });

  test('a lost stream fails its call, and a cancelled call closes its stream', async () => {
    const { state, url, headers } = await serve();
    const { call } = await bench().open({ url, headers });
    expect((await call('crash')).message).toContain(
      'the connection was lost before it answered. Check what the call did',
    );
    const cancel = new AbortController();
    const pending = call('hang', { signal: cancel.signal });
    await until(() => state.hanging === 1);
    cancel.abort();
    expect((await pending).message).toBe('Cancelled before it finished.');
    await until(() => state.hanging === 0);
  });

  test('a refusal names its cause, and not the token', async () => {
    const { server, url } = await serve();
    const { open } = bench();
    const { problem } = await open({ url, headers: { Authorization: 'Bearer wrong-token' } });
    expect(problem).toBe('HTTP 401: bad token [hidden]. Check the token in its headers.');
    server.close().closeAllConnections();
    expect((await open({ url })).problem).toContain('ECONNREFUSED');
  });

  test("the session's proxy is used", async () => {
    const [origin, proxy] = [await serve(), await serve()];
    const { call } = await bench().open(
      { url: origin.url.replace('127.0.0.1', 'desk.test'), headers: origin.headers },
      { env: { SECRET, http_proxy: new URL(proxy.url).host } },
    );
    await call('count');
    expect([origin.state.calls, proxy.state.calls]).toEqual([0, 1]);
  });
});
