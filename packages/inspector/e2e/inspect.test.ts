import { chmodSync, readFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { serve } from '../../cli/e2e/browser.ts';
import { until, world } from '../../cli/e2e/harness.ts';

async function ask(url: string, headers = {}, method = 'GET') {
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url, { headers, method }, resolve).on('error', reject).end(),
  );
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('docs/architecture.md embeds the output of `orca inspect --print mermaid`', async () => {
  const { stdout } = await (await world([])).orca(['inspect', '--print', 'mermaid']);
  const doc = readFileSync(new URL('../../../docs/architecture.md', import.meta.url), 'utf8');
  expect(/```mermaid\n(stateDiagram.*?)```/s.exec(doc)?.[1]).toBe(stdout);
});

test("`--machine` prints one of a batch's machines, and only with `--print`", async () => {
  const w = await world([]);
  const printed = await w.orca(['inspect', '--print', 'mermaid', '--machine', 'queue']);
  expect(printed.stdout).toContain('verifying --> splitting: groupFailed\n');
  expect(printed.stdout).toContain('on STOP from gathering, combining');
  expect((await w.orca(['inspect', '--no-open', '--machine', 'queue'])).stderr).toContain('goes with --print');
});

test('every transition that a session takes is in the printed machine', async () => {
  const w = await world([
    { fault: { type: 'http', status: 500 } },
    { calls: [{ name: 'glob', arguments: { pattern: '*' } }] },
    { text: 'Done.' },
  ]);
  const { states } = JSON.parse((await w.orca(['inspect', '--print', 'json'])).stdout);
  const taken = (await w.exec(['Look around'])).of('state.changed');
  expect(taken.map(({ event }) => event)).toContain('after');
  for (const { from, to, event, guard } of taken)
    expect(states.find(({ id }: { id: string }) => id === from).routes).toContainEqual({ event, guard, to });
});

test('answers only reads that carry the token, from its own page, at a loopback name', async () => {
  const w = await world([{ text: 'Done.' }]);
  const { id } = await w.exec(['A private prompt']);
  const { url, child, done } = await serve(w);
  const { origin, port } = new URL(url);
  const path = `sessions/${id}/requests/1`;

  expect((await ask(url + path, { origin })).body).toBe(w.simulator.requests[0]?.raw);
  const refused = await Promise.all([
    ask(`${origin}/${path}`),
    ask(`${origin}/${'0'.repeat(32)}/${path}`),
    ask(url + path, { host: `localhost.example.invalid:${port}` }),
    ask(url + path, { origin: 'http://127.0.0.1:1' }),
    ask(url + path, { origin: 'null' }),
    ask(url + path, {}, 'POST'),
    ask(`${url}..%2fmain.js`),
    ask(`${url}sessions/${id}/requests/2`),
    ask(`${url}stately/feed`),
  ]);
  expect(refused.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 405, 404, 404, 404]);
  expect(JSON.stringify(refused)).not.toContain('private');

  for (const page of [url, `${url}stately`]) {
    const { headers } = await ask(page);
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';.*frame-src 'none'/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|http/);
    expect(headers['referrer-policy']).toBe('no-referrer');
  }

  child.kill('SIGINT');
  expect((await done).code).toBe(0);
  expect(w.exists(`${w.home}/runtime/daemon/socket`)).toBe(false);
});

test('names the cause when it cannot start', async () => {
  const w = await world([]);
  const { port } = new URL((await serve(w)).url);
  const results = await Promise.all([
    w.orca(['inspect', '--no-open', '--port', port]),
    w.orca(['inspect', '--no-open', 'abc']),
    w.orca(['inspect', '--no-open', '--stately'], { env: { ORCA_STATELY_URL: 'not a url' } }),
  ]);
  expect(results).toMatchObject(
    ['it is in use', 'No session matches "abc"', 'ORCA_STATELY_URL must be'].map((cause) => ({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(cause),
    })),
  );
});

test.runIf(process.platform === 'linux')('opens the URL in a browser, and goes on without one', async () => {
  const w = await world([]);
  w.put('bin/xdg-open', `#!/bin/sh\necho "$1" > "${w.cwd}/opened"\n`);
  chmodSync(`${w.cwd}/bin/xdg-open`, 0o755);
  const { output } = w.start(['inspect'], { env: { PATH: `${w.cwd}/bin` } });
  await until(() => w.exists('opened') && w.read('opened') && w.read('opened') === output.stdout);

  const bare = w.start(['inspect'], { env: { PATH: w.cwd } }).output;
  await until(() => bare.stdout && bare.stderr.includes('Cannot open a browser'));
  expect((await ask(bare.stdout.trim())).status).toBe(200);
});
