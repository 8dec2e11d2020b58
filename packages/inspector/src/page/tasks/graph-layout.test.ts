import elkjs from 'elkjs/lib/elk.bundled.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Box, Point } from '../../chart/drawing.ts';
import { canLayOut, type Dependent, layOutTasks, neighboursOf } from './graph-layout.ts';

const elk = new elkjs.default();
const sizeOf = (name: string) => ({ width: 90 + ((name.length * 37) % 120), height: 38 + (name.length % 3) * 15 });
const numbered = (count: number, after: (at: number) => number[]): Dependent[] =>
  Array.from({ length: count }, (_, at) => ({ name: `t${at}`, after: after(at).map((each) => `t${each}`) }));

/** Groups of tasks that are after the same earlier ones, so that there are junctions too, in a shuffled order. */
const backlogs = fc
  .array(fc.record({ size: fc.constantFrom(1, 1, 1, 2, 4), picks: fc.array(fc.nat(), { maxLength: 4 }) }), {
    minLength: 1,
    maxLength: 14,
    size: 'max',
  })
  .map((groups) => {
    const tasks: Dependent[] = [];
    for (const { size, picks } of groups) {
      const after = picks.flatMap((pick) => tasks[pick % tasks.length]?.name ?? []);
      for (let made = 0; made < size; made++) tasks.push({ name: 't'.repeat(tasks.length + 1), after });
    }
    return tasks;
  })
  .chain((tasks) => fc.shuffledSubarray(tasks, { minLength: tasks.length }));

const around = (a: Point, b: Point): Box => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});

function touch(a: Box, b: Box, gap = 1): boolean {
  const meet = (start: 'x' | 'y', size: 'width' | 'height') =>
    a[start] < b[start] + b[size] + gap && b[start] < a[start] + a[size] + gap;
  return meet('x', 'width') && meet('y', 'height');
}

test('no arrow crosses a box that it does not join, no boxes overlap, and the arrows are the dependencies', async () => {
  let junctionsSeen = 0;
  await fc.assert(
    fc.asyncProperty(backlogs, async (tasks) => {
      const { boxes, junctions, arrows } = await layOutTasks(elk, tasks, sizeOf);
      junctionsSeen += junctions.length;
      const all = [...boxes.values(), ...junctions];
      expect(all.filter((box) => all.some((other) => other !== box && touch(box, other)))).toEqual([]);

      const drawn = new Set<string>();
      const ends = arrows.map(({ points }) => {
        const [source, target] = [points[0]!, points.at(-1)!].map((end) =>
          all.find((box) => touch(box, around(end, end))),
        );
        expect(source!.x + source!.width).toBeLessThan(target!.x);
        const segments = points.slice(1).map((point, at) => around(points[at]!, point));
        const crossed = all.filter((box) => segments.some((segment) => touch(box, segment, 4)));
        expect(new Set(crossed)).toEqual(new Set([source, target]));
        return { source: source!, target: target! };
      });
      const names = new Map([...boxes].map(([name, box]) => [box, name]));
      const reached = (box: Box): string[] =>
        ends.filter(({ source }) => source === box).flatMap(({ target }) => names.get(target) ?? reached(target));
      for (const [name, box] of boxes) for (const later of reached(box)) drawn.add(`${name} ${later}`);
      expect(drawn).toEqual(new Set(tasks.flatMap(({ name, after }) => after.map((earlier) => `${earlier} ${name}`))));
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 40) },
  );
  expect(junctionsSeen).toBeGreaterThan(0);
});

test('two phases take an arrow for each task, and not one for each pair', async () => {
  const phases = numbered(40, (at) => (at < 20 ? [] : [...Array(20).keys()]));
  const { arrows, junctions } = await layOutTasks(elk, phases, sizeOf);
  expect([arrows.length, junctions.length]).toEqual([40, 1]);
});

test('a graph with too many arrows, or too long ones, is refused, and a task has its neighbours instead', () => {
  const chain = (count: number) => numbered(count, (at) => (at ? [at - 1] : []));
  const fan = numbered(200, (at) => (at ? [0, at - 1] : []));
  expect([chain(1001), chain(1002), fan, numbered(2000, () => [])].map(canLayOut)).toEqual([true, false, false, true]);
  expect(neighboursOf(fan, fan[5]!)).toEqual([
    { name: 't0', after: [] },
    { name: 't4', after: [] },
    { name: 't5', after: ['t0', 't4'] },
    { name: 't6', after: ['t5'] },
  ]);
});
