import { expect, it } from 'vitest';
import { DONE, latch, NEVER } from './background.ts';
import { batches } from './batches.ts';
import { bash, call, until, write } from './harness.ts';

const DELETES_TEST = bash('rm test/a.test.js');
const reaches = (w, id: string, name: string, state: string) => until(async () => (await w.states(id))[name] === state);
const onBranch = async (w, id: string, path: string) => w.git('show', `${(await w.summary(id)).branch}:${path}`);

it('shows, corrects and undoes one landed task, and the tip stays verified', async () => {
  const w = await batches({ a: [write('a.txt', 'first\n'), DONE, bash('cat b.txt >> a.txt')] });
  const id = await w.batch(['a', 'b']);
  await w.ok(['wait', id]);
  const [{ session_id: session, cost_usd: spent }] = (await w.summary(id)).tasks;
  const diff = await w.ok(['diff', `${id}/a`]);
  expect([diff.includes('+first'), diff.includes('b.txt'), await w.ok(['diff', session!])]).toEqual([
    true,
    false,
    diff,
  ]);
  expect(await w.ok(['logs', 'last/A'])).toContain('> Do a.');
  expect(await w.ok(['shell', `${id}/a`, '--', 'cat a.txt'])).toBe('first\n');
  expect(await w.ps()).toHaveLength(2);
  const fork = (await w.ok(['fork', `${id}/a`])).trim();
  expect(await w.ok(['shell', fork, '--', 'cat a.txt'])).toBe('first\n');

  await w.ok(['send', `${id}/a`, 'Add what b wrote.']);
  await w.ok(['wait', id]);
  expect(await onBranch(w, id, 'a.txt')).toBe('first\nb');
  expect(w.told('Do a.')).toMatch(/write_file.*Add what b wrote/);
  const corrected = await w.summary(id);
  expect(corrected).toMatchObject({
    reason: '2 of 2 tasks landed.',
    tasks: [{ state: 'landed' }, { state: 'landed' }],
  });
  expect(corrected.tasks[0]!.cost_usd).toBeGreaterThan(spent);
  expect(corrected.cost_usd).toBeCloseTo(
    (await w.ps()).reduce((sum, each) => sum + each.cost_usd, 0),
    9,
  );
  expect(await w.ok(['diff', `${id}/a`])).toMatch(/\+first.*\+b/s);

  const requests = w.simulator.requests.length;
  await w.ok(['undo', `${id}/a`]);
  expect(await w.ok(['wait', id])).toMatch(/1 landed, 1 dropped.*Dropped\n {2}a/s);
  expect([
    await w.passesInClone(id, 'sh check.sh; test ! -e a.txt; test -e b.txt'),
    w.simulator.requests.length,
  ]).toEqual([true, requests]);
  await w.ok(['merge', id]);
  await w.ok(['rm', id]);
  expect([w.git('ls-files', '*.txt'), (await w.ps()).map((each) => each.id)]).toEqual(['b.txt', [fork]]);
});

it('keeps a task that the branch cannot do without, and says so', async () => {
  const w = await batches({ name: [bash('echo tax >> names')], user: [bash('echo tax > tax.uses')] });
  const id = await w.batch(['name', 'user after name']);
  await w.ok(['wait', id]);
  expect((await w.orca(['undo', `${id}/name`])).stderr).toContain('came after it, and stay: user');
  expect(await w.orca(['wait', id])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/Without this task the branch fails.*no such name: tax/s),
  });
  expect([await w.states(id), await w.passesInClone(id, 'sh check.sh')]).toEqual([
    { name: 'landed', user: 'landed' },
    true,
  ]);
  await w.ok(['cancel', `${id}/name`]);
  await w.ok(['wait', id]);
});

it('has a session resolve an undo that conflicts, and drops its own verify line', async () => {
  const w = await batches({
    a: [bash('echo a >> log')],
    b: [bash('echo b >> log')],
    '': [bash("printf 'start\\nb\\n' > log")],
  });
  const id = await w.batch(['a\nverify: grep -x a log', 'b after a']);
  await w.ok(['wait', id]);
  await w.ok(['undo', `${id}/a`]);
  await w.ok(['wait', id]);
  expect([await w.states(id), await onBranch(w, id, 'log')]).toEqual([{ a: 'dropped', b: 'landed' }, 'start\nb']);
});

it('sends back or drops a held task, and drops one whose session is removed', async () => {
  const w = await batches({
    mends: [DELETES_TEST, DONE, bash('git checkout test; echo m > m.txt')],
    refused: [DELETES_TEST],
    removed: [DELETES_TEST],
  });
  const id = await w.batch(['mends', 'refused', 'removed', 'later after refused']);
  expect((await w.orca(['wait', id])).code).toBe(3);
  await w.ok(['deny', `${id}/refused`]);
  await w.ok(['rm', '--force', (await w.summary(id)).tasks[2]!.session_id!]);
  await w.ok(['deny', `${id}/mends`, 'Keep the test.']);
  await w.ok(['wait', id]);
  expect(await w.states(id)).toEqual({ mends: 'landed', refused: 'dropped', removed: 'dropped', later: 'skipped' });
  expect(w.told('Do mends.')).toContain('Keep the test.');
  expect(await w.ok(['diff', `${id}/refused`])).toContain('deleted file');
  expect(await w.passesInClone(id, 'test -e test/a.test.js; test -e m.txt')).toBe(true);

  await w.ok(['resume', `${id}/refused`]);
  await w.orca(['wait', id]);
  await w.ok(['approve', `${id}/refused`]);
  await w.ok(['wait', id]);
  expect(await w.states(id)).toMatchObject({ refused: 'landed', removed: 'dropped', later: 'landed' });
});

