// What runners say of a whole run, where that tells whether the tests named elsewhere are all that there are.
import { emptyReading, type Reading } from './report.ts';

const NONE_RAN =
  /^(?:No test files found|No tests found), exiting with code|^\[INFO\] No tests to run\.|^ {2}0 passing \(/;
/** The totals of vitest, Jest, Mocha, RSpec and Maven. */
const SOME_RAN =
  /^ *Tests:? +(?:\d+ \w+(?:,| \|) )*[1-9]\d* (?:passed|failed)|^ {2}[1-9]\d* (?:passing|failing)|^[1-9]\d* examples?, |^(?:\[\w+\] )?Tests run: [1-9]/;
const FAILURE_COUNT = /^ *Tests:? +(\d+) failed|^ {2}(\d+) failing$|^\d+ examples?, (\d+) failure/;
/** Maven and Gradle leave out the modules after one that failed, and vitest's stray errors belong to no test. */
const STOPPED = /^\[INFO\] .* SKIPPED$|^Vitest caught \d+ unhandled error/;
const NOT_COMPILED =
  /^\[ERROR\] Failed to execute goal \S+:(?:testCompile|compile|test-compile) .*?on project ([^\s:]+)|^> Task (\S*:compile\w+) FAILED/;
const GRADLE_STOPPED = /^Execution failed for task '(\S*):\w+'/;

/** `namedFailures` counts the failed tests in the run's report files. */
export function readSummaries(lines: string[], namedFailures: number): Reading | undefined {
  const reading = emptyReading();
  let noneRan = false;
  let failures = 0;
  for (const line of lines) {
    const uncompiled = NOT_COMPILED.exec(line)?.slice(1).find(Boolean);
    if (uncompiled) reading.unloaded.push(uncompiled);
    const isOneOfManyModules = Boolean(GRADLE_STOPPED.exec(line)?.[1]);
    if (uncompiled || isOneOfManyModules || STOPPED.test(line)) reading.complete = false;
    noneRan ||= NONE_RAN.test(line);
    reading.hasUnnamed ||= SOME_RAN.test(line);
    failures += Number(FAILURE_COUNT.exec(line)?.slice(1).find(Boolean) ?? 0);
  }
  if (failures > namedFailures) reading.complete = false;
  return noneRan || reading.hasUnnamed || !reading.complete ? reading : undefined;
}

/** The totals of node:test, vitest and Jest, Mocha, pytest, unittest, Cargo and Go. A group holds a count of failures. */
const TOTALS = [
  /^[#ℹ] fail (\d+)$/,
  /^ *Tests:? +(?:(\d+) failed|\d+ \w+)/,
  /^ {2}(?:(\d+) failing$|\d+ passing\b)/,
  /^(?:=+ )?(?:(\d+) failed|\d+ passed)\b.* in \d+\.\d+s\b/,
  /^(?:FAILED \((?:failures|errors)=(\d+)|OK(?:$| \())/,
  /^test result: \w+\. \d+ passed; (\d+) failed/,
  /^ok {2}\t/,
];

/**
 * Whether the last totals count a failure. A pipe inside a script hides the exit code, and may cut off the tests' names.
 * Earlier totals may be a test's own output, or a first try's.
 */
export function endsInFailure(output: string): boolean {
  const totals = output.split('\n').flatMap((line) => TOTALS.map((pattern) => pattern.exec(line)));
  return Number(totals.findLast(Boolean)?.[1]) > 0;
}
