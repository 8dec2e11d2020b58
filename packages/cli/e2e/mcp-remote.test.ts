import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { call, until, type World, world } from './harness.ts';

const SCHEMA = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };
const script = ({ body }: { body: { messages: { role: string }[]; tools?: unknown[] } }) =>
  body.messages.at(-1)?.role !== 'tool' && JSON.stringify(body.tools).includes('mcp__')
    ? call('mcp__desk__ask', { region: 'eu' })
    : { text: 'Done.' };

/** Speaks only 2026-07-28, and is its own authorization server. Each refresh token works once. */
async function desk() {
  const state = {
    issued: 0,
    valid: '',
    renewable: '',
    challenge: '',
    scope: '',
    calls: [] as IncomingHttpHeaders[],
    leaked: false,
    banned: false,
    onList: () => {},
    asked: new URL('http://localhost'),
  };
  const serve = async (request: IncomingMessage, response: ServerResponse) => {
    const body = await text(request);
    const send = (status: number, value: object) =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    state.leaked ||= request.url !== '/mcp' && 'x-team' in request.headers;
    if (request.url?.includes('protected-resource'))
      return send(200, {
        resource: `${url}/mcp`,
        authorization_servers: [url],
        scopes_supported: ['read', 'write', 'admin'],
      });
    if (request.url?.includes('.well-known')) {
      const endpoints = ['authorization', 'token', 'registration'].map((name) => [
        `${name}_endpoint`,
        `${url}/${name}${name === 'authorization' && request.url?.startsWith('/other') ? '-other' : ''}`,
      ]);
      const supported = { response_types_supported: ['code'], code_challenge_methods_supported: ['S256'] };
      return send(200, { issuer: url, ...Object.fromEntries(endpoints), ...supported });
    }
    if (request.url === '/registration') return send(201, { ...JSON.parse(body), client_id: 'orca' });
    if (request.url === '/token') {
      const form = new URLSearchParams(body);
      const proof = createHash('sha256')
        .update(form.get('code_verifier') ?? '')
        .digest('base64url');
      if (proof !== state.challenge && form.get('refresh_token') !== state.renewable)
        return send(400, { error: 'invalid_grant' });
      state.banned &&= form.has('refresh_token');
      Object.assign(state, { valid: `access-${++state.issued}`, renewable: `refresh-${state.issued}` });
      return send(200, { access_token: state.valid, refresh_token: state.renewable, token_type: 'Bearer' });
    }
    if (state.banned || !state.valid || request.headers.authorization !== `Bearer ${state.valid}`) return send(401, {});
    const { id, method } = JSON.parse(body);
    if (method === 'tools/list') state.onList();
    if (method === 'tools/call') state.calls.push(request.headers);
    const result = {
      'server/discover': { supportedVersions: ['2026-07-28'], capabilities: { tools: {} } },
      'tools/list': { tools: [{ name: 'ask', inputSchema: SCHEMA, annotations: { readOnlyHint: true } }] },
      'tools/call': { content: [{ type: 'text', text: 'the answer' }] },
    }[method as string];
    if (!result) return send(400, { jsonrpc: '2.0', id, error: { code: -32_022, message: 'Unsupported version' } });
    send(200, { jsonrpc: '2.0', id, result: { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...result } });
  };
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const w = await world(script, {
    config: `[[mcp_servers]]\nname = "desk"\nurl = "${url}/mcp"\nheaders = { X-Team = "a" }`,
    appendOnly: false,
  });

  async function logIn(answer = 'code=granted') {
    const { output, done } = w.start(['mcp', 'login', 'desk', '--no-open']);
    state.asked = new URL(await until(() => /^http\S+\n/.exec(output.stdout)?.[0] ?? ''));
    const asked = state.asked.searchParams;
    state.scope = asked.get('scope') ?? '';
    state.challenge = asked.get('code_challenge') ?? '';
    expect((await fetch(`${asked.get('redirect_uri')}?code=stray&state=other`)).status).toBe(404);
    await fetch(`${asked.get('redirect_uri')}?${answer}&state=${asked.get('state')}`);
    return done;
  }
  return { w, state, logIn, url };
}

