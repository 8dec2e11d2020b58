import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, it } from 'vitest';
import { DONE, latch, NEVER } from './background.ts';
import { batches, FILES } from './batches.ts';
import { bash, call, until, write } from './harness.ts';

it('takes twelve tasks, with a dependency, a conflict and a clash, to main in three commands', async () => {
  const appends = (line: string) => [bash(`echo ${line} >> log`), DONE, bash("printf 'start\\nleft\\nright\\n' > log")];
  const mend = bash('echo subtotal > tax.uses');
  const w = await batches({
    left: appends('left'),
    right: appends('right'),
    rename: [bash('echo subtotal > names'), DONE, mend],
    tax: [bash('echo total > tax.uses'), DONE, mend],
    copy: [bash('cp t0.txt copy.txt'), { text: 'Copied it. I did not check its encoding.' }],
  });
  const start = w.git('rev-parse', 'HEAD');
  const plain = Array.from({ length: 7 }, (_, at) => `t${at}`);
  const id = await w.batch(['copy after t0', 'left', 'right', 'rename', 'tax', ...plain]);
  const screen = await w.ok(['wait', id]);
  expect(screen).toMatch(
    /success.*12 landed.*sent back once.*reports\n {2}copy: Copied it\. I did not check its encoding\..*Cost: \$.*orca merge/s,
  );
  expect([w.git('rev-parse', 'HEAD'), w.git('status', '--porcelain')]).toEqual([start, '']);
  const listing = await w.ok(['ps']);
  expect(listing).toContain(id);
  expect([listing.match(/ {2}landed {2}/g)?.length, listing.includes('  merged  ')]).toEqual([12, false]);
  expect(await w.ok(['diff', id])).toContain('+++ b/copy.txt');
  await w.ok(['merge', id]);
  expect((await w.ok(['ps'])).match(/ {2}merged {2}/g)).toHaveLength(12);

  expect(['log', 'names', 'tax.uses', 'copy.txt'].map(w.read)).toEqual([
    'start\nleft\nright\n',
    'subtotal\n',
    'subtotal\n',
    't0',
  ]);
  const { tasks, branch, cost_usd, status } = await w.summary(id);
  expect([status, w.git('rev-parse', branch)]).toEqual(['success', w.git('rev-parse', 'main')]);
  expect(w.git('log', '--format=%s', `${start}..`).split('\n').sort()).toEqual(
    tasks.map(({ name }) => `Do ${name}`).sort(),
  );
  expect(tasks.filter(({ send_backs }) => send_backs > 0)).toHaveLength(2);
  expect(w.told('Do tax.') + w.told('Do rename.')).toContain('no such name: total');
  expect(await w.ok(['logs', id])).toMatch(/conflicts in log.*sent back/s);
  const sessions = await w.ps();
  expect(cost_usd).toBeCloseTo(
    sessions.reduce((sum, each) => sum + each.cost_usd, 0),
    9,
  );
  expect(sessions.filter(({ merged, batch }) => merged && batch === id)).toHaveLength(12);
  expect(readdirSync(join(w.home, 'runtime/worktrees'))).toEqual([]);

  await w.ok(['rm', 'last']);
  expect([await w.ps(), w.git('for-each-ref', '--format=%(refname)')]).toEqual([[], 'refs/heads/main']);
});

it('refuses a cycle, and a red start, before anything is spent', async () => {
  const w = await batches({}, { files: { ...FILES, 'old.uses': 'gone' } });
  w.put('../cycle.md', '\ufeff## a\r\nafter: b\r\nA\r\n## b\r\nafter: a\r\nB\r\n');
  expect(await w.orca(['batch', '../cycle.md'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a after b after a'),
  });
  const id = await w.batch(['a']);
  expect(await w.orca(['wait'])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/already fails.*no such name: gone/s),
  });
  expect([await w.states(id), w.simulator.requests]).toEqual([{ a: 'waiting' }, []]);
});

