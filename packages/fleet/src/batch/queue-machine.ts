// The merge queue. It keeps a line of trials, each above the one before, and acts on the verdict at the front.
import { chartKit, type Guards } from '@orca/actors/chart';
import type { QueueSignal } from './events.ts';
import type { BatchDecision } from './scope.ts';

/** While tasks that would join a group are running, the queue waits for one of at most this size, up to the time limit below. */
const FULL_GROUP = 16;
const GATHER_MS = 5000;

export interface QueueFacts {
  /** Queued tasks for which a trial could start now. None while the batch is not going, or every slot is taken. */
  ready: number;
  /** Tasks that may soon join them. */
  working: number;
  /** The size of group that the queue would choose, once those have joined. With slots to spare, it is one. */
  wanted: number;
  /** One of them has been tried before, and so has done its waiting. */
  overdue: boolean;
  trials: number;
  /** Trials that can no longer land: a task of theirs has left the queue, or what they build on will not land. */
  outdated: number;
  /** Trials at the front of the line that have passed. */
  passed: number;
  /** A failure that no other trial can be the cause of. `unconfirmed`: it may be a flake. */
  failure: { tasks: number; unconfirmed: boolean } | null;
  /** Nothing more is on its way to the branch, and the tip has yet to be judged cold. */
  tipDue: boolean;
  tipFailed: boolean;
  blamed: boolean;
  /** Only the machine keeps this: the last group left out some of the tasks that were ready. */
  leftOver?: boolean;
}

const guards = {
  trialsOutdated: ({ outdated }) => outdated > 0 && { numbers: { outdated } },
  passed: ({ passed }) => passed > 0 && { numbers: { passed } },
  groupFailed: ({ failure }) => failure !== null && failure.tasks > 1 && { numbers: { tasks: failure.tasks } },
  mayBeFlaky: ({ failure }) => failure?.unconfirmed === true && { numbers: {} },
  taskFailed: ({ failure }) => failure !== null && { numbers: {} },
  groupReady: ({ ready, working, wanted, overdue }) =>
    ready > 0 && (ready >= Math.min(wanted, FULL_GROUP) || overdue) && { numbers: { ready, working } },
  tasksLeftOver: ({ ready, leftOver }) => ready > 0 && leftOver === true && { numbers: { ready } },
  hasTasks: ({ ready, working }) => ready > 0 && { numbers: { ready, working } },
  noTrials: ({ trials }) => trials === 0 && { numbers: {} },
  tipDue: ({ tipDue }) => tipDue && { numbers: {} },
  tipFailed: ({ tipFailed }) => tipFailed && { numbers: {} },
  culpritFound: ({ blamed }) => blamed && { numbers: {} },
} satisfies Guards<QueueFacts, BatchDecision>;

const { define, running, doing, when, goTo } = chartKit<QueueFacts, QueueSignal, BatchDecision>()({
  id: 'queue',
  guards,
  effects: ['combine', 'land', 'split', 'recheck', 'reject', 'discard', 'checkTip', 'bisect', 'takeOff'],
  actions: ['spawnTrial', 'forgetTrial', 'announce', 'report'],
});

const rest = goTo('idle');
const stoppable = { on: { STOP: rest } };
/** Every step ends here, and what it did or what came in meanwhile decides the next. */
const next = goTo('verifying');
const discard = when('trialsOutdated', 'discarding');
const outcomes = [
  ['trialsOutdated', 'discarding'],
  ['passed', 'landing'],
  ['groupFailed', 'splitting'],
  ['mayBeFlaky', 'rechecking'],
  ['taskFailed', 'rejecting'],
] as const;
/** A trial that ends while the queue is busy with another is seen to by the same routes, once it is free. */
const verdicts = outcomes.map(([guard, to]) => when(guard, to));
const TRIAL_ENDED = outcomes.map(([guard, to]) => when(guard, to, { before: ['forgetTrial'] }));
const groupReady = when('groupReady', 'combining');
const gather = when('hasTasks', 'gathering');
const findWork = [groupReady, gather, when('tipDue', 'checkingTip')];

export const queueChart = define({
  initial: 'idle',
  // In `gathering` and `verifying`, each of these is followed by a look at the `always` routes.
  on: {
    ENQUEUE: doing(),
    GO: doing(),
    TRIAL_ENDED: doing('forgetTrial'),
    ANNOUNCE: doing('announce'),
    STOP: doing('announce'),
  },
  states: {
    idle: { entry: ['report'], on: { ENQUEUE: findWork, GO: findWork } },
    gathering: {
      always: [...verdicts, groupReady],
      on: { TRIAL_ENDED, STOP: next },
      after: { [GATHER_MS]: goTo('combining') },
    },
    combining: {
      ...running('combine', [discard, when('tasksLeftOver', 'combining'), next], next),
      exit: ['spawnTrial'],
      on: { STOP: next },
    },
    verifying: { always: [...verdicts, groupReady, gather, when('noTrials', 'idle')], on: { TRIAL_ENDED } },
    landing: running('land', [next], next),
    splitting: running('split', [next], next),
    rechecking: { ...running('recheck', [next], next), exit: ['spawnTrial'] },
    rejecting: running('reject', [next], next),
    discarding: running('discard', [next], rest),
    checkingTip: { ...running('checkTip', [when('tipFailed', 'bisecting'), rest], rest), ...stoppable },
    bisecting: { ...running('bisect', [when('culpritFound', 'takingOff'), rest], rest), ...stoppable },
    takingOff: running('takeOff', [rest], rest),
  },
});
