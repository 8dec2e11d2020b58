import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Script } from '@orca/probes/simulator';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { install, run } from './install.ts';
import { call, world } from './world.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-install-')));
let installed: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  installed = await install(root);
}, 300_000);
afterAll(() => rmSync(root, { recursive: true, force: true }));

async function user(script: Script) {
  const place = await world(script);
  const orca = (...args: string[]) => run([installed.bin, ...args], place);
  return {
    ...place,
    orca,
    node: (name: string, args: string[] = [], env = {}) =>
      run([join(installed.app, name), ...args], { ...place, env: { ...place.env, ...env } }),
    usesDaemon: () =>
      onTestFinished(async () => {
        await orca('daemon', 'stop', '--force');
      }),
  };
}

describe('the installed library', () => {
  it('has types that check, with the examples, under a strict tsconfig', () => {
    expect(installed.compiled).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  it('runs the weather example, whose error sends the model to the table', async () => {
    const asked: unknown[] = [];
    const service = createServer((request, response) => {
      asked.push(request.url);
      response.writeHead(503).end();
    }).listen(0, '127.0.0.1');
    await once(service, 'listening');
    onTestFinished(() => void service.close());
    const { node } = await user(({ index, body }) => {
      const last = JSON.stringify(body.messages.at(-1)?.content);
      if (index === 0) return call('live_weather', { City: 'Oslo' });
      return last.includes('Use climate_table')
        ? call('climate_table', { city: 'Oslo' })
        : { text: `On average: ${last}` };
    });

    const WEATHER_URL = `http://127.0.0.1:${(service.address() as AddressInfo).port}/now`;
    const { code, stdout, stderr } = await node('weather.js', [], { WEATHER_URL });
    expect(asked).toEqual(['/now?city=Oslo']);
    expect(stderr).toMatch(
      /^live_weather: error: The live service is down.*\(HTTP 503\)\nclimate_table: success: Done\.\n$/,
    );
    expect(stdout).toContain('Cold winters');
    expect(code).toBe(0);
  });

  it('runs the fan-out example, which outlives a file that is missing', async () => {
    const { node, cwd } = await user(({ body: { messages } }) => {
      if (messages.at(-1)?.role === 'tool') return { text: 'Handed in.' };
      return call('submit', { summary: /holds \d+/.exec(JSON.stringify(messages))?.[0], risk: 'Low' });
    });
    const expected = Array.from({ length: 30 }, (_, n) => ({ file: `${n}.txt`, summary: `holds ${n}`, risk: 'low' }));
    for (const { file, summary } of expected) writeFileSync(join(cwd, file), summary);

    const { code, stdout, stderr } = await node('fan-out.js', ['missing.txt', ...expected.map(({ file }) => file)]);
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(new Set(lines)).toEqual(
      new Set([{ file: 'missing.txt', error: expect.stringContaining('ENOENT') }, ...expected]),
    );
    expect(stderr).toMatch(/^31 files, \$\d\.\d+\n$/);
    expect(code).toBe(1);
  });

  it('runs the team example: the shipped planner, a batch, the shipped reviewer and a merge', async () => {
    const { node, cwd, env, usesDaemon } = await user(({ body: { messages } }) => {
      const text = JSON.stringify(messages);
      if (text.includes('You plan work')) {
        const second = { name: 'b', prompt: 'Write b.txt.', after: ['a'] };
        return call('submit_result', { tasks: [{ name: 'a', prompt: 'Write a.txt.' }, second] });
      }
      if (text.includes('You review a change')) {
        const whole = text.includes('+holds a.txt') && text.includes('+holds b.txt');
        return call('submit_result', { findings: whole ? [] : [{ file: 'x', line: 1, message: 'No diff.' }] });
      }
      if (messages.at(-1)?.role === 'tool') return { text: 'Written.' };
      const path = /Write (\w\.txt)/.exec(text)?.[1];
      return call('write_file', { path, content: `holds ${path}` });
    });
    usesDaemon();
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
    execFileSync('git', ['init', '-qb', 'main'], { cwd, env });
    execFileSync('git', [...identity, 'commit', '-qm', 'Start', '--allow-empty'], { cwd, env });

    expect(await node('team.js', ['Two files', 'true'], { ORCA_MODE: 'full-auto' })).toEqual({
      code: 0,
      stdout: 'a: landed\nb: landed\nMerged into main.\n',
      stderr: '',
    });
    expect(readFileSync(join(cwd, 'b.txt'), 'utf8')).toBe('holds b.txt');
  });

  it('lets a script exit after a turn that watched a file and left a job running', async () => {
    const { node } = await user([
      call('write_file', { path: 'a.txt', content: 'a' }),
      call('bash', { command: 'sleep 600', background: true }),
      { text: 'Done.' },
    ]);
    const { code, stdout, stderr } = await node('coding.js');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual({
      exports: ['OrcaError', 'connect', 'defineTool', 'openSession', 'startSession'],
      status: 'success',
      files_changed: ['a.txt'],
    });
  });

  it('starts the daemon, and approves, follows, cancels and resumes a session in it', async () => {
    const { node, usesDaemon } = await user([
      call('write_file', { path: 'a.txt', content: 'a' }),
      { text: 'Written.' },
      { text: 'Thinking', fault: { type: 'stall' } },
      { text: 'Resumed.' },
    ]);
    usesDaemon();
    const { code, stdout, stderr } = await node('background.js');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual({
      asked: ['write_file'],
      first: ['Write', 'success'],
      files_changed: ['a.txt'],
      listed: ['running'],
      cancelled: 'cancelled',
      report: 'Resumed.',
      all: ['Write', 'success', 'Stall', 'cancelled', 'resumed', 'success'],
    });
  });

  it('cancels, reopens, resumes, approves, steers and merges a batch', async () => {
    const { node, cwd, env, usesDaemon } = await user(({ body }) => {
      if (body.messages.some(({ role }) => role === 'tool')) return { text: 'Done.' };
      if (body.messages.some(({ content }) => content === 'Do drop.')) return call('bash', { command: 'rm a.test.js' });
      return existsSync(join(cwd, '../released'))
        ? call('write_file', { path: 'b.txt', content: 'b' })
        : { fault: { type: 'stall' } };
    });
    usesDaemon();
    writeFileSync(join(cwd, 'a.test.js'), 'test("a", () => {});\n');
    for (const args of ['init -q', 'add .', '-c user.name=Test -c user.email=test@example.invalid commit -qm Start'])
      execFileSync('git', args.split(' '), { cwd, env });

    const { code, stdout, stderr } = await node('batch.js');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual({
      cancelled: ['cancelled', 'held', 'waiting'],
      resumed: ['approval_required', 'held', 'landed'],
      approved: ['success', 'landed', 'landed'],
      steered: [['more'], 'success', 'landed', 'landed', 'dropped'],
      merge: 'merged',
    });
    expect(['a.test.js', 'b.txt'].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
  });

  it('gives an outcome when the daemon dies', async () => {
    const { node, orca, simulator, usesDaemon } = await user([{ fault: { type: 'stall' } }]);
    usesDaemon();
    const script = node('orphan.js');
    await vi.waitUntil(() => simulator.requests.length, { timeout: 60_000 });
    process.kill(JSON.parse((await orca('daemon', 'status', '--json')).stdout).pid, 'SIGKILL');
    expect(await script).toEqual({ code: 0, stdout: 'blocked\n', stderr: '' });
  });
});

describe('the installed command', () => {
  it('spawns a session in the daemon, and waits for it', async () => {
    const { orca, usesDaemon } = await user([{ text: 'Done.' }]);
    usesDaemon();
    const id = (await orca('spawn', '--no-worktree', 'Go')).stdout.trim();
    const { code, stdout } = await orca('wait', id, '--json');
    expect(stdout).toContain(`"${id}"`);
    expect(stdout).toContain('"success"');
    expect(code).toBe(0);
  });

  it('finds nothing wrong with itself', async () => {
    const { code, stdout } = await (await user([])).orca('doctor', '--json');
    const checks: { name: string; status: string }[] = JSON.parse(stdout);
    expect(checks.filter(({ status }) => status === 'failed')).toEqual([]);
    expect(checks.find(({ name }) => /ripgrep/i.test(name))?.status).toBe('ok');
    expect(code).toBe(0);
  });

  it('prints its statechart', async () => {
    const { code, stdout } = await (await user([])).orca('inspect', '--print', 'json');
    expect(JSON.stringify(JSON.parse(stdout))).toContain('awaitingUser');
    expect(code).toBe(0);
  });
});
