// A batch's branch passes in a fresh clone, and no task is blamed for what it did not do.
import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { DONE, latch } from './background.ts';
import { batches, FILES } from './batches.ts';
import { bash, lacks, until, write } from './harness.ts';

type World = Awaited<ReturnType<typeof batches>>;

const NODE_TEST = ['--verifier', 'node --test'];
const SANDBOXED = ['--mode', 'auto-edit'];

const suite = (tests: Record<string, string>) =>
  `const test = require('node:test'), assert = require('node:assert'), fs = require('node:fs');\n` +
  Object.entries(tests)
    .map(([name, body]) => `test('${name}', () => { ${body} });\n`)
    .join('');
const needs = (file: string) => `assert.ok(fs.existsSync('${file}'))`;
const named = (name: string) => expect.stringContaining(name);

async function finish(w: World, id: string) {
  const { code, stdout } = await w.orca(['wait', id]);
  return { code, stdout, ...(await w.summary(id)), states: await w.states(id) };
}

describe('work that fails in a fresh clone does not land on the strength of', () => {
  const check = (files: Record<string, string>) => ({ 'check.sh': 'true\n', ...files });
  test.for([
    {
      name: "the user's object file",
      needs: 'make',
      files: {
        '.gitignore': '*.o\n',
        'util.c': 'ok\n',
        Makefile: 'test: util.o\n\tgrep ok util.o\n%.o: %.c\n\tcp $< $@\n',
      },
      before: 'make -s',
      work: 'git mv util.c helper.c',
      verifier: 'make test',
    },
    {
      name: "the base's build output",
      files: { '.gitignore': 'dist\n', 'src/main.js': "require('./util.js');\n", 'src/util.js': '' },
      work: 'mkdir -p dist; cp src/* dist; git mv src/util.js src/helper.js',
      verifier: 'mkdir -p dist && cp src/* dist && node dist/main.js',
    },
    {
      name: 'an executable bit that git does not record',
      files: check({}),
      before: 'git config core.fileMode false',
      work: 'echo true >run.sh; chmod +x run.sh; echo ./run.sh >check.sh',
    },
    {
      name: 'a pipe',
      files: { 'a.test.js': suite({ reads: needs('n') }), n: '' },
      work: 'mv n m',
      verifier: 'node --test | tail -n 1',
    },
  ])('$name', async ({ files, before = '', work, verifier = 'sh check.sh', needs: program }, { skip }) => {
    if (program && lacks(program)) skip();
    const w = await batches({ bad: [bash(work)] }, { files: files as Record<string, string> });
    execFileSync('sh', ['-ec', before], { cwd: w.cwd, env: w.env });
    const id = await w.batch(['bad', 'good'], ['--verifier', verifier, ...SANDBOXED]);
    expect(await finish(w, id)).toMatchObject({ code: 2, clean: true, states: { bad: 'failed', good: 'landed' } });
    expect(await w.passesInClone(id, verifier)).toBe(true);
  });
});

describe('work that passes on warm build output, and fails cold,', () => {
  /** Only the modules that `list` names are built. */
  const files = {
    '.gitignore': 'dist\n',
    list: 'main.js util.js\n',
    'src/main.js': "require('./util.js');\n",
    'src/util.js': '',
    'check.sh': 'mkdir -p dist; for name in $(cat list); do cp src/$name dist; done; node dist/main.js\n',
  };
  const tasks = ['first', 'trim after first', 'later after trim', 'other'];

  test('is taken off, and mended by a session that has its work', async () => {
    const trim = () => {
      const isMending = w.simulator.requests.some(({ body }) =>
        JSON.stringify(body).includes('already holds the changes'),
      );
      return Promise.resolve(bash(isMending ? 'echo main.js util.js >list' : 'echo main.js >list; touch trimmed'));
    };
    const w: World = await batches({ trim: [trim] }, { files });
    const id = await w.batch(tasks, SANDBOXED);
    const end = await finish(w, id);
    expect(end).toMatchObject({ code: 0, clean: true });
    expect(end.tasks.map(({ clean, send_backs }) => [clean, send_backs])).toEqual([
      [true, 0],
      [true, 1],
      [true, 0],
      [true, 0],
    ]);
    expect(JSON.stringify(w.simulator.requests)).toMatch(/already holds the changes.*Cannot find module/);
    expect(w.requests('Do later.')).toHaveLength(2);
    expect(await w.passesInClone(id, 'sh check.sh; ls trimmed first.txt later.txt other.txt')).toBe(true);
    expect(w.git('rev-list', '--count', `main..${end.branch}`)).toBe('4');
    await w.ok(['merge', id]);
    await w.ok(['rm', id]);
    expect([await w.ps(), w.git('for-each-ref', '--format=%(refname)')]).toEqual([[], 'refs/heads/main']);
  });

  test('stays off if it is not mended, with the task that is after it', async () => {
    const w = await batches({ trim: [bash('echo main.js >list')] }, { files });
    const id = await w.batch(tasks, SANDBOXED);
    expect(await finish(w, id)).toMatchObject({
      code: 2,
      clean: true,
      states: { first: 'landed', trim: 'failed', later: 'skipped', other: 'landed' },
    });
    expect(await w.passesInClone(id, 'sh check.sh; ls first.txt other.txt')).toBe(true);
  });
});

