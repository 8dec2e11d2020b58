// A batch as a whole: when it spends, when it holds for the user, and how it ends.
import { listed, plural } from '@orca/base';
import { type BatchPayload, formatCost, type Status } from '@orca/protocol';
import { defineChart, goTo, type Guards, when } from '../machine/chart.ts';

/** If this many of the first tasks fail in the same way, the set-up is the likely cause. */
export const ALIKE_FAILURES = 3;

const MAX_NAMED_TESTS = 20;

export interface BatchFacts {
  id: string;
  ratchet: boolean;
  /** The verdicts on the commit that tasks start from, and on the tip once all has landed that can. */
  base: BatchPayload<'base.checked'> | null;
  tip: BatchPayload<'queue.tip_checked'> | null;
  tasks: number;
  landed: number;
  failed: number;
  skipped: number;
  /** How the first failed task ended. */
  failure: Status | null;
  /** What is under way and needs nobody: sessions, the queue's work, and workspaces being freed. */
  atWork: number;
  /** Sessions that wait for the user. */
  asking: number;
  held: number;
  costUsd: number;
  maxCostUsd: number;
  /** How the first tasks failed, if they all did so in one way. */
  alike: { count: number; status: Status; reason: string } | null;
  stop: { status: Status; reason: string } | null;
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
  allEnded({ tasks, landed, failed, skipped, failure, atWork }) {
    if (landed + failed + skipped < tasks || atWork > 0) return false;
    const message = `${landed} of ${plural(tasks, 'task')} landed.`;
    return { numbers: { tasks, landed, failed, skipped }, message, ends: failure ?? 'success' };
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
  answered: ({ atWork, stop }) => atWork > 0 && stop === null && { numbers: { atWork } },
  cancelled: (facts) =>
    facts.stop?.status === 'cancelled' &&
    isQuiet(facts) && { numbers: {}, message: facts.stop.reason, ends: 'cancelled' },
  stopped: (facts) => isQuiet(facts) && { numbers: {}, message: facts.stop?.reason, ends: facts.stop?.status },
} satisfies Guards<BatchFacts>;

const stop = { STOP: goTo('stopping') };

export const batchChart = defineChart<BatchFacts, keyof typeof guards, 'checkBase' | 'stopSessions'>({
  id: 'batch',
  initial: 'checkingBase',
  guards,
  effects: ['checkBase', 'stopSessions'],
  states: {
    checkingBase: {
      invoke: { src: 'checkBase', onDone: [when('baseFails', 'finished'), goTo('running')], onError: goTo('stopping') },
      on: stop,
    },
    running: {
      on: {
        RECONSIDER: [
          when('tipFails', 'holding'),
          when('allEnded', 'finished'),
          when('budgetSpent', 'draining'),
          when('failingAlike', 'holding'),
          when('needsUser', 'holding'),
        ],
        ...stop,
      },
    },
    // Finished work costs nothing to land, so the queue goes on.
    draining: {
      invoke: { src: 'stopSessions', onError: goTo('stopping') },
      on: {
        RECONSIDER: [when('tipFails', 'holding'), when('allEnded', 'finished'), when('drained', 'holding')],
        ...stop,
      },
    },
    stopping: {
      invoke: { src: 'stopSessions', onError: goTo('holding') },
      on: { RECONSIDER: [when('cancelled', 'finished'), when('stopped', 'holding')] },
    },
    holding: { on: { RECONSIDER: when('answered', 'running'), RESUME: goTo('checkingBase'), ...stop } },
    // A base may be refused while a session still waits for the user, and that one has to be stopped.
    finished: { on: { RESUME: goTo('checkingBase'), ...stop } },
  },
});
