import type { ReplyKind } from '@orca/protocol';
import type { Facts, Guardrail } from './guardrail.ts';

interface Recovery {
  tries: number;
  problem: string;
  note?: string;
}

const RECOVERIES = {
  truncated: {
    tries: 3,
    problem: 'The reply hit the output limit',
    note:
      'Your reply hit the output limit, and none of its tool calls ran. Continue from where it stopped, in smaller ' +
      'pieces: think briefly, and write a long file as several calls.',
  },
  empty: { tries: 1, problem: 'The reply was empty' },
  reasoning_only: {
    tries: 1,
    problem: 'The reply held only reasoning',
    note: 'Your reply held only reasoning, which the user does not see. Give your answer now, or call a tool.',
  },
  announcement: {
    tries: 2,
    problem: 'The reply announced work but called no tool',
    note: 'You said what you would do but called no tool. Make the call now, or give your final answer.',
  },
  broken_markup: {
    tries: 2,
    problem: 'The reply held a tool call as text',
    note:
      'Your tool call arrived as text or as incomplete markup, so nothing ran. Send it again as a proper tool call. ' +
      'If you only meant to quote one, give your answer again with a sentence and the call in a code fence.',
  },
} satisfies Partial<Record<ReplyKind, Recovery>>;

function recover(kind: keyof typeof RECOVERIES): Guardrail {
  const { tries, problem, note }: Recovery = RECOVERIES[kind];
  return ({ reply, badReplies: { [kind]: count = 0 } }) =>
    reply === kind &&
    count <= tries && { numbers: { count, limit: tries }, message: `${problem}; asking again.`, note };
}

export const truncated = recover('truncated');
export const emptyReply = recover('empty');
export const reasoningOnly = recover('reasoning_only');
export const onlyAnnounced = recover('announcement');
export const brokenMarkup = recover('broken_markup');

export const recoverySpent: Guardrail = ({ reply, badReplies }) => {
  if (reply === null || reply === 'calls' || reply === 'answer') return false;
  const { tries, problem } = RECOVERIES[reply];
  const count = badReplies[reply] ?? 0;
  return {
    numbers: { count, limit: tries },
    message: `${problem}, ${count} times. The task is unfinished.`,
    ends: 'failed',
  };
};

function heldFor(reason: Facts['hold']): Guardrail {
  return ({ failure, hold }) => failure !== null && hold === reason && { numbers: { attempts: failure.attempts } };
}

/** These two hold only where a host can keep the session waiting, and have one request find out when to go on. */
export const endpointDown = heldFor('outage');
export const balanceEmpty = heldFor('balance');

export const canRetry: Guardrail = ({ failure }) =>
  failure !== null &&
  failure.retryInMs !== null && { numbers: { attempts: failure.attempts, delay_ms: failure.retryInMs } };

export const requestFailed: Guardrail = ({ failure }) =>
  failure !== null && {
    numbers: { attempts: failure.attempts },
    message: failure.attempts > 1 ? `${failure.message} (Tried ${failure.attempts} times.)` : failure.message,
    ends: 'failed',
  };
