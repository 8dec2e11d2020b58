import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { fleet } from './background.ts';
import { like, play, results, together } from './guards.ts';
import { bash, lacks, until, world } from './harness.ts';

/** Answers with the address that it was asked for, so it also stands in for the user's own proxy. */
async function serve() {
  const asked: string[] = [];
  const server = createServer(({ url = '' }, response) => response.end(`served ${asked[asked.push(url) - 1]}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  // The simulator is reached directly.
  return { asked, address, env: { http_proxy: `http://${address}`, no_proxy: '127.0.0.1' } };
}

const allow = (...hosts: string[]) => `[sandbox]\nnetwork = ${JSON.stringify(hosts)}\n`;
const get = (host: string) => `curl -fsS http://${host}/x`;

describe.skipIf(lacks('bwrap') || lacks('curl'))('the network', () => {
  it('reaches listed hosts and ports unasked, the verifier too, and names the rest', async () => {
    const [proxy, listed, other] = await Promise.all([serve(), serve(), serve()]);
    const hosts = ['a.wild.test', listed.address, other.address, 'other.test'];
    const w = await world(play(together(...hosts.map((host) => bash(get(host))))), {
      config: allow('*.wild.test'),
      files: { '.orca/config.toml': allow(listed.address) },
    });
    await w.orca(['trust']);
    const run = await w.exec(['go', '--verifier', get('b.wild.test')], proxy);
    expect(results(run)).toEqual(
      [/served http:\/\/a.wild.test\/x/, /served \/x/, /^error/, /^error.*refused other\.test.*"network"/].map(like),
    );
    expect(run.of('network.refused')).toEqual([{ host: 'other.test' }]);
    expect([proxy.asked, other.asked]).toEqual([['http://a.wild.test/x', 'http://b.wild.test/x'], []]);
    expect(run.outcome.verified).toBe(true);
  });

  it("does not reach a listed host that Claude Code's settings deny, nor offer to", async () => {
    const proxy = await serve();
    const settings = {
      permissions: { deny: ['WebFetch(domain:b.wild.test)'] },
      sandbox: { enabled: true, network: { deniedDomains: ['*.up.wild.test:80'] } },
    };
    const hosts = ['a.wild.test', 'b.wild.test', 'c.up.wild.test'];
    const w = await world(play(together(...hosts.map((host) => bash(get(host))))), {
      config: allow('*.wild.test'),
      files: { '.claude/settings.json': JSON.stringify(settings) },
    });
    const run = await w.exec(['go'], proxy);
    expect(results(run)).toEqual([/served/, /rules deny b\.wild/, /rules deny c\.up/].map(like));
    expect([proxy.asked, run.of('network.refused')]).toEqual([['http://a.wild.test/x'], []]);
  });

  it('is closed in plan mode', async () => {
    const proxy = await serve();
    const w = await world(play(together(bash(get('a.test')), bash(get(proxy.address)))), {
      config: allow('a.test', proxy.address),
    });
    const run = await w.exec(['go', '--mode', 'plan'], proxy);
    expect(results(run)).toEqual([/^error.*read-only/, /^error.*read-only/].map(like));
    expect(proxy.asked).toEqual([]);
  });

  it.for(['auto-edit', 'full-auto'])("keeps a test's own server away from the user's proxy in %s", async (mode) => {
    const proxy = await serve();
    const test = `const server = require('http').createServer((_, reply) => reply.end('own')).listen(0, '127.0.0.1', () =>
      require('child_process').spawn('curl', ['-fsS', 'localhost:' + server.address().port], { stdio: 'inherit' }).on('exit', process.exit))`;
    const w = await world(play(bash('node own.js')), { files: { 'own.js': test } });
    expect(results(await w.exec(['go', '--mode', mode], proxy))).toEqual([like(/^success.*\nown$/)]);
    expect(proxy.asked).toEqual([]);
  });

  it.for([
    [get('a.test'), /refused a\.test.*\[sandbox\] network/],
    ['touch ~/outside', /\[sandbox\] writable/],
  ] as const)('names the denial and its cure when the verifier is `%s`', async ([verifier, cure]) => {
    const w = await world(play());
    const run = await w.exec(['go', '--verifier', verifier]);
    expect(run.outcome).toMatchObject({ status: 'verification_failed' });
    expect(w.sent()).toMatch(cure);
    expect(w.sent()).not.toContain('Fix the cause');
    expect(run.of('warning').map(({ message }) => message)).toContainEqual(like(cure));
  });

  it('asks once, and "always" releases every session that waits on the same host', async () => {
    const proxy = await serve();
    const w = await fleet(
      (prompt, step) => {
        const command = get(prompt === 'other' ? 'b.test' : 'a.test');
        return [bash(command), ...(prompt === 'later' ? [] : [bash(command, { permission: 'network' })])][step];
      },
      { git: true },
    );
    const [first, second, other] = await w.spawn(['first', 'second', 'other'], proxy);
    for (const id of [first, second, other]) await w.reaches(id, 'approval.requested');
    expect(w.of(first, 'approval.requested')).toMatchObject([{ hosts: ['a.test'], reason: like(/a\.test/) }]);

    await w.ok(['approve', first, '--always']);
    const [later] = await w.spawn(['later'], proxy);
    for (const id of [first, second, later]) {
      await w.reaches(id, 'session.completed');
      expect(w.of(id, 'tool.call.completed').at(-1)?.data).toBe('served http://a.test/x');
    }
    expect([second, later].map((id) => w.of(id, 'approval.requested').length)).toEqual([1, 0]);
    expect(w.of(other, 'approval.resolved')).toEqual([]);

    // Listing the host does the same.
    w.put(`${w.home}/config.toml`, allow('b.test'));
    await until(() => proxy.asked.includes('http://b.test/x'));
  });

  it('remembers nothing of a single approval', async () => {
    const proxy = await serve();
    const steps = [bash(get('a.test')), bash(get('a.test'), { permission: 'network' }), bash(get('a.test'))];
    const w = await fleet((_, step) => steps[step]);
    const [id] = await w.spawn(['go'], proxy);
    await w.reaches(id, 'approval.requested');
    await w.ok(['approve', id]);
    await w.reaches(id, 'session.completed');
    expect(w.of(id, 'tool.call.completed').map(({ status }) => status)).toEqual(['error', 'success', 'error']);
  });
});
