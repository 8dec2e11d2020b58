// Attempts at one task: the first to pass its verifier stops the rest.
import { chartKit, type Decision } from '@orca/actors/chart';

export interface RaceFacts {
  winner: string | null;
  /** Attempts other than the winner that have not been stopped. */
  losers: number;
}

export type RaceSignal = { type: 'ATTEMPT_STARTED' | 'ATTEMPT_PASSED'; sender: string };

const { define, running, when, goTo } = chartKit<RaceFacts, RaceSignal, Decision>()({
  id: 'race',
  guards: {
    mustStopLosers: ({ winner, losers }) => winner !== null && losers > 0 && { numbers: { losers } },
    hasWinner: ({ winner }) => winner !== null && { numbers: {} },
  },
  effects: ['judge', 'stopLosers'],
});

export const raceChart = define({
  initial: 'racing',
  states: {
    // One that starts may find that another passed while no daemon was there to hear of it.
    racing: { on: { ATTEMPT_STARTED: goTo('judging'), ATTEMPT_PASSED: goTo('judging') } },
    judging: running(
      'judge',
      [when('mustStopLosers', 'stopping'), when('hasWinner', 'won'), goTo('racing')],
      goTo('racing'),
    ),
    stopping: running('stopLosers', [goTo('won')], goTo('won')),
    // An attempt may start late, or be resumed after a crash.
    won: { on: { ATTEMPT_STARTED: when('mustStopLosers', 'stopping') } },
  },
});
