import type { Box, Drawing, Point } from '../chart/drawing.ts';

export type Size = Pick<Box, 'width' | 'height'>;

/** Where a drawing's corner is in a viewport, and how much it is enlarged. */
export type Framing = Point & { scale: number };

const MARGIN = 28;
const CORNER_RADIUS = 6;

/** The curve of a transition. A cancel, a fault or a crash has no arrow in the chart, and gets an arc. */
export function curveOf({ lines, boxes }: Drawing, from: string, to: string): Point[] | undefined {
  const [source, target] = [boxes[from], boxes[to]];
  const line = lines.find((each) => each.from === from && each.to === to);
  if (line || !source || !target || source === target) return line?.points;
  const [a, b] = [centre(source), centre(target)];
  const bend = { x: (a.x + b.x) / 2 + (b.y - a.y) / 5, y: (a.y + b.y) / 2 - (b.x - a.x) / 5 };
  return [edgeTowards(source, bend), bend, bend, edgeTowards(target, bend)];
}

export function pathOf([start, ...rest]: Point[]): string {
  const text = (points: Point[]): string => points.map(({ x, y }) => `${x},${y}`).join(' ');
  return start ? `M${text([start])}C${text(rest)}` : '';
}

/** Straight lines through the points, with rounded corners. */
export function roundedPathOf(points: Point[]): string {
  const towards = (from: Point, to: Point): string => {
    const share = Math.min(0.5, CORNER_RADIUS / Math.hypot(to.x - from.x, to.y - from.y));
    return `${from.x + (to.x - from.x) * share},${from.y + (to.y - from.y) * share}`;
  };
  const strokes = points.map((point, at) => {
    const [before, after] = [points[at - 1], points[at + 1]];
    if (!before || !after) return `${before ? 'L' : 'M'}${point.x},${point.y}`;
    return `L${towards(point, before)}Q${point.x},${point.y} ${towards(point, after)}`;
  });
  return strokes.join('');
}

/** The centre for a curve's label: near its middle, on it or just beside it, and off every obstacle if it can be. */
export function labelSpot(points: Point[], { width, height }: Size, obstacles: Box[]): Point {
  const samples = Array.from({ length: ((points.length - 1) / 3) * 16 + 1 }, (_, at) => pointAt(points, at / 16));
  let length = 0;
  const distances = samples.map(({ x, y }, at) => {
    const before = samples[at - 1] ?? { x, y };
    return (length += Math.hypot(x - before.x, y - before.y));
  });
  const covered = ({ x, y }: Point): number =>
    obstacles.filter(
      (box) =>
        Math.abs(x - centre(box).x) < (width + box.width) / 2 &&
        Math.abs(y - centre(box).y) < (height + box.height) / 2,
    ).length;
  // On a short arrow, a label would hide the arrow.
  const sides = length < 90 ? [1, -1] : [0, 1, -1];
  const spots = samples.flatMap(({ x, y }, at) =>
    sides.map((side) => {
      const spot = { x: x + side * (width / 2 + 8), y };
      return { spot, cost: covered(spot) * 1000 + Math.abs((distances[at] ?? 0) - length / 2) + Math.abs(side) * 60 };
    }),
  );
  return spots.reduce((best, next) => (next.cost < best.cost ? next : best)).spot;
}

/** The whole drawing, centred. */
export function fit(drawing: Size, { width, height }: Size, maxScale = 1.3): Framing {
  const scale = Math.min(maxScale, (width - MARGIN) / drawing.width, (height - MARGIN) / drawing.height);
  return { scale, x: (width - drawing.width * scale) / 2, y: (height - drawing.height * scale) / 2 };
}

/** The part of a drawing around `focus`, with no more empty room beside it than there must be. */
export function closeUp(drawing: Size, viewport: Size, focus: Box, scale: number): Framing {
  const offset = (axis: keyof Point, size: keyof Size): number => {
    const spare = viewport[size] - drawing[size] * scale;
    if (spare >= MARGIN) return spare / 2;
    return Math.max(spare - MARGIN / 2, Math.min(MARGIN / 2, viewport[size] / 2 - centre(focus)[axis] * scale));
  };
  return { scale, x: offset('x', 'width'), y: offset('y', 'height') };
}

export function isInView({ x, y, width, height }: Box, viewport: Size, framing: Framing): boolean {
  const [left, top] = [framing.x + x * framing.scale, framing.y + y * framing.scale];
  const [right, bottom] = [left + width * framing.scale, top + height * framing.scale];
  return left >= 0 && top >= 0 && right <= viewport.width && bottom <= viewport.height;
}

/** `along` counts curves: 1.5 is halfway through the second. */
function pointAt(points: Point[], along: number): Point {
  const curve = Math.max(0, Math.ceil(along) - 1);
  const t = along - curve;
  const weights = [(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t ** 2, t ** 3];
  const mix = (axis: keyof Point): number =>
    weights.reduce((total, weight, at) => total + weight * (points[curve * 3 + at] as Point)[axis], 0);
  return { x: mix('x'), y: mix('y') };
}

function centre({ x, y, width, height }: Box): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

function edgeTowards(box: Box, goal: Point): Point {
  const { x, y } = centre(box);
  const share = Math.min(box.width / 2 / Math.abs(goal.x - x), box.height / 2 / Math.abs(goal.y - y));
  return { x: x + (goal.x - x) * share, y: y + (goal.y - y) * share };
}
