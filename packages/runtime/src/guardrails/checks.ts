// Reads a finished command for what it proves: which tests, builds and lints passed or failed.
import type { Check, Payload } from '@orca/protocol';
import { type Coverage, coverage } from './coverage.ts';
import { type Exit, type Found, findChecks, stashMoves } from './find-checks.ts';
import { looseScript, runsElsewhere } from './scratch.ts';
import { readTestSummary, type TestSummary } from './test-summary.ts';

/** The parser's time grows with the square of nested substitutions. */
const MAX_SUBSTITUTIONS = 1000;
const COMMAND_NOT_FOUND = 127;

const ERRORS =
  /\berror TS\d{1,6}:|^error(?:\[E\d{1,6}\])?: |^\S{1,300}(?:\.go:\d{1,7}:\d{1,5}|:\d{1,7}: error): |^✖ \d{1,7} problems? \([1-9]|^make(?:\[\d\])?: \*\*\*|^npm (?:ERR!|error) |^AssertionError\b/m;
/** The model guessed a script, folder, test, flag or runner that is not there. No later run could clear that failure. */
const NEVER_RAN =
  /^npm (?:ERR!|error) (?:Missing script|enoent Could not read package\.json)|ERR_PNPM_NO_SCRIPT|^error Command "\S{1,99}" not found|: No module named \w{1,30}$|^ERROR: (?:(?:file or directory )?not found|usage: )|^[ =]{0,99}\d{1,7} deselected in |^No test(?: file)?s found|^make: \*\*\* No (?:targets|rule to make target '[^'\n]{1,99}'\.)|: line \d{1,4}: cd: /m;

interface CommandReading extends Coverage, Pick<Payload<'tool.call.completed'>, 'stash' | 'outdated'> {
  checks: Check[];
  /** It did more than look and check, so it may have changed what a check finds. */
  acts: boolean;
}

interface Earlier {
  failing?: Check[];
  /** The `checks` setting. */
  configured?: string[];
  /** The session's own temporary folder. */
  scratch?: string;
}

export function readCommand(
  { command, code, stages }: Exit & { command: string },
  cwd: string,
  output = '',
  { failing = [], configured = [], scratch }: Earlier = {},
): CommandReading {
  if (command.split(/\$[({]/).length > MAX_SUBSTITUTIONS) return { checks: [], acts: true };
  const starts = configured.flatMap((each) => namesIn(each, cwd));
  const isConfigured = (name: string): boolean => starts.some((start) => `${name} `.startsWith(`${start} `));
  const wasFailing = (name: string): boolean => failing.some((check) => check.name === name);
  const isKnown = (name: string): boolean => wasFailing(name) || isConfigured(name);
  const { found, programs, acts, filtered } = findChecks(command, { cwd, ended: { code, stages }, output, isKnown });
  const moves = stashMoves(command);
  const stash = moves.length > 0 ? moves : undefined;
  if (programs.length === 0 || code === COMMAND_NOT_FOUND) return { checks: [], acts, stash };

  const summary = readTestSummary(output);
  const runner = unnamedRunner(found, programs, summary);
  if (runner) found.push(runner);
  const failed = summary.result === 'failed';
  const passed = summary.result === 'passed';
  const neverRan = !failed && !passed && NEVER_RAN.test(output);

  const tests = found.filter(({ kind }) => kind === 'test');
  const onlyTest = tests.length === 1 ? tests[0] : undefined;
  const erred = ERRORS.test(output);
  const explained = found.some((check) => check.stashed || (check.code !== undefined && check.code !== 0));

  function verdict(check: Found): boolean | undefined {
    if (neverRan || check.stashed || check.code === COMMAND_NOT_FOUND) return undefined;
    if (check.code === 0) return true;
    const decides = check.code !== undefined;
    // A summary shows which link of a failed `build && test && lint` broke. Without one, all are suspect.
    if (onlyTest && failed && !onlyTest.stashed) {
      if (check === onlyTest) return false;
      return check.shared && onlyTest.code !== undefined && found.indexOf(check) < found.indexOf(onlyTest)
        ? true
        : undefined;
    }
    if (decides) return check === onlyTest && passed && check.shared === true;
    if (check === onlyTest && passed && !filtered && !erred) return true;
    return !explained && (check.kind === 'test' ? failed || (erred && !passed) : erred) ? false : undefined;
  }

  const checks = found.flatMap((check): Check[] => {
    const result = verdict(check);
    if (result === undefined) return [];
    const suspect = !result && !isConfigured(check.name);
    if (suspect && runsElsewhere(check, { cwd, scratch }, summary.certain)) return [];
    const script = suspect && looseScript(check, cwd, summary.certain);
    const runs = found.length === 1 ? scriptOf(check, cwd, output) : undefined;
    const counted = summary.certain && (check === onlyTest || found.length === 1);
    const tests = counted && { ran: summary.ran, failed: summary.failedNames };
    return [
      { name: check.name, passed: result, ...(runs && { runs }), ...(tests && { tests }), ...(script && { script }) },
    ];
  });
  // A long build is often started again in the background, and followed in its log.
  const outdated = found
    .filter(({ kind, code, stashed }) => kind === 'build' && code === undefined && !stashed && !neverRan)
    .flatMap(({ name }) => (wasFailing(name) && !checks.some((check) => check.name === name) ? name : []));
  return {
    checks,
    acts,
    stash,
    ...(outdated.length > 0 && { outdated }),
    ...coverage(failing, checks, summary.passedNames),
  };
}

function namesIn(command: string, cwd: string): string[] {
  return findChecks(command, { cwd }).programs.map(({ name }) => name);
}

/**
 * If the output has a test summary but no known runner, attribute it to the last program, unless the summary reports a
 * failure and that program exited 0.
 */
function unnamedRunner(found: Found[], programs: Found[], { certain, result }: TestSummary): Found | undefined {
  if (!certain || found.some(({ kind }) => kind === 'test')) return undefined;
  const last = programs.findLast(({ code }) => result === 'passed' || code !== 0);
  return last && !found.includes(last) ? last : undefined;
}

/** Package managers print the script that they run, which shows that `npm test` and `vitest` are one check. */
function scriptOf({ name, folder }: Found, cwd: string, output: string): string | undefined {
  if (!/(?:^| && )(?:npm|pnpm|yarn|bun) /.test(name)) return undefined;
  const script = /^(?:> [^\n]{1,300}\n> |\$ )([^\n]{1,300})$/m.exec(output.slice(0, 1000))?.[1];
  const { found } = findChecks(script ?? '', { cwd, start: folder });
  return found.length === 1 ? found[0]?.name : undefined;
}
