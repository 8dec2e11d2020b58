// One trial of a candidate. The queue spawns it, and hears how it ended.
import { chartKit } from '@orca/actors/chart';
import type { BatchDecision } from './scope.ts';

const { define, running, when, goTo } = chartKit<{ passed: boolean }, never, BatchDecision>()({
  id: 'trial',
  guards: { passed: ({ passed }) => passed && { numbers: {} } },
  effects: ['verify'],
  actions: ['reportPass', 'reportFailure', 'reportFault'],
});

export const trialChart = define({
  initial: 'judging',
  states: {
    judging: running('verify', [when('passed', 'passed'), goTo('failed')], goTo('broken')),
    passed: { type: 'final', entry: ['reportPass'] },
    failed: { type: 'final', entry: ['reportFailure'] },
    broken: { type: 'final', entry: ['reportFault'] },
  },
});
