// With `--review`, a fresh reviewer reads the work before a turn may succeed, and again once a serious finding is fixed.
import { plural } from '@orca/base';
import { budgetSpent } from './budget.ts';
import type { Guardrail } from './guardrail.ts';

export const reviewDue: Guardrail = ({ review }) => review?.status === 'due' && { numbers: {} };

export const reviewFoundFaults: Guardrail = ({ review }) =>
  review?.status === 'done' &&
  review.findings > 0 && {
    numbers: { findings: review.findings },
    message: `The reviewer has ${plural(review.findings, 'finding')}; sending the work back, once.`,
  };

export const findingsOpen: Guardrail = ({ review }) => {
  if ((review?.status !== 'unanswered' && review?.status !== 'checked') || review.serious === 0) return false;
  const findings = plural(review.serious, 'serious finding');
  return {
    numbers: { serious: review.serious },
    message:
      review.status === 'unanswered'
        ? `No file was changed in answer to ${findings}.`
        : `After the fix, the reviewer still has ${findings}.`,
  };
};

export const reviewFailed: Guardrail = (facts) =>
  facts.review?.status === 'failed' && {
    numbers: {},
    message: `The work is done but not reviewed. ${facts.review.why}`,
    ends: budgetSpent(facts) ? 'budget_exhausted' : 'failed',
  };
