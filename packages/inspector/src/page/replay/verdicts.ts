import { type Route, routesFrom, type Statechart } from '../../chart/statechart.ts';
import type { Move } from '../../server/protocol.ts';

/** `failed`: its guard was tried and did not hold. `untried`: it comes later, or belongs to another event. */
type Verdict = 'taken' | 'failed' | 'untried';

/** Every way out of a state, and what became of each if `move` left it. */
export function verdicts(chart: Statechart, state: string, move?: Move): (Route & { verdict: Verdict })[] {
  const routes = routesFrom(chart, state);
  const left = move?.from === state;
  const taken = left ? routes.findIndex(({ event, guard }) => event === move.event && guard === move.guard) : -1;
  // A crash is in no chart, and nor are some moves in the batch journals of an earlier Orca.
  if (left && move.machine && routes[taken]?.to !== move.to) return [{ ...move, verdict: 'taken' }];
  return routes.map((route, at) => ({
    ...route,
    verdict: at === taken ? 'taken' : at < taken && route.event === move?.event ? 'failed' : 'untried',
  }));
}
