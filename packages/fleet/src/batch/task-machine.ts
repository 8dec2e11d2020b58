// One task of a batch, from the backlog to the batch's branch.
import { chartKit, type Guards } from '@orca/actors/chart';
import { listed } from '@orca/base';
import type { Status } from '@orca/protocol';
import type { TaskSignal } from './events.ts';
import type { BatchDecision, SessionStatus } from './scope.ts';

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
  /** The batch is stopping its sessions. */
  halted: boolean;
  failingAlike: boolean;
  result: { status: Status; reason: string } | null;
  cautions: string[];
  rejection: { conflicts: string[]; command?: string } | null;
  sendBacks: number;
  landed: boolean;
  freed: boolean;
  /** What the user wants of it. */
  dropped: boolean;
  mail: number;
  /** It is a revert that no session has had a hand in. */
  plainRevert: boolean;
  /** Only the machine keeps these: that it has a session to wait for, and how that one's turn ended. */
  hasSession?: boolean;
  turn?: SessionStatus;
}

function describeCautions(cautions: string[]): string {
  const more = cautions.length - MAX_NAMED_CAUTIONS;
  return [...cautions.slice(0, MAX_NAMED_CAUTIONS), ...(more > 0 ? [`And ${more} more.`] : [])].join(' ');
}

function canStart(facts: TaskFacts): BatchDecision | false {
  const { pending, running, queued, maxParallel, spending, open, failingAlike, result, mail, dropped } = facts;
  if (dropped) return false;
  const mayGo = result?.status === 'success' && mail === 0 ? open : spending && !failingAlike;
  return (
    pending === 0 && running < maxParallel && queued < MAX_QUEUED && mayGo && { numbers: { running, maxParallel } }
  );
}

export const taskGuards = {
  dependencyLost: ({ lost }) =>
    lost.length > 0 && {
      numbers: { lost: lost.length },
      message: `It is after ${listed(lost, 3)}, which did not land.`,
    },
  dropped: ({ dropped }) => dropped && { numbers: {}, message: 'You took it out.' },
  wanted: ({ dropped }) => !dropped && { numbers: {} },
  hasMail: ({ mail }) => mail > 0 && { numbers: { mail } },
  canStart,
  mustMend: (facts) => facts.rejection !== null && canStart(facts),
  hasSession: ({ hasSession }) => hasSession === true && { numbers: {} },
  mustStop: ({ halted, dropped }) => (halted || dropped) && { numbers: {} },
  /** The turn ended before the cancel reached it. One that was cancelled has no result, and its task is paused. */
  endedAnyway: ({ turn }) => turn?.status !== 'cancelled' && { numbers: {} },
  paused: ({ result }) => result === null && { numbers: {} },
  sessionFailed: ({ result }) =>
    result !== null && result.status !== 'success' && { numbers: {}, message: result.reason, ends: result.status },
  needsReview: ({ cautions }) =>
    cautions.length > 0 && { numbers: { cautions: cautions.length }, message: describeCautions(cautions) },
  onBranch: ({ landed }) => landed && { numbers: {} },
  alreadyFreed: ({ landed, freed }) => landed && freed && { numbers: {} },
  takenOff: ({ landed }) => !landed && { numbers: {} },
  /** A model that is told to make a revert pass would put the work back, so only the user can ask for that. */
  stillNeeded: ({ plainRevert, rejection }) =>
    plainRevert &&
    rejection?.command !== undefined && {
      numbers: {},
      message: `Without this task the branch fails \`${rejection.command}\`, so it stays.`,
      ends: 'verification_failed',
    },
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
} satisfies Guards<TaskFacts, BatchDecision>;

const kit = chartKit<TaskFacts, TaskSignal, BatchDecision>()({
  id: 'task',
  guards: taskGuards,
  effects: ['start', 'mend', 'listen', 'tell', 'stop', 'abandon', 'collect', 'free'],
  actions: ['report', 'enqueue', 'noteProgress'],
});
const { when, goTo, doing } = kit;

const sendBack = when('canSendBack', 'running.mending');
const refusals = [
  when('paused', 'waiting'),
  when('sessionFailed', 'failed'),
  when('needsReview', 'held'),
  when('stillNeeded', 'failed'),
  when('sendBacksSpent', 'failed'),
];

/** Whether its work has to leave the queue, and not by being sent back. */
export function isRefused(facts: TaskFacts): boolean {
  return refusals.some(({ guard }) => guard && taskGuards[guard](facts));
}

/** Where work that cannot be tried as it is has to go. */
const setAside = [when('dropped', 'dropped'), when('hasMail', 'waiting'), ...refusals, sendBack];
const moveOn = [...setAside, goTo('queued')];
const SKIP = when('dependencyLost', 'skipped');
const drop = when('dropped', 'dropped');
const again = { entry: ['report' as const], on: { RESUME: goTo('waiting'), STEER: [drop, goTo('waiting')] } };

const heed = [when('mustStop', 'running.stopping'), when('hasMail', 'running.telling')];

const fail = [drop, when('sessionFailed', 'failed'), goTo('failed')] as const;

/** Whatever goes wrong in a step fails this task alone, once its session has stopped spending. */
function step(
  effect: Parameters<typeof kit.running>[0],
  ...onDone: Parameters<typeof kit.running>[1]
): ReturnType<typeof kit.running> {
  return kit.running(effect, onDone, goTo('running.abandoning'));
}

export const taskChart = kit.define({
  initial: 'waiting',
  states: {
    waiting: {
      entry: ['report'],
      on: { START: [when('mustMend', 'running.mending'), when('canStart', 'running.starting')], SKIP, STEER: drop },
    },
    running: {
      initial: 'starting',
      entry: ['report'],
      states: {
        starting: step('start', when('hasSession', 'running.working'), ...moveOn),
        mending: step('mend', when('hasSession', 'running.working'), ...moveOn),
        working: {
          ...step('listen'),
          // For what was asked while the task was in another step.
          always: heed,
          on: {
            PROGRESS: doing('noteProgress'),
            TURN_ENDED: goTo('running.collecting'),
            STEER: heed,
            HALT: heed,
          },
        },
        telling: step('tell', goTo('running.working')),
        stopping: step('stop', drop, when('endedAnyway', 'running.collecting'), ...moveOn),
        collecting: step('collect', ...moveOn),
        abandoning: kit.running('abandon', [...fail], ...fail),
      },
    },
    queued: {
      entry: ['enqueue', 'report'],
      on: {
        LANDED: [when('alreadyFreed', 'landed.freed'), when('onBranch', 'landed.unfreed')],
        REJECTED: setAside,
        START: sendBack,
        STEER: [drop, when('hasMail', 'waiting')],
        SKIP,
      },
    },
    landed: {
      initial: 'unfreed',
      on: { TAKEN_OFF: when('takenOff', 'queued') },
      states: {
        unfreed: { entry: ['report'], on: { FREE: goTo('landed.freeing') } },
        freeing: kit.running('free', [goTo('landed.freed')], goTo('landed.freed')),
        freed: { entry: ['report'] },
      },
    },
    // By way of `running`, which reads the work again: the user may have changed it meanwhile.
    held: { ...again, on: { ...again.on, APPROVE: goTo('waiting') } },
    failed: again,
    skipped: again,
    dropped: { entry: ['report'], on: { STEER: when('wanted', 'waiting') } },
  },
});
