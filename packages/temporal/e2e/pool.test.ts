import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { demandKey } from './key-proxy.ts';
import { bash, DONE, freePort, KEY, SETUP, startPool, type TestPool, until } from './pool.ts';

let pool: TestPool;

beforeAll(async () => {
  pool = await startPool({ '.gitignore': 'node_modules\n.env\n', 'list.txt': 'start\n', 'package-lock.json': '{}' });
  pool.put('.env', 'LOCAL=1');
  pool.machine('user', { config: SETUP });
});
afterAll(() => pool?.close());
beforeEach(() => onTestFailed(() => console.error(pool.logs())));

async function bothWorkers() {
  const down = ['one', 'two'].filter((name) => {
    const child = pool.workers.get(name)?.child;
    return child?.exitCode !== null || child.signalCode !== null;
  });
  await Promise.all(down.map((name) => pool.startWorker(name)));
}

/** Starts a session that writes a file, and whose second request is held until `release`. */
async function held(prompt: string) {
  let release = () => {};
  const hold = new Promise<void>((resolve) => (release = resolve));
  const id = await pool.spawn(
    prompt,
    (step) => [bash('echo a >> log.txt'), { ...bash('echo b >> log.txt'), hold }][step] ?? DONE,
  );
  const { worker } = await until('the first step', async () => {
    const summary = await pool.summary(id);
    return summary.diff.files === 1 ? summary : undefined;
  });
  return { id, release, name: worker as string, worker: pool.workers.get(worker as string)! };
}

/** One turn, with each command's effect there once. */
const WHOLE = { turns: ['turn.started', 'session.completed'], log: 'a\nb' };

async function outcome(id: string) {
  await pool.must('wait', id);
  const types = (await pool.events(id)).map(({ type }) => type);
  const turns = types.filter((type) => /^(turn.started|session.completed)$/.test(type));
  return { turns, log: pool.git('show', `orca/${id}/work:log.txt`) };
}

const takenFrom = (id: string, name: string) =>
  until('a takeover', async () => ![name, null].includes((await pool.summary(id)).worker ?? null));

it('says what is missing: the settings, the server, the remote or a worker', async () => {
  const fails = async (remote: object) => {
    const { code, stderr } = await pool.orca(['spawn', '--remote', 'Task'], pool.machine('lost', { remote }));
    expect(code).toBe(1);
    return stderr;
  };
  expect(await fails({ temporal: `127.0.0.1:${await freePort()}` })).toContain('Cannot use the Temporal server');
  expect(await fails({ git: join(pool.root, 'none.git') })).toContain('Cannot use the git remote');
  expect(await fails({ namespace: 'none' })).toMatch(/Namespace none is not found/);

  const { stdout, stderr } = await pool.orca(['spawn', '--remote', 'Nobody serves this']);
  const id = stdout.trim();
  expect(stderr).toContain('No worker serves the queue orca');
  expect(await pool.summary(id)).toMatchObject({ status: null, worker: null, hold: { reason: 'queued' } });
  const found = JSON.parse((await pool.orca(['doctor', '--json'])).stdout) as { name: string; status: string }[];
  expect(found.slice(-3).map(({ name, status }) => `${name} ${status}`)).toEqual([
    'temporal ok',
    'remote ok',
    'workers failed',
  ]);
  await pool.must('cancel', 'last');
  expect((await pool.orca(['wait', id])).code).toBe(130);
  await pool.must('resume', id);
  await bothWorkers();
  await pool.must('wait', id);
});

it('runs, follows up, merges and removes a session, and keeps its secrets', async () => {
  await bothWorkers();
  const replies = [
    bash('cat node_modules/stamp > stamp.txt; env > env.txt; git add stamp.txt; git commit -qm Stamp'),
    DONE,
    bash('rm env.txt; echo two > two.txt'),
  ];
  let told = '';
  const id = await pool.spawn(
    'A private prompt',
    (step, sent) => ((told = sent), replies[step] ?? DONE),
    '--mode',
    'full-auto',
    '--verifier',
    'test -s stamp.txt',
  );
  expect(await pool.must('logs', id, '--follow')).toContain('allows at most auto-edit mode');
  const summary = await pool.summary(id);
  expect(summary).toMatchObject({ status: 'success', verifier: 'passed', mode: 'auto-edit', diff: { files: 2 } });
  expect(await pool.must('ps')).toMatch(new RegExp(`WORKER[^]*${id}.* ${summary.worker} `));
  expect(told).toMatch(/ignored files \(\.env\)/);
  expect(await pool.must('diff', id)).toContain('+HOME=');
  expect(pool.git('--git-dir', pool.bare, 'log', '--all', '-p')).not.toContain(KEY);

  const token = 'dummy0deepQx7Lm2Vb9Tz4';
  pool.put('deep/.env', `DEEP_TOKEN=${token}\n`);
  await pool.must('send', id, `More, with ${token}`);
  await pool.must('wait', id);
  expect(told).toContain('More, with [secret hidden: DEEP_TOKEN]');
  expect(pool.git('--git-dir', pool.bare, 'log', '--all', '-p')).not.toContain(token);
  const history = (await pool.temporal('workflow', 'show', '-w', id, '-o', 'json')).stdout;
  const payloads = [...history.matchAll(/"data":\s*"([^"]*)"/g)].map(([, data = '']) => atob(data));
  expect(payloads).toContain(`"${id}"`);
  expect(payloads.filter((each) => ![`"${id}"`, '10', 'true', 'false'].includes(each))).toEqual([]);

  expect((await pool.orca(['exec', '--resume', id, 'Here'])).stderr).toContain('runs on workers');
  expect((await pool.orca(['rm', id])).stderr).toContain('unmerged work');
  await pool.must('merge', id);
  expect([pool.git('ls-files', '*.txt'), pool.git('log', '--format=%s')]).toEqual([
    'list.txt\nstamp.txt\ntwo.txt',
    expect.stringContaining('Stamp'),
  ]);
  expect((await pool.summary(id)).merged).toBe(true);
  await pool.must('rm', id);
  expect(pool.git('ls-remote', pool.bare)).not.toContain(id);
});

