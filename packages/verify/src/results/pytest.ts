// pytest's results come from its JUnit XML. Its output says whether that file holds all of them.
import { emptyReading, type Reading, shortMessage, type TestResult } from './report.ts';

const SUMMARY = /^(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?, )*\d+ [a-z]+(?: [a-z]+)?|no tests ran) in \d+\.\d+s\b/;
const STOPPED = /^!+ (?:Interrupted|stopping after|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist)|^INTERNALERROR>/;
const LISTED = /^(PASSED|FAILED|ERROR) ([^\s:]+\.\w+)(::[^\s[]+(?:\[.*?\])?)?(?: - (.*))?$/;
const BAD_CONFTEST = /^ImportError while loading conftest '(?:.*\/)?([^/]+)'/;

/** Rebuilds `tests/test_cart.py::TestCart::test_total` from the XML's `tests.test_cart.TestCart` and `test_total`. */
export function pytestId(classname: string, name: string): Pick<TestResult, 'id' | 'file'> {
  const parts = (classname || name).split('.');
  const moduleEnd = classname ? Math.max(1, parts.findLastIndex((part) => !/^_*[A-Z]/.test(part)) + 1) : parts.length;
  const file = `${parts.slice(0, moduleEnd).join('/')}.py`;
  return { id: classname ? [file, ...parts.slice(moduleEnd), name].join('::') : file, file };
}

function countOf(summary: string, words: string): number {
  return [...summary.matchAll(new RegExp(`(\\d+) (?:${words})\\b`, 'g'))].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );
}

/**
 * What the XML `reports` leave out. Each run of pytest in one command overwrites the last one's file, and a user's own
 * `--junitxml` sends it elsewhere. The tests of such runs are read from their closing summaries.
 */
export function readPytestOutput(lines: string[], reports: Reading[]): Reading | undefined {
  const reading = emptyReading();
  const runs: { summary: string; listed: TestResult[] }[] = [];
  let listed: TestResult[] | undefined;
  for (const line of lines) {
    const conftest = BAD_CONFTEST.exec(line)?.[1];
    if (conftest) reading.unloaded.push(conftest);
    if (conftest || STOPPED.test(line)) reading.complete = false;
    if (/^=+ short test summary info =+$/.test(line)) listed = [];
    const [, word, file, name = '', message = ''] = (listed && LISTED.exec(line)) ?? [];
    const status = word === 'PASSED' ? 'passed' : 'failed';
    if (file) listed?.push({ id: file + name, status, file, message: shortMessage(message) });
    const summary = SUMMARY.exec(line)?.[1];
    if (!summary) continue;
    runs.push({ summary, listed: listed ?? [] });
    listed = undefined;
  }
  const inXml = new Set(
    reports.flatMap(({ tests }) => tests.filter(({ status }) => status === 'failed').map(({ id }) => id)),
  );
  for (const run of runs.slice(0, Math.max(0, runs.length - reports.length))) {
    // A test whose teardown fails is listed again, and the later line counts.
    for (const test of new Map(run.listed.map((each) => [each.id, each])).values()) {
      if (test.id === test.file) reading.unloaded.push(test.id);
      else if (!inXml.has(test.id)) reading.tests.push(test);
    }
    // The user's own `-r` can leave tests out of the summary.
    if (run.listed.length < countOf(run.summary, 'passed|failed|errors?')) reading.complete = false;
    reading.hasUnnamed ||= countOf(run.summary, 'skipped|xfailed|xpassed') > 0;
  }
  return runs.length > 0 || !reading.complete ? reading : undefined;
}