it('holds a task that deleted a test, skips past a failure, and picks both up again', async () => {
  const w = await batches({
    drop: [bash('rm test/a.test.js')],
    stuck: [bash('true'), bash('true; true'), DONE, bash('touch mended')],
  });
  const id = await w.batch(['drop', 'stuck', 'later after stuck', 'fine'], ['--max-steps', '2']);
  const { code, stdout } = await w.orca(['wait', id]);
  expect([code, stdout]).toEqual([4, expect.stringMatching(/drop held: Deleted the test file.*stuck failed/s)]);
  expect(await w.states(id)).toEqual({ drop: 'held', stuck: 'failed', later: 'skipped', fine: 'landed' });
  expect((await w.orca(['rm', id])).stderr).toContain('unmerged work');

  const [drop, stuck] = (await w.summary(id)).tasks.map(({ session_id }) => session_id as string);
  await w.ok(['send', stuck!, 'Try this.', '--max-steps', '9']);
  await w.ok(['wait', stuck!]);
  await w.ok(['resume', id]);
  expect((await w.orca(['wait', id])).code).toBe(3);
  await w.ok(['approve', drop!]);
  await w.ok(['wait', id]);

  w.put('late.uses', 'gone');
  w.git('add', '.');
  w.git('commit', '-qm', 'Break it');
  expect((await w.orca(['merge', id])).code).toBe(2);
  w.git('revert', '--no-edit', 'HEAD');
  await w.ok(['merge', id]);
  expect(['mended', 'later.txt', 'test/a.test.js'].map(w.exists)).toEqual([true, true, false]);
});

it('exits 3 while a session asks, and goes on once it is answered', async () => {
  const w = await batches({ a: [call('ask_user', { question: 'Which one?' }), write('a.txt', 'a')] });
  const id = await w.batch(['a', 'b after a'], ['--mode', 'auto-edit']);
  expect(await w.orca(['wait', id])).toMatchObject({ code: 3, stdout: expect.stringContaining('a asks: Which one?') });
  await w.ok(['send', (await w.summary(id)).tasks[0]!.session_id!, 'The first.']);
  await w.ok(['wait', id]);
});

it('stops at its cap, and goes on only under a higher one', async () => {
  // The cap may cut off the first call before it runs.
  const w = await batches({ a: [write('a.txt', 'a'), write('a.txt', 'b')] }, { config: 'max_parallel_sessions = 1' });
  const id = await w.batch(['a', 'b', 'c'], ['--max-batch-cost-usd', '0.000001']);
  expect((await w.orca(['wait', id])).code).toBe(4);
  expect(w.simulator.requests.length).toBeLessThanOrEqual(2);
  expect((await w.orca(['resume', id])).stderr).toContain('Give a higher --max-batch-cost-usd');
  await w.ok(['resume', id, '--max-batch-cost-usd', '1']);
  await w.ok(['wait', id]);
});

it('loses no task to a kill, a shutdown or a cancel, and lands none twice', async () => {
  const release = latch();
  let hangs = true;
  const w = await batches({ b: [write('b.txt', 'b'), () => (hangs ? NEVER : release.opened.then(() => DONE))] });
  const id = await w.batch(['a', 'b after a', 'c after b']);
  const stops = [
    [() => w.kill(), 5, 'Orca stopped'],
    [() => w.ok(['daemon', 'stop', '--force']), 5, 'shut down'],
    [() => w.ok(['cancel', id]), 130, 'Cancelled'],
  ] as const;
  for (const [at, [stop, code, why]] of stops.entries()) {
    await until(() => w.requests('Do b.').length === at + 2);
    await stop();
    expect(await w.orca(['wait', id])).toMatchObject({ code, stdout: expect.stringContaining(why) });
    expect(await w.states(id)).toEqual({ a: 'landed', b: 'waiting', c: 'waiting' });
    hangs = at < 2;
    await w.ok(['resume', id]);
  }
  release.open();
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(w.git('log', '--format=%s').split('\n')).toEqual(['Do c', 'Do b', 'Do a', 'Start']);
  expect(existsSync(join(w.home, 'runtime/scratch', `${id}-verify`))).toBe(false);
});

