// Styled text as data. Nothing here is an escape sequence, so no text can become one.
import { inert } from '@orca/protocol';
import { columns, glyph, graphemes } from './glyphs.ts';

export type Tone = 'muted' | 'accent' | 'good' | 'bad' | 'warn' | 'keyword';
export type Style = Tone | 'bold' | 'underline' | 'inverse';

export interface Span {
  text: string;
  styles: Style[];
}

export type Line = Span[];

export function span(text: string, ...styles: Style[]): Span {
  return { text: inert(text).replaceAll('\t', '    '), styles };
}

export function gap(width: number): Span {
  return { text: ' '.repeat(Math.max(0, width)), styles: [] };
}

export function widthOf(line: Line): number {
  return line.reduce((sum, { text }) => sum + columns(text), 0);
}

export function textOf(line: Line): string {
  return line.map(({ text }) => text).join('');
}

/** At most `width` columns, ending in an ellipsis if anything was cut. */
export function clip(line: Line, width: number): Line {
  if (widthOf(line) <= width) return line;
  const kept: Line = [];
  let room = width - 1;
  for (const { text, styles } of width > 0 ? line : []) {
    let fits = '';
    for (const grapheme of graphemes(text)) {
      room -= glyph(grapheme).width;
      if (room < 0) return [...kept, { text: `${fits}…`, styles }];
      fits += grapheme;
    }
    kept.push({ text: fits, styles });
  }
  return kept;
}

/** Exactly `width` columns. */
export function fit(line: Line, width: number, align: 'left' | 'right' | 'center' = 'left'): Line {
  const clipped = clip(line, width);
  const spare = width - widthOf(clipped);
  const before = { left: 0, right: spare, center: spare >> 1 }[align];
  return [gap(before), ...clipped, gap(spare - before)];
}

/** Puts one part at each end of a row. If both do not fit, the left one is clipped. */
export function spread(left: Line, right: Line, width: number): Line {
  const end = clip(right, width);
  const space = end.length ? Math.min(2, width - widthOf(end)) : 0;
  return [...fit(left, width - widthOf(end) - space), gap(space), ...end];
}

export function joined(parts: (Line | false | undefined)[], separator = span(' · ', 'muted')): Line {
  const present = parts.filter((part): part is Line => Boolean(part && textOf(part)));
  return present.flatMap((part, at) => (at ? [separator, ...part] : part));
}

/** Joins the parts, dropping them from the end until the line fits. */
export function joinFitting(parts: (Line | false | undefined)[], width: number, separator?: Span): Line {
  const line = joined(parts, separator);
  return widthOf(line) <= width || parts.length <= 1
    ? clip(line, width)
    : joinFitting(parts.slice(0, -1), width, separator);
}

/** Where the line holds `query`, in any letter case. */
export function matchesIn(line: Line, query: string): [from: number, to: number][] {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu');
  return query ? [...textOf(line).matchAll(pattern)].map(({ index, 0: found }) => [index, index + found.length]) : [];
}

/** Adds `styles` to each match, which may cross spans. */
export function highlight(line: Line, query: string, ...styles: Style[]): Line {
  const edges = [0, ...matchesIn(line, query).flat(), Infinity];
  let offset = 0;
  return line.flatMap((part) => {
    const start = offset;
    offset += part.text.length;
    return edges.slice(1).flatMap((to, at) => {
      const text = part.text.slice(Math.max(0, (edges[at] as number) - start), Math.max(0, to - start));
      return text ? { text, styles: at % 2 ? styles : part.styles } : [];
    });
  });
}

/** Puts `first` before the first line, and `rest` before the others. */
export function hang(lines: Line[], first: Span, rest = gap(columns(first.text))): Line[] {
  return lines.map((line, at) => [at ? rest : first, ...line]);
}

export function indent(lines: Line[], by: Span | number): Line[] {
  const margin = typeof by === 'number' ? gap(by) : by;
  return hang(lines, margin, margin);
}

/** Exactly `height` lines. */
export function fill(lines: Line[], height: number): Line[] {
  return Array.from({ length: Math.max(0, height) }, (_, row) => lines[row] ?? []);
}

/** A line across the screen, with a name in it. */
export function rule(title: string, width: number): Line {
  const name = clip([span(` ${title} `, 'bold')], width - 4);
  return [span('──', 'muted'), ...name, span('─'.repeat(width - 2 - widthOf(name)), 'muted')];
}

/** Two panes of the same height, with a rule between them. */
export function beside(left: Line[], width: number, right: Line[]): Line[] {
  return left.map((line, row) => [...fit(line, width), span('  │ ', 'muted'), ...(right[row] ?? [])]);
}

/** The `height` items around the selected one. */
export function windowOf<Item>(items: Item[], selected: number, height: number): Item[] {
  const start = Math.max(0, Math.min(selected - (height >> 1), items.length - height));
  return items.slice(start, start + Math.max(0, height));
}
