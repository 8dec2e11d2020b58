// A ruling in words, for the model and the user alike.
import { listed, plural } from '@orca/base';
import type { Ruling } from './ruling.ts';
import type { Verdict } from './verdict.ts';

const MAX_NAMED = 20;
const ERROR_LINE = /error|cannot|not found|no such|no module|missing|refused|failed/i;

/** The line of a failed run that most likely says why. Runners end with totals, so it is seldom the last. */
export function causeOf({ output, tests }: Pick<Verdict, 'output' | 'tests'>): string {
  const message = tests?.tests.find(({ status, message }) => status === 'failed' && message)?.message;
  const lines = `${message ?? ''}\n${output}`.split('\n').filter((line) => line.trim());
  const cause = lines.find((line) => /\b\w*Error\b.*:/.test(line)) ?? lines.find((line) => ERROR_LINE.test(line));
  return (cause ?? lines.at(-1) ?? 'it printed nothing').trim().slice(0, 200).toWellFormed();
}

/** As in "failed with exit code 1". */
export function describeEnding({ before, timedOut, exitCode }: Verdict): string {
  if (before) return `could not start, because \`${before.command}\` failed`;
  if (timedOut) return 'timed out';
  if (exitCode === 0) return 'exited with 0, but reported failing tests';
  return exitCode === null ? 'was killed' : `failed with exit code ${exitCode}`;
}

/** What a refusal's output does not show: which failures are new, and which were there at the start. */
export function describeFailures({ verdicts, broken, knownFailures, failedAtStart }: Ruling): string[] {
  const verdict = verdicts.at(-1) as Verdict;
  const were = knownFailures.length === 1 ? 'was' : 'were';
  return [
    broken.length > 0 ? `Newly failing: ${listed(broken, MAX_NAMED)}.` : '',
    knownFailures.length > 0
      ? `${plural(knownFailures.length, 'failure')} ${were} already there at the start: ${listed(knownFailures, MAX_NAMED)}.`
      : '',
    failedAtStart && knownFailures.length === 0 ? 'It failed at the start too.' : '',
    broken.length + knownFailures.length === 0 || verdict.tests?.unloaded.length ? `Cause: ${causeOf(verdict)}` : '',
  ].filter(Boolean);
}

/** What the user should know of work that was accepted. */
export function describeCaveats({ knownFailures, flaky, noTests }: Ruling): string[] {
  return [
    noTests ? 'The verifier ran no test, so this is not verified.' : '',
    knownFailures.length > 0 ? `Still failing, as at the start: ${listed(knownFailures, MAX_NAMED)}.` : '',
    flaky.length > 0 ? `Flaky, having both failed and passed on the same files: ${listed(flaky, MAX_NAMED)}.` : '',
  ].filter(Boolean);
}
