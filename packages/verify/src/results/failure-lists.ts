// Without flags, vitest and Jest name only the tests that fail. The ids are those that their report files would give.
import { emptyReading, type Reading, SEPARATOR, shortMessage, type TestResult } from './report.ts';

const TOTALS = /^ *Test (?:Files|Suites):? +\d+ failed/;
const VITEST = /^ FAIL +(?:\|?[\w@/:-]+\|? +)?(\S+\.\w+)(?: > (.+)| \[ .* \])$/;
const JEST_FILE = /^ ?(?:FAIL|PASS) +(?:\S+ +)??(\S+\.\w+)(?: \([^)]*\))?$/;
const JEST_TEST = /^ {2}● (?!Console$)(.+)$/;

export function readFailureLists(lines: string[]): Reading | undefined {
  if (!lines.some((line) => TOTALS.test(line))) return undefined;
  const reading = { ...emptyReading(), complete: false };
  // Jest repeats its failures at the end of a long run.
  const tests = new Map<string, TestResult>();
  let jestFile: string | undefined;
  for (const [index, line] of lines.entries()) {
    const [, vitestFile, vitestName] = VITEST.exec(line) ?? [];
    jestFile = JEST_FILE.exec(line)?.[1] ?? jestFile;
    const jestName = jestFile && JEST_TEST.exec(line)?.[1];
    const file = vitestFile ?? (jestName && jestFile);
    if (!file) continue;
    const name = vitestFile ? vitestName : jestName?.replaceAll(' › ', SEPARATOR);
    const id = `${file}${SEPARATOR}${name}`;
    if (!name || name === 'Test suite failed to run') reading.unloaded.push(file);
    else
      tests.set(id, { id, status: 'failed', file, message: shortMessage(lines[index + (vitestFile ? 1 : 2)] ?? '') });
  }
  return { ...reading, tests: [...tests.values()] };
}
