// Compares two runs of a suite, following tests that moved or were renamed.
import { groupTests, SEPARATOR, type TestReport, type TestResult, withoutOrdinal } from './report.ts';

/** Ids as the later run has them, but for `lost`. A file that does not load counts as one failed test. */
export interface TestComparison {
  /** Fails, and did not before. A new test that fails is one. */
  broken: string[];
  stillFailing: string[];
  fixed: string[];
  /** Ran before, whether it passed or failed, and is now skipped or gone. */
  lost: string[];
}

/** `tests/test_cart.py::test_total[a::b]` is `test_total[a::b]`, in the group `tests/test_cart.py`. */
export function splitId(id: string): { group: string; name: string } {
  const plain = withoutOrdinal(id);
  const head = plain.replace(/\[.*\]$/s, '');
  const [cut, width] = [SEPARATOR, '::']
    .map((mark) => [head.lastIndexOf(mark), mark.length] as const)
    .reduce((last, next) => (next[0] > last[0] ? next : last));
  return cut < 0 ? { group: '', name: plain } : { group: plain.slice(0, cut), name: plain.slice(cut + width) };
}

/** For each earlier test that is still there, what it is now. */
function matchTests(before: TestResult[], after: TestResult[]): Map<TestResult, TestResult> {
  const matches = new Map<TestResult, TestResult>();
  const [earlier, later] = [new Set(before), new Set(after)];
  const matchBy = (keyOf: (test: TestResult) => string | undefined): void => {
    const candidates = groupTests([...later].reverse(), keyOf);
    for (const test of earlier) {
      const key = keyOf(test);
      const match = key === undefined ? undefined : candidates.get(key)?.pop();
      if (!match) continue;
      matches.set(test, match);
      earlier.delete(test);
      later.delete(match);
    }
  };
  const nameOf = ({ id }: TestResult): string => withoutOrdinal(id);
  const [namesakesBefore, namesakesAfter] = [groupTests(before, nameOf), groupTests(after, nameOf)];
  // Adding or removing a namesake renumbers the others, so their ids then say less than their results do.
  const keptItsNumber = (test: TestResult): boolean =>
    namesakesBefore.get(nameOf(test))?.length === namesakesAfter.get(nameOf(test))?.length;
  matchBy((test) => (keptItsNumber(test) ? test.id : undefined));
  matchBy((test) => `${test.status} ${nameOf(test)}`);
  matchBy(nameOf);
  // Moved: the same name in another file or suite.
  matchBy(({ id, status }) => `${status} ${splitId(id).name}`);
  matchBy(({ id }) => splitId(id).name);
  // Renamed: another name in the same place. Only a pass can stand for a pass, lest a new failure pass for an old one.
  matchBy(({ id, file, status }) => (status === 'passed' && id !== file ? `${file} ${splitId(id).group}` : undefined));
  return matches;
}

export function compareTests(before: TestReport, after: TestReport): TestComparison {
  const matches = matchTests(before.tests, after.tests);
  const failedBefore = new Set([...matches].filter(([test]) => test.status === 'failed').map(([, match]) => match));
  const ids = (status: TestResult['status'], failed: boolean): string[] =>
    after.tests.filter((test) => test.status === status && failedBefore.has(test) === failed).map(({ id }) => id);
  const [wasUnloaded, isUnloaded] = [new Set(before.unloaded), new Set(after.unloaded)];
  const newlyUnloaded = after.unloaded.filter((name) => !wasUnloaded.has(name));
  // Not every runner says which tests were in a file that no longer loads, and that file is already counted as broken.
  const showsAbsence = after.complete && newlyUnloaded.length === 0;
  const groups = new Set(after.tests.map(({ id }) => splitId(id).group));
  const isLost = (test: TestResult): boolean => {
    const match = matches.get(test);
    return match ? match.status === 'skipped' : showsAbsence && !groups.has(test.id);
  };
  return {
    broken: [...newlyUnloaded, ...ids('failed', false)],
    stillFailing: [...after.unloaded.filter((name) => wasUnloaded.has(name)), ...ids('failed', true)],
    fixed: [...before.unloaded.filter((name) => after.complete && !isUnloaded.has(name)), ...ids('passed', true)],
    lost: before.tests.filter((test) => test.status !== 'skipped' && isLost(test)).map(({ id }) => id),
  };
}
