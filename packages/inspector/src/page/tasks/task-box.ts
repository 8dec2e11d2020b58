// The size of a task's box, from its name as this browser draws it.
import { inert } from '@orca/protocol';
import type { Size } from '../geometry.ts';

export const PADDING = 9;
export const LINE_HEIGHT = 15;
/** As in the style sheet. */
const FONT = '12px system-ui, sans-serif';
const [MIN_TEXT_WIDTH, MAX_TEXT_WIDTH] = [60, 170];
/** Where a line may break: after a short word with its hyphen, or else after any one character. */
const PIECES = /[a-z\d]{1,12}[^\p{L}\p{M}]?\p{M}*|.\p{M}*/gisu;

const ruler = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
ruler.font = FONT;

/** The whole name, since two names may differ anywhere. */
export function linesOf(name: string): string[] {
  const lines: string[] = [];
  let line = '';
  for (const piece of inert(name).match(PIECES) ?? []) {
    if (line && ruler.measureText(line + piece).width > MAX_TEXT_WIDTH) {
      lines.push(line);
      line = '';
    }
    line += piece;
  }
  return [...lines, line];
}

/** Its last line is for the task's state. */
export function sizeOf(name: string): Size {
  const lines = linesOf(name);
  const width = Math.max(MIN_TEXT_WIDTH, ...lines.map((line) => ruler.measureText(line).width));
  return { width: Math.ceil(width) + 2 * PADDING, height: (lines.length + 1) * LINE_HEIGHT + PADDING };
}
