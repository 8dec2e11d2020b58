import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, fleet, latch, NEVER } from './background.ts';
import { bash, call, parseEvents, until, write } from './harness.ts';

const REFUSED = { fault: { type: 'http', status: 401 } } as const;

test('a bare wait answers once for each spawned session, even one that has already failed', async () => {
  const w = await fleet((prompt) => ({ bad: REFUSED, slow: { ...DONE, hold: NEVER } })[prompt]);
  const [good, bad, slow] = await w.spawn(['good', 'bad', 'slow']);
  await Promise.all([good, bad].map((id) => w.reaches(id, 'session.completed')));
  expect((await w.orca(['wait', '--timeout', '0.1'])).code).toBe(124);
  await w.ok(['cancel', slow]);
  const first = await w.orca(['wait']);
  expect(first.code).toBe(1);
  expect(first.stdout).toMatch(new RegExp(`${bad} +failed`));
  expect(first.stderr).toMatch(/HTTP 401/);
  expect(await w.ok(['wait'])).toBe('');
  expect((await w.orca(['wait', good, bad.slice(0, 6)])).code).toBe(1);

  await w.ok(['resume', bad]);
  await w.reaches(bad, 'session.completed', 2);
  expect((await w.orca(['wait'])).code).toBe(1);
  // A resume that names no flag changes none, such as --off-peak.
  expect(w.of(bad, 'settings.changed')).toEqual([]);
});

test('send is journalled at once, steers a busy session, and starts a turn on an idle one', async () => {
  const finish = latch();
  const w = await fleet((_, step) => (step === 0 ? { ...DONE, hold: finish.opened } : DONE));
  const [id] = await w.spawn(['task']);
  await until(() => w.simulator.requests.length);
  await w.ok(['send', id, 'use', 'tabs']);
  expect(w.of(id, 'steering.queued')).toEqual([{ text: 'use tabs' }]);
  expect((await w.orca(['send', id, 'x', '--max-wall-time-secs', '9999999999'])).stderr).toContain('Too big');
  expect((await w.orca(['wait', id, '--timeout', '0.1'])).code).toBe(124);
  expect(await w.row(id)).toMatchObject({ state: 'thinking.streaming', status: null, cwd: w.cwd, branch: null });

  finish.open();
  await w.ok(['wait', id]);
  expect(w.told('task')).toContain('use tabs');
  await w.ok(['send', 'last', 'now the docs']);
  await w.ok(['wait', id]);
  expect(w.of(id, 'turn.started').map(({ prompt }) => prompt)).toEqual(['task', 'now the docs']);
  expect(await w.row(id)).toMatchObject({ id, title: 'task', state: 'idle', status: 'success', steps: 3 });
});

test('approve, deny and an answer each return only once the old request is gone', async () => {
  const steps = [
    write('a.txt', 'a'),
    write('b.txt', 'b'),
    call('ask_user', { question: 'Which port?' }),
    write('c.txt', 'c'),
  ];
  const w = await fleet((prompt, step) => (prompt === 'task' ? steps[step] : DONE));
  const [id] = await w.spawn(['task', '--mode', 'suggest']);
  await w.ok(['wait', ...(await w.spawn(['newer']))]);
  const asked = async () => {
    const { code, stdout } = await w.orca(['wait', id, '--json']);
    expect(code).toBe(3);
    return JSON.parse(stdout)[0].approval.id;
  };
  expect(await asked()).toBe('a1');
  expect((await w.ok(['ps'])).split('\n')[1]).toMatch(new RegExp(`^${id} +needs approval`));
  // Answering a busy session needs no key.
  await w.ok(['approve', id], { env: { DEEPSEEK_API_KEY: '' } });
  expect(await asked()).toBe('a2');
  expect((await w.orca(['approve', id, '--request', 'a1'])).stderr).toContain('no longer open');
  await w.ok(['deny', id, 'not', 'that']);
  expect(await asked()).toBe('a3');
  expect((await w.orca(['approve', id])).stderr).toContain('asked a question');
  await w.ok(['send', id, '8123']);
  expect(await asked()).toBe('a4');
  await w.ok(['resume', id, '--mode', 'auto-edit']);
  await w.ok(['wait', id]);

  expect(['a.txt', 'b.txt', 'c.txt'].map(w.exists)).toEqual([true, false, true]);
  expect(w.told('task')).toMatch(/not that.*8123/);
  expect((await w.orca(['deny', id])).stderr).toContain('not waiting');
});

