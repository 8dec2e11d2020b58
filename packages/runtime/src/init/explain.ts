import { listed } from '@orca/base';
import { verifierDenial } from '@orca/tools';
import type { Ruling, Verdict } from '@orca/verify';
import type { LeftBehind } from '@orca/workspace/view';
import { howToBring } from '../site/left-behind.ts';

const NOT_EXECUTABLE = 126;
const NOT_FOUND = 127;
const NOT_INSTALLED = /No module named|Cannot find (module|package)|command not found|: not found$/m;

/** The likely causes of a failed trial, each with its cure. `leftBehind` are the files that a session does not get. */
export function explainFailure({ verdicts, onlyKnown, knownFailures }: Ruling, leftBehind: LeftBehind[]): string[] {
  const { exitCode: code, output, timedOut } = verdicts.at(-1) as Verdict;
  if (timedOut)
    return ['It must end by itself, without watching for changes. If it is only slow, raise verifier_timeout_seconds.'];
  const named = leftBehind.filter(({ path }) => output.includes(path));
  const own =
    code === NOT_EXECUTABLE
      ? 'A program that it runs is not executable. Use chmod +x, and commit that.'
      : (code === NOT_FOUND || NOT_INSTALLED.test(output)) &&
        "A program or a dependency seems to be missing. Declare it in the project, and install the project's dependencies in your checkout.";
  const denial = verifierDenial(code, output, 'workspace');
  const causes = [own, denial].filter((cause) => typeof cause === 'string');
  if (causes.length === 0 && named.length === 0) {
    causes.push(
      'Nothing points to the sandbox. If the same tests fail in your checkout, a session has to mend them to be verified.',
    );
  }
  if (onlyKnown)
    causes.push(
      `Failing: ${listed(knownFailures, 10)}. With --ratchet, or \`ratchet = true\` in the config, those may go on failing and nothing else may.`,
    );
  if (leftBehind.length === 0) return causes;
  const missing = named.length > 0 ? named : leftBehind;
  const paths = missing.map(({ path }) => path);
  return [...causes, `Sessions do not get ${listed(paths, 5)}. ${howToBring(missing)}`];
}
