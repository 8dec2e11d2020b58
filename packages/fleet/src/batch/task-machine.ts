// One task of a batch, from the backlog to the batch's branch.
import { listed } from '@orca/base';
import type { Status } from '@orca/protocol';
import { defineChart, goTo, type Guards, when } from '../machine/chart.ts';

const MAX_SEND_BACKS = 2;
/** Work that waits in the queue holds a workspace and grows stale, so no more is started past this. */
const MAX_QUEUED = 64;
const MAX_NAMED_CAUTIONS = 10;

export interface TaskFacts {
  /** Of the tasks that it is after: how many have yet to land, and those that never will. */
  pending: number;
  lost: string[];
  running: number;
  queued: number;
  maxParallel: number;
  /** Whether the batch may spend, and whether it takes in work that costs nothing more. */
  spending: boolean;
  open: boolean;
  failingAlike: boolean;
  result: { status: Status; reason: string } | null;
  cautions: string[];
  rejection: { conflicts: string[]; command?: string } | null;
  sendBacks: number;
  landed: boolean;
}

function describeCautions(cautions: string[]): string {
  const more = cautions.length - MAX_NAMED_CAUTIONS;
  return [...cautions.slice(0, MAX_NAMED_CAUTIONS), ...(more > 0 ? [`And ${more} more.`] : [])].join(' ');
}

const guards = {
  dependencyLost: ({ lost }) =>
    lost.length > 0 && {
      numbers: { lost: lost.length },
      message: `It is after ${listed(lost, 3)}, which did not land.`,
    },
  canStart: ({ pending, running, queued, maxParallel, spending, open, failingAlike, result }) =>
    pending === 0 &&
    running < maxParallel &&
    queued < MAX_QUEUED &&
    (result?.status === 'success' ? open : spending && !failingAlike) && { numbers: { running, maxParallel } },
  paused: ({ result }) => result === null && { numbers: {} },
  sessionFailed: ({ result }) =>
    result !== null && result.status !== 'success' && { numbers: {}, message: result.reason, ends: result.status },
  needsReview: ({ cautions }) =>
    cautions.length > 0 && { numbers: { cautions: cautions.length }, message: describeCautions(cautions) },
  onBranch: ({ landed }) => landed && { numbers: {} },
  takenOff: ({ landed }) => !landed && { numbers: {} },
  sendBacksSpent({ rejection, sendBacks }) {
    if (!rejection || sendBacks < MAX_SEND_BACKS) return false;
    const { command, conflicts } = rejection;
    const what = command
      ? `fails \`${command}\` together with what has landed`
      : `conflicts in ${listed(conflicts, 5)}`;
    const message = `It was sent back twice, and still ${what}.`;
    return { numbers: { sendBacks, MAX_SEND_BACKS }, message, ends: command ? 'verification_failed' : 'failed' };
  },
  canSendBack: ({ rejection, sendBacks, spending, pending }) =>
    rejection !== null && spending && pending === 0 && { numbers: { sendBacks, MAX_SEND_BACKS } },
} satisfies Guards<TaskFacts>;

export const taskChart = defineChart<TaskFacts, keyof typeof guards, 'work'>({
  id: 'task',
  initial: 'waiting',
  guards,
  effects: ['work'],
  states: {
    waiting: { on: { RECONSIDER: [when('dependencyLost', 'skipped'), when('canStart', 'running')] } },
    running: {
      invoke: {
        src: 'work',
        onDone: [
          when('paused', 'waiting'),
          when('sessionFailed', 'failed'),
          when('needsReview', 'held'),
          goTo('queued'),
        ],
        onError: [when('sessionFailed', 'failed'), goTo('failed')],
      },
    },
    queued: {
      on: {
        RECONSIDER: [
          when('onBranch', 'landed'),
          when('paused', 'waiting'),
          when('sessionFailed', 'failed'),
          when('needsReview', 'held'),
          when('dependencyLost', 'skipped'),
          when('sendBacksSpent', 'failed'),
          when('canSendBack', 'running'),
        ],
      },
    },
    landed: { on: { RECONSIDER: when('takenOff', 'queued') } },
    // By way of `running`, which reads the work again: the user may have changed it meanwhile.
    held: { on: { APPROVE: goTo('waiting'), RESUME: goTo('waiting') } },
    failed: { on: { RESUME: goTo('waiting') } },
    skipped: { on: { RESUME: goTo('waiting') } },
  },
});
