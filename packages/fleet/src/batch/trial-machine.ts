// One trial of some tasks. The queue spawns it, may stop it, and hears that it has ended.
import { chartKit } from '@orca/actors/chart';
import type { TrialSignal } from './events.ts';
import type { BatchDecision } from './scope.ts';

const { define, running, when, goTo } = chartKit<{ passed: boolean }, TrialSignal, BatchDecision>()({
  id: 'trial',
  guards: { passed: ({ passed }) => passed && { numbers: {} } },
  effects: ['verify'],
  actions: ['report'],
});

/** Not a final state: XState would tell the queue of that first, and the journal would not name the trial as the cause. */
const ended = { entry: ['report' as const] };

export const trialChart = define({
  initial: 'judging',
  states: {
    judging: {
      ...running('verify', [when('passed', 'passed'), goTo('failed')], goTo('broken')),
      on: { STOP: goTo('stopped') },
    },
    passed: ended,
    failed: ended,
    broken: ended,
    stopped: ended,
  },
});
