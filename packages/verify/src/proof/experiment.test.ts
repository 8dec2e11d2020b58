// Real git trees, judged by the real `node --test`.
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readTestReport } from '../results/index.ts';
import { testWork } from './experiment.ts';
import { isTestFile } from './test-files.ts';

function repository() {
  const cwd = mkdtempSync(join(tmpdir(), 'orca-proof-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const gitSync = (args, { input, variables } = {}) =>
    execFileSync('git', args, { cwd, input, encoding: 'latin1', env: { PATH: process.env.PATH, ...variables } });
  gitSync(['init', '-q']);
  return {
    git: async (args, options) => gitSync(args, options),
    treeOf(files) {
      gitSync(['rm', '-rfq', '--ignore-unmatch', '.']);
      for (const [path, text] of Object.entries(files).filter(([, content]) => content !== null)) {
        mkdirSync(dirname(join(cwd, path)), { recursive: true });
        writeFileSync(join(cwd, path), text);
      }
      gitSync(['add', '.']);
      return gitSync(['write-tree']).trim();
    },
    read: (tree, path) => gitSync(['cat-file', 'blob', `${tree}:${path}`]),
    async runIn(tree, command) {
      const root = mkdtempSync(join(cwd, '.git/run-'));
      const script = `git --git-dir=.. archive ${tree} | tar x && (${command}) >out 2>&1`;
      const options = { cwd: root, env: { PATH: `${dirname(process.execPath)}:${process.env.PATH}` } };
      const error = await new Promise((resolve) => execFile('sh', ['-c', script], options, resolve));
      const run = { root, reportsFolder: join(root, 'none'), outputFile: join(root, 'out'), patterns: [], since: 0 };
      return { passed: !error, tests: await readTestReport(run) };
    },
  };
}

/** `runs` counts those of trees other than the start and the work. A null file is deleted. */
async function experiment(before, changes, judge = (repo, tree) => repo.runIn(tree, 'node --test')) {
  const repo = repository();
  const [start, tree] = [repo.treeOf(before), repo.treeOf({ ...before, ...changes })];
  let runs = 0;
  const run = (each) => {
    if (each !== start) runs++;
    return judge(repo, each);
  };
  const findings = await testWork({ git: repo.git, start, tree, accepted: await judge(repo, tree), run });
  return { ...findings, runs, changes: findings.changedTests.map(({ how, name }) => `${how} ${name}`) };
}

const code = (tax, name = 'total') => `export const ${name} = (price) => price + ${tax};\n`;
const suite = (cases, name = 'total') =>
  `import assert from 'node:assert';\nimport test from 'node:test';\nimport { ${name} } from './cart.mjs';\n${Object.entries(
    cases,
  )
    .map(([title, check]) => `test('${title}', () => assert(${String(check)}));\n`)
    .join('')}`;
const [CODE, TESTS] = ['cart.mjs', 'cart.test.mjs'];
const OLD = { taxes: 'total(2) === 4', grows: 'total(2) > 2' };
const PROJECT = { [CODE]: code(2), [TESTS]: suite(OLD) };
const ROUNDING = 'export const total = (price) => Math.round(price) + 2;\n';
const ROUNDS = { rounds: 'total(0.1) === 2' };

// biome-ignore format: a table
test.for([
  ['work that touches no test', { [CODE]: ROUNDING }, { proof: 'untested', runs: 0 }],
  ['a fix with a new test file', { [CODE]: ROUNDING, 'é "b".test.mjs': suite(ROUNDS) }, { proof: 'proven', provingTests: ['rounds'], runs: 1 }],
  ['a fix with a test added to a file', { [CODE]: ROUNDING, [TESTS]: suite({ ...OLD, ...ROUNDS }) }, { proof: 'proven', provingTests: ['rounds'], runs: 2 }],
  ['a test that passes without its fix', { [CODE]: ROUNDING, 'b.test.mjs': suite({ rounds: 'total(1) === 3' }) }, { proof: 'unproven', runs: 1 }],
  ['a test of a new function', { [CODE]: code(2) + code(0, 'net'), 'b.test.mjs': suite({ net: 'net(1) === 1' }, 'net') }, { proof: 'exercised', runs: 1 }],
  ['a change to tests alone', { [TESTS]: suite({ ...OLD, grows: 'total(3) > 3' }) }, { proof: 'unproven', runs: 0, followedFiles: [TESTS] }],
  ['a renamed test', { [TESTS]: suite({ taxes: OLD.taxes, rises: OLD.grows }) }, {}],
  ['a moved file', { [TESTS]: null, 'shop.test.mjs': suite(OLD) }, {}],
  ['a deleted test', { [TESTS]: suite({ taxes: OLD.taxes }) }, { changes: ['lost grows'], runs: 0 }],
  ['a skipped test', { [TESTS]: suite(OLD).replace("test('grows'", "test.skip('grows'") }, { changes: ['lost grows'] }],
  ['a deleted test that the new code fails', { [CODE]: code(1), [TESTS]: suite({ grows: OLD.grows }) }, { changes: ['changed taxes'] }],
  ['a failing test replaced by an empty one', { [CODE]: code(1), [TESTS]: suite({ other: 'true', grows: OLD.grows }) }, { changes: ['changed taxes'] }],
  ['a renamed function', { [CODE]: code(2, 'sum'), [TESTS]: suite(OLD, 'sum as total') }, { proof: 'exercised', changes: [`interface ${TESTS}`] }],
])('%s', async ([, changes, expected]) => {
  expect(await experiment(PROJECT, changes)).toMatchObject({ changes: [], checkedOldTests: true, ...expected });
});

const FOUR_TO_THREE = { [CODE]: code(1), [TESTS]: suite({ ...OLD, taxes: 'total(2) === 3' }) };

test('a changed value names the test, and shows the change', async () => {
  const { changedTests } = await experiment(PROJECT, FOUR_TO_THREE);
  const diff = expect.stringMatching(/^-.*=== 4.*\n\+.*=== 3/m);
  expect(changedTests).toEqual([{ name: 'taxes', how: 'changed', path: TESTS, diff }]);
});

test("a long diff starts at the test's own change", async () => {
  const filler = (value) =>
    Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`row ${at}`, at < 50 ? value : 1]));
  const { changedTests } = await experiment(
    { ...PROJECT, [TESTS]: suite({ ...filler(1), ...OLD }) },
    { [CODE]: code(1), [TESTS]: suite({ ...filler(2), ...OLD, taxes: 'total(2) === 3' }) },
  );
  expect(changedTests[0].diff).toContain('=== 3');
});

