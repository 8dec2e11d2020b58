/** One command, or several that are each judged by themselves. */
export type Verifier = string | string[];

export function commandsOf(verifier: Verifier | undefined): string[] {
  return [verifier ?? []].flat();
}

export function describeVerifier(verifier: Verifier): string {
  return commandsOf(verifier).join(' && ');
}
