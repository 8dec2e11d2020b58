import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { findToolchains } from './toolchains.ts';

const TESTED = '{"scripts":{"test":"node --test"}}';
const PYTHON = { 'pyproject.toml': '', 'tests/test_a.py': '' };
const JEST = '--json --outputFile="${ORCA_REPORTS:-/tmp}/jest.json"';
const VITEST = '--reporter=junit --outputFile.junit="${ORCA_REPORTS:-/tmp}/vitest.xml"';

const script = (test) => ({ 'package.json': JSON.stringify({ scripts: { test } }) });

function verifiers(files) {
  const root = mkdtempSync(join(tmpdir(), 'orca-init-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return findToolchains(root).flatMap(({ verifier }) => verifier ?? []);
}

it.for([
  [['npm test'], { 'package.json': `\ufeff${TESTED}`, Makefile: 'test:' }],
  [['pnpm test'], { 'package.json': TESTED, 'pnpm-lock.yaml': '' }],
  [[`yarn test ${JEST}`], { 'package.json': '{"packageManager":"yarn@4.1.0","scripts":{"test":"jest"}}' }],
  [[`npm test -- --reporter=default ${VITEST}`], script('eslint . && TZ=UTC vitest run')],
  [[`pnpm test ${VITEST}`], { ...script('vitest --reporter=dot'), 'pnpm-lock.yaml': '' }],
  [['npm test'], script('vitest run && tsc')],
  [['npm test'], script('jest | tee log')],
  [['npm test'], script('jest --json --outputFile=mine.json')],
  [[], { 'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }],
  [['npm test --workspaces --if-present'], { 'package.json': '{"workspaces":["p/*"]}', 'p/a/package.json': TESTED }],
  [[], { 'package.json': '{"workspaces":["p/*"]}', 'p/a/package.json': '{}', 'node_modules/a/package.json': TESTED }],
  [['python3 -m pytest'], PYTHON],
  [['.venv/bin/python -m pytest'], { ...PYTHON, '.venv/pyvenv.cfg': '' }],
  [['uv run pytest'], { ...PYTHON, 'uv.lock': '' }],
  [['go test ./...'], { 'go.mod': '', 'requirements.txt': 'sphinx' }],
  [['npm test', 'cargo test --workspace --no-fail-fast'], { 'package.json': TESTED, 'Cargo.toml': '[workspace]' }],
  [['./mvnw -B test'], { 'pom.xml': '', mvnw: '' }],
  [['gradle test'], { 'build.gradle.kts': '' }],
  [['make check'], { Makefile: 'test := 1\r\nlint check: all\r\n' }],
])('proposes %j', ([expected, files]) => {
  expect(verifiers(files)).toEqual(expected);
});

it('names a package.json that is not JSON', () => {
  expect(() => verifiers({ 'package.json': '{,}' })).toThrow(/Cannot read .*package\.json/);
});
