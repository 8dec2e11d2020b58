import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { OrcaEvent } from '@orca/protocol';
import { Evidence } from '../ledger/evidence.ts';
import { readCommand } from './checks.ts';

type Run = [command: string, code: number | null, output?: string, stages?: number[]];

const FAILED = ' Test Files  1 failed (1)\n      Tests  2 failed | 3 passed (5)\n';
const PASSED = ' ✓ stops after 2 failed tries\n      Tests  5 passed (5)\n';
const BANNER = '\n> shop@1.0.0 test\n> vitest run\n\n';

function read(...[command, code, output, stages]: Run) {
  return readCommand({ command, code, stages }, '/project', output);
}

function stillFailing(runs: (Run | object)[], configured: string[] = []) {
  const evidence = new Evidence();
  for (const run of runs) {
    if (!Array.isArray(run)) {
      evidence.apply({ type: 'workspace.changed', payload: run } as OrcaEvent);
      continue;
    }
    const [command, code, output, stages] = run as Run;
    const reading = readCommand({ command, code, stages }, '/project', output, {
      failing: evidence.failing,
      configured,
    });
    const payload = {
      name: 'bash',
      status: code === 0 ? 'success' : 'error',
      ...reading,
      details: { exit: { command } },
    };
    evidence.apply({ type: 'tool.call.completed', payload } as OrcaEvent);
  }
  return evidence.failures.filter(({ kind }) => kind === 'check').map(({ name }) => name);
}

test.each([
  [
    'npm test',
    [
      'npm t',
      'npm run test',
      'CI=1 timeout 60 npm test --silent 2>&1',
      'bash -c "npm test"',
      'cd /project && npm test',
    ],
  ],
  [
    'cd web && npm test',
    ['cd ./web/ && npm test', '(cd web; npm test)', 'npm --prefix web test', 'cd /project/web\nnpm t'],
  ],
  ['npm run lint', ['npm run lint', 'npm run-script lint']],
  ['vitest', ['npx vitest run', 'vitest --run', './node_modules/.bin/vitest', 'pnpm vitest run', 'pnpm exec vitest']],
  [
    'pytest tests',
    [
      'python3 -m pytest -q tests/',
      'uv run pytest ./tests --tb=short',
      'timeout 60 python3.12 -B -W error -m pytest tests --tb short --no-header',
      'PYTHONPATH=. timeout 60 /opt/bin/pytest tests',
    ],
  ],
  ['python manage.py test', ['python3 manage.py test']],
  ['bash test.sh', ['./test.sh', 'sh test.sh', 'timeout 60 ./test.sh']],
  ['node cart.test.js', ['node ./cart.test.js']],
  ['make all', ['make', 'make -j4', 'make -j$(nproc)']],
  ['make test', ['make clean test', 'make -j 4 test']],
  ['unittest', ['python -u -m unittest', 'python3 -m unittest discover -v']],
  ['go test', ['go test -v ./...', 'go test -count=1 ./...']],
])('%s is one check under each of its spellings', (name, commands) => {
  for (const command of commands) expect(read(command, 1).checks).toMatchObject([{ name, passed: false }]);
});

test.each([
  'npm ci',
  'make clean',
  'npm install jest',
  'grep -r test src',
  'echo npm test',
  'test -f a',
  'cat test.js',
  'node latest.js',
  'git checkout test',
  'npx tsc -v',
  'pytest --collect-only',
])('%s is no check', (command) => {
  expect(read(command, 1).checks).toEqual([]);
});

