// The arithmetic of a batch's timeline.
import type { Stretch } from '../../server/protocol.ts';

const SECOND = 1000;
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];

/** Deals stretches, given in the order in which they began, into the fewest lanes in which none overlap. */
export function toLanes<Each extends Stretch>(stretches: Each[]): Each[][] {
  const lanes: Each[][] = [];
  for (const stretch of stretches) {
    const free = lanes.find((lane) => (lane.at(-1)?.to_ms ?? Number.POSITIVE_INFINITY) <= stretch.from_ms);
    if (!free?.push(stretch)) lanes.push([stretch]);
  }
  return lanes;
}

/** Round times from 0 up to `totalMs`, at most `most` of them. */
export function ticksOf(totalMs: number, most: number): { ms: number; label: string }[] {
  const least = totalMs / SECOND / most;
  const step = STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86_400) * 86_400;
  const [unit, size] = step >= 3600 ? ['h', 3600] : step >= 60 ? ['min', 60] : ['s', 1];
  return Array.from({ length: Math.ceil(totalMs / SECOND / step) }, (_, at) => ({
    ms: at * step * SECOND,
    label: `${Number(((at * step) / size).toFixed(1))} ${unit}`,
  }));
}
