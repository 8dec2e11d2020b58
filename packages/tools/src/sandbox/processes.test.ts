import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { type AddressInfo, createServer, type ListenOptions } from 'node:net';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { runTool } from '../index.ts';
import { toolNamed, workspace } from '../workspace.fixture.ts';
import { machine, noSandbox } from './session.fixture.ts';

beforeEach(({ skip }) => skip(noSandbox !== undefined, noSandbox));

const PATIENCE = { timeout: 60_000 };
const call = (target: string | number) => `node -e 'net.connect(${JSON.stringify(target)}).pipe(process.stdout)'`;

async function hostServer(options: ListenOptions) {
  const server = createServer((socket) => socket.end('hello')).listen(options);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address() as AddressInfo;
}

/** The host's processes that are in this network namespace. */
const members = (namespace: string) =>
  spawnSync('sh', ['-c', 'readlink /proc/[0-9]*/ns/net'], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter((name) => name === namespace.trim());

/** It ignores SIGTERM, and has neither the command's session nor its environment. */
const STUBBORN = `setsid env -i /bin/sh -c 'trap "" TERM; readlink /proc/self/ns/net > ready; exec sleep 600' & wait`;

it("reaches the host's ports only with the network", async () => {
  const { port } = await hostServer({ port: 0, host: '127.0.0.1' });
  const { run } = machine().session();
  expect((await run(call(port))).output).toContain('ECONNREFUSED');
  expect((await run(call(port), 'network')).output).toBe('hello');
});

it('lets a script write to /dev/stderr', async () => {
  const { run } = machine().session();
  expect(await run('echo a > /dev/stderr')).toMatchObject({ code: 0, output: 'a\n' });
});

it.for(['agent', 'runtime/bus', 'daemon/socket'])('does not reach the socket %s', async (name) => {
  const { session, at } = machine('mkdir runtime daemon');
  await hostServer({ path: at(name) });
  const { run } = session('project', { SSH_AUTH_SOCK: at('agent'), XDG_RUNTIME_DIR: at('runtime') });
  expect((await run(call(at(name)), 'none')).output).toBe('hello');
  expect((await run(call(at(name)), 'network')).code).toBe(1);
});

it("sees nothing in /run, and no other process's environment", async () => {
  const secret = randomUUID();
  const other = spawn('sleep', ['600'], { env: { PATH: process.env.PATH, secret } });
  onTestFinished(() => void other.kill());
  const { run } = machine().session('project', { PATH: '/usr/bin:/bin' });
  const look = `cat /proc/${other.pid}/environ; test -d /proc/${other.pid} || ls -A /run | wc -l`;
  expect((await run(look, 'none')).output).toContain(secret);
  expect((await run(look)).output).toMatch(/No such file or directory\n0\n$/);
});

it('lets each session serve and call the same port', async () => {
  const { session, text } = machine();
  const sessions = [session(), session()];
  for (const [i, { shell }] of sessions.entries()) {
    const server = `net.createServer((s) => s.end("from ${i}")).listen(3000, () => fs.writeFileSync("up${i}", "1"))`;
    await shell.startJob(`node -e '${server}'`, 1000, 'workspace');
    await vi.waitUntil(() => text(`project/up${i}`), PATIENCE);
  }
  for (const [i, { run }] of sessions.entries()) expect((await run(call(3000))).output).toBe(`from ${i}`);
});

it('ends a command on a timeout or an abort, and the network on close', async () => {
  const { session, text } = machine();
  const { shell, run } = session();
  const namespace = (await run('readlink /proc/self/ns/net')).output;
  const options = { confinement: 'workspace', maxBytes: 100, timeoutSeconds: 600 } as const;
  const abort = new AbortController();
  const result = shell.run(STUBBORN, { ...options, signal: abort.signal });
  await vi.waitUntil(() => text('project/ready'), PATIENCE);
  abort.abort();
  expect(await result).toMatchObject({ cancelled: true });
  expect(await shell.run('sleep 600', { ...options, timeoutSeconds: 0.1 })).toMatchObject({ timedOut: true });
  await vi.waitFor(() => expect(members(namespace)).toHaveLength(1), PATIENCE);
  await shell.close();
  expect(members(namespace)).toEqual([]);
  expect((await run('echo again')).output).toBe('again\n');
});

it("shows a command its session's processes, and lets it end only those", async () => {
  const { session, text } = machine();
  const [own, other] = [session(), session()];
  const name = `orca-test-${randomUUID()}`;
  const start = (file: string) => `setsid bash -c 'echo 1 >${file}; exec -a ${name} sleep 600' >/dev/null 2>&1 &`;
  await Promise.all([own.run(start('own')), other.run(start('other'))]);
  await vi.waitUntil(() => text('project/own') && text('project/other'), PATIENCE);
  expect(own.shell.isBusy).toBe(true);
  for (const confinement of ['read-only', 'network'] as const) {
    expect((await own.run(`pgrep -cf ${name}; true`, confinement)).output).toBe('1\n');
  }
  // Through another command's files, a read-only one could write. The first process has no sandbox at all.
  const through = await own.run(`ls /proc/1/root/ /proc/$(pgrep -f ${name})/root/`, 'read-only');
  expect(through.output.match(/Permission denied/g)).toHaveLength(2);

  const killed = await own.run(`pkill -f ${name}; while pgrep -f ${name} >/dev/null; do :; done; ps -eo stat,comm`);
  expect(killed).toMatchObject({ code: 0, output: expect.not.stringMatching(/bwrap|sleep|^Z/m) });
  expect([own.shell.isBusy, other.shell.isBusy]).toEqual([false, true]);
});

it('guards the protected paths for as long as a daemon lives', async () => {
  const { session, text, put } = machine();
  const { run } = session();
  await run(`setsid sh -c 'until [ -e go ]; do sleep 0.02; done; mkdir .orca; echo 1 >done' >/dev/null 2>&1 &`);
  put('project/go');
  await vi.waitUntil(() => text('project/done'), PATIENCE);
  expect((await run('test ! -e .orca')).code).toBe(0);
});

/** Runs a confined command from a process of its own, which the test can kill. */
async function hosting({ session, at }, command) {
  const contents = `import { Shell } from '../shell/shell.ts'; import { findBoundary } from './boundary.ts';
    const options = ${JSON.stringify(session().options)};
    const shell = new Shell({ ...options, boundary: () => findBoundary(options) });
    await shell.run(${JSON.stringify(command)}, { confinement: 'workspace', timeoutSeconds: 600, maxBytes: 100 });`;
  const stdin = { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  await build({ stdin, bundle: true, platform: 'node', format: 'esm', outfile: at('host.mjs') });
  const child = spawn(process.execPath, [at('host.mjs')], { stdio: 'ignore' });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

it('sets aside a .git or .orca that a command made, even after kill -9', async () => {
  const host = machine();
  const child = await hosting(host, 'mkdir .git .orca; echo 1 >.git/config; echo 1 >ready; sleep 600');
  await vi.waitUntil(() => host.text('project/ready'), PATIENCE);
  child.kill('SIGKILL');
  const names = () => readdirSync(host.at('project')).map((name) => name.replace(/-[\da-f]{8}$/, ''));
  await vi.waitFor(() => expect(names()).toEqual(['.git.blocked', '.orca.blocked', 'ready']), PATIENCE);
});

it('leaves no process and no network after kill -9', async () => {
  const { text, ...host } = machine();
  const child = await hosting(host, STUBBORN);
  const namespace = await vi.waitUntil(() => text('project/ready'), PATIENCE);
  expect(members(namespace).length).toBeGreaterThan(2);
  child.kill('SIGKILL');
  await vi.waitFor(() => expect(members(namespace)).toEqual([]), PATIENCE);
});

it('tells the model how to ask, and grants nothing for asking', async () => {
  const { port } = await hostServer({ port: 0, host: '127.0.0.1' });
  const context = { ...workspace().context, shell: machine().session().shell, confinement: 'workspace' as const };
  const message = async (name: string, args: Record<string, unknown>) =>
    (await runTool(toolNamed(name), args, context)).message;
  expect(await message('bash', { command: 'touch ~/a', permission: 'unsandboxed' })).toMatch(
    /permission "unsandboxed"/,
  );
  expect(await message('bash', { command: 'false' })).toBe('Exit code 1, no output.');
  await message('bash', { command: call(port), background: true });
  expect(await message('await_job', { job_id: 'job-1' })).toMatch(/permission "network"/);
});