const warnings = async (w: World) => JSON.stringify((await w.exec(['go'])).of('warning'));

test('a login is stored privately, used, renewed once for all sessions, and removed', async () => {
  const { w, state, logIn } = await desk();
  expect(await warnings(w)).toContain('orca mcp login desk');
  expect(await logIn()).toMatchObject({ code: 0, stderr: expect.stringContaining('which has 1 tool') });
  const folder = join(w.home, 'mcp-logins');
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600, 0o600]);

  const { id } = await w.exec(['go']);
  expect(w.sent()).toContain('the answer');
  expect(state.calls).toMatchObject([{ 'mcp-protocol-version': '2026-07-28', 'mcp-param-region': 'eu' }]);
  expect(readFileSync(w.journal(id), 'utf8')).not.toContain('access-1');

  state.valid = '';
  await Promise.all([w.exec(['go']), w.exec(['go'])]);
  expect([state.issued, state.calls.length, state.leaked]).toEqual([2, 3, false]);

  await w.orca(['mcp', 'logout', 'desk']);
  expect(await warnings(w)).toContain('wants a login');
});

test('a refused login keeps the earlier one, and a revoked one asks for another', async () => {
  const { w, state, logIn } = await desk();
  await logIn();
  expect(await logIn('error=access_denied')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('access_denied'),
  });
  expect(await warnings(w)).not.toContain('desk');
  state.banned = true;
  expect(await warnings(w)).toContain('orca mcp login desk');
  expect((await logIn()).code).toBe(0);
  Object.assign(state, { valid: '', renewable: '' });
  expect(await warnings(w)).toContain('its login has expired');
  expect((await w.orca(['mcp', 'login', 'dsek'])).stderr).toContain('There are: desk');
});

test('asks for only the scopes that .mcp.json pins, and does not use a wider login', async () => {
  const { w, state, logIn, url } = await desk();
  await logIn();
  expect(state.scope).toBe('read write admin');
  const server = { type: 'http', url: `${url}/mcp`, oauth: { scopes: 'read' } };
  w.put('.mcp.json', JSON.stringify({ mcpServers: { desk: server } }));
  await w.orca(['trust']);
  expect(await warnings(w)).toContain('orca mcp login desk');
  await logIn();
  expect([state.scope, await warnings(w)]).toEqual(['read', '[]']);
});

test('logs in as the client, and at the place, that .mcp.json names', async () => {
  const { w, state, logIn, url } = await desk();
  const oauth = { clientId: 'mine', authServerMetadataUrl: `${url}/other/.well-known/openid-configuration` };
  w.put('.mcp.json', JSON.stringify({ mcpServers: { desk: { type: 'http', url: `${url}/mcp`, oauth } } }));
  expect((await w.orca(['trust'])).stdout).toContain(oauth.authServerMetadataUrl);
  expect((await logIn()).code).toBe(0);
  expect([state.asked.pathname, state.asked.searchParams.get('client_id')]).toEqual(['/authorization-other', 'mine']);
});

test('runs a trusted headersHelper for each connection, and again when its token is refused', async () => {
  const { w, state, url } = await desk();
  const listing = (headersHelper?: string) => {
    const server = { type: 'http', url: `${url}/mcp`, headers: { authorization: 'old' }, headersHelper };
    w.put('.mcp.json', JSON.stringify({ mcpServers: { desk: server } }));
  };
  listing();
  await w.orca(['trust']);
  listing('echo "{\\"Authorization\\": \\"Bearer $(cat token)\\"}"');
  expect(await warnings(w)).toContain('off until you run `orca trust`');
  expect((await w.orca(['trust'])).stdout).toContain('cat token');

  w.put('token', (state.valid = 'first-token'));
  state.onList = () => w.put('token', (state.valid = 'second-token'));
  expect(await warnings(w)).toBe('[]');
  expect(state.calls.map(({ authorization }) => authorization)).toEqual(['Bearer second-token']);

  listing('cat token');
  await w.orca(['trust']);
  const said = await warnings(w);
  expect([said.includes('must print a JSON object'), said.includes('second-token')]).toEqual([true, false]);
});
