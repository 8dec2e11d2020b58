// Reads `cargo test`, which runs one program for each target, and stops at the first that fails unless told not to.
import { emptyReading, type Reading, SEPARATOR, shortMessage, type TestResult } from './report.ts';

const STATUS = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' } as const;
const TARGET = /^ +(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-[\da-f]{16}\)|Doc-tests (\S+))$/;
const TEST = /^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (?:(ok|FAILED|ignored)\b)?/;
const RESULT = /^test result: \w+\. (\d+) passed; (\d+) failed/;
const NOT_COMPILED = /^error: could not compile `([^`]+)`(?: \(([^)]+)\))?/;

export function readCargo(lines: string[]): Reading | undefined {
  const reading = emptyReading();
  let spoke = false;
  let target: string[] = [];
  let tests = new Map<string, TestResult>();
  let isRunning = false;
  let speaking: TestResult | undefined;
  let stoppedAtFailure = false;
  const add = (name: string, status: TestResult['status']): void => {
    // A documentation test's name holds its line, which any edit above it changes.
    const id = [...target, name.replace(/ \(line \d+\)$/, '')].join(SEPARATOR);
    const test = tests.get(name) ?? { id, status };
    if (!tests.has(name)) tests.set(name, test);
    test.status = status;
  };
  const endTarget = (): void => {
    // Threads finish in any order. Sorting keeps namesakes, which are documentation tests, in the order of their lines.
    const names = [...tests.keys()].sort(new Intl.Collator('en', { numeric: true }).compare);
    for (const name of names) reading.tests.push(tests.get(name) as TestResult);
    [tests, speaking, isRunning] = [new Map(), undefined, false];
  };
  for (const line of lines) {
    const [, source, program, documented] = TARGET.exec(line) ?? [];
    if (source ?? documented) {
      // A program that crashed printed no result.
      if (isRunning) reading.complete = false;
      endTarget();
      target = [
        documented ? `${documented} (doc)` : source?.startsWith('src/') ? `${program} (${source})` : `${source}`,
      ];
    }
    const [, crate, part] = NOT_COMPILED.exec(line) ?? [];
    if (crate) reading.unloaded.push(part ? `${crate} (${part})` : crate);
    if (/^error: (?:doc)?test failed, to rerun/.test(line)) stoppedAtFailure = true;
    if (/^error: \d+ targets? failed:/.test(line)) stoppedAtFailure = false;
    if (/^running \d+ tests?$/.test(line)) spoke = isRunning = true;
    if (!isRunning) continue;

    const [, name, word = 'ok'] = TEST.exec(line) ?? [];
    // Under `--nocapture`, a test's own output comes before its verdict. A failure is then named by the closing list.
    if (name && !speaking) add(name, STATUS[word as keyof typeof STATUS]);
    const failed = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (failed) {
      add(failed, 'failed');
      speaking = tests.get(failed);
    } else if (/^ {4}\S/.test(line) && tests.has(line.slice(4))) add(line.slice(4), 'failed');
    else if (speaking) speaking.message = shortMessage(`${speaking.message ?? ''}\n${line}`);
    const [, passes, failures] = RESULT.exec(line) ?? [];
    if (!passes) continue;
    // What looked like a failure was then a test's own output.
    if (failures === '0') for (const [key, { status }] of tests) if (status === 'failed') tests.delete(key);
    const named = (status: string): number => [...tests.values()].filter((test) => test.status === status).length;
    if (named('passed') < Number(passes)) reading.hasUnnamed = true;
    if (named('failed') < Number(failures) || (Number(failures) > 0 && reading.hasUnnamed)) reading.complete = false;
    endTarget();
  }
  if (isRunning || stoppedAtFailure || reading.unloaded.length > 0) reading.complete = false;
  endTarget();
  return spoke || reading.unloaded.length > 0 ? reading : undefined;
}
