// A batch as a whole: when it spends, when it holds for the user, and how it ends.
import { chartKit, type Guards } from '@orca/actors/chart';
import { listed, plural } from '@orca/base';
import { type BatchPayload, formatCost, type Status } from '@orca/protocol';
import type { BatchSignal } from './events.ts';
import type { BatchDecision } from './scope.ts';

/** If this many of the first tasks fail in the same way, the set-up is the likely cause. */
export const ALIKE_FAILURES = 3;

const MAX_NAMED_TESTS = 20;

export interface BatchFacts {
  id: string;
  ratchet: boolean;
  /** The verdicts on the commit that tasks start from, and on the tip once all has landed that can. */
  base: BatchPayload<'base.checked'> | null;
  tip: BatchPayload<'queue.tip_checked'> | null;
  /** The tasks as the user knows them, and how many of those have landed or were taken out. */
  tasks: number;
  landed: number;
  dropped: number;
  /** Tasks and amendments that have not come to an end. */
  open: number;
  failed: number;
  skipped: number;
  /** How the first failed task ended. */
  failure: Status | null;
  /** What is under way and needs nobody: sessions, the queue's work, and events that a task is owed. */
  atWork: number;
  /** Sessions at work, and those that wait for the user. */
  working: number;
  asking: number;
  held: number;
  costUsd: number;
  maxCostUsd: number;
  /** How the first tasks failed, if they all did so in one way. */
  alike: { count: number; status: Status; reason: string } | null;
  stop: { status: Status; reason: string } | null;
  /** A crash or a shutdown left it at rest. */
  interrupted: boolean;
}

function isQuiet({ atWork, asking }: BatchFacts): boolean {
  return atWork + asking === 0;
}

function describeRedBase({ id, base, ratchet }: BatchFacts): string {
  const { known_failures: failing = [], only_known, explanation } = base ?? {};
  return [
    'The commit that tasks would start from already fails the verifier.',
    failing.length > 0 && `Failing: ${listed(failing, MAX_NAMED_TESTS)}.`,
    only_known && `To let those go on failing, and no others: orca resume ${id} --ratchet`,
    ratchet && 'A ratchet needs a run that gets to its end and names each test that fails, and this one does not.',
    failing.length === 0 && explanation,
  ]
    .filter(Boolean)
    .join(' ');
}

const guards = {
  baseFails: (facts) =>
    !facts.base?.passed && { numbers: {}, message: describeRedBase(facts), ends: 'verification_failed' },
  tipFails: (facts) =>
    facts.tip?.passed === false &&
    facts.atWork === 0 && {
      numbers: {},
      message: `The branch fails \`${facts.tip.command}\` in a fresh clone, and no task that can still be taken off is the cause. Commit a fix on the branch, then resume.`,
      ends: 'verification_failed',
    },
  allEnded({ tasks, landed, dropped, open, failed, skipped, failure, atWork }) {
    if (open > 0 || atWork > 0) return false;
    const message = `${landed} of ${plural(tasks, 'task')} landed${dropped > 0 ? `, and you dropped ${dropped}` : ''}.`;
    return { numbers: { tasks, landed, failed, skipped, dropped }, message, ends: failure ?? 'success' };
  },
  budgetSpent: ({ costUsd, maxCostUsd }) => costUsd >= maxCostUsd && { numbers: { costUsd, maxCostUsd } },
  drained(facts) {
    const { costUsd, maxCostUsd } = facts;
    const message = `The batch has spent ${formatCost(costUsd)}, and its cap is ${formatCost(maxCostUsd)}.`;
    return isQuiet(facts) && { numbers: { costUsd, maxCostUsd }, message, ends: 'budget_exhausted' };
  },
  failingAlike: ({ alike, atWork }) =>
    alike !== null &&
    atWork === 0 && {
      numbers: { alike: alike.count, ALIKE_FAILURES },
      message: `The first ${alike.count} tasks all failed in the same way, so no more were started. ${alike.reason}`,
      ends: alike.status,
    },
  needsUser: ({ atWork, asking, held, failure }) =>
    atWork === 0 && {
      numbers: { asking, held },
      message: `${plural(asking + held, 'task waits', 'tasks wait')} for you.`,
      ends: failure ?? 'approval_required',
    },
  answered: ({ working, stop }) => working > 0 && stop === null && { numbers: { working } },
  /** Dropping a task is no reason to spend on the others again, if they were stopped. */
  notStopped: ({ stop, interrupted }) => stop === null && !interrupted && { numbers: {} },
  cancelled: (facts) =>
    facts.stop?.status === 'cancelled' &&
    isQuiet(facts) && { numbers: {}, message: facts.stop.reason, ends: 'cancelled' },
  stopped: (facts) => isQuiet(facts) && { numbers: {}, message: facts.stop?.reason, ends: facts.stop?.status },
} satisfies Guards<BatchFacts, BatchDecision>;

const { define, running, doing, when, goTo } = chartKit<BatchFacts, BatchSignal, BatchDecision>()({
  id: 'batch',
  guards,
  effects: ['checkBase'],
  actions: ['spawnChildren', 'catchUp', 'dispatch', 'passOn', 'haltTasks', 'stopQueue'],
});

const STOP = goTo('stopping');
const goOn = goTo('checkingBase', { after: ['passOn'] });
const atRest = {
  RESUME: goOn,
  APPROVE: goOn,
  STEER: goOn,
  DROP: when('notStopped', 'checkingBase', { after: ['passOn'] }),
  STOP,
};
const ended = [when('tipFails', 'holding'), when('allEnded', 'finished')];

export const batchChart = define({
  initial: 'checkingBase',
  on: {
    OPEN: doing('spawnChildren'),
    RESUME: doing('passOn', 'dispatch'),
    APPROVE: doing('passOn'),
    STEER: doing('passOn', 'dispatch'),
    DROP: doing('passOn'),
    TASK_MOVED: doing('dispatch'),
    // Only the cap is concerned, and the `always` routes check that.
    TASK_SPENT: doing(),
    QUEUE_IDLE: doing('dispatch'),
  },
  states: {
    checkingBase: { ...running('checkBase', [when('baseFails', 'finished'), goTo('running')], STOP), on: { STOP } },
    running: {
      entry: ['catchUp', 'dispatch'],
      always: [
        ...ended,
        when('budgetSpent', 'draining'),
        when('failingAlike', 'holding'),
        when('needsUser', 'holding'),
      ],
      on: { STOP },
    },
    // Finished work costs nothing to land, so the queue goes on.
    draining: { entry: ['haltTasks'], always: [...ended, when('drained', 'holding')], on: { STOP } },
    stopping: {
      entry: ['haltTasks', 'stopQueue', 'dispatch'],
      always: [when('cancelled', 'finished'), when('stopped', 'holding')],
    },
    holding: { always: [when('answered', 'running')], on: atRest },
    // A base may be refused while a session still waits for the user, and that one has to be stopped.
    finished: { on: atRest },
  },
});
