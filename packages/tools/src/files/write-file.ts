import { plural } from '@orca/base';
import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { defineTool } from '../tool.ts';
import { applyChange, type FileEdit, previewChange } from './change.ts';
import { endingAt, rewriter, splitLines } from './lines.ts';
import { filePath } from './paths.ts';
import { droppedLines } from './unseen.ts';

const schema = z.strictObject({
  path: filePath.refine((path) => !path.endsWith('/'), 'must name a file, not a folder'),
  content: z.string().describe('The whole text, up to 16 MiB.'),
});

function write({ path, content: typed }: z.output<typeof schema>): FileEdit {
  return (current, unmask) => {
    if (current?.stale) {
      throw new Refusal(`${path} has changed since you read it, so nothing was written. Read it again, then retry.`);
    }
    if (!current && path.includes('\\')) throw new Refusal(`${path} was not created: separate folders with /.`);
    const content = unmask(typed);
    const lost = current && droppedLines(current.unseen, current.text, content);
    if (lost) {
      const [first, last] = lost;
      const which = first === last ? `line ${first}` : `lines from ${first} to ${last}`;
      throw new Refusal(
        `${path} was left alone: this would erase ${which}, which read_file has not shown you whole. Read from offset ${first} and retry, or use edit_file.`,
      );
    }
    const ending = current && endingAt(current.text, 0);
    const lines = splitLines(content);
    const size = plural(lines.length - (lines.at(-1) ? 0 : 1), 'line');
    return {
      text: ending ? rewriter(current.text, content)(current.text, ending) : content,
      message: `${current ? 'Overwrote' : 'Created'} ${path} (${size}).`,
    };
  };
}

export const writeFile = defineTool({
  name: 'write_file',
  summary: 'Create or overwrite a file.',
  description:
    'Use to create a file and its folders, or to overwrite one you have read. Not for partial changes: use edit_file.',
  schema,
  example: { path: 'notes.txt', content: 'First line\n' },
  access: ({ path }) => ({ kind: 'write', path }),
  run: (args, context) => applyChange(args.path, write(args), context),
  preview: (args, context) => previewChange(args.path, write(args), context),
});
