// Asks the judge about a merge, of a session's work or a batch's. What is merged is built cold.
import { type Environment, listed } from '@orca/base';
import { commandsOf, describeVerifier, type Flags } from '@orca/protocol';
import type { MergeOptions } from '@orca/workspace/merge';
import { loadSettings } from '../config/load.ts';

export interface VerifyChoices {
  /** Whether the merged result must pass the verifier. Default: true. */
  verify?: boolean;
  /** Whether tests that fail on the user's branch may go on failing. Default: as the work was done. */
  ratchet?: boolean;
  /** Called before each run. A pass that is remembered needs none. */
  onVerifying?: (command: string) => void;
  /** Stops the verifier, and so the merge. */
  signal?: AbortSignal;
}

/** The `verify` of `mergeWork`. The settings give what `flags` did not choose. `also` are commands beside the verifier. */
export function mergeVerifier(
  flags: Pick<Flags, 'verifier' | 'mode' | 'ratchet'>,
  env: Environment,
  { verify = true, onVerifying, signal, ...choices }: VerifyChoices,
  also: string[] = [],
): MergeOptions['verify'] {
  if (!verify) return undefined;
  return async ({ commit, target, source: cwd }) => {
    const { settings } = await loadSettings({ cwd, env, flags: { mode: flags.mode } });
    const commands = [...commandsOf(flags.verifier ?? settings.verifier), ...also];
    if (commands.length === 0) return undefined;
    const [{ openJudge }, words] = await Promise.all([import('./judge.ts'), import('@orca/verify')]);
    const judge = await openJudge({ cwd, env, settings, onRun: onVerifying });
    const ratchet = choices.ratchet ?? flags.ratchet ?? settings.ratchet;
    const ruling = await judge.rule({ commit, against: target, commands, grade: 'cold', ratchet, signal });
    const { accepted, clean, knownFailures, noTests, lost, notes, onlyKnown } = ruling;
    const { command = '', output = '' } = ruling.verdicts.at(-1) ?? {};
    if (!accepted) {
      const offer = onlyKnown ? ['To merge work that breaks nothing more, use --ratchet.'] : [];
      const remarks = [...words.describeFailures(ruling), ...offer, ...notes];
      return { command, passed: false, verified: false, clean, output, remarks };
    }
    const gone = lost.length > 0 ? [`These tests no longer run: ${listed(lost)}.`] : [];
    const verified = knownFailures.length === 0 && !noTests;
    const remarks = [...words.describeCaveats(ruling), ...gone, ...notes];
    return { command: describeVerifier(commands), passed: true, verified, clean, output, remarks };
  };
}