test("a later task may not break a landed task's `verify:` line", async () => {
  const w = await batches({ b: [bash('echo wrong >a.txt')] });
  const id = await w.batch(['a\nverify: grep -qx a a.txt', 'b after a', 'c after a']);
  const end = await finish(w, id);
  expect(end).toMatchObject({ code: 2, states: { a: 'landed', b: 'failed', c: 'landed' } });
  expect(end.stdout).toMatch(/b failed: .*`grep -qx a a.txt`/);
  expect(await w.passesInClone(id, 'grep -qx a a.txt')).toBe(true);

  w.put('b.uses', 'total');
  w.git('add', '.');
  w.git('commit', '-qm', 'Mine');
  expect((await w.orca(['merge', id])).stderr).toContain('grep -qx a a.txt');
});

test("a commit of the user's that breaks a landed task's line is blamed on no task", async () => {
  const w = await batches({ b: [bash('rm test/a.test.js')] });
  const id = await w.batch(['a\nverify: grep -qx a a.txt', 'b']);
  const { branch } = await finish(w, id);
  w.git('switch', '-q', branch);
  w.put('a.txt', 'mine');
  w.git('commit', '-qam', 'Mine');
  w.git('switch', '-q', 'main');
  await w.ok(['approve', id]);
  expect(await finish(w, id)).toMatchObject({
    code: 2,
    reason: named('no task'),
    states: { a: 'landed', b: 'landed' },
  });
  expect(w.git('show', `${branch}:a.txt`)).toBe('mine');
});

test("what the verifier writes is no task's work", async () => {
  const w = await batches({}, { files: { 'check.sh': 'ls >junit.xml\n' } });
  const id = await w.batch(['a', 'b', 'c']);
  const { code, tasks, branch } = await finish(w, id);
  expect([code, ...tasks.map(({ send_backs }) => send_backs)]).toEqual([0, 0, 0, 0]);
  expect(w.git('diff', '--name-only', 'main', branch)).toBe('a.txt\nb.txt\nc.txt');
});

