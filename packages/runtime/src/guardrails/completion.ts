// A green suite does not show that a task was done. Where Orca can see that it was not, it says so to the model, once.
// What the model then leaves as it is becomes a caution, which holds a batch's task.
import { listed } from '@orca/base';
import { budgetSpent } from './budget.ts';
import type { Facts, Guardrail } from './guardrail.ts';

const AGAIN = 'Then give your whole answer again.';

/** With no budget left to answer it, a challenge would only throw the answer away. */
function mayChallenge(facts: Facts, guard: string): boolean {
  return !facts.challenged.includes(guard) && !budgetSpent(facts);
}

export const nothingChanged: Guardrail = (facts) =>
  facts.task?.owesChange === true &&
  mayChallenge(facts, 'nothingChanged') && {
    numbers: { files_changed: 0 },
    message: 'The model finished with no file changed; asking it once to check.',
    note:
      'Before you finish: no file differs from when you began, so nothing that you report as changed is there. Do the ' +
      `task now, or say plainly that you changed nothing, and why. ${AGAIN}`,
  };

export const planUnfinished: Guardrail = (facts) => {
  const { openSteps = [], steps = 0 } = facts.task ?? {};
  if (openSteps.length === 0 || !mayChallenge(facts, 'planUnfinished')) return false;
  const done = steps - openSteps.length;
  return {
    numbers: { done, steps },
    message: `The model finished with its plan at ${done} of ${steps}; asking it once to check.`,
    note:
      `Before you finish: these steps of your plan are still open.\n${openSteps.map((step) => `- ${step}`).join('\n')}\n` +
      `Do them, and mark what is done with update_plan. If you cannot do one, leave it open and say why. ${AGAIN}`,
  };
};

export const comparisonDue: Guardrail = (facts) =>
  facts.merging && mayChallenge(facts, 'workDropped') && { numbers: {} };

export const workDropped: Guardrail = ({ dropped }) => {
  if (!dropped || dropped.own.length + dropped.landed.length === 0) return false;
  const { own, landed, ours, theirs } = dropped;
  const lost = [
    landed.length > 0 && `- the newer changes to ${listed(landed)}, which \`git diff ${ours}...${theirs}\` shows`,
    own.length > 0 && `- your own changes to ${listed(own)}, which \`git diff ${theirs}...${ours}\` shows`,
  ];
  return {
    numbers: { own: own.length, landed: landed.length },
    message: `The merge has lost a change to ${listed([...new Set([...landed, ...own])], 5)}; asking once to restore it.`,
    note:
      `Before you finish: your files no longer hold all of\n${lost.filter(Boolean).join('\n')}\n` +
      `Put back what is missing, so that both sides' intent holds, or say why it must go. ${AGAIN}`,
  };
};
