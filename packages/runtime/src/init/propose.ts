import type { Environment } from '@orca/base';
import { describeVerifier, type Verifier } from '@orca/protocol';
import { projectRoot } from '../config/project.ts';
import { findToolchains } from './toolchains.ts';

/** With several toolchains it is a list, so that one's old failures do not hide another's new ones. */
export function proposeVerifier(toolchains: { verifier?: string }[]): Verifier | undefined {
  const commands = toolchains.flatMap(({ verifier }) => verifier ?? []);
  return commands.length > 1 ? commands : commands[0];
}

/** For work that is about to start with no verifier. Undefined if `orca init` would find none either. */
export function missingVerifierWarning(cwd: string, env: Environment): string | undefined {
  try {
    const verifier = proposeVerifier(findToolchains(projectRoot(cwd, env)));
    return (
      verifier &&
      `No verifier is set, so nothing will test this work. \`orca init\` would set \`${describeVerifier(verifier)}\`.`
    );
  } catch {
    // A manifest that cannot be read may be the very thing that the task mends.
    return undefined;
  }
}
