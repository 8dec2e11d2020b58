// Each test's result is read from the real runners, and Orca's variables leave their exit codes alone.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { readTestReport, reportingVariables } from '@orca/verify/results';
import { describeReport, RUNNER_CASES } from '@orca/verify/results/fixtures';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { lacks } from '../e2e/harness.ts';

const RECORDINGS = join(import.meta.dirname, '../../verify/src/results/fixtures');

function put(path: string, text: string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

/** Keeps the output and the reports, without what they say of this machine. */
function record(folder: string, name: string): void {
  fs.rmSync(join(RECORDINGS, name), { recursive: true, force: true });
  for (const path of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (!/^output\.txt$|^it's reports\/.|\/TEST-[^/]*\.xml$/.test(path)) continue;
    const text = fs
      .readFileSync(join(folder, path), 'utf8')
      .replaceAll(folder, '')
      .replace(/<properties>.*<\/properties>| hostname="[^"]*"/gs, '')
      .replace(/^(?:Picked up|plugins:) .*\n/gm, '')
      .replace(/(?<=^|[\s"(])\/(?!project\b|it)[\w./-]*\/(?=lib\/python|src\/(?:testing|runtime)\/)/g, '/');
    put(join(RECORDINGS, name, path.replace("it's reports", 'reports').replaceAll('/', '+')), text);
  }
}

test.for(RUNNER_CASES)('$name', async (runner, { skip }) => {
  skip(runner.programs.some(lacks));
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'orca-results-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const [root, reportsFolder] = [join(folder, 'project'), join(folder, "it's reports")];
  const outputFile = join(folder, 'output.txt');
  for (const [path, text] of Object.entries(runner.files)) put(join(root, path), text);
  fs.mkdirSync(reportsFolder);
  const env = { ...process.env, RUST_BACKTRACE: '0', PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
  const run = (command: string, variables = {}) => {
    const file = fs.openSync(outputFile, 'w');
    const options = { cwd: root, env: { ...env, ...variables } };
    const { status } = spawnSync('bash', ['-c', command], { ...options, stdio: ['ignore', file, file] });
    fs.closeSync(file);
    return status;
  };
  let output = '';
  onTestFailed(() => console.error(output));
  const ready = run(runner.setup ?? 'true');
  output = fs.readFileSync(outputFile, 'utf8');
  expect(ready).toBe(0);

  const since = Date.now();
  const status = run(runner.command, reportingVariables(env, { command: runner.command, root, reportsFolder }));
  const report = await readTestReport({ root, reportsFolder, outputFile, patterns: [], since });
  if (process.env.RECORD) record(folder, runner.name);
  output = fs.readFileSync(outputFile, 'utf8');
  expect(describeReport(report, runner)).toEqual(runner.expected);
  expect(run(runner.command, { ORCA_REPORTS: reportsFolder })).toBe(status);
});