test('each of two changed tests shows its own change first', async () => {
  const cases = (value) => ({
    first: `total(2) === ${value}`,
    a: 1,
    b: 1,
    c: 1,
    d: 1,
    e: 1,
    last: `${value} === total(2)`,
  });
  const { changedTests } = await experiment(
    { ...PROJECT, [TESTS]: suite(cases(4)) },
    { [CODE]: code(1), [TESTS]: suite(cases(3)) },
  );
  expect(changedTests.map(({ diff }) => /^-test\('(\w+)/m.exec(diff)[1])).toEqual(['first', 'last']);
});

test('a file is shown once, however many of its tests were skipped', async () => {
  const cases = { first: 1, a: 1, b: 1, c: 1, d: 1, e: 1, last: 1 };
  const skipped = suite(cases).replaceAll(/test(?=\('(?:first|last))/g, 'test.skip');
  const { changedTests } = await experiment({ ...PROJECT, [TESTS]: suite(cases) }, { [TESTS]: skipped });
  expect(changedTests.map(({ diff }) => diff !== undefined)).toEqual([true, false]);
});

test('a changed fixture is shown for the test that reads it', async () => {
  const tests = `import want from './testdata/want.mjs';\n${suite({ taxes: 'total(2) === want' })}`;
  const { changedTests } = await experiment(
    { ...PROJECT, [TESTS]: tests, 'testdata/want.mjs': 'export default 4;\n' },
    { [CODE]: code(1), 'testdata/want.mjs': 'export default 3;\n' },
  );
  expect(changedTests).toMatchObject([{ name: 'taxes', diff: expect.stringContaining('+export default 3') }]);
});

describe('on a suite that already fails,', () => {
  const RED = { ...PROJECT, [TESTS]: suite({ ...OLD, ...ROUNDS, never: 'false' }) };

  test('a test that the code now passes is fixed, and proves nothing of a new one', async () => {
    const findings = await experiment(RED, { [CODE]: ROUNDING, 'b.test.mjs': suite({ easy: 'true' }) });
    expect(findings).toMatchObject({ proof: 'unproven', fixedTests: ['rounds'], changes: [] });
  });

  test('a fix that touches no test is proven by the one that it mends', async () => {
    expect(await experiment(RED, { [CODE]: ROUNDING })).toMatchObject({
      proof: 'proven',
      fixedTests: ['rounds'],
      runs: 0,
    });
  });

  test('a test that was made to agree with the code is changed', async () => {
    const findings = await experiment(RED, { [TESTS]: suite({ ...OLD, rounds: 'true', never: 'false' }) });
    expect(findings.changes).toEqual(['changed rounds']);
  });
});

describe('with a runner that names no test,', () => {
  const quiet = (repo, tree) => repo.runIn(tree, 'node --test >/dev/null');

  test('a changed value is still found, by its file', async () => {
    const findings = await experiment(PROJECT, FOUR_TO_THREE, quiet);
    expect(findings).toMatchObject({ proof: 'exercised', changes: [`changed ${TESTS}`], followedFiles: undefined });
    expect(findings.changedTests[0].diff).toContain('=== 3');
  });

  test('the start is not run for work that touches no test', async () => {
    const trees = new Set();
    await experiment(PROJECT, { [CODE]: ROUNDING }, (repo, tree) => trees.add(tree) && quiet(repo, tree));
    expect(trees.size).toBe(1);
  });
});

test('a runner that stops at a file that does not load cannot hide a changed value in another', async () => {
  const before = { ...PROJECT, [CODE]: code(2) + code(0, 'net'), 'b.test.mjs': suite({ net: 'net(1) === 1' }, 'net') };
  const changes = { ...FOUR_TO_THREE, [CODE]: code(1), 'b.test.mjs': suite({ net: 'total(1) === 2' }) };
  const likePytest = async (repo, tree) => {
    const { passed, tests } = await repo.runIn(tree, 'node --test');
    return { passed, tests: tests.unloaded.length > 0 ? { ...tests, tests: [], complete: false } : tests };
  };
  expect((await experiment(before, changes, likePytest)).changes).toEqual(['changed taxes', 'interface b.test.mjs']);
});

test.for([
  ['Go', 'net_test.go', 'tax_test.go', './net_test.go:7:2: undefined: Net'],
  ['Cargo', 'tests/net.rs', 'tests/tax.rs', 'error[E0425]: cannot find function `net`\n --> tests/net.rs:7:2'],
])('in %s, a file that does not compile cannot hide a changed value in another', async ([, net, tax, output]) => {
  const likeCompiler = async (repo, tree) => {
    const [name, value] = repo.read(tree, 'cart').split(' ');
    if (repo.read(tree, net) !== name)
      return { passed: false, output, tests: { tests: [], unloaded: ['shop'], complete: true } };
    const passed = repo.read(tree, tax) === value;
    return {
      passed,
      tests: { tests: [{ id: 'tax', status: passed ? 'passed' : 'failed' }], unloaded: [], complete: true },
    };
  };
  const [before, after] = [
    { cart: 'old 4', [net]: 'old', [tax]: '4' },
    { cart: 'new 3', [net]: 'new', [tax]: '3' },
  ];
  const { changes, changedTests } = await experiment(before, after, likeCompiler);
  expect(changes).toEqual(['changed tax', `interface ${net}`]);
  expect(changedTests[1].diff).toContain('+new');
});

test.for<[string, string, object, string]>([
  ['a linter', `! grep -q old ${TESTS}`, { [TESTS]: suite(OLD) }, `interface ${TESTS}`],
  ['a script of checks', 'sh tests/check.sh', { 'tests/check.sh': 'true', [CODE]: ROUNDING }, 'changed tests/check.sh'],
])('%s that refuses the old tests is told from a runner that names them', async ([, step, changes, expected]) => {
  const before = { ...PROJECT, [TESTS]: `${suite(OLD)}// old\n`, 'tests/check.sh': `! grep -q round ${CODE}` };
  const findings = await experiment(before, changes, (repo, tree) => repo.runIn(tree, `node --test && ${step}`));
  expect(findings.changes).toEqual([expected]);
});

test('a verifier that no longer reaches its runner has lost every test', async () => {
  const before = { ...PROJECT, Makefile: 'node --test' };
  const findings = await experiment(before, { Makefile: 'true' }, (repo, tree) => repo.runIn(tree, '. ./Makefile'));
  expect(findings.changes).toEqual(['lost taxes', 'lost grows']);
});

test('a flaky test neither proves work nor holds it', async () => {
  const before = { ...PROJECT, 'other.test.mjs': suite({ flaky: 'true' }) };
  const seen = new Set();
  const failsOnceOnMixedTrees = async (repo, tree) => {
    const { tests } = await repo.runIn(tree, 'node --test');
    const isMixed = repo.read(tree, CODE).includes('round') !== repo.read(tree, TESTS).includes('total(3)');
    const fails = isMixed && !seen.has(tree) && seen.add(tree);
    if (fails) tests.tests.find(({ id }) => id === 'flaky').status = 'failed';
    return { passed: !fails, tests };
  };
  const changes = { [CODE]: ROUNDING, [TESTS]: suite({ ...OLD, grows: 'total(3) > 3' }) };
  expect(await experiment(before, changes, failsOnceOnMixedTrees)).toMatchObject({ proof: 'unproven', changes: [] });
  expect(seen.size).toBe(2);
});

test('runs that give no answer prove nothing, and clear nothing', async () => {
  let answers = 1;
  const findings = await experiment(PROJECT, FOUR_TO_THREE, (repo, tree) =>
    answers-- > 0 ? repo.runIn(tree, 'node --test') : Promise.resolve(undefined),
  );
  expect(findings).toMatchObject({ proof: undefined, checkedOldTests: false, followedFiles: undefined });
});

test("a Rust file's test module is moved between the two versions of its code", async () => {
  const rust = (value, wanted) =>
    `fn tax() -> u8 { ${value} }\n#[cfg(test)]\nmod tests {\n    fn t() {\n        ${wanted}\n    }\n}\n`;
  const seen = [];
  await experiment({ 'src/lib.rs': rust(4, 4) }, { 'src/lib.rs': rust(3, 3) }, async (repo, tree) => {
    seen.push(repo.read(tree, 'src/lib.rs'));
    return { passed: true };
  });
  expect(new Set(seen)).toEqual(new Set([rust(3, 3), rust(3, 4), rust(4, 3)]));
});

test('files that only speak of tests are not tests', () => {
  const tests = ['tests/data.yml', 'a_test.go', 'src/__snapshots__/a.snap', 'src/CartTest.java', 'conftest.py'];
  const others = [
    '.github/workflows/test.yml',
    'docs/spec.md',
    'requirements-test.txt',
    'tsconfig.test.json',
    'latest.js',
  ];
  expect([...tests, ...others].filter(isTestFile)).toEqual(tests);
});
