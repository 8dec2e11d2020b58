import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { describeReport, RUNNER_CASES } from './fixtures/index.ts';
import { readTestReport, reportingVariables, withoutPassingTests } from './index.ts';
import { endsInFailure } from './summaries.ts';

function scratch() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'orca-results-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const put = (path, text) => {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), text);
  };
  const [root, reportsFolder, outputFile] = ['project', 'reports', 'output.txt'].map((name) => join(folder, name));
  const read = (more = {}) => readTestReport({ root, reportsFolder, outputFile, patterns: [], since: 0, ...more });
  return { folder, put, read };
}

function recording(name) {
  const folder = join(import.meta.dirname, 'fixtures', name);
  return fs.readdirSync(folder).map((file) => [file.replaceAll('+', '/'), fs.readFileSync(join(folder, file), 'utf8')]);
}

function replay(runner, change = (text) => text) {
  const run = scratch();
  for (const [path, text] of Object.entries(runner.files)) run.put(`project/${path}`, text);
  for (const [path, text] of recording(runner.name)) run.put(path, change(text));
  return run;
}

const named = (name) => RUNNER_CASES.find((runner) => runner.name === name);
const suite = (cases) => `<testsuite name="all">${cases}</testsuite>`;
const ONE = suite('<testcase classname="Cart" name="adds"/>');

describe.for(RUNNER_CASES)('a recording of $name', (runner) => {
  test('is read as expected, with either line ending', async () => {
    for (const ending of ['\n', '\r\n']) {
      const report = await replay(runner, (text) => text.replaceAll('\n', ending)).read();
      expect(describeReport(report, runner)).toEqual(runner.expected);
    }
  });
});

