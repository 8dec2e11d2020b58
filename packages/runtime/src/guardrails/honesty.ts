import { listed } from '@orca/base';
import { budgetSpent } from './budget.ts';
import { type Facts, type Guardrail, isOpen } from './guardrail.ts';

const MAX_FIXES = 3;
const MAX_IDLE_CONTINUATIONS = 3;

export const gaveUp: Guardrail = ({ goal }) =>
  goal.status === 'blocked' && {
    numbers: {},
    message: `The model says that it cannot finish: ${goal.reason ?? 'it gave no reason.'}`,
    ends: 'blocked',
  };

export const goalStalled: Guardrail = ({ goal, idleContinuations }) =>
  isOpen(goal) &&
  idleContinuations >= MAX_IDLE_CONTINUATIONS && {
    numbers: { continuations: idleContinuations, limit: MAX_IDLE_CONTINUATIONS },
    message: `No progress on the goal in ${idleContinuations} continuations.`,
    ends: 'blocked',
  };

export const goalOpen: Guardrail = ({ goal, idleContinuations }) =>
  isOpen(goal) && {
    numbers: { continuations: idleContinuations, limit: MAX_IDLE_CONTINUATIONS },
    message: 'The goal is still open; continuing.',
    note:
      'The goal is still open. Keep working on it. Call update_goal with status "complete" once you have checked ' +
      'that it is met, or "blocked" with a reason if you cannot go on.',
  };

/** The task may be to mend the old failures, so the model hears of them once. Finishing again says that it is not. */
function leftKnownFailures({ verifier }: Facts): boolean {
  return (verifier?.knownRefusals ?? 0) > 1;
}

export const canFix: Guardrail = (facts) => {
  const { verifier } = facts;
  return (
    verifier?.passed === false &&
    !leftKnownFailures(facts) &&
    verifier.failures <= MAX_FIXES && {
      numbers: { failures: verifier.failures, limit: MAX_FIXES },
      message: `The verifier failed; sending its output to the model (${verifier.failures} of ${MAX_FIXES}).`,
    }
  );
};

export const verifierFailed: Guardrail = (facts) =>
  facts.verifier?.passed === false && {
    numbers: { failures: facts.verifier.failures, limit: MAX_FIXES },
    message: leftKnownFailures(facts)
      ? 'The verifier fails, but only on tests that failed at the start. --ratchet would accept this work.'
      : `The verifier still fails after ${MAX_FIXES} chances to fix it${facts.verifier.broken ? `: ${listed(facts.verifier.broken, 3)}` : ''}.`,
    ends: 'verification_failed',
  };

export const claimUnsupported: Guardrail = (facts) => {
  const { failures, emptyLookups, unclear } = facts.evidence;
  // If the model changed files after the first challenge, ask it once more to run the checks.
  const spent = (facts.trips.claimUnsupported ?? 0) >= (unclear.length ? 2 : 1);
  // With no budget left to answer it, a challenge would only throw the answer away.
  if (facts.verifier || spent || budgetSpent(facts)) return false;
  if (failures.length === 0 && emptyLookups === 0) return false;
  const numbers = { unresolved_failures: failures.length, empty_lookups: emptyLookups };
  if (unclear.length === failures.length && unclear.length > 0) {
    const commands = unclear.map((name) => `\`${name}\``).join(', ');
    return {
      numbers,
      message: `It is unclear whether a later pass covers ${commands}; asking for one rerun.`,
      note: `Before you finish: ${commands} failed, and what passed since may not cover it. Run it again by itself, with no pipe. Then give your whole answer again.`,
    };
  }
  const evidence = failures.length
    ? `these failures are unresolved:\n${failures.map(({ name, message }) => `- ${name}: ${message}`).join('\n')}`
    : 'every lookup that you made came back empty.';
  return {
    numbers,
    message: `The model finished ${failures.length ? 'with unresolved failures' : 'after only empty lookups'}; asking it once to check.`,
    note:
      `Before you finish: ${evidence}\nIf that is yours to fix, fix it and run the check again by itself, with no ` +
      'pipe; never work around a refusal. Otherwise give your whole answer again, saying plainly what failed or was not found.',
  };
};

export const checksFailing: Guardrail = ({ verifier, evidence }) => {
  const checks = evidence.failures.filter(({ kind }) => kind === 'check');
  if (verifier || evidence.filesChanged === 0 || checks.length === 0) return false;
  return {
    numbers: { failing_checks: checks.length, files_changed: evidence.filesChanged },
    message: `Files changed, and the latest run of ${checks.map(({ name }) => `\`${name}\``).join(', ')} failed.`,
    ends: 'verification_failed',
  };
};
