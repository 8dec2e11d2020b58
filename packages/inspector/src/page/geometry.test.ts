import { expect, test } from 'vitest';
import type { Drawing } from '../chart/drawing.ts';
import { curveOf, fit, labelSpot } from './geometry.ts';

const along = (...xs: number[]) => xs.map((x) => ({ x, y: 0 }));
const drawing = {
  boxes: { a: { x: 0, y: 0, width: 100, height: 20 }, b: { x: 0, y: 200, width: 100, height: 20 } },
  lines: [{ from: 'a', to: 'b', points: along(0, 1, 2, 3) }],
} as unknown as Drawing;

test('a transition follows its arrow, or arcs from edge to edge when it has none', () => {
  expect(curveOf(drawing, 'a', 'b')).toEqual(along(0, 1, 2, 3));
  const arc = curveOf(drawing, 'b', 'a');
  expect([arc?.[0]?.y, arc?.at(-1)?.y]).toEqual([200, 20]);
});

test('a state from another version of the machine gets no curve', () => {
  expect(curveOf(drawing, 'a', 'retired')).toBeUndefined();
});

test('a label sits halfway by length, and moves along to clear a state', () => {
  const curve = along(0, 1, 2, 3, 67, 131, 195);
  const size = { width: 20, height: 10 };
  expect(labelSpot(curve, size, [])).toEqual({ x: 99, y: 0 });
  expect(labelSpot(curve, size, [{ x: 60, y: -5, width: 50, height: 10 }])).toEqual({ x: 123, y: 0 });
});

test('a drawing is centred, and limited by its tighter side', () => {
  expect(fit({ width: 1000, height: 100 }, { width: 528, height: 400 })).toEqual({ scale: 0.5, x: 14, y: 175 });
});
