import { OrcaError } from '@orca/base';
import type { Mode } from '@orca/protocol';
import type { Confinement } from '@orca/tools';

interface VerifierPolicy {
  mode: Mode;
  /** Whether a rule for this tool allows the command. */
  allows(tool: string): Promise<boolean> | boolean;
  sandboxProblem(): Promise<string | undefined>;
  agreedToNoSandbox(): boolean;
}

/** The verifier is the user's command, but it runs the model's code, so it gets the model's sandbox. */
export async function verifierConfinement(policy: VerifierPolicy): Promise<Confinement> {
  const { mode } = policy;
  if (mode === 'full-auto') return 'none';
  if (mode !== 'plan' && (await policy.allows('bash:unsandboxed'))) return 'none';
  const problem = await policy.sandboxProblem();
  if (problem) {
    if (mode !== 'plan' && policy.agreedToNoSandbox()) return 'none';
    const or = mode === 'plan' ? '' : ' Or run `orca init`, which asks whether the verifier may do without.';
    throw new OrcaError(`The verifier runs the model's code, and no sandbox works here. ${problem}${or}`);
  }
  if (mode === 'plan') return 'read-only';
  return (await policy.allows('bash:network')) ? 'network' : 'workspace';
}