describe('what is still failing', () => {
  // biome-ignore format: a table
  test.each<[string, (Run | object)[], string[]]>([
    ['a timeout', [['npm test', null]], ['npm test']],
    ['a failure behind a pipe', [['npm test 2>&1 | tail', 0, FAILED]], ['npm test']],
    ['a failure behind || true', [['pytest || true', 0, '==== 1 failed, 2 passed in 0.1s ====']], ['pytest']],
    ['a failure before an echo', [['node --test; echo done', 0, '# pass 1\n# fail 1\n']], ['node --test']],
    ['a compiler error behind a pipe', [['npx tsc | head', 0, 'a.ts(1,1): error TS2304: no']], ['tsc']],
    ['a failure under pipefail', [['set -o pipefail; npm test | tail', 1]], ['npm test']],
    ['a pipe that shows nothing', [['npm test', 1], ['npm test | tail', 0]], ['npm test']],
    ['a pass picked out by grep', [['npm test', 1], ['npm test | grep passed', 0, PASSED]], ['npm test']],
    ['a check that may not have run', [['npm test', 1], ['true || npm test', 0], ['npm test &', 0]], ['npm test']],
    ['one file passing', [['pytest', 1], ['pytest a.py', 0]], ['pytest']],
    ['another folder passing', [['npm test', 1], ['cd web && npm test', 0]], ['npm test']],
    ['another target passing', [['make test', 2], ['make', 0], ['npm run test:e2e', 1], ['npm test', 0]], ['make test', 'npm run test:e2e']],
    ['a cd that ended with its subshell', [['(cd web && ls) && npm test', 1]], ['npm test']],
    ['a chain that does not show its culprit', [['npm run lint && npm test', 1]], ['npm run lint', 'npm test']],
    ['a chain whose tests failed', [['npm run build && npm test && npm run lint', 1, FAILED]], ['npm test']],
    ['a chain whose tests passed', [['npm test && npm run lint', 1, PASSED]], ['npm run lint']],
    ['a test that cannot import', [['pytest', 2, "E   ModuleNotFoundError: No module named 'cart'"]], ['pytest']],
    ["a pipe's own failure", [['go build 2>&1 | tail', 0, '', [1, 0]]], ['go build']],
    ["a pipe's own pass", [['cargo build', 101], ['cd . && cargo build 2>&1 | head', 0, '', [0, 0]]], []],
    ['a run that head may have broken', [['pytest | head -1', 0, '', [120, 0]]], []],
    ['the codes of a later pipe', [['npm test', 1], ['npm test | tail; ls | wc', 0, '', [0, 0]], ['npm test | tail && ls | wc', 0, '', [0, 0]]], ['npm test']],
    ['an echoed failure', [['npm test > log 2>&1; echo "exit=$?"; tail log', 0, 'exit=1\nsome text']], ['npm test']],
    ['an echoed pass', [['make test', 2], ['make test; echo $?', 0, '7\n0\n']], []],
    ['an echo that is one of several', [['make test', 2], ['make test; echo $?; cat n', 0, '2\n0\n']], ['make test']],
    ["an echo of tail's code", [['npm test', 1], ['npm test | tail; echo $?', 0, '0\n']], ['npm test']],
    ["an echo of the pipe's first code", [['tsc | tail; echo "rc ${PIPESTATUS[0]}"', 0, 'rc 2\n']], ['tsc']],
    ['a collection error behind a pipe', [['pytest | head', 0, '1 warning, 1 error in 0.08s\n']], ['pytest']],
    ['a Go error behind a pipe', [['go build ./... 2>&1 | head', 0, 'p/a.go:3:1: syntax error\n', [1, 0]]], ['go build']],
    ['a failure in a condition', [['if pytest; then echo ok; else exit 1; fi', 1, '1 failed in 0.1s']], ['pytest']],
    ['a failure in one round of a loop', [['for i in 1 2; do pytest; done', 0, '1 failed in 0.1s\n3 passed in 0.1s']], ['pytest']],
    ['a loop that passes', [['pytest', 1], ['while read -r x; do pytest; done < list', 0, '3 passed in 0.1s']], []],
    ['a failure in a branch', [['if [ -d tests ]; then pytest; fi; echo end', 0, '1 failed in 0.1s']], ['pytest']],
    ['a branch that did not run', [['pytest', 1], ['if false; then pytest; fi', 0]], ['pytest']],
    ['a pass before a command that fails', [['pytest && grep TODO a.py', 1, '3 passed in 0.1s']], []],
    ['tests that pass, short of their coverage', [['pytest --cov && echo ok', 1, '3 passed in 0.1s']], ['pytest --cov']],
    ['a pass on stashed code', [['pytest', 1], ['git stash -q && pytest; git stash pop', 0, '3 passed in 0.1s']], ['pytest']],
    ['a failure on stashed code', [['git stash; pytest; git stash pop; pytest | head', 0, '1 failed in 0.1s']], []],
    ['a stash that spans calls', [['pytest', 1], ['git stash', 0], ['pytest', 0], ['tsc', 1], ['git stash pop', 0]], ['pytest']],
    ['a run once the stash is back', [['git stash', 0], ['git stash pop && pytest', 1]], ['pytest']],
    ['a scratch test that is gone', [{ files: ['test_a.py'], created: ['test_a.py'] }, ['python test_a.py', 1], { files: ['test_a.py'], deleted: ['test_a.py'] }], []],
    ['scripts in a temporary folder', [['python /tmp/test_a.py', 1, 'FAILED (failures=1)'], ['cd /tmp && ./check.sh', 1], ['pytest -q $TMPDIR/test_b.py', 1]], []],
    ['a script that the session wrote', [{ files: ['a/test_a.py'], created: ['a/test_a.py'] }, ['cd a && python test_a.py', 1]], []],
    ['a script written and run in one call', [['cat > check.sh <<E\nE\nsh check.sh', 1], { files: ['check.sh'], created: ['check.sh'] }], []],
    ["the project's script, edited", [{ files: ['test_a.py'] }, ['python test_a.py', 1]], ['python test_a.py']],
    ['new tests for the suite', [{ files: [], created: ['tests/a.py', 'a.test.js', 'test_b.py'] }, ['python tests/a.py', 1], ['node a.test.js', 1], ['pytest test_b.py', 1]], ['python tests/a.py', 'node a.test.js', 'pytest test_b.py']],
    ["the project's tests behind a script", [{ files: [], created: ['check.sh'] }, ['sh check.sh', 1, FAILED], ['sh /tmp/all.sh', 1, FAILED]], ['bash check.sh', 'bash /tmp/all.sh']],
    ["the project's tests, from a temporary folder", [['cd /tmp && pytest /project/tests', 1], ['cd /tmp/b && ctest', 8]], ['cd ../tmp && pytest /project/tests', 'cd ../tmp/b && ctest']],
    ['a report in a temporary folder', [['pytest --junitxml /tmp/a.xml', 1]], ['pytest --junitxml /tmp/a.xml']],
    ['a build started again in the background', [['make -j4', 2], ['nohup make > log 2>&1 &', 0]], []],
    ['a build that is then seen to fail', [['make', 2], ['make > log &', 0], ['make | tail; ls', 0, 'make: *** [all] Error 1']], ['make all']],
    ["the project's test, deleted", [['pytest test_a.py', 1], { files: ['test_a.py'], deleted: ['test_a.py'] }], ['pytest test_a.py']],
    ['one of two files passing', [['pytest a.py b.py', 1], ['pytest a.py', 0]], ['pytest a.py b.py']],
    ['a folder after a test chosen by name', [['pytest -k a tests/a.py', 1], ['pytest tests', 0], ['go test -run A ./p', 1], ['go test ./p/...', 0]], []],
    ['tests after the build that they include', [['cargo build', 101], ['cargo test', 101], ['cargo test --all', 0]], []],
    ['a choice that matches no test', [['pytest -k none', 5, '\n2 deselected in 0.01s']], []],
    ['a flag that the runner lacks', [['pytest --timeout=9', 4, 'ERROR: usage: pytest [options]']], []],
    ['a pass behind tail', [['npm test', 1], ['npm test 2>&1 | tail -5', 0, PASSED]], []],
    ['the suite after one of its tests', [['pytest tests/a.py::b', 1], ['pytest tests/', 0]], []],
    ['the script after its runner', [['npx vitest run a.test.ts', 1], ['npm test', 0, BANNER]], []],
    ['the runner after its script', [['npm test', 1, BANNER], ['npx vitest run', 0]], []],
    ['a missing program', [['pytest', 127], ['python -m pytest', 1, '/usr/bin/python: No module named pytest\n']], []],
    ['a missing script', [['npm run lint', 1, 'npm error Missing script: "lint"']], []],
    ['a missing folder', [['cd wbe && npm test', 1, 'bash: line 1: cd: wbe: No such file or directory']], []],
    ['a missing test file', [['pytest typo.py', 4, 'ERROR: file or directory not found: typo.py']], []],
  ])('%s', (_, runs, failing) => {
    expect(stillFailing(runs)).toEqual(failing);
  });
});

