// Reads `go test -v`, which prints each package's tests together, and then the package's name.
import { parseJson } from '@orca/base';
import { emptyReading, type Reading, SEPARATOR, shortMessage, type TestResult } from './report.ts';

const STATUS = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' } as const;
const STARTED = /^=== (?:RUN|CONT|NAME) +(\S+)$/;
/** A test that prints no newline leaves its text in front of this. */
const ENDED = /--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+s\)$/;
const PACKAGE = /^(ok {2}|FAIL|\? {3})\t(\S+)(?:\s(.*))?$/;

/** `go test -json` wraps the same text in events, with the packages interleaved. */
function unwrapEvents(lines: string[]): string[] {
  const packages = new Map<unknown, string>();
  const plain = lines.filter((line) => {
    if (!/^\{"(?:Time|Action)":/.test(line)) return true;
    const { Package, Output } = (parseJson(line) ?? {}) as Record<string, unknown>;
    if (typeof Output === 'string') packages.set(Package, (packages.get(Package) ?? '') + Output);
    return false;
  });
  return plain.concat([...packages.values()].flatMap((text) => text.split('\n')));
}

export function readGo(lines: string[]): Reading | undefined {
  let reading: Reading | undefined;
  let tests = new Map<string, { status?: TestResult['status']; said: string }>();
  let speaking: { said: string } | undefined;
  let endedInOrder = false;
  for (const line of unwrapEvents(lines)) {
    const [, verdict, name = '', note = ''] = PACKAGE.exec(line) ?? [];
    const [, word, ended] = ENDED.exec(line) ?? [];
    const subject = ended ?? STARTED.exec(line)?.[1];
    if (subject) {
      const test = tests.get(subject) ?? { said: '' };
      tests.set(subject, test);
      // Under `-count`, one failure is enough.
      if (word && test.status !== 'failed') test.status = STATUS[word as keyof typeof STATUS];
      speaking = test;
      endedInOrder = false;
    } else if (line === 'FAIL' || line === 'PASS') endedInOrder = true;
    else if (!verdict && speaking && speaking.said.length < 500) speaking.said += `${line.trim()}\n`;
    if (!verdict) continue;

    reading ??= emptyReading();
    const hasFailed = verdict === 'FAIL';
    for (const [test, { status = hasFailed ? 'failed' : 'passed', said }] of tests) {
      // A test may run others that it expects to fail, and their lines look the same.
      if (status === 'failed' && !hasFailed) continue;
      const message = status === 'failed' ? shortMessage(said) : undefined;
      reading.tests.push({ id: name + SEPARATOR + test, status, message });
    }
    const namesFailure = [...tests.values()].some(({ status }) => status === 'failed' || !status);
    if (hasFailed && tests.size === 0) reading.unloaded.push(name);
    // A panic, a time limit or `os.Exit` ends the package before its last line.
    else if (hasFailed && !(endedInOrder && namesFailure)) reading.complete = false;
    // Go may have given up before it found every package.
    if (note === '[setup failed]') reading.complete = false;
    if (verdict.startsWith('ok') && tests.size === 0 && !note.includes('[no tests to run]')) reading.hasUnnamed = true;
    [tests, speaking, endedInOrder] = [new Map(), undefined, false];
  }
  return reading && { ...reading, complete: reading.complete && tests.size === 0 };
}