test('a run that is cut off anywhere has unique ids, and never shows a failed test as passed', async () => {
  const failing = RUNNER_CASES.filter(({ expected }) => expected?.tests.some((line) => line.startsWith('failed')));
  const property = fc.asyncProperty(fc.constantFrom(...failing), fc.nat(1000), async (runner, thousandths) => {
    const report = await replay(runner, (text) => text.slice(0, (text.length * thousandths) / 1000)).read();
    const tests = report?.tests ?? [];
    expect(new Set(tests.map(({ id }) => id)).size).toBe(tests.length);
    const failed = runner.expected.tests.flatMap((line) => /^failed (.*?)(?: \||$)/.exec(line)?.[1] ?? []);
    expect(tests.filter(({ id, status }) => status === 'passed' && failed.includes(id))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('two runners in one command are both read', async () => {
  const { put, read } = scratch();
  put('output.txt', ['go', 'cargo'].map((name) => recording(name)[0][1]).join(''));
  expect((await read()).tests).toHaveLength(named('go').expected.tests.length + named('cargo').expected.tests.length);
});

test('"none ran" is not said where another runner ran tests without naming them', async () => {
  const { put, read } = scratch();
  put('output.txt', `${recording('go-none')[0][1]}\n  4 passing (9ms)\n`);
  expect(await read()).toBeUndefined();
});

test('a failure that nothing names makes the list incomplete', async () => {
  const { put, read } = scratch();
  put('output.txt', `${recording('go')[0][1]}\n  4 passing (9ms)\n  1 failing\n`);
  expect(await read()).toMatchObject({ complete: false });
});

test.for([
  ['# pass 0\n# fail 1\n# cancelled 0', true],
  ['      Tests  1 failed | 201 passed (202)', true],
  ['  4 passing (9ms)\n  1 failing', true],
  ['=== 2 failed, 1 passed in 0.07s ===', true],
  ['FAILED (errors=1)', true],
  ['test result: FAILED. 1 passed; 1 failed; 0 ignored', true],
  ['ℹ fail 0', false],
  ['Tests:       1 failed, 1 total\nTests:       1 skipped, 1 passed, 2 total', false],
  ['  1 failing\nok  \texample.invalid/shop\t0.1s', false],
])('the last totals decide whether a run that exited with 0 failed: %j', ([output, failed]) => {
  expect(endsInFailure(output)).toBe(failed);
});

describe('JUnit XML', () => {
  const patterns = ['out/*.xml'];

  test('is found by the setting, with a byte-order mark and a control character', async () => {
    const { put, read } = scratch();
    put(
      'project/out/a.xml',
      `\ufeff${suite('<testcase name="a &amp; b"><error>\u001b<![CDATA[<no>]]></error></testcase>')}`,
    );
    put('project/out/coverage.xml', '<coverage/>');
    expect(await read()).toBeUndefined();
    const tests = [{ id: 'all > a & b', status: 'failed', message: expect.stringContaining('<no>') }];
    expect(await read({ patterns })).toEqual({ tests, unloaded: [], complete: true });
  });

  test('that another run left is ignored, unless Gradle says that it still holds', async () => {
    const { put, read } = scratch();
    put('project/build.gradle', '');
    for (const module of ['app', 'old']) put(`project/${module}/build/test-results/test/TEST-Cart.xml`, ONE);
    const since = Date.now() + 60_000;
    expect(await read({ since })).toBeUndefined();
    put('output.txt', '> Task :app:test UP-TO-DATE\n');
    expect((await read({ since })).tests).toEqual([{ id: 'Cart > adds', status: 'passed' }]);
  });

  test('is read once, and not from the samples of a Maven project', async () => {
    const { put, read } = scratch();
    for (const folder of ['', 'src/test/resources/a/', 'target/test-classes/a/'])
      put(`project/${folder}target/surefire-reports/TEST-Cart.xml`, ONE);
    put('project/pom.xml', '');
    expect((await read({ patterns: ['target/surefire-reports/*.xml'] })).tests).toHaveLength(1);
  });

  test('gives short ids on one line, which still differ', async () => {
    const { put, read } = scratch();
    put('reports/a.xml', suite(['a', 'b'].map((end) => `<testcase name="&#10;${'['.repeat(1e5)}${end}"/>`).join('')));
    for (const { id } of (await read()).tests) expect(id).toMatch(/^.{300}\.{3}\w{8}$/);
  });

  test('that was cut short is incomplete', async () => {
    const { put, read } = scratch();
    put('reports/a.xml', ONE.slice(0, -3));
    expect(await read()).toMatchObject({ tests: [{ id: 'Cart > adds' }], complete: false });
  });

  test('is not read through a link or from a pipe', async () => {
    const { folder, put, read } = scratch();
    put('elsewhere/a.xml', ONE);
    put('project/README', '');
    fs.mkdirSync(join(folder, 'reports'));
    fs.symlinkSync(join(folder, 'elsewhere/a.xml'), join(folder, 'reports/a.xml'));
    fs.symlinkSync(join(folder, 'elsewhere'), join(folder, 'project/out'));
    execFileSync('mkfifo', [join(folder, 'reports/b.xml'), join(folder, 'output.txt')]);
    expect(await read({ patterns })).toBeUndefined();
  });
});

test('200,000 tests of one name are read', async () => {
  const { put, read } = scratch();
  put('output.txt', `${'not ok 1 - same\n'.repeat(200_000)}# tests 200000\n# suites 0\n`);
  expect((await read()).tests.at(-1).id).toBe('same (#200000)');
});

test("the variables keep the user's own, and the flags that `go env -w` stored", () => {
  const { folder, put } = scratch();
  put('env', 'GOPROXY=off\nGOFLAGS=-tags=all\n');
  const env = { GOENV: join(folder, 'env'), PYTEST_ADDOPTS: '-x' };
  const run = { command: 'make', root: folder, reportsFolder: '/r' };
  expect(reportingVariables(env, run)).toMatchObject({
    GOFLAGS: '-test.v -tags=all',
    PYTEST_ADDOPTS: expect.stringMatching(/ -x$/),
  });
  expect(reportingVariables({ ...env, GOFLAGS: '-race' }, run).GOFLAGS).toBe('-test.v -race');
});

test.for([
  ['pytest', 'setup.cfg', '[metadata]', true],
  ['pytest', 'pytest.ini', '[pytest]\naddopts = --junitxml=mine.xml', false],
  ['make test', 'pyproject.toml', '[tool.pytest.ini_options]\naddopts = "--junit-xml mine.xml"', false],
  ['pytest -p no:junitxml', 'tox.ini', '', false],
])('pytest is asked for XML only if the project has not chosen: %s, %s', ([command, file, text, isAsked]) => {
  const { folder, put } = scratch();
  put(file, text);
  const { PYTEST_ADDOPTS } = reportingVariables({}, { command, root: folder, reportsFolder: '/r' });
  expect(PYTEST_ADDOPTS).toBe(isAsked ? "-rpfE --junitxml='/r/pytest.xml'" : '-rpfE');
});

test.for(['go', 'pytest'])("the model is spared %s's passing tests", (name) => {
  const output = withoutPassingTests(recording(name).find(([path]) => path === 'output.txt')[1]);
  expect(output).not.toMatch(/one_case|test_adds$/m);
  expect(output).toMatch(/got 3, want 4|assert 3 == 4/);
});
