import type { MarkedToken, Token, Tokens } from 'marked';
import { codeLines } from './code.ts';
import { lex } from './lexer.ts';
import { fit, hang, indent, joined, type Line, type Style, span, widthOf } from './line.ts';
import { paragraph, verbatim, wrap } from './wrap.ts';

const MIN_WIDTH = 8;

export function markdownLines(text: string, width: number): Line[] {
  const tokens = lex(text);
  return tokens ? blocks(tokens, width) : paragraph(text, width);
}

function blocks(tokens: Token[], width: number, tight = false): Line[] {
  const parts = tokens.map((token) => block(token as MarkedToken, width)).filter((lines) => lines.length);
  return parts.flatMap((lines, at) => (at && !tight ? [[], ...lines] : lines));
}

function block(token: MarkedToken, width: number): Line[] {
  if (token.type === 'space') return [];
  if (width < MIN_WIDTH) return verbatim(token.raw.trimEnd(), width);
  switch (token.type) {
    case 'heading':
      return wrap(inline(token.tokens, token.depth <= 2 ? ['bold', 'accent'] : ['bold']), width);
    case 'paragraph':
    case 'text':
      return wrap(inline(token.tokens ?? [token], []), width);
    case 'code':
      return indent(codeLines(token.text, token.lang?.split(' ')[0] ?? '', width - 2), span('│ ', 'muted'));
    case 'blockquote':
      return indent(blocks(token.tokens, width - 2), span('▎ ', 'muted'));
    case 'list':
      return list(token, width);
    case 'table':
      return table(token, width);
    case 'hr':
      return [[span('─'.repeat(Math.min(width, 40)), 'muted')]];
    default:
      return paragraph(token.raw.trimEnd(), width);
  }
}

function inline(tokens: Token[], styles: Style[]): Line {
  return (tokens as MarkedToken[]).flatMap((token): Line => {
    switch (token.type) {
      case 'strong':
        return inline(token.tokens, [...styles, 'bold']);
      case 'em':
        return inline(token.tokens, [...styles, 'underline']);
      case 'codespan':
        return [span(token.text, ...styles, 'accent')];
      case 'link':
        // The address is always shown, so that a link cannot pass for another.
        return token.text === token.href || token.raw === token.text
          ? [span(token.text, ...styles, 'underline')]
          : [...inline(token.tokens, [...styles, 'underline']), span(` (${token.href})`, 'muted')];
      default:
        // Backslash escapes stay as written too, since they are usually part of a path or a pattern.
        return [span(token.raw, ...styles)];
    }
  });
}

function list({ items, ordered, start, loose }: Tokens.List, width: number): Line[] {
  const digits = String(Number(start) + items.length - 1).length;
  return items.flatMap((item, at) => {
    const bullet = ordered ? `${String(Number(start) + at).padStart(digits)}. ` : '• ';
    const marker = item.task ? (item.checked ? '✓ ' : '○ ') : bullet;
    const body = blocks(item.tokens, width - marker.length, !loose);
    return [...(at && loose ? [[]] : []), ...hang(body.length ? body : [[]], span(marker, 'muted'))];
  });
}

function table({ header, rows, align, raw }: Tokens.Table, width: number): Line[] {
  const cells = [header, ...rows].map((row, at) => row.map(({ tokens }) => inline(tokens, at ? [] : ['bold'])));
  const widths = header.map((_, column) => Math.max(1, ...cells.map((row) => widthOf(row[column] ?? []))));
  const room = width - 2 * (widths.length - 1);
  if (room < 4 * widths.length) return paragraph(raw.trimEnd(), width);
  for (let over = widths.reduce((sum, each) => sum + each) - room; over > 0; over--) {
    const widest = Math.max(...widths);
    widths[widths.indexOf(widest)] = widest - 1;
  }
  const across = (cell: (size: number, column: number) => Line): Line => joined(widths.map(cell), span('  '));
  const [head = [], ...body] = cells.map((row) => {
    const wrapped = widths.map((size, column) => wrap(row[column] ?? [], size));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, at) =>
      across((size, column) => fit(wrapped[column]?.[at] ?? [], size, align[column] ?? 'left')),
    );
  });
  return [...head, across((size) => [span('─'.repeat(size), 'muted')]), ...body.flat()];
}