it('lands a batch, and sends a conflict back to a worker', async () => {
  await bothWorkers();
  const resolve = bash("printf 'start\\nleft\\nright\\n' > list.txt");
  for (const side of ['left', 'right'])
    pool.plays.set(`Add ${side}`, (step) => [bash(`echo ${side} >> list.txt`), DONE, resolve][step] ?? DONE);
  pool.plays.set('Copy the list', (step) => [bash('cp list.txt copy.txt')][step] ?? DONE);
  pool.put('../backlog.md', '## left\nAdd left\n## right\nAdd right\n## copy\nafter: left, right\nCopy the list\n');
  const batch = await pool.must('batch', '--remote', '--verifier', '! grep -q "<<<" list.txt', '../backlog.md');
  await pool.must('wait', batch);
  const { branch, tasks } = JSON.parse(await pool.must('ps', batch, '--json'));
  expect(tasks.map(({ state }: { state: string }) => state)).toEqual(['landed', 'landed', 'landed']);
  expect(pool.git('show', `${branch}:copy.txt`)).toBe('start\nleft\nright');
});

it('holds no worker while it waits for an approval', async () => {
  await bothWorkers();
  const id = await pool.spawn('Ask first', (step) => [bash('echo yes > asked.txt')][step] ?? DONE, '--mode', 'suggest');
  expect((await pool.orca(['wait', id])).code).toBe(3);
  await until('its workflow to end', async () =>
    /COMPLETED/i.test((await pool.temporal('workflow', 'describe', '-w', id)).stdout),
  );
  await pool.must('approve', id);
  await pool.must('wait', id);
  expect(pool.git('show', `orca/${id}/work:asked.txt`)).toBe('yes');
});

it('steers and cancels a turn', async () => {
  await bothWorkers();
  const id = await pool.spawn('Never end', () => bash(`sleep 1; echo ${Math.random()} >> ticks.txt`));
  await until('a step', async () => (await pool.summary(id)).steps > 0);
  await pool.must('send', id, 'Take the other road');
  await until('the steering', () => pool.simulator.requests.at(-1)?.raw.includes('Take the other road'));
  await pool.must('cancel', id);
  expect((await pool.summary(id)).status).toBe('cancelled');
  expect((await pool.events(id)).filter(({ type }) => type === 'steering.queued')).toHaveLength(1);
});

it('hands a turn over at the end of its step on SIGTERM', async () => {
  await bothWorkers();
  const { id, release, name, worker } = await held('Be handed over');
  worker.child.kill('SIGTERM');
  await until('the signal', () => worker.output.stderr.includes('Handing'));
  release();
  expect(await worker.done).toMatchObject({ code: 0, stderr: expect.stringContaining(`${id} handed over`) });
  expect(await outcome(id)).toEqual(WHOLE);
  expect((await pool.summary(id)).worker).not.toBe(name);
});

it('goes on after kill -9 of its worker', async () => {
  await bothWorkers();
  const { id, release, name, worker } = await held('Survive a kill');
  worker.child.kill('SIGKILL');
  await takenFrom(id, name);
  release();
  expect(await outcome(id)).toEqual(WHOLE);
});