test('a test that no longer runs holds its task, unless the backlog allows that', async () => {
  const files = {
    suites: 'a.check.js b.check.js c.check.js',
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}.check.js`, suite({ [`${name}-works`]: '' })])),
  };
  const drop = (name: string) => [bash(`touch ${name}.off`)];
  const w = await batches({ a: drop('a'), b: drop('b') }, { files });
  const verifier = 'node --test $(for each in $(cat suites); do test -e ${each%%.*}.off || echo $each; done)';
  // With a line of its own, a task's session never sees the batch's verifier.
  const id = await w.batch(['a\nverify: true', 'b\nallow: test-changes'], ['--verifier', verifier]);
  const end = await finish(w, id);
  expect(end).toMatchObject({ code: 3, states: { a: 'held', b: 'landed' } });
  expect(end.stdout).toMatch(/a held: .*a-works/);
  await w.ok(['approve', id]);
  expect((await finish(w, id)).code).toBe(0);
});

test('a held task that the user mends by hand keeps no evidence of its earlier work', async () => {
  const files = { 'a.test.js': suite({ works: needs('n') }), n: '' };
  const w = await batches(
    { a: [bash('mv n m; rm a.test.js'), write('a.test.js', suite({ works: needs('m') }))] },
    { files },
  );
  const id = await w.batch(['a'], NODE_TEST);
  const [held] = (await finish(w, id)).tasks;
  expect(held).toMatchObject({ state: 'held', changed_tests: [{ how: 'changed' }] });
  execFileSync('git', ['checkout', '-q', '.'], { cwd: (await w.row(held!.session_id!)).cwd, env: w.env });
  await w.ok(['resume', id]);
  expect((await finish(w, id)).tasks).toMatchObject([{ state: 'landed', changed_tests: [] }]);
});

test('a verifier that runs no test is said to have run none', async () => {
  const w = await batches({}, { files: { n: '' } });
  expect((await finish(w, await w.batch(['a'], NODE_TEST))).stdout).toContain('ran no test');
});

describe('with tests that fail at the start,', () => {
  const files = { 'a.test.js': suite({ one: needs('one.txt'), two: needs('two.txt'), sound: needs('n') }), n: '' };

  test('the refusal names them and offers a ratchet, which takes the suite to green', async () => {
    const w = await batches({}, { files });
    const id = await w.batch(['one', 'two after one'], NODE_TEST);
    const refused = await finish(w, id);
    expect(refused).toMatchObject({ code: 2, known_failures: [named('one'), named('two')] });
    expect(refused.stdout).toMatch(new RegExp(`Failing: .*one.*two.*orca resume ${id} --ratchet`));
    expect(w.simulator.requests).toEqual([]);
    await w.ok(['resume', id, '--ratchet']);
    expect(await finish(w, id)).toMatchObject({
      code: 0,
      known_failures: [],
      tasks: [
        { clean: true, known_failures: [named('two')] },
        { clean: true, known_failures: [] },
      ],
    });
    expect(await w.passesInClone(id, 'node --test')).toBe(true);
  });

  test('a ratchet lets only those fail, keeps what was fixed, and spares no `verify:` line', async () => {
    const bothStarted = () => until(() => w.requests('Do undo.').length > 0);
    const undoing = suite({
      one: `${needs('one.txt')}; assert.ok(!fs.existsSync('undone'))`,
      two: needs('two.txt'),
      sound: needs('n'),
    });
    const w: World = await batches(
      {
        one: [() => bothStarted().then(() => write('one.txt', ''))],
        undo: [() => until(async () => (await w.states(id)).one !== 'running').then(() => write('undone', ''))],
        harm: [bash('rm n')],
      },
      { files: { ...files, 'a.test.js': undoing } },
    );
    const id = await w.batch(
      ['one', 'undo', 'harm', 'idle\nverify: node --test a.test.js'],
      [...NODE_TEST, '--ratchet'],
    );
    const end = await finish(w, id);
    expect(end).toMatchObject({
      known_failures: [named('two')],
      states: { one: 'landed', undo: 'failed', harm: 'failed', idle: 'failed' },
    });
    expect(end.stdout).toMatch(/Still failing, as at the start: .*two/);
    await w.ok(['merge', id]);
  });
});

test('a flaky test is named, and costs no task a send-back', async () => {
  const w = await batches({}, { files: { n: '' } });
  const seen = `'${w.root}/seen'`;
  const wobbles = `if (fs.existsSync('a.txt') && !fs.existsSync(${seen})) { fs.writeFileSync(${seen}, ''); assert.fail() }`;
  w.put('a.test.js', suite({ wobbles }));
  w.git('add', '.');
  w.git('commit', '-qm', 'Test');
  const end = await finish(w, await w.batch(['a\nverify: true'], NODE_TEST));
  expect(end).toMatchObject({ code: 0, flaky: [named('wobbles')], tasks: [{ send_backs: 0 }] });
  expect(end.stdout).toMatch(/Flaky.*wobbles/);
});

test('a new verifier for a running batch is first tried on its branch', async () => {
  const release = latch();
  const w = await batches({ a: [write('a.txt', 'a'), () => release.opened.then(() => DONE)] });
  const id = await w.batch(['a']);
  await until(() => w.requests('Do a.').length === 2);
  await w.ok(['resume', id, '--verifier', 'test -e missing']);
  release.open();
  expect(await finish(w, id)).toMatchObject({ code: 2, reason: named('already fails'), states: { a: 'waiting' } });
  await w.ok(['resume', id, '--verifier', 'test -e names']);
  expect(await finish(w, id)).toMatchObject({ code: 0, tasks: [{ send_backs: 0 }] });
});

test('in full-auto, verifiers that need one port take turns', async () => {
  const w = await batches({}, { config: 'max_parallel_sessions = 4' });
  const verifier = `if mkdir ${w.root}/port; then sleep 0.5; rmdir ${w.root}/port; else touch ${w.root}/clash; false; fi`;
  const { code } = await finish(w, await w.batch(['a', 'b', 'c', 'd'], ['--verifier', verifier]));
  expect([code, w.exists('../clash')]).toEqual([0, false]);
});

test('a room that cannot be set up stops the batch, and no task is blamed', async () => {
  const w: World = await batches({ a: [() => Promise.resolve(bash(`touch a.txt; rm ${w.root}/registry`))] });
  w.put('../registry', '');
  w.put('../user/.orca/config.toml', `[worktree]\nsetup = "cat ${w.root}/registry"`);
  const id = await w.batch(['a']);
  expect(await finish(w, id)).toMatchObject({
    code: 1,
    reason: named('Nothing can be verified'),
    tasks: [{ state: 'queued', send_backs: 0 }],
  });
  w.put('../registry', '');
  await w.ok(['resume', id]);
  expect((await finish(w, id)).code).toBe(0);
});

test('with no verifier, it first says which one `orca init` would set', async () => {
  const w = await batches({}, { files: { ...FILES, 'package.json': '{"scripts":{"test":"node --test"}}' } });
  const { stderr } = await w.orca(['batch', '-'], { input: '- Do a.\n' });
  expect(stderr).toMatch(/`orca init` would set `npm test`.*will land/s);
});
