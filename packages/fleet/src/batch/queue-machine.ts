// The merge queue. Verifier runs are scarce, so it tries several tasks at once, and halves a group that fails.
import { defineChart, goTo, type Guards, when } from '../machine/chart.ts';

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
  passed: ({ passed, candidate }) => passed && { numbers: { candidate } },
  canHalve: ({ candidate }) => candidate > 1 && { numbers: { candidate } },
  taskHeld: ({ held }) => held && { numbers: {} },
  tipDue: ({ tipDue }) => tipDue && { numbers: {} },
  tipFailed: ({ tipFailed }) => tipFailed && { numbers: {} },
  culpritFound: ({ blamed }) => blamed && { numbers: {} },
} satisfies Guards<QueueFacts>;

const stop = { STOP: goTo('idle') };

const effects = ['combine', 'verify', 'land', 'reject', 'checkTip', 'bisect', 'takeOff'] as const;

export const queueChart = defineChart<QueueFacts, keyof typeof guards, (typeof effects)[number]>({
  id: 'queue',
  initial: 'idle',
  guards,
  effects,
  states: {
    idle: {
      on: {
        RECONSIDER: [when('groupReady', 'combining'), when('hasTasks', 'gathering'), when('tipDue', 'checkingTip')],
      },
    },
    gathering: {
      on: { RECONSIDER: when('groupReady', 'combining'), ...stop },
      after: { [GATHER_MS]: goTo('combining') },
    },
    combining: {
      invoke: { src: 'combine', onDone: [when('nothingCombined', 'idle'), goTo('verifying')], onError: goTo('idle') },
      on: stop,
    },
    verifying: {
      invoke: {
        src: 'verify',
        onDone: [when('passed', 'landing'), when('canHalve', 'combining'), when('taskHeld', 'idle'), goTo('rejecting')],
        onError: goTo('idle'),
      },
      on: stop,
    },
    landing: { invoke: { src: 'land', onDone: [goTo('idle')], onError: goTo('idle') } },
    rejecting: { invoke: { src: 'reject', onDone: [goTo('idle')], onError: goTo('idle') } },
    checkingTip: {
      invoke: { src: 'checkTip', onDone: [when('tipFailed', 'bisecting'), goTo('idle')], onError: goTo('idle') },
      on: stop,
    },
    bisecting: {
      invoke: { src: 'bisect', onDone: [when('culpritFound', 'takingOff'), goTo('idle')], onError: goTo('idle') },
      on: stop,
    },
    takingOff: { invoke: { src: 'takeOff', onDone: [goTo('idle')], onError: goTo('idle') } },
  },
});
