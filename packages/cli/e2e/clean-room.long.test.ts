// What is called verified passes in a fresh clone: nothing of the user's folder or a session's reaches a verdict.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';
import { describe, expect, test } from 'vitest';
import { fleet } from './background.ts';
import { bash, lacks, type WorldOptions } from './harness.ts';

const suite = (...tests: [name: string, body: string][]) =>
  `const test = require('node:test'), assert = require('node:assert'), fs = require('node:fs');\n` +
  tests.map(([name, body]) => `test('${name}', () => { ${body} });\n`).join('');

/** Spawns one task in a repository, after `before` has run in the user's checkout. */
async function task(
  steps: (ScriptedReply | undefined)[],
  verifier: string[],
  options: WorldOptions & { before?: string },
) {
  const w = await fleet((_, step) => steps[step], { git: true, ...options });
  if (options.before) execFileSync('sh', ['-ec', options.before], { cwd: w.cwd, env: w.env });
  const [id] = await w.spawn(['Work', ...verifier]);
  const waited = await w.orca(['wait', id]);
  const outcome = w.of(id, 'session.completed').at(-1);
  return { ...w, id, waited, outcome, merge: (...flags: string[]) => w.orca(['merge', id, ...flags]) };
}

async function expectRefused(w: Awaited<ReturnType<typeof task>>) {
  expect(w.outcome).toMatchObject({ status: 'verification_failed', verified: false });
  const head = w.git('rev-parse', 'HEAD');
  expect((await w.merge()).code).toBe(2);
  expect(w.git('rev-parse', 'HEAD')).toBe(head);
}

describe('leftovers do not make work pass:', () => {
  test.skipIf(lacks('make'))("the user's object file, for a source that was renamed", async () => {
    const files = {
      '.gitignore': '*.o\n',
      'util.c': 'ok\n',
      Makefile: 'test: util.o\n\tgrep ok util.o\n%.o: %.c\n\tcp $< $@\n',
    };
    await expectRefused(
      await task([bash('git mv util.c helper.c')], ['--verifier', 'make test'], { files, before: 'make -s' }),
    );
  });

  test("the base's own build output, for a module that was renamed", async () => {
    const files = { '.gitignore': 'dist\n', 'src/main.js': "require('./util.js');\n", 'src/util.js': '' };
    const verifier = 'mkdir -p dist && cp src/* dist && node dist/main.js';
    await expectRefused(await task([bash('git mv src/util.js src/helper.js')], ['--verifier', verifier], { files }));
  });

  test.for([
    ['a fixture in /tmp', 'echo 1 >/tmp/fixture.txt', '/tmp/fixture.txt', 'your /tmp (fixture.txt)'],
    ['an ignored fixture', 'echo 1 >local.fixture', 'local.fixture', 'git ignores (local.fixture)'],
    [
      'an undeclared package',
      'mkdir -p node_modules && echo 1 >node_modules/x.js',
      'node_modules/x.js',
      'does not declare',
    ],
  ])('%s, of which the model is told', async ([, make, path, told]) => {
    const files = { '.gitignore': '*.fixture\nnode_modules\n', 'check.sh': 'true\n' };
    const w = await task([bash(`${make}; echo 'cat ${path}' >check.sh`)], ['--verifier', 'sh check.sh'], { files });
    await expectRefused(w);
    expect(w.told('Work')).toContain('It passes in your folder, but');
    expect(w.told('Work')).toContain(told);
  });

  test("the model's server, which still serves the old code", async () => {
    const serve = (word: string) => `require('http').createServer((_, r) => r.end('${word}')).listen(8123);\n`;
    const check = `node server.js & trap 'kill $! 2>/dev/null' EXIT
      node -e "const go = () => fetch('http://127.0.0.1:8123').then(async (r) => process.exit(+(await r.text() !== 'old')), () => setTimeout(go, 50)); go()"`;
    const steps = [bash('node server.js', { background: true }), bash('sh check.sh && sed -i s/old/new/ server.js')];
    const w = await task(steps, ['--verifier', 'sh check.sh'], {
      files: { 'server.js': serve('old'), 'check.sh': check },
    });
    await expectRefused(w);
    expect(w.told('Work')).toContain('your running jobs');
  });

  test('an executable bit that git does not record', async () => {
    const steps = [bash('echo true >run.sh; chmod +x run.sh; echo ./run.sh >check.sh')];
    const options = { files: { 'check.sh': 'true\n' }, before: 'git config core.fileMode false' };
    const w = await task(steps, ['--verifier', 'sh check.sh'], options);
    await expectRefused(w);
    expect(w.told('Work')).toContain('the executable bit of run.sh');
  });

  test.for(['node --test | tail -n 1', "sh -c 'node --test | tail -n 8'"])('a pipe: %s', async (verifier) => {
    const files = { 'a.test.js': suite(['reads', "assert.equal(fs.readFileSync('n', 'utf8'), '1')"]), n: '1' };
    await expectRefused(await task([bash('printf 2 >n')], ['--verifier', verifier], { files }));
  });
});

