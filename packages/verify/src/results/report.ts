import { createHash } from 'node:crypto';

export interface TestResult {
  /** Unique in its report, and the same in every run and folder, such as `tests/test_cart.py::test_total`. */
  id: string;
  status: 'passed' | 'failed' | 'skipped';
  /** From the folder that the runner ran in, where the runner says. */
  file?: string;
  /** The start of what a failed test said. */
  message?: string;
}

export interface TestReport {
  tests: TestResult[];
  /** Files or packages that did not load or compile. */
  unloaded: string[];
  /** False if a runner stopped early or did not name every failure, so that an absent test says nothing. */
  complete: boolean;
}

/** What one runner said. Its ids may repeat. */
export interface Reading extends TestReport {
  /** Tests ran that the runner did not name, so an empty list does not mean that none ran. */
  hasUnnamed?: boolean;
  /** Set on pytest's XML, which its output is checked against. */
  runner?: 'pytest';
}

const MAX_MESSAGE_CHARS = 500;
const MAX_ID_CHARS = 300;
/** Joins a test's name to those of its suites, file or package. */
export const SEPARATOR = ' > ';

export function emptyReading(): Reading {
  return { tests: [], unloaded: [], complete: true };
}

export function shortMessage(text: string): string | undefined {
  return text.trim().slice(0, MAX_MESSAGE_CHARS).trimEnd() || undefined;
}

/** A test whose key is undefined is in no group. */
export function groupTests(
  tests: TestResult[],
  keyOf: (test: TestResult) => string | undefined,
): Map<string, TestResult[]> {
  const groups = new Map<string, TestResult[]>();
  for (const test of tests) {
    const key = keyOf(test);
    if (key === undefined) continue;
    const group = groups.get(key) ?? [];
    group.push(test);
    groups.set(key, group);
  }
  return groups;
}

/** The id that a test shares with its namesakes: `adds (#2)` gives `adds`. */
export function withoutOrdinal(id: string): string {
  return id.replace(/ \(#\d+\)$/, '');
}

/** A test's name may hold its parameters, of any length and with line breaks. */
function printable(id: string): string {
  const line = id.replace(/\p{Cc}/gu, ' ');
  if (line.length <= MAX_ID_CHARS) return line;
  return `${line.slice(0, MAX_ID_CHARS).toWellFormed()}...${createHash('sha1').update(id).digest('hex').slice(0, 8)}`;
}

/** Numbers the second and later tests of one name, in the order that the runner listed them. */
function numberNamesakes(tests: TestResult[]): TestResult[] {
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  return tests.map((test) => {
    let { id } = test;
    let count = counts.get(test.id) ?? 1;
    while (taken.has(id)) id = `${test.id} (#${++count})`;
    counts.set(test.id, count);
    taken.add(id);
    return { ...test, id };
  });
}

/** Undefined if no runner spoke, or none named the tests that it ran. */
export function combineReadings(readings: Reading[]): TestReport | undefined {
  const tests = numberNamesakes(
    readings.flatMap((reading) => reading.tests.map((test) => ({ ...test, id: printable(test.id) }))),
  );
  const unloaded = [...new Set(readings.flatMap((reading) => reading.unloaded))];
  const complete = readings.every((reading) => reading.complete);
  const namesNothing = tests.length === 0 && unloaded.length === 0;
  const saysNoneRan = readings.length > 0 && complete && !readings.some((reading) => reading.hasUnnamed);
  return namesNothing && !saysNoneRan ? undefined : { tests, unloaded, complete };
}
