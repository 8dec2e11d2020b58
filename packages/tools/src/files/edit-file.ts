import { plural } from '@orca/base';
import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { spellOut } from '../text/look-alike.ts';
import { defineTool } from '../tool.ts';
import { applyChange, type FileEdit, previewChange } from './change.ts';
import { MAX_FILE_BYTES } from './disk.ts';
import { endingAt, lineAt, rewriter } from './lines.ts';
import { locate, MAX_MATCHES, nearestLines } from './locate.ts';
import { filePath } from './paths.ts';
import { respell } from './respell.ts';

const schema = z.strictObject({
  path: filePath,
  old_string: z
    .string()
    .min(1, 'must not be empty; create a file with write_file')
    .describe('Exact text to replace, without line numbers.'),
  new_string: z.string().describe('Text to put there; empty deletes.'),
  replace_all: z.boolean().default(false).describe('true replaces every match. Default false.'),
});

function edit({ path, replace_all, ...strings }: z.output<typeof schema>): FileEdit {
  return (current, unmask) => {
    if (!current) throw new Refusal(`${path} does not exist. Find it with glob, or create it with write_file.`);
    const [old_string, new_string] = [unmask(strings.old_string), unmask(strings.new_string)];
    if (old_string === new_string) throw new Refusal('old_string and new_string are the same. Send the changed text.');
    const { text } = current;
    if (!text) throw new Refusal(`${path} is empty. Fill it with write_file.`);
    const { spans, ignoring, reindent } = locate(text, old_string, replace_all);
    const lineOf = ([start]: [number, number]): number => lineAt(text, start);
    const loosely = ignoring ? `, ignoring ${ignoring}` : '';

    const [first] = spans;
    if (!first) {
      const nearest = nearestLines(text, old_string);
      const advice = nearest ? 'Copy it exactly from the nearest lines, below.' : 'Read the file and copy it exactly.';
      throw new Refusal(`old_string is not in ${path}. ${advice}`, nearest);
    }
    if (spans.length > 1 && (!replace_all || ignoring)) {
      const lines = spans.slice(0, 5).map(lineOf).join(', ') + (spans.length > 5 ? ', ...' : '');
      const advice = ignoring ? 'Copy it exactly, with' : 'Set replace_all, or add';
      throw new Refusal(
        `old_string matches ${spans.length} places in ${path}${loosely} (lines ${lines}). ${advice} enough surrounding lines to make it unique.`,
      );
    }
    if (spans.length > MAX_MATCHES || spans.length * new_string.length > MAX_FILE_BYTES) {
      throw new Refusal(`That is too much to replace in ${path} at once. Change it with bash.`);
    }

    // A loose match may end at a last line that has no newline, where old_string has one.
    const unended = reindent && old_string.endsWith('\n') && !/[\r\n]/.test(text[first[1] - 1] ?? '');
    const fit = (part: string): string => (unended ? part.replace(/\r?\n$/, '') : part);
    const typed: [string, string] = [fit(old_string), fit(new_string)];
    const meant = ignoring ? respell(text.slice(...first), ...typed) : typed;
    if (!meant) {
      throw new Refusal(
        `${path} spells old_string with look-alike characters, and it is unclear which of them new_string keeps. Send both again, with the escapes below.`,
        spellOut(text.slice(...first)),
      );
    }
    const rewrite = rewriter(...meant, reindent);
    let ending = endingAt(text, 0) ?? '\n';
    let previous = 0;
    let result = '';
    let position = 0;
    for (const [start, end] of spans) {
      // Looking once per line keeps many matches on one long line linear.
      if (/[\r\n]/.test(text.slice(previous, start))) ending = endingAt(text, start) ?? ending;
      previous = start;
      result += text.slice(position, start) + rewrite(text.slice(start, end), ending);
      position = end;
    }
    const where = spans.length > 1 ? `in ${plural(spans.length, 'place')}` : `at line ${lineOf(first)}`;
    return { text: result + text.slice(position), message: `Edited ${path} ${where}${loosely}.`, partial: true };
  };
}

export const editFile = defineTool({
  name: 'edit_file',
  summary: 'Replace text in a file.',
  description: 'Use to replace text that occurs once in a file. Not for new files: use write_file.',
  schema,
  example: { path: 'src/cart.ts', old_string: 'qty = 0', new_string: 'qty = 1' },
  access: ({ path }) => ({ kind: 'write', path }),
  run: (args, context) => applyChange(args.path, edit(args), context),
  preview: (args, context) => previewChange(args.path, edit(args), context),
});