it('never moves a branch that the user has checked out, and builds on what they add to it', async () => {
  const release = latch();
  const w = await batches({ a: [() => release.opened.then(() => write('a.txt', 'a'))] });
  const id = await w.batch(['a']);
  await until(() => w.requests('Do a.').length > 0);
  w.git('switch', '-q', (await w.summary(id)).branch);
  release.open();
  expect(await w.orca(['wait', id])).toMatchObject({ code: 1, stdout: expect.stringContaining('checked out') });
  w.git('commit', '-q', '--allow-empty', '-m', 'Mine');
  w.git('switch', '-q', 'main');
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(w.git('log', '--format=%s').split('\n')).toEqual(['Do a', 'Mine', 'Start']);
});

it('is taken up by `resume --all` after a kill, but not after a cancel', async () => {
  let hangs = true;
  const hanging = (name: string) => [write(`${name}.txt`, name), () => (hangs ? NEVER : Promise.resolve(DONE))];
  const w = await batches({ a: hanging('a'), b: hanging('b') });
  const [killed, cancelled] = [await w.batch(['a']), await w.batch(['b'])];
  await until(() => w.requests('Do a.').length + w.requests('Do b.').length === 4);
  await w.ok(['cancel', cancelled]);
  expect((await w.orca(['wait', cancelled])).code).toBe(130);
  await w.kill();
  hangs = false;
  await w.ok(['resume', '--all']);
  await w.ok(['wait', killed]);
  expect([await w.states(killed), await w.states(cancelled)]).toEqual([{ a: 'landed' }, { b: 'waiting' }]);
  expect(w.requests('Do b.')).toHaveLength(2);
});

it('never lands a conflict whose markers the session left in place', async () => {
  const bothStarted = () => until(() => w.requests('Do left.').length > 0 && w.requests('Do right.').length > 0);
  const appends = (line: string) => [() => bothStarted().then(() => bash(`echo ${line} >> log`))];
  const w: Awaited<ReturnType<typeof batches>> = await batches({ left: appends('left'), right: appends('right') });
  const id = await w.batch(['left', 'right']);
  expect((await w.orca(['wait', id])).code).not.toBe(0);
  expect(Object.values(await w.states(id)).sort()).toEqual(['failed', 'landed']);
  expect(w.git('show', `${(await w.summary(id)).branch}:log`)).toMatch(/^start\n(left|right)$/);
});

it("runs `worktree.setup` for its tasks and its queue, and lands none of the setup's files", async () => {
  const w = await batches(
    {},
    {
      files: { '.gitignore': 'installed\n', 'check.sh': 'test -f installed' },
      config: '[worktree]\nsetup = "touch installed"',
    },
  );
  const id = await w.batch(['a', 'b after a']);
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(['a.txt', 'b.txt', 'installed'].map(w.exists)).toEqual([true, true, false]);
});

it.each([1, 2])('finishes a batch whose journal has format %i', async (format) => {
  const w = await batches({});
  // Never regenerate these fixtures. In each, `a` has landed, and Orca was killed while `b` ran.
  const journal = readFileSync(new URL(`fixtures/batch-v${format}.jsonl`, import.meta.url), 'utf8');
  const { branch, path } = JSON.parse(journal.split('\n', 1).join()).payload.worktree;
  const id = basename(path);
  w.git('switch', '-qc', branch);
  w.put('a.txt', 'a');
  w.git('add', '.');
  w.git('commit', '-qm', 'Do a');
  w.git('switch', '-q', 'main');
  const names = {
    BASE: w.git('rev-parse', 'main'),
    LANDED: w.git('rev-parse', branch),
    '/project': w.cwd,
    '/orca/': `${w.home}/`,
  };
  const placed = journal.replace(
    /(?<=")(BASE|LANDED|\/project|\/orca\/)/g,
    (name) => names[name as keyof typeof names],
  );
  w.put(join(w.home, 'runtime/batches', id, 'journal.jsonl'), placed);

  expect(await w.states(id)).toEqual({ a: 'landed', b: 'waiting', c: 'waiting' });
  await w.ok(['resume', id]);
  await w.ok(['wait', id]);
  expect((await w.summary(id)).tasks.map(({ clean }) => clean)).toEqual([true, true, true]);
  await w.ok(['merge', id]);
  expect(w.git('log', '--format=%s').split('\n')).toEqual(['Do c', 'Do b', 'Do a', 'Start']);
});
