// The merge queue. Verifier runs are scarce, so it tries several tasks at once, and halves a group that fails.
import { chartKit, type Guards } from '@orca/actors/chart';
import type { QueueSignal } from './events.ts';
import type { BatchDecision } from './scope.ts';

export const MAX_GROUP = 32;
/** While other tasks are running, the queue waits for a group of this size, up to the time limit below. */
const FULL_GROUP = 16;
const GATHER_MS = 5000;

export interface QueueFacts {
  /** Queued tasks that may be tried now. None while the batch is not going. */
  eligible: number;
  /** Tasks that may soon join them. */
  working: number;
  suspects: number;
  candidate: number;
  /** A task of the candidate has left the queue. */
  withdrawn: boolean;
  passed: boolean;
  /** The candidate is one task, which has to wait for the user. */
  held: boolean;
  /** Nothing more is on its way to the branch, and the tip has yet to be judged cold. */
  tipDue: boolean;
  tipFailed: boolean;
  blamed: boolean;
}

const guards = {
  groupReady: ({ eligible, working, suspects }) =>
    eligible > 0 &&
    (eligible >= FULL_GROUP || working === 0 || suspects > 0) && { numbers: { eligible, working, suspects } },
  hasTasks: ({ eligible, working }) => eligible > 0 && { numbers: { eligible, working } },
  nothingCombined: ({ candidate }) => candidate === 0 && { numbers: { candidate } },
  withdrawn: ({ withdrawn }) => withdrawn && { numbers: {} },
  passed: ({ passed, candidate }) => passed && { numbers: { candidate } },
  canHalve: ({ candidate }) => candidate > 1 && { numbers: { candidate } },
  taskHeld: ({ held }) => held && { numbers: {} },
  tipDue: ({ tipDue }) => tipDue && { numbers: {} },
  tipFailed: ({ tipFailed }) => tipFailed && { numbers: {} },
  culpritFound: ({ blamed }) => blamed && { numbers: {} },
} satisfies Guards<QueueFacts, BatchDecision>;

const { define, running, doing, when, goTo } = chartKit<QueueFacts, QueueSignal, BatchDecision>()({
  id: 'queue',
  guards,
  effects: ['combine', 'land', 'reject', 'checkTip', 'bisect', 'takeOff'],
  actions: ['spawnTrial', 'stopTrial', 'announce', 'report', 'withdraw'],
});

const rest = goTo('idle');
const stoppable = { on: { STOP: rest } };
const groupReady = when('groupReady', 'combining');
const findWork = [groupReady, when('hasTasks', 'gathering'), when('tipDue', 'checkingTip')];

export const queueChart = define({
  initial: 'idle',
  on: { ANNOUNCE: doing('announce'), STOP: doing('announce'), WITHDRAW: doing('withdraw') },
  states: {
    idle: { entry: ['announce', 'report'], on: { ENQUEUE: findWork, GO: findWork } },
    gathering: { on: { ENQUEUE: groupReady, GO: groupReady, STOP: rest }, after: { [GATHER_MS]: goTo('combining') } },
    combining: {
      ...running('combine', [when('nothingCombined', 'idle'), when('withdrawn', 'idle'), goTo('verifying')], rest),
      ...stoppable,
    },
    verifying: {
      entry: ['announce', 'spawnTrial'],
      exit: ['stopTrial'],
      always: [when('withdrawn', 'idle')],
      on: {
        TRIAL_PASSED: when('passed', 'landing'),
        TRIAL_FAILED: [when('canHalve', 'combining'), when('taskHeld', 'idle'), goTo('rejecting')],
        TRIAL_BROKE: rest,
        STOP: rest,
      },
    },
    landing: running('land', [rest], rest),
    rejecting: running('reject', [rest], rest),
    checkingTip: { ...running('checkTip', [when('tipFailed', 'bisecting'), rest], rest), ...stoppable },
    bisecting: { ...running('bisect', [when('culpritFound', 'takingOff'), rest], rest), ...stoppable },
    takingOff: running('takeOff', [rest], rest),
  },
});