test('work that is edited after its pass is judged again, and --no-verify merges it all the same', async () => {
  const w = await task([bash('echo 2 >n')], ['--verifier', 'grep -q "[12]" n'], { files: { n: '1\n' } });
  expect(w.outcome).toMatchObject({ verified: true, clean: true, known_failures: [] });
  w.put(join((await w.row(w.id)).cwd, 'n'), '3\n');
  expect((await w.merge()).code).toBe(2);
  expect((await w.merge('--no-verify')).code).toBe(0);
});

test('a cold pass is not run again for the merge, and what the verifier wrote is not work', async () => {
  const files = { n: '1\n', 'check.sh': 'echo "<a/>" >junit.xml; grep -q "[13]" n\n' };
  const steps = [bash('echo 2 >n'), undefined, bash('echo 3 >n')];
  const w = await task(steps, ['--verifier', 'sh check.sh'], { files });
  expect(w.of(w.id, 'verification.completed').map(({ passed }) => passed)).toEqual([false, true]);
  const merged = await w.merge();
  expect(merged).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Verifying') });
  expect(w.git('diff', '--name-only', 'HEAD~')).toBe('n');
});

test("a quick run builds on the base's output, and the merge builds cold", async () => {
  const files = {
    '.gitignore': 'out\n',
    n: '1\n',
    'check.sh': 'ls out && echo warm; mkdir -p out; touch out/a; grep -q "[13]" n\n',
  };
  const w = await task([bash('echo 2 >n'), undefined, bash('rm -rf out; echo 3 >n')], ['--verifier', 'sh check.sh'], {
    files,
  });
  expect(w.of(w.id, 'verification.completed').at(-1)).toMatchObject({
    passed: true,
    clean: false,
    output: 'a\nwarm\n',
  });
  expect(await w.merge()).toMatchObject({ code: 0, stderr: expect.stringContaining('Verifying the merged result') });
});

test('a project that needs an ignored file still works, and says once why it is not clean', async () => {
  const options = { files: { '.gitignore': 'generated.txt\n', n: '1\n' }, before: 'echo 1 >generated.txt' };
  const w = await task([bash('echo 2 >n')], ['--verifier', 'cat generated.txt n'], options);
  expect(w.outcome).toMatchObject({ status: 'success', verified: true, clean: false });
  expect(w.of(w.id, 'warning')).toEqual([
    { code: 'not_clean', message: expect.stringMatching(/generated\.txt.*\.worktreeinclude/) },
  ]);
  expect((await w.merge()).code).toBe(0);
});

test('a run with no test is not verified', async () => {
  const w = await task([bash('echo 2 >n')], ['--verifier', 'node --test'], { files: { n: '1\n' } });
  expect(w.outcome).toMatchObject({ status: 'success', verified: false });
  expect(w.waited.stdout + w.waited.stderr).toContain('ran no test');
});

test('the passing tests that Orca had a runner list do not crowd out its failure', async () => {
  const passes = (from: number) => `for n in $(seq ${from} ${from + 999}); do echo "--- PASS: Test$n (0.00s)"; done`;
  const files = { 'check.sh': `${passes(0)}; echo 'got 3, want 4'; ${passes(1000)}; test ! -e n` };
  const w = await task([bash('touch n')], ['--verifier', 'sh check.sh'], { files });
  expect(w.of(w.id, 'verification.completed').at(-1)).toMatchObject({ passed: false, output: 'got 3, want 4\n' });
});

test('each command of a list is judged by itself', async () => {
  const config = 'verifier = ["touch made", "test ! -e made && grep -q 1 n"]\n';
  const w = await task([bash('echo 2 >n'), undefined, bash('echo 11 >n')], [], { files: { n: '1\n' }, config });
  expect(w.of(w.id, 'verification.completed').map(({ command, passed }) => [command, passed])).toEqual([
    ['test ! -e made && grep -q 1 n', false],
    ['touch made && test ! -e made && grep -q 1 n', true],
  ]);
  expect(w.outcome).toMatchObject({ verified: true, unresolved_failures: [] });
});

