// What an editor shows: Orca's own words, and the content of a call.
import type { ToolCallContent, ToolCallLocation } from '@agentclientprotocol/sdk';
import { fenced, inert } from '@orca/protocol';
import { parsePatch, type StructuredPatchHunk } from 'diff';

/** Editors render what they are sent as Markdown, and a file name or a command's output must stay text there. */
function literal(text: string): string {
  // An underscore inside a word marks nothing, and tool names are full of them.
  return inert(text).replace(/[\\`*[<&~]|(?<![a-z\d])_|_(?![a-z\d])/gi, '\\$&');
}

/** Orca's own words, set apart from the model's. */
export function aside(text: string): string {
  return `\n\n> **Orca:** ${literal(text.trim()).replaceAll('\n', '  \n> ')}\n\n`;
}

function markdown(text: string): ToolCallContent {
  return { type: 'content', content: { type: 'text', text } };
}

export function sentence(text: string): ToolCallContent {
  return markdown(literal(text));
}

export function verbatim(text: string, language?: string): ToolCallContent {
  return markdown(fenced(inert(text), language));
}

/** The journal holds hunks and not whole files, so each hunk is one of the protocol's diffs. */
export function change(path: string, diff: string): { content: ToolCallContent[]; locations: ToolCallLocation[] } {
  const hunks = hunksOf(diff);
  if (hunks.length === 0) return { content: [verbatim(diff, 'diff')], locations: [{ path }] };
  return {
    content: hunks.map(({ lines }) => ({
      type: 'diff',
      path,
      oldText: side(lines, '-') || null,
      newText: side(lines, '+'),
    })),
    locations: hunks.map(({ newStart, lines }) => ({
      path,
      line: newStart + lines.findIndex((line) => !line.startsWith(' ')),
    })),
  };
}

/** None for a diff that was clipped for its size, which must not pass for the whole change. */
function hunksOf(diff: string): StructuredPatchHunk[] {
  if (/\n\[\.\.\. \d+ bytes omitted/.test(diff)) return [];
  try {
    return parsePatch(diff)[0]?.hunks ?? [];
  } catch {
    return [];
  }
}

function side(lines: string[], sign: '-' | '+'): string {
  return lines
    .map((line, at) => {
      if (line[0] !== ' ' && line[0] !== sign) return '';
      return line.slice(1) + (lines[at + 1]?.startsWith('\\') ? '' : '\n');
    })
    .join('');
}