it('steers a task that runs, asks or waits, and cancels one alone', async () => {
  const w = await batches({
    stuck: [() => NEVER],
    asks: [call('ask_user', { question: 'Which?' }), write('asks.txt', 'x')],
  });
  const id = await w.batch(['stuck', 'asks', 'next after asks'], ['--mode', 'auto-edit']);
  await until(async () => (await w.summary(id)).tasks[1]!.needs_user && w.requests('Do stuck.').length > 0);
  await w.ok(['send', `${id}/next`, 'Be brief.']);
  await w.ok(['cancel', `${id}/stuck`]);
  await w.ok(['send', `${id}/asks`, 'The blue one.']);
  await w.ok(['wait', `${id}/next`]);
  await w.ok(['wait', id]);
  expect(await w.states(id)).toEqual({ stuck: 'dropped', asks: 'landed', next: 'landed' });
  expect([w.told('Do asks.'), w.told('Do next.\n\nBe brief.')]).toEqual([
    expect.stringContaining('The blue one.'),
    expect.any(String),
  ]);
  for (const [args, said] of [
    [['send', id, 'Hello'], `as ${id}/TASK`],
    [['undo', id], `as ${id}/TASK`],
    [['deny', id], `as ${id}/TASK`],
    [['diff', `${id}/nope`], 'It has stuck, asks'],
    [['cancel', `${id}/asks`], `orca undo ${id}/asks`],
  ] as const)
    expect(await w.orca([...args])).toMatchObject({ code: 1, stderr: expect.stringContaining(said) });
});

it('takes an edited backlog, and merges what has landed while it runs', async () => {
  const gate = latch();
  const w = await batches({ slow: [() => gate.opened.then(() => write('slow.txt', 'slow'))] });
  const id = await w.batch(['quick', 'slow', 'vague after slow', 'needless after slow']);
  await reaches(w, id, 'quick', 'landed');
  await w.ok(['merge', id]);
  expect([w.read('quick.txt'), (await w.summary(id)).status]).toEqual(['quick', 'running']);

  const sections = [
    '## slow\nDo slow, but better.',
    '## vague\nafter: slow\nDo clear.',
    '## extra\nafter: vague\nDo extra.',
  ];
  w.put('../backlog.md', sections.join('\n\n'));
  const stale = await w.orca(['wait', id, '--timeout', '0.1']);
  expect(stale.stderr).toContain(`has changed, and the batch has not`);
  const changes = { added: ['extra'], reworded: ['vague'], dropped: ['needless'], started: ['slow'] };
  expect(JSON.parse(await w.ok(['batch', '../backlog.md', '--update', id, '--dry-run', '--json']))).toEqual(changes);
  expect(await w.ok(['batch', '../backlog.md', '--update', id])).toBe(`${id}\n`);
  gate.open();
  expect(await w.orca(['wait', id])).toMatchObject({ code: 0, stderr: '' });
  await w.ok(['merge', id]);
  expect(w.git('ls-files', '*.txt').split('\n')).toEqual(['clear.txt', 'extra.txt', 'quick.txt', 'slow.txt']);
});

it('tells a task of the others, and starts a proposed follow-up only once it is accepted', async () => {
  const w = await batches({ a: [write('a.txt', 'a'), { text: 'I named it alpha.\n\n- **Follow-up:** Do tidy.' }] });
  const id = await w.batch(['a', 'b after a', 'c after b']);
  expect(await w.ok(['wait', id])).toMatch(/Proposed follow-ups\n {2}a-next-1: Do tidy\./);
  expect(w.told('Do b.')).toMatch(/a: I named it alpha.*- c: Do c\./);
  expect(w.told('Do c.')).toContain('I named it alpha');
  expect(w.requests('Do tidy.')).toEqual([]);
  await w.ok(['approve', id, '--follow-ups']);
  expect(await w.ok(['wait', id])).not.toContain('Proposed');
  expect(await w.passesInClone(id, 'test -e tidy.txt')).toBe(true);
});

it.each([
  { clash: 'conflict', theirs: 'echo theirs >> log', mend: "printf 'start\\nours\\ntheirs\\n' > log" },
  { clash: 'failure', theirs: 'echo subtotal > names', mend: 'echo subtotal > ours.uses' },
])("brings in a colleague's commit, with a session for the $clash", async ({ theirs, mend }) => {
  const w = await batches({ a: [bash('echo ours >> log; echo total > ours.uses')], '': [bash(mend)] });
  const id = await w.batch(['a']);
  await w.ok(['wait', id]);
  w.git('-c', `alias.edit=!${theirs}`, 'edit');
  w.git('commit', '-qam', 'Theirs');
  const target = w.git('rev-parse', 'HEAD');
  expect((await w.orca(['merge', id])).stderr).toContain(`orca merge ${id} --resolve`);
  await w.ok(['merge', id, '--resolve']);
  await w.ok(['wait', id]);
  expect([w.git('rev-parse', 'HEAD'), w.git('rev-parse', `${(await w.summary(id)).branch}^2`)]).toEqual([
    target,
    target,
  ]);
  await w.ok(['merge', id]);
  expect([
    await w.passesInClone(id, 'sh check.sh; grep ours log'),
    w.git('diff', (await w.summary(id)).branch),
  ]).toEqual([true, '']);
});
