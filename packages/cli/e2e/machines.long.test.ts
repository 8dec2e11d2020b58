// Machines as people have them. Each is a namespace of the test's own, so nothing changes on this one.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { rpcOver } from '../../fleet/src/daemon/rpc.ts';
import { daemonPath } from '../../fleet/src/daemon/socket.ts';
import { fleet } from './background.ts';
import { BIN, bash, call, lacks, write } from './harness.ts';

const works = ([program = '', ...args]: string[], ...more: string[]) =>
  spawnSync(program, [...args, ...more]).status === 0;

const HOST = ['bwrap', '--dev-bind', '/', '/'];
/** An ordinary user who cannot make user namespaces. */
const RESTRICTED = [...HOST, '--unshare-user', '--disable-userns', '--uid', '1000', '--gid', '1000', '--'];
/** Not `nobody`, to whom root's files seem to belong in a view. */
const AS_DAEMON = ['setpriv', '--reuid', '1', '--regid', '1', '--clear-groups'];

test.skipIf(!works(RESTRICTED, 'true'))(
  'with no user namespaces, the first steps work once the user agrees',
  async () => {
    const steps = (prompt: string) => [
      write(`${prompt.split('\n')[0]}.txt`, 'new\n'),
      ...(prompt === 'ask' ? [bash('ls')] : []),
    ];
    const files = {
      'package.json': '{"scripts":{"test":"node -p 1"}}',
      'backlog.md': '## one\nbatched\n',
    };
    const w = await fleet((prompt, step) => steps(/batched/.exec(prompt)?.[0] ?? prompt)[step], { files, git: true });
    const run = { under: RESTRICTED };

    // Neither --yes nor the lack of a terminal is the user's word for it.
    expect((await w.orca(['init', '--yes'], run)).stderr).toMatch(/sandbox cannot start[^]*--unsandboxed/);
    w.git('add', '.');
    w.git('commit', '-qm', 'Set up');
    for (const args of [
      ['exec', 'refused'],
      ['batch', 'backlog.md'],
    ]) {
      const { stdout, stderr } = await w.orca(args, run);
      const ending = stdout + stderr + (args[0] === 'batch' ? (await w.orca(['wait', 'last'], run)).stdout : '');
      expect(ending.replace(/\s+/g, ' ')).toMatch(/sandbox cannot start.*`orca init`/);
    }
    expect(w.simulator.requests).toEqual([]);

    expect(await w.ok(['init', '--unsandboxed'], run)).toContain('The verifier passed');
    expect(w.git('status', '--porcelain')).toBe('');
    expect((await w.exec(['edit'], run)).outcome).toMatchObject({ status: 'success', verified: true });
    const [id] = await w.spawn(['ask'], run);
    expect((await w.orca(['wait', id], run)).code).toBe(3);
    await w.ok(['approve', id], run);
    await w.ok(['wait', id], run);
    await w.ok(['merge', id], run);
    const batch = (await w.ok(['batch', 'backlog.md'], run)).trim();
    await w.ok(['wait', batch], run);
    await w.ok(['merge', batch], run);
    expect(w.git('ls-files', '*.txt')).toBe('ask.txt\nbatched.txt');

    // Where a sandbox works, the answer has no effect.
    await w.orca(['exec', '--verifier', 'touch ~/escaped; true', 'again']);
    expect(w.exists(join(w.env.HOME, 'escaped'))).toBe(false);
  },
);

test.skipIf(lacks('bwrap'))("on WSL, the Windows user's credentials are hidden", async () => {
  const home = '/mnt/c/Users/me';
  const steps = [bash(`grep -rh . ${home}`), call('read_file', { path: `${home}/.ssh/id` })];
  const w = await fleet((_, step) => steps[step]);
  for (const name of ['.ssh/id', 'AppData/Roaming/GitHub CLI/hosts.yml']) w.put(`../mnt/c/Users/me/${name}`, 'pelican');
  w.put('../mnt/c/Users/me/notes.txt', 'heron');
  await w.orca(['exec', 'go'], { under: [...HOST, '--unshare-user', '--bind', join(w.root, 'mnt'), '/mnt', '--'] });
  expect(w.told('go')).toContain('heron');
  expect(w.told('go')).not.toContain('pelican');
});

// Only root can leave a file of root's for another user, who must be able to run Orca.
test.skipIf(lacks('ssh') || !works(['unshare', '--mount', ...AS_DAEMON], process.execPath, BIN, '--version'))(
  "ssh starts in a view, though its config includes root's files",
  async () => {
    const w = await fleet((_, step) => [bash('ssh -TG example.invalid | grep -x "port 2222"')][step], { git: true });
    execFileSync('chown', ['-R', '1:1', w.root]);
    w.put('../ssh/ssh_config', 'Include /etc/ssh/ssh_config.d/*.conf\n');
    w.put('../ssh/ssh_config.d/50-system.conf', 'Match final all\n  Include policy\n');
    w.put('../ssh/policy', 'Port 2222\n');
    const mount = ['sh', '-c', 'mount --bind "$0" /etc/ssh && exec "$@"', join(w.root, 'ssh')];
    const run = { under: ['unshare', '--mount', ...mount, ...AS_DAEMON] };
    const [id] = await w.spawn(['go', '--mode', 'full-auto'], run);
    await w.orca(['wait', id], run);
    await w.ok(['daemon', 'stop'], run);
    expect(w.of(id, 'tool.call.completed')).toMatchObject([{ data: 'port 2222\n' }]);
  },
);

test("an older Orca's busy daemon is named as the reason that a command is unknown", async () => {
  const w = await fleet(() => undefined, { git: true, files: { 'backlog.md': '## one\nDo it.\n' } });
  mkdirSync(daemonPath(w.home), { recursive: true });
  const older = createServer((socket) => {
    const connection = rpcOver(socket);
    connection.onRequest('hello', () => ({ version: 'older', pid: process.pid }));
    connection.onRequest('stop', () => false);
    connection.listen();
  }).listen(daemonPath(w.home, 'socket'));
  onTestFinished(() => void older.close());
  const { code, stderr } = await w.orca(['batch', 'backlog.md']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('`orca daemon stop --force`')]);
});
