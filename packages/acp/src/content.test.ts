import { fenced } from '@orca/protocol';
import { createTwoFilesPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aside, change } from './content.ts';

const text = fc.string({
  unit: fc.constantFrom('a', '\n', '\r\n', '-- ', '++ ', '@@ ', '\\', ' ', '鲸'),
  maxLength: 30,
});

test('a hunk that spans its file gives back both texts exactly', () => {
  const property = fc.property(text, text, (before, after) => {
    fc.pre(before !== after);
    const { content } = change('/a', createTwoFilesPatch('a', 'a', before, after, '', '', { context: 100 }));
    expect(content).toEqual([{ type: 'diff', path: '/a', oldText: before || null, newText: after }]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('text cannot close its fence, or become markup in a note', () => {
  expect(fenced('a\n````\nb')).toBe('`````\na\n````\nb\n`````');
  expect(aside('__init__.py, read_file\n![x](y) <b>')).toBe(
    '\n\n> **Orca:** \\_\\_init\\_\\_.py, read_file  \n> !\\[x](y) \\<b>\n\n',
  );
});