test('with no verifier, spawn says which one init would find', async () => {
  const w = await fleet(() => undefined, {
    git: true,
    files: { 'package.json': '{"scripts":{"test":"node --test"}}' },
  });
  expect((await w.orca(['spawn', 'Work'])).stderr).toContain('`orca init` would set `npm test`');
});

describe('with tests that fail at the start,', () => {
  const files = {
    'a.test.js': suite(
      ['old', 'assert.fail()'],
      ['target', "assert.ok(fs.existsSync('fix'))"],
      ['sound', "assert.ok(!fs.existsSync('bug'))"],
    ),
  };
  const verifier = ['--verifier', 'node --test'];

  test('a right fix is told so once, and offered a ratchet', async () => {
    const w = await task([bash('touch fix')], verifier, { files });
    expect(w.outcome).toMatchObject({
      status: 'verification_failed',
      known_failures: [expect.stringContaining('old')],
    });
    expect(w.outcome?.reason).toContain('--ratchet');
    expect(w.requests('Work')).toHaveLength(3);
    expect(w.told('Work')).toMatch(/already there at the start: [^.]*old/);
    expect(w.told('Work')).not.toContain('Fix the cause');
    expect(await w.merge()).toMatchObject({ code: 2, stderr: expect.stringContaining('--ratchet') });
    expect((await w.merge('--ratchet')).code).toBe(0);
  });

  test('a ratchet accepts it, without calling it verified', async () => {
    const w = await task([bash('touch fix')], [...verifier, '--ratchet'], { files });
    expect(w.outcome).toMatchObject({
      status: 'success',
      verified: false,
      known_failures: [expect.stringContaining('old')],
    });
    expect((await w.merge()).code).toBe(0);
  });

  test('a ratchet refuses a new failure, and names it', async () => {
    const w = await task([bash('touch fix bug')], [...verifier, '--ratchet'], { files });
    await expectRefused(w);
    expect(w.told('Work')).toMatch(/Newly failing: [^.]*sound/);
    expect(w.waited.stdout + w.waited.stderr).toMatch(/chances to fix it: sound/);
  });

  test("in the user's folder, the start includes their uncommitted changes", async () => {
    const w = await fleet((prompt, step) => (step === 0 ? bash(prompt) : undefined), { git: true, files });
    w.put('fix', '');
    const kept = await w.exec(['touch other', ...verifier, '--ratchet']);
    expect(kept.outcome).toMatchObject({
      status: 'success',
      clean: false,
      known_failures: [expect.stringContaining('old')],
    });
    const broken = await w.exec(['rm fix', ...verifier, '--ratchet']);
    expect(broken.code).toBe(2);
    expect(broken.of('verification.completed')[0]?.new_failures).toEqual([expect.stringContaining('target')]);
  });
});

describe('a verifier that may write outside the project', () => {
  async function shared(script: (log: string) => string, tasks: string[]) {
    const w = await fleet((prompt, step) => (step === 0 ? bash(`touch ${prompt}`) : undefined), { git: true });
    const log = join(w.root, 'log');
    w.put('a.test.js', script(log));
    w.git('add', '.');
    w.git('commit', '-qm', 'Test');
    const ids = await w.spawn([...tasks, '--mode', 'full-auto', '--verifier', 'node --test']);
    return { ...w, ids, waited: await w.orca(['wait', ...ids]), log: readFileSync(log, 'utf8') };
  }

  test('has a flaky test named, at no cost to the model', async () => {
    const body = (log: string) =>
      `const first = !fs.existsSync('${log}'); fs.appendFileSync('${log}', 'x'); assert.ok(!first)`;
    const w = await shared((log) => suite(['wobbles', body(log)]), ['one']);
    expect(w.of(w.ids[0], 'verification.completed')).toMatchObject([
      { passed: true, flaky: [expect.stringContaining('wobbles')] },
    ]);
    expect(w.requests('one')).toHaveLength(2);
    expect(w.waited.stdout + w.waited.stderr).toMatch(/Flaky.*wobbles/);
  });

  test('runs one at a time, so that a port or a database is never shared', async () => {
    const pause = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300)';
    const body = (log: string) => `fs.appendFileSync('${log}', '('); ${pause}; fs.appendFileSync('${log}', ')')`;
    const w = await shared((log) => suite(['binds', body(log)]), ['one', 'two', 'three']);
    expect(w.waited.code).toBe(0);
    expect(w.log).toMatch(/^(\(\)){3,}$/);
  });
});