test("cancel ends the session's commands, and resume goes on", async () => {
  const w = await fleet((_, step) => [bash('while :; do echo . >> beat; sleep 0.02; done')][step]);
  const [id] = await w.spawn(['task', '--mode', 'full-auto']);
  await until(() => w.exists('beat'));
  expect((await w.orca(['rm', id])).stderr).toContain('is in a turn');
  await w.ok(['cancel', id]);
  const beats = w.read('beat');
  expect((await w.orca(['wait', id])).code).toBe(130);
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
  expect(w.read('beat')).toBe(beats);
  expect(w.of(id, 'session.completed').map(({ status }) => status)).toEqual(['cancelled', 'success']);
});

test('logs shows raw replies and repairs, export gives the very bytes sent, and a fork starts from them', async () => {
  const plan = [
    { step: 'Read', status: 'completed' },
    { step: 'Say', status: 'pending' },
  ];
  const steps = [
    { reasoning: 'Look “first” \u2028', ...call('read_file', '{"path": "a.txt",}') },
    call('update_plan', { plan }),
  ];
  const w = await fleet((_, step) => steps[step], { files: { 'a.txt': 'héllo 🐋\n' } });
  const [id] = await w.spawn(['task', '--verifier', 'true', '--mode', 'full-auto']);
  expect(await w.ok(['logs', id, '--follow'])).toContain('Done.');
  expect(await w.ok(['logs', id, '-v'])).toMatch(
    /step 1 .*context[^]*raw call: read_file {"path": "a.txt",}[^]*repaired/,
  );
  expect(parseEvents(await w.ok(['logs', id, '--json']))).toEqual(w.events(id));
  expect(await w.ok(['ps'])).toMatch(/success +1\/2 +- +passed, 1 caution +\$0\.\d+ +\d+\w +task/);

  const sent = w.simulator.requests.map(({ raw }) => raw);
  expect([await w.ok(['export', id, '--step', '2']), await w.ok(['export', id])]).toEqual([sent[1], sent.at(-1)]);
  expect((await w.orca(['export', id, '--step', '40'])).stderr).toContain(`steps 1 to ${sent.length}`);

  const fork = (await w.ok(['fork', id, '--step', '1'])).trim();
  expect(await w.row(fork)).toMatchObject({ steps: 1, cost_usd: 0 });
  await w.ok(['send', fork, 'another way']);
  await w.ok(['wait', fork]);
  const before = w.simulator.requests[1]?.body.messages ?? [];
  expect(w.simulator.requests[sent.length]?.body.messages.slice(0, before.length)).toEqual(before);
});

test('a running exec session is listed and followed, and nothing else may write to it', async () => {
  const finish = latch();
  const w = await fleet(() => ({ ...DONE, hold: finish.opened }));
  const exec = w.exec(['task']);
  await until(async () => (await w.ps())[0]?.state === 'thinking.streaming');
  const follow = w.start(['logs', 'last', '--follow']);
  const wait = w.orca(['wait', 'last']);
  const commands = [
    ['send', 'last', 'x'],
    ['cancel', 'last'],
    ['approve', 'last'],
    ['rm', 'last'],
    ['exec', '--continue', 'x'],
  ];
  for (const refused of await Promise.all(commands.map((args) => w.orca(args)))) {
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('open in another process') });
  }
  expect(await w.ok(['export', 'last'])).toBe(w.simulator.requests[0]?.raw);
  finish.open();

  const { id, events } = await exec;
  expect([(await follow.done).stdout, (await wait).code]).toEqual([expect.stringContaining('Done.'), 0]);
  expect(w.events(id)).toEqual(events.filter(({ type }) => !type.endsWith('.delta')));
});

test('exec cannot take a session from the daemon, and rm --force ends one that is busy', async () => {
  const w = await fleet(() => ({ ...DONE, hold: NEVER }));
  const [id] = await w.spawn(['task']);
  expect((await w.orca(['exec', '--resume', id, 'x'])).stderr).toContain('open in another process');
  await w.ok(['rm', id, '--force']);
  expect(await w.ps()).toEqual([]);
  expect((await w.orca(['logs', id])).stderr).toContain('No session matches');
});