test.each([
  ['npm install', true],
  ['npm run build', true],
  ['eslint --fix', true],
  ['echo 1 > a.js', true],
  ['cat >> a.js <<EOF\n1\nEOF', true],
  ['npm test 2>&1 >/dev/null', false],
  ['git status && ls | head', false],
])('whether %j may change what a check finds', (command, acts) => {
  expect(read(command, 0).acts).toBe(acts);
});

// A pattern that backtracks would never finish these.
test.each([' -a', ' -a b', ' a=', ' npx', '-', '/', 'test.', ' (', ' $(', ' {', ' && a', ' | a', '\n', ' ', '='])(
  'reads a command and an output that repeat %j to the limit',
  (piece) => {
    const text = piece.repeat(120_000 / piece.length);
    for (const start of ['npm', 'node ', 'make x', 'env', 'mvn']) expect(read(start + text, 0).checks).toEqual([]);
    expect(read('npm test | tail', 0, text).checks).toEqual([]);
  },
);

test('exit code 0 with no output never fails a check, whatever the syntax', () => {
  const word = fc.constantFrom(...'npm test cd a && || | ; & ( ) { } " $( ` > << ! bash -c if'.split(' '), '\n');
  const property = fc.property(fc.array(word, { maxLength: 20 }), (words) => {
    expect(read(words.join(' '), 0).checks.filter(({ passed }) => !passed)).toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});

describe('a check is known by what it printed', () => {
  const printed = (name: string) => readFileSync(new URL(`fixtures/${name}.txt`, import.meta.url), 'utf8');

  test.each([
    ['uv run --frozen pytest', printed('pytest-failed'), 'uv run --frozen pytest'],
    ['coverage run -m pytest', printed('pytest-failed'), 'coverage run -m pytest'],
    ['mvn clean install', printed('maven-failed'), 'mvn clean install'],
    ['./ci rust', printed('cargo-failed'), 'ci rust'],
    ['gotestsum', printed('go-failed'), 'gotestsum'],
    ['gradle :app:test', 'CartTest > taxes FAILED\n\n2 tests completed, 1 failed\n', 'gradle :app:test'],
    ['npm run e2e', FAILED, 'npm run e2e'],
    ['npm run -w a test', '\x1b[31m  1 failing\x1b[0m\r\n', 'npm run -w a test'],
    ['npm install && npm run e2e && git commit -am x', FAILED, 'npm run e2e'],
    ['npm run build && npm run e2e', FAILED, 'npm run e2e'],
  ])('%s', (command, output, name) => {
    expect(stillFailing([[command, 1, output]])).toEqual([name]);
    expect(
      stillFailing([
        [command, 1, output],
        [command, 0],
      ]),
    ).toEqual([]);
  });

  // biome-ignore format: a table
  test.each<[string, Run[], string[]]>([
    ['a summary behind a pipe', [['npm run e2e | tail', 0, FAILED, [1, 0]]], ['npm run e2e']],
    ['a log that is only shown', [['cat ci.log; false', 1, FAILED], ['gh run view --log | head', 0, FAILED], ['./show', 0, FAILED]], []],
    ['a failure that is no summary', [['./deploy', 1, 'FAILED to connect']], []],
    ['a later phase of Maven', [['mvn test', 1, printed('maven-failed')], ['mvn verify', 0, printed('maven-passed')]], []],
    ['a later phase without its tests', [['mvn test', 1, printed('maven-failed')], ['mvn verify -DskipTests', 0]], ['mvn test']],
    ['the failed test, seen to pass', [['cargo test', 101, printed('cargo-failed')], ['cargo test --release', 0, printed('cargo-passed')]], []],
    ['the same under another program', [['go test', 1, printed('go-failed')], ['./ci go', 0, printed('go-passed')]], []],
    ['a folder with all the tests', [['pytest', 1, printed('pytest-failed')], ['pytest tests/', 0, printed('pytest-passed')]], []],
    ['the same runner, started another way', [['uv run --frozen pytest', 1, printed('pytest-failed')], ['pytest', 0, printed('pytest-passed')]], []],
    ['another use of a program that once ran tests', [['python <<EOF\nEOF', 1, FAILED], ['python a.py', 1]], ['python']],
    ['a folder with fewer', [['pytest', 1, printed('pytest-failed')], ['pytest unit/', 0, '1 passed in 0.1s']], ['pytest']],
    ['as many other tests', [['pytest a.py', 1, printed('pytest-failed')], ['pytest b.py', 0, printed('pytest-passed')]], ['pytest a.py']],
    ['more tests than a run that gave up', [['cargo test', 101, printed('cargo-failed')], ['cargo test --doc', 0, 'test result: ok. 9 passed; 0 failed']], ['cargo test']],
  ])('%s', (_, runs, failing) => {
    expect(stillFailing(runs)).toEqual(failing);
  });

  test('the checks setting adds a command that prints no summary', () => {
    expect(stillFailing([['make -j4 e2e', 2]])).toEqual([]);
    expect(stillFailing([['make -j4 e2e', 2]], ['make e2e'])).toEqual(['make e2e']);
  });

  test('a check in that setting is never an experiment, and nor is one above a project in /tmp', () => {
    expect(stillFailing([['sh /tmp/check.sh', 1]], ['sh /tmp/check.sh'])).toEqual(['bash /tmp/check.sh']);
    expect(readCommand({ command: 'sh ../check.sh', code: 1 }, '/tmp/shop/web').checks).toHaveLength(1);
  });

  test('the fold follows the journal, and not the rules of the day', () => {
    const evidence = new Evidence();
    const add = (payload: object) =>
      evidence.apply({ type: 'tool.call.completed', payload: { status: 'success', ...payload } } as OrcaEvent);
    add({
      checks: [
        { name: 'pytest a.py', passed: false },
        { name: 'other', passed: false },
      ],
    });
    add({ checks: [{ name: 'pytest', passed: true }], cleared: ['other'] });
    expect(evidence.failures.map(({ name }) => name)).toEqual(['pytest a.py']);
  });
});
