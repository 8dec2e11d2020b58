import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { bash, call, lacks, until, world } from './harness.ts';
import { DONE } from './requests.ts';

const notLinux = process.platform !== 'linux' || lacks('bwrap');
const SERVER = `require('http').createServer((_, reply) => (console.log('asked'), reply.end('served')))
  .listen(process.argv[2], '127.0.0.1', function () {
    require('fs').writeFileSync('up', JSON.stringify({ pid: process.pid, port: this.address().port }));
    console.log('\\x1b[1mListening\\x1b[0m on');
  });`;
const WAIT_FOR = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;
const get = async (url: string) => (await fetch(url)).text();

it.skipIf(notLinux)('lets the model wait for its server, poll it and kill it, and the user reach it', async () => {
  const name = `server-${randomUUID()}.cjs`;
  const script = [
    bash(`node ${name} 3917`, { background: true }),
    call('await_job', { job_id: 'job-1', until: 'EADDRINUSE|listening on', timeout_seconds: 30 }),
    ...Array.from({ length: 3 }, () => bash(`pgrep -cf ${name}`)),
    bash(`touch waiting; ${WAIT_FOR('seen')}`),
    bash(`pkill -f ${name}; echo killed $?`),
    DONE,
  ];
  const w = await world(script, { files: { [name]: SERVER } });
  const turn = w.exec(['go']);
  await until(() => w.exists('waiting'));

  const ask = `node -e "fetch('http://127.0.0.1:3917').then((reply) => reply.text()).then(console.log)"`;
  expect(await w.orca(['shell', 'last', '--', ask])).toMatchObject({ stdout: 'served\n' });
  const opened = w.start(['open', '--no-open']);
  await until(() => opened.output.stderr.includes('Ctrl-C'));
  expect(await get(opened.output.stdout.trim())).toBe('served');
  opened.child.kill();
  w.put('seen', '');

  const { of, outcome } = await turn;
  const [, awaited, ...rest] = of('tool.call.completed');
  expect(awaited?.message).toBe('job-1 is still running, and has printed that text.');
  expect(rest.map(({ data = '' }) => data)).toEqual(['1\n', '1\n', '1\n', '', 'killed 0\n']);
  expect([outcome.status, of('guardrail.tripped')]).toEqual(['success', []]);
  expect(w.sent(0)).toContain('ends when this session closes');
  expect((await w.orca(['open'])).stderr).toContain('Nothing listens');
});

it('makes a job of a command that times out, and counts its check as failed until it passes', async () => {
  const files = {
    'package.json': JSON.stringify({ scripts: { test: WAIT_FOR('go'), lint: WAIT_FOR('never') } }),
  };
  const script = [
    bash('npm test 2>&1 | tail -5', { timeout_seconds: 1 }),
    bash('npm run lint', { timeout_seconds: 1 }),
    bash('touch go'),
    // Polling goes on until the first job has ended.
    ...Array.from({ length: 100 }, () => bash('sleep 0.1')),
  ];
  const w = await world(
    ({ body }) => (JSON.stringify(body.messages).includes('job-1 ended with 0') ? DONE : (script.shift() ?? DONE)),
    { files },
  );
  const { of, outcome } = await w.exec(['go']);
  expect(of('tool.call.completed')[0]).toMatchObject({
    message: expect.stringContaining('goes on as job-1'),
    checks: [{ passed: false }],
  });
  expect(outcome).toMatchObject({ status: 'verification_failed', unresolved_failures: [{ name: 'npm run lint' }] });
});

it.skipIf(notLinux || lacks('ssh-keygen'))('explains a lost `source`, and a commit that cannot be signed', async () => {
  const commit = 'git commit -qm Signed --allow-empty';
  const script = [bash('source ./env.sh && cd tests'), bash('cd tests && ls'), bash(commit), DONE, DONE];
  const w = await world(script, { files: { 'env.sh': '', 'tests/a': '' }, git: true });
  const key = join(w.env.HOME, '.ssh/key');
  w.put(`${key}.pub`, '');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  for (const pair of [`user.signingkey ${key}.pub`, 'gpg.format ssh', 'commit.gpgsign true']) {
    w.git('config', ...pair.split(' '));
  }
  const [lost, used, unsigned] = (await w.exec(['go'])).of('tool.call.completed').map(({ message }) => message);
  expect.soft(lost).toContain('without this `source` and `cd`');
  expect.soft(used).toBe('Exit code 0.');
  expect.soft(unsigned).toMatch(/sandbox hides the user's keys.*"unsandboxed"/);
});

it('keeps services with --keep-services, and lets a rule allow a kill by name', async () => {
  const absent = `absent-${randomUUID()}`;
  const script = [
    bash('node server.cjs 0', { background: true }),
    bash(`${WAIT_FOR('up')}; pkill -f ${absent}; echo $?`),
    DONE,
  ];
  const config = `[[permissions.rules]]\ntool = "bash:unsandboxed"\npattern = "pkill *"\ndecision = "allow"`;
  const w = await world(script, { files: { 'server.cjs': SERVER }, config });
  const refused = await w.orca(['exec', '--keep-services', 'go']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('needs --mode full-auto') });

  const { of, code } = await w.exec(['--keep-services', '--mode', 'full-auto', 'go']);
  const { pid, port } = JSON.parse(w.read('up'));
  onTestFinished(() => void process.kill(pid));
  expect([code, of('tool.call.completed')[1]?.data]).toEqual([0, '1\n']);
  // It prints at each request, which a pipe with no reader would not let it survive.
  for (let asked = 0; asked < 3; asked++) expect(await get(`http://127.0.0.1:${port}`)).toBe('served');
});

it.skipIf(notLinux)('offers only a shell in under 3 KB, with the sandbox, rules, evidence and undo', async () => {
  const files = { 'a.txt': 'old', 'key.pem': 'private', 'package.json': '{"scripts":{"test":"exit 1"}}' };
  const script = [
    bash('echo new > a.txt; grep -r . .; touch ~/outside'),
    bash('npm test'),
    DONE,
    DONE,
    bash('ls'),
    DONE,
    DONE,
  ];
  const config = 'toolset = "shell"\n[[permissions.rules]]\ntool = "read_file"\npattern = "*.pem"\ndecision = "deny"';
  const w = await world(script, { files, config });
  const { id, outcome } = await w.exec(['go']);
  const { tools = [], messages } = w.simulator.requests[0]!.body;
  expect(tools.map((tool: { function: { name: string } }) => tool.function.name)).toEqual([
    'bash',
    'await_job',
    'stop_job',
    'update_goal',
  ]);
  expect(Buffer.byteLength(JSON.stringify([tools, messages[0].content]))).toBeLessThan(3000);
  expect(JSON.stringify(tools) + w.sent(0)).not.toMatch(/_file|update_plan/);
  expect(w.sent()).not.toContain('private');
  expect(w.exists(join(w.env.HOME, 'outside'))).toBe(false);
  expect(outcome).toMatchObject({ status: 'verification_failed', files_changed: ['a.txt'] });
  await w.orca(['undo', id]);
  expect(w.read('a.txt')).toBe('old');

  w.put(join(w.home, 'config.toml'), '');
  expect((await w.exec(['--resume', id, 'more'])).of('tool.call.completed')).toMatchObject([{ status: 'success' }]);
  expect((await w.orca(['exec', '--resume', id, '--toolset', 'standard', 'more'])).stderr).toContain(
    'keeps the toolset',
  );
});