test('--tasks is one prompt a line, however the file was saved', async () => {
  const w = await fleet(() => DONE, {
    files: { 'tasks.txt': Buffer.from('\ufeffone, “quoted”\r\n\r\n  two\t\rthree\n', 'utf16le'), 'blank.txt': '\n \n' },
  });
  const ids = await w.spawn(['--tasks', 'tasks.txt']);
  expect(ids.map((id) => w.of(id, 'turn.started')[0]?.prompt)).toEqual(['one, “quoted”', 'two', 'three']);
  const [piped] = await w.spawn(['-'], { input: 'two\nlines\n' });
  expect(w.of(piped, 'turn.started')[0]?.prompt).toBe('two\nlines');
  execFileSync('mkfifo', ['pipe'], { cwd: w.cwd });
  const [[listed]] = await Promise.all([w.spawn(['--tasks', 'pipe']), writeFile(`${w.cwd}/pipe`, 'four\n')]);
  expect(w.of(listed, 'turn.started')[0]?.prompt).toBe('four');
  expect((await w.orca(['spawn', '--tasks', '.'])).stderr).toMatch(/^.*Cannot read \.: .*directory.*\n$/);
  expect((await w.orca(['spawn', '--tasks', '-'], { input: 'x\n'.repeat(3 << 20) })).stderr).toContain('4 MiB. Split');
  expect((await w.orca(['spawn', '--tasks', 'blank.txt'])).stderr).toContain('holds no prompts');
  expect((await w.orca(['spawn', '--tasks', 'gone.txt'])).stderr).toContain('There is no file');
});

test('a bad cached summary is rebuilt, and a damaged journal hides no other session', async () => {
  const w = await fleet(() => DONE);
  const [first, second] = await w.spawn(['one', 'two']);
  await w.ok(['wait']);
  await w.ok(['daemon', 'stop']);
  const row = await w.row(first);
  const cache = join(dirname(w.journal(first)), 'summary.json');
  const cached = JSON.parse(readFileSync(cache, 'utf8'));
  writeFileSync(cache, JSON.stringify({ ...cached, summary: { ...cached.summary, plan: null } }));
  writeFileSync(w.journal(second), readFileSync(w.journal(second), 'utf8').replace('\n', '\nnonsense\n'));

  const { stdout, stderr } = await w.orca(['ps', '--json']);
  expect(JSON.parse(stdout)).toEqual([row]);
  expect(stderr).toContain('damaged at line 2');
  expect((await w.orca(['rm', second, first])).code).toBe(1);
  await w.ok(['rm', second, '--force']);
  expect(await w.ps()).toEqual([]);
});

test("a conflict leaves the user's checkout alone, and the session resolves it", async () => {
  const w = await fleet(
    (_, step) => [bash('cat node_modules/dep/index.js > a.txt'), DONE, bash('echo both > a.txt')][step],
    {
      git: true,
      files: { 'a.txt': 'base\n', '.gitignore': 'node_modules\n', 'node_modules/dep/index.js': 'theirs\n' },
    },
  );
  w.put('a.txt', 'ours\n');
  const spawned = await w.orca(['spawn', 'task', '--mode', 'full-auto']);
  const id = spawned.stdout.trim();
  expect(spawned.stderr).toContain('without your uncommitted changes');
  await w.ok(['wait']);
  expect(await w.ok(['diff', id])).toContain('-base\n+theirs');
  expect((await w.orca(['rm', id])).stderr).toContain('unmerged work');

  w.git('commit', '-qam', 'Ours');
  const head = w.git('rev-parse', 'HEAD');
  expect(await w.orca(['merge', id])).toMatchObject({ code: 1, stderr: expect.stringContaining('--resolve') });
  await w.ok(['merge', id, '--resolve']);
  await w.ok(['wait']);
  expect([w.read('a.txt'), w.git('status', '--porcelain'), w.git('rev-parse', 'HEAD')]).toEqual(['ours\n', '', head]);
  await w.ok(['merge', id]);
  expect(w.read('a.txt')).toBe('both\n');
  expect(await w.ok(['ps'])).toContain('merged');
  await w.ok(['rm', id]);
  expect(w.git('branch', '--list', 'orca/*')).toBe('');
});
