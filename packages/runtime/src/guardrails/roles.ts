// What a role and an output schema add to a turn.
import { plural } from '@orca/base';
import { type Facts, type Guardrail, isOpen } from './guardrail.ts';

const MAX_REMINDERS = 2;

export const roleSpent: Guardrail = ({ role }) =>
  role !== null &&
  role.steps >= role.maxSteps && {
    numbers: { steps: role.steps, limit: role.maxSteps },
    message: `The agent ${role.name} has used its ${plural(role.maxSteps, 'step')}.`,
    ends: 'budget_exhausted',
  };

/** With an open goal or a word from the user or the team, the turn goes on anyway. */
function owesResult({ result, goal, steering, team }: Facts): boolean {
  return result?.submitted === false && !isOpen(goal) && steering === 0 && !team?.mail;
}

export const resultSubmitted: Guardrail = ({ result }) => result?.submitted === true && { numbers: {} };

export const resultMissing: Guardrail = (facts) =>
  facts.result !== null &&
  owesResult(facts) &&
  facts.result.reminders < MAX_REMINDERS && {
    numbers: { reminders: facts.result.reminders + 1, limit: MAX_REMINDERS },
    message: 'The model answered without submit_result; asking again.',
    note: 'A program reads your answer, and sees no plain text. Give it by calling submit_result.',
  };

export const noResult: Guardrail = (facts) =>
  owesResult(facts) && {
    numbers: { reminders: MAX_REMINDERS, limit: MAX_REMINDERS },
    message: `The model did not call submit_result, after ${MAX_REMINDERS} reminders. There is no result.`,
    ends: 'failed',
  };