it('never runs a call with outside effects twice', async () => {
  await bothWorkers();
  const outside = join(pool.root, 'outside.txt');
  // The command ends with its worker.
  const command = bash(`echo sent >> ${outside}; while echo .; do sleep 1; done`, { permission: 'unsandboxed' });
  const id = await pool.spawn('Reach outside', (step) => [command][step] ?? DONE);
  expect((await pool.orca(['wait', id])).code).toBe(3);
  await pool.must('approve', id);
  await until('the call', () => existsSync(outside));
  pool.workers.get((await pool.summary(id)).worker as string)!.child.kill('SIGKILL');
  expect((await pool.orca(['wait', id])).code).toBe(5);
  await pool.must('resume', id);
  await pool.must('wait', id);
  expect(pool.simulator.requests.at(-1)?.raw).toContain('Outcome unknown');
  expect(readFileSync(outside, 'utf8')).toBe('sent\n');
});

it('takes nothing from a worker that was frozen and thaws', async () => {
  await bothWorkers();
  const { id, release, name, worker } = await held('Survive a freeze');
  worker.child.kill('SIGSTOP');
  await takenFrom(id, name);
  release();
  expect(await outcome(id)).toEqual(WHOLE);
  const refs = () => pool.git('ls-remote', pool.bare, `refs/orca/*${id}*`);
  const before = refs();
  worker.child.kill('SIGCONT');
  await until('the thawed worker to give up', () => worker.output.stderr.includes(`${id} dropped`));
  expect([refs(), before]).toEqual([before, expect.stringContaining('journal')]);
});

it('goes on after a restart of the server', async () => {
  await bothWorkers();
  const { id, release } = await held('Survive a restart');
  await pool.restartServer();
  release();
  expect(await outcome(id)).toEqual(WHOLE);
  await pool.must('send', id, 'Once more');
  await pool.must('wait', id);
});

/** Self-signed, and good for both ends. */
function certificate() {
  const [key, cert] = [join(pool.root, 'key.pem'), join(pool.root, 'cert.pem')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  const leaf = ['-addext', 'basicConstraints=critical,CA:FALSE', '-keyout', key, '-out', cert];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...leaf], { stdio: 'pipe' });
  return { key, cert, pair: { key: readFileSync(key), cert: readFileSync(cert) } };
}

it('reaches a server that demands mutual TLS', async () => {
  const { key, cert, pair } = certificate();
  // The development server has no TLS of its own.
  const front = createServer({ ...pair, ca: pair.cert, requestCert: true, ALPNProtocols: ['h2'] }, (socket) =>
    pipeline(socket, connect(pool.port, '127.0.0.1'), socket, () => {}),
  );
  const port = await freePort();
  onTestFinished(() => void front.close());
  await once(front.listen(port, '127.0.0.1'), 'listening');

  const bare = { temporal: `localhost:${port}`, queue: 'secure', tls_ca: cert };
  const refused = await pool.orca(['spawn', '--remote', 'Task'], pool.machine('stranger', { remote: bare }));
  expect(refused.stderr).toContain('Cannot use the Temporal server');
  const remote = { ...bare, tls_cert: cert, tls_key: key };
  await pool.startWorker('secure', { remote });
  const member = pool.machine('member', { remote });
  const id = (await pool.orca(['spawn', '--remote', 'Task'], member)).stdout.trim();
  expect(await pool.orca(['wait', id], member)).toMatchObject({ code: 0 });
});

it('reaches a server that demands an API key, and hides that key from commands', async () => {
  const { cert, pair } = certificate();
  const secret = 'pool-secret-0123456789';
  const port = await demandKey(secret, pair, pool.port);
  const remote = { temporal: `localhost:${port}`, queue: 'keyed', tls_ca: cert, api_key_env: 'POOL_PASS' };
  const member = { ...pool.machine('keyed-member', { remote }), POOL_PASS: secret };
  const refused = await pool.orca(['spawn', '--remote', 'Task'], { ...member, POOL_PASS: 'another' });
  expect(refused.stderr).toMatch(/Cannot use the Temporal server.*UNAUTHENTICATED/);

  await pool.startWorker('keyed', { remote, variables: { POOL_PASS: secret } });
  pool.plays.set('List variables', (step) => [bash('env | tee env.txt')][step] ?? DONE);
  const id = (await pool.orca(['spawn', '--remote', 'List variables'], member)).stdout.trim();
  expect(await pool.orca(['wait', id], member)).toMatchObject({ code: 0 });
  const sent = pool.simulator.requests.at(-1)?.raw;
  expect(sent).toContain('HOME=');
  expect(sent).not.toContain('POOL_PASS');
});

it('runs a team on a worker', async () => {
  await bothWorkers();
  const spawn = { name: 'spawn_teammate', arguments: { name: 'helper', description: 'Helps', prompt: 'Write.' } };
  pool.plays.set('In this team you are helper', (step) => [bash('echo team > team.txt')][step] ?? DONE);
  const id = await pool.spawn('Lead a team', (step) => [{ calls: [spawn] }][step] ?? DONE, '--team');
  await pool.must('wait', id);
  expect(await pool.must('diff', id)).toContain('+team');
});
