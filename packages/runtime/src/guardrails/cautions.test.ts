import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findCautions } from './cautions.ts';
import { scriptOf } from './test-setup.ts';

type Files = Record<string, string>;

function cautions(before: Files, after: Files, tested?, tree = 'a') {
  const cwd = mkdtempSync(join(tmpdir(), 'orca-cautions-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd, encoding: 'utf8', env: { PATH: process.env.PATH } });
  git('init', '-q');
  const trees = [before, after].map((files) => {
    git('rm', '-rfq', '--ignore-unmatch', '.');
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    }
    git('add', '.');
    return git('write-tree').trim();
  });
  return findCautions(git('diff-tree', '-p', '-M', ...trees), (path) => path.startsWith('golden/'), {
    scripts: ['lint.sh', scriptOf('CI=1 bash -e ./ci/run.sh && true')],
    tested: tested && { tree: 'a', cautions: [], ...tested },
    tree,
  }).map(({ message }) => message);
}

const A = "test('a', () => {\n  expect(a()).toBe(1);\n});\n";
const B = "test('b', () => {\n  expect(b()).toBe(2);\n});\n";

// biome-ignore format: a table
test.each<[string, Files, Files, string[]]>([
  ['a new test', { 'a.test.js': A }, { 'a.test.js': A + B, 'b.test.js': '' }, []],
  ['a corrected value', { 'a.test.js': A }, { 'a.test.js': A.replace('1', '3') }, []],
  ['a moved test file', { 'a.test.js': A }, { 'test/a.js': A }, []],
  ['code that only looks like tests', { 'latest.js': A, 'contest/a.js': B }, { 'page.js': 'it.skip(2)\n' }, []],
  ['a deleted test file', { 'tests/é "b".py': 'x\n' }, {}, ['Deleted the test file tests/é "b".py.']],
  ['a test file renamed out of sight', { 'a.test.js': A }, { 'a.off': A }, ['Renamed the test file a.test.js to a.off.']],
  ['a removed test', { 'a b.spec.ts': A + B }, { 'a b.spec.ts': A }, ['Removed 1 test from a b.spec.ts.']],
  ['an assertion made a comment', { 'test_a.py': 'def test_a():\n  assert a\n' }, { 'test_a.py': 'def test_a():\n  # assert a\n  pass\n' }, ['Removed 1 assertion from test_a.py.']],
  ['a removed row', { 'a_test.go': '{1, 2},\r\n{3, 4},\r\n' }, { 'a_test.go': '{1, 2},\r\n' }, ['Removed 1 line from a_test.go.']],
  ['test.skip', { 'a.test.js': A }, { 'a.test.js': A.replace('test', 'test.skip') }, ['Added 1 skip to a.test.js.']],
  ["pytest's mark", { 'test_a.py': 'x\n' }, { 'test_a.py': '@pytest.mark.xfail\nx\n' }, ['Added 1 skip to test_a.py.']],
  ["JUnit's", { 'CartTest.java': 'x\n' }, { 'CartTest.java': '@Disabled\nx\n' }, ['Added 1 skip to CartTest.java.']],
  ["Rust's, beside the code", { 'lib.rs': '#[test]\nx\ny\n' }, { 'lib.rs': '#[test]\n#[ignore]\n' }, ['Added 1 skip to lib.rs.']],
  ['a test script that does nothing', { 'package.json': '"test": "jest"\n' }, { 'package.json': '"test": "true"\n' }, ['Changed how tests run, in package.json.']],
  ['a script after the test script', { 'package.json': '"test": "jest"\n' }, { 'package.json': '"test": "jest",\n"a": "b"\n' }, []],
  ['a package.json that npm reformatted', { 'package.json': '{"scripts":{"test":"jest  -i"},"jest":{"testMatch":["a"]}}' }, { 'package.json': JSON.stringify({ jest: { testMatch: ['a'] }, scripts: { test: 'jest  -i' } }, null, 2) }, []],
  ['a test script changed in a reformatting', { 'package.json': '{"scripts":{"test":"jest"}}' }, { 'package.json': JSON.stringify({ scripts: { test: 'jest || true' } }, null, 2) }, ['Changed how tests run, in package.json.']],
  ['a new package', {}, { 'a/package.json': '"test": "jest"\n' }, []],
  ['tests that pytest is told to ignore', { 'pyproject.toml': 'a = 1\n' }, { 'pyproject.toml': 'a = 1\naddopts = "-k fast"\n' }, ['Changed how tests run, in pyproject.toml.']],
  ['a new dependency', { 'pyproject.toml': 'a = 1\n' }, { 'pyproject.toml': 'dependencies = ["b"]\n' }, []],
  ['a new pytest.ini', {}, { 'pytest.ini': '[pytest]\n' }, ['Changed how tests run, in pytest.ini.']],
  ["the verifier's script", { 'ci/run.sh': 'jest\n' }, { 'ci/run.sh': 'jest || true\n' }, ['Changed ci/run.sh, which the verifier runs.']],
  ['a protected binary file', { 'golden/a.png': '\0a' }, { 'golden/a.png': '\0b' }, ['Changed the protected path golden/a.png.']],
  ['a move out of a protected folder', { 'golden/a': A }, { a: A }, ['Changed the protected path golden/a.']],
  ['a file that holds a diff', {}, { 'a.patch': 'x\rdiff --git a/golden/a b/golden/a\ndeleted file mode 100644\n' }, []],
])('%s', (_, before, after, expected) => {
  expect(cautions(before, after)).toEqual(expected);
});

const FOLLOWED = { checked_old_tests: true, followed_files: ['a.test.js'] };
const UNNAMED = { checked_old_tests: true };

// biome-ignore format: a table
test.each<[string, object, Files, Files, string[]]>([
  ['a file whose tests were followed', FOLLOWED, { 'a.test.js': A + B }, { 'a.test.js': A.replace('test', 'test.skip') }, []],
  ['a helper', FOLLOWED, { 'test/util.js': 'assert(a);\n' }, {}, []],
  ['a file that the verifier does not run', FOLLOWED, { 'e2e/b.js': B }, {}, ['Deleted the test file e2e/b.js.']],
  ['a choice of tests', FOLLOWED, {}, { 'vitest.config.js': 'x\n' }, []],
  ['a test script', FOLLOWED, { 'package.json': '"test": "jest"\n' }, { 'package.json': '"test": "jest; :"\n' }, ['Changed how tests run, in package.json.']],
  ['a removed assertion, where no test is named', UNNAMED, { 'a.test.js': A }, { 'a.test.js': A.replace(/ +expect.*\n/, '') }, []],
  ['a removed test, where no test is named', UNNAMED, { 'a.test.js': A + B }, { 'a.test.js': A }, ['Removed 1 test from a.test.js.']],
])('once the old tests have been run, %s', (_, settled, before, after, expected) => {
  expect(cautions(before, after, settled)).toEqual(expected);
});

test('once the files have changed again, an experiment clears nothing, and holds until its file is put back', () => {
  const tested = { ...FOLLOWED, cautions: [{ kind: 'test_changed', path: 'a.test.js', message: 'Changed a.' }] };
  const before = { 'a.test.js': A + B };
  expect(cautions(before, { 'a.test.js': A }, tested, 'b')).toEqual(['Changed a.', 'Removed 1 test from a.test.js.']);
  expect(cautions(before, { ...before, 'a.js': '' }, tested, 'b')).toEqual([]);
});

test('the caution for all the rest is not one that a backlog can allow, if any of them is not', () => {
  const deleted = (at) => `diff --git a/test/${at} b/test/${at}\ndeleted file mode 100644\n`;
  const patch = Array.from({ length: 102 }, (_, at) => deleted(at)).join('') + deleted('run.sh');
  const last = findCautions(patch, () => false, { scripts: ['test/run.sh'] }).at(-1);
  expect(last).toEqual({ kind: 'runner_changed', message: 'And 4 more.' });
});
