import type { ScriptedReply } from '@orca/probes/simulator';
import { expect, test } from 'vitest';
import { DONE, fleet, latch, NEVER } from './background.ts';
import { bash, call, until, write } from './harness.ts';

function delegate(...tasks: string[]): ScriptedReply {
  return { calls: tasks.map((task) => ({ name: 'delegate_task', arguments: { task } })) };
}

test('children run in parallel in one place, start fresh, show as a tree, and report back', async () => {
  const finish = latch();
  const w = await fleet(
    (prompt, step) =>
      prompt === 'parent task'
        ? [delegate('left', 'right', ' ')][step]
        : { text: `Found ${prompt}.`, hold: finish.opened },
    { config: 'max_parallel_sessions = 1' },
  );
  const [id] = await w.spawn(['parent task']);
  await until(() => w.simulator.requests.length === 3);
  expect(await w.ok(['ps'])).toMatch(/parent task\n.*└ child-\d: (left|right)\n.*└ child-\d: (left|right)\n$/);
  expect(w.told('left')).not.toContain('parent task');
  finish.open();
  await w.ok(['wait']);

  expect(w.told('parent task')).toMatch(/Found left\..*Found right\..*The task is empty/);
  const [parent, child] = await w.ps();
  expect(parent?.cost_usd).toBeCloseTo(
    (await w.ps()).flatMap((each) => w.of(each.id, 'step.completed')).reduce((sum, step) => sum + step.cost_usd, 0),
    10,
  );
  expect((await w.orca(['send', child?.id ?? '', 'x'])).stderr).toContain(`child of ${id}`);
  await until(async () => (await w.status()).loaded === 0);
  await w.ok(['rm', id, child?.id ?? '']);
  expect(await w.ps()).toEqual([]);
});

test("children spend their parent's budget", async () => {
  const w = await fleet((prompt, step) =>
    prompt === 'parent' ? delegate('child') : call('glob', { pattern: `*.${step}` }),
  );
  const [id] = await w.spawn(['parent', '--max-steps', '4']);
  expect((await w.orca(['wait', id])).code).toBe(4);
  const steps = (await w.ps()).flatMap((session) => w.of(session.id, 'step.completed'));
  expect(steps.filter(({ purpose }) => purpose === 'work')).toHaveLength(4);
});

test.for([
  ['suggest', '', 'needs the user'],
  ['plan', '', 'plan'],
  ['full-auto', '[[permissions.rules]]\ntool = "write_file"\ndecision = "deny"', 'rule'],
])('in %s mode a child may do no more than its parent', async ([mode = '', config, why = '']) => {
  const w = await fleet((prompt, step) => [prompt === 'parent' ? delegate('child') : write('a.txt', 'a')][step], {
    config,
  });
  await w.orca(['wait', ...(await w.spawn(['parent', '--mode', mode]))]);
  const child = (await w.ps()).find(({ parent_id }) => parent_id)?.id ?? '';
  expect(w.of(child, 'tool.call.completed')).toMatchObject([
    { status: 'error', message: expect.stringMatching(new RegExp(why, 'i')) },
  ]);
  expect(w.exists('a.txt')).toBe(false);
});

test('cancelling a session stops all its descendants before it returns', async () => {
  const w = await fleet(
    (prompt) => ({ parent: delegate('child'), child: delegate('leaf') })[prompt] ?? { ...DONE, hold: NEVER },
  );
  const [id] = await w.spawn(['parent']);
  await until(() => w.requests('leaf').length);
  await w.ok(['cancel', id]);
  expect((await w.ps()).map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'cancelled']);
  expect(w.simulator.requests).toHaveLength(3);
});

test('a tree is capped in depth and in number', async () => {
  const many = Array.from({ length: 20 }, (_, n) => `leaf ${n}`);
  const w = await fleet((prompt, step) => {
    if (step > 0 || prompt.startsWith('leaf')) return DONE;
    return prompt === 'wide' ? delegate(...many) : delegate(`${prompt}+`);
  });
  const [, wide] = await w.spawn(['deep', 'wide']);
  await w.ok(['wait']);
  const sessions = await w.ps();
  expect(sessions.map(({ title }) => title).filter((title) => title.startsWith('deep'))).toEqual([
    'deep',
    'deep+',
    'deep++',
  ]);
  expect(sessions.filter(({ parent_id }) => parent_id === wide)).toHaveLength(16);
  expect(w.told('deep++')).toMatch(/there is no tool named \W+delegate_task/);
  expect(w.told('wide')).toContain('its 16 children');
});

test('the first attempt to pass wins, and the rest are cancelled, even those that start after it', async () => {
  const w = await fleet(
    (_, step, { index }) => (index === 0 ? bash('touch ok') : step === 1 ? DONE : { ...DONE, hold: NEVER }),
    { git: true, config: 'mode = "full-auto"' },
  );
  const ids = await w.spawn(['task', '--attempts', '40', '--verifier', 'test -f ok']);
  await w.ok(['wait']);
  const [winner, ...rest] = await w.ps();
  expect(winner).toMatchObject({ status: 'success', verifier: 'passed' });
  expect(rest.map(({ status, activity }) => [status, activity])).toEqual(
    ids.slice(1).map(() => ['cancelled', `Attempt ${winner?.id} passed the verifier first.`]),
  );
});

test('attempts need a verifier and a repository', async () => {
  const w = await fleet(() => DONE);
  expect((await w.orca(['spawn', 'task', '--attempts', '2'])).stderr).toContain('needs --verifier');
  expect((await w.orca(['spawn', 'task', '--attempts', '2', '--verifier', 'true'])).stderr).toContain(
    'not in a git repository',
  );
  expect(await w.ps()).toEqual([]);
});

test("undo takes the children's changes, after a crash too, and leaves what the user did meanwhile", async () => {
  const finish = latch();
  const w = await fleet((prompt, step) => {
    if (prompt === 'parent') return [delegate('left', 'right')][step];
    return [bash(`echo new > ${prompt}.txt`), { text: 'Waited.', hold: finish.opened }][step];
  });
  const { child, done } = w.start(['exec', 'parent', '--mode', 'full-auto']);
  await until(() => w.simulator.requests.length === 5);
  w.put('mine.txt', 'mine');
  await until(async () => (await w.orca(['diff', 'last'])).stdout.match(/^\+new/gm)?.length === 2);
  child.kill('SIGKILL');
  await done;
  await w.ok(['undo', 'last']);
  expect(['left.txt', 'right.txt', 'mine.txt'].map(w.exists)).toEqual([false, false, true]);
});

test("a child's report names what its commands changed, and not what the user did", async () => {
  const finish = latch();
  const w = await fleet((prompt, step) =>
    prompt === 'parent' ? [delegate('child')][step] : [{ ...bash('touch a.txt'), hold: finish.opened }][step],
  );
  const run = w.exec(['parent', '--mode', 'full-auto']);
  await until(() => w.simulator.requests.length === 2);
  w.put('mine.txt', 'mine');
  finish.open();
  expect((await run).outcome.files_changed).toEqual(['a.txt']);
  expect(w.told('parent')).toContain('Files it edited: a.txt');
});
