import { expect, test } from 'vitest';
import { lex, lexBlocks } from './lexer.ts';
import { markdownLines } from './markdown.ts';

const shown = (text: string) =>
  markdownLines(text, 80)
    .flatMap((line) => line.map(({ text }) => text))
    .join('');

test.each(['> ', '>\t', '1. ', '-\t', '- 1. > ', '[a]('])('a reply that repeats %j is shown as written', (unit) => {
  const text = `${unit.repeat(11_000 / unit.length)}end`;
  expect(shown(text).replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
});

test('code is looked for in a long answer, and not in a deep one', () => {
  expect(lexBlocks(`${'[a]('.repeat(10_000)}\n\n\`\`\`\ncode\n\`\`\``)?.at(-1)).toMatchObject({ text: 'code' });
  expect(lexBlocks('> '.repeat(10_000))).toBeUndefined();
});

test.each(['[a](b)', '[a [b]](c(d))', '[a](<b c>)', '[a](b "title")', '![a](b)'])('%s is still a link', (text) => {
  expect(lex(text)?.[0]).toMatchObject({ tokens: [{ type: expect.stringMatching(/link|image/), raw: text }] });
});
