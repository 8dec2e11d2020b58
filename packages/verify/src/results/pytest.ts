// pytest's results come from its JUnit XML. Its output says whether that file holds all of them.
import { emptyReading, type Reading, shortMessage, type TestResult } from './report.ts';

const SUMMARY = /^(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?, )*\d+ [a-z]+(?: [a-z]+)?|no tests ran) in \d+\.\d+s\b/;
const STOPPED = /^!+ (?:Interrupted|stopping after|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist)|^INTERNALERROR>/;
const FAILURE = /^(?:FAILED|ERROR) (\S+\.py)(::[^\s[]+(?:\[.*?\])?)?(?: - (.*))?$/;
const BAD_CONFTEST = /^ImportError while loading conftest '(?:.*\/)?([^/]+)'/;

/** Rebuilds `tests/test_cart.py::TestCart::test_total` from the XML's `tests.test_cart.TestCart` and `test_total`. */
export function pytestId(classname: string, name: string): Pick<TestResult, 'id' | 'file'> {
  const parts = (classname || name).split('.');
  const moduleEnd = classname ? Math.max(1, parts.findLastIndex((part) => !/^_*[A-Z]/.test(part)) + 1) : parts.length;
  const file = `${parts.slice(0, moduleEnd).join('/')}.py`;
  return { id: classname ? [file, ...parts.slice(moduleEnd), name].join('::') : file, file };
}

/**
 * What the XML `reports` leave out. Each run of pytest in one command overwrites the last one's file, and a user's own
 * `--junitxml` sends it elsewhere. The failures of such runs are still in their summaries.
 */
export function readPytestOutput(lines: string[], reports: Reading[]): Reading | undefined {
  const reading = emptyReading();
  const named = new Set(reports.flatMap(({ tests, unloaded }) => [...tests.map(({ id }) => id), ...unloaded]));
  const runs: { summary: string; failures: TestResult[] }[] = [];
  let failures: TestResult[] = [];
  let inSummary = false;
  for (const line of lines) {
    const conftest = BAD_CONFTEST.exec(line)?.[1];
    if (conftest) reading.unloaded.push(conftest);
    if (conftest || STOPPED.test(line)) reading.complete = false;
    // What a failed test printed may hold the summary of a pytest that it ran itself, so the last heading counts.
    if (/^=+ short test summary info =+$/.test(line)) [inSummary, failures] = [true, []];
    const [, file, name = '', message = ''] = (inSummary && FAILURE.exec(line)) || [];
    if (file) failures.push({ id: file + name, status: 'failed', file, message: shortMessage(message) });
    const summary = SUMMARY.exec(line)?.[1];
    if (!summary) continue;
    runs.push({ summary, failures });
    [inSummary, failures] = [false, []];
  }
  const overwritten = runs.slice(0, Math.max(0, runs.length - reports.length));
  for (const run of overwritten) {
    const unnamed = run.failures.filter(({ id }) => !named.has(id));
    reading.unloaded.push(...unnamed.filter(({ id, file }) => id === file).map(({ id }) => id));
    reading.tests = reading.tests.concat(unnamed.filter(({ id, file }) => id !== file));
    if (/\b(?:failed|errors?)\b/.test(run.summary)) reading.complete = false;
    if (/\bpassed\b/.test(run.summary)) reading.hasUnnamed = true;
  }
  return runs.length > 0 || !reading.complete ? reading : undefined;
}
