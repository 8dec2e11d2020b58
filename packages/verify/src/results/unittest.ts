// Reads Python's unittest, which names every test under `-v`, and otherwise only those that fail.
import { emptyReading, type Reading, shortMessage, type TestResult } from './report.ts';

const STARTED = /^(\w+) \(([\w.]+)\)(?: \.\.\. |$)/;
const ENDED = /(?:^| \.\.\. )(ok|FAIL|ERROR|skipped .*|expected failure|unexpected success)$/;
const FAILED = /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]+)\)/;
const NOT_LOADED = /^unittest\.loader\._FailedTest/;

/** Before Python 3.11, the brackets held only the class. */
function idOf(name: string, place: string): string {
  return place.endsWith(`.${name}`) ? place : `${place}.${name}`;
}

export function readUnittest(lines: string[]): Reading | undefined {
  const counts = lines.flatMap((line) => /^Ran (\d+) tests? in [\d.]+s$/.exec(line)?.[1] ?? []);
  if (counts.length === 0) return undefined;
  const reading = emptyReading();
  const tests = new Map<string, TestResult>();
  let running: string | undefined;
  let failing: TestResult | undefined;
  for (const line of lines) {
    const [, name, place = ''] = STARTED.exec(line) ?? [];
    if (name) running = NOT_LOADED.test(place) ? undefined : idOf(name, place);
    const ending = running && ENDED.exec(line)?.[1];
    if (running && ending) {
      const status = ending === 'ok' ? 'passed' : /^(?:skipped|expected)/.test(ending) ? 'skipped' : 'failed';
      tests.set(running, { id: running, status });
      running = undefined;
    }
    const [, failed, failedIn = ''] = FAILED.exec(line) ?? [];
    if (failed && NOT_LOADED.test(failedIn)) reading.unloaded.push(failed);
    else if (failed) {
      failing = { id: idOf(failed, failedIn), status: 'failed' };
      tests.set(failing.id, failing);
    } else if (failing && /^[\w.]+(?:Error|Exception)\b/.test(line)) failing.message ??= shortMessage(line);
  }
  reading.tests = [...tests.values()];
  const ran = counts.reduce((sum, count) => sum + Number(count), 0);
  reading.hasUnnamed = tests.size + reading.unloaded.length < ran;
  // With only failures named, a test that is absent may well have passed.
  reading.complete = !reading.hasUnnamed || tests.size === 0;
  return reading;
}
