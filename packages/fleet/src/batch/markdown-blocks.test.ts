import fc from 'fast-check';
import { Lexer, type Token, type Tokens } from 'marked';
import { expect, test } from 'vitest';
import { topLevelBlocks } from './markdown-blocks.ts';

const LINES = ['## a', 'text', '', '', '- a', '- [x] b', '  - c', '1. d', '> q\n', '```', '---', '    code', '<div>'];
const outline = (tokens: Token[]) =>
  (tokens as Tokens.List[]).map(({ type, raw, items }) => [
    type,
    raw,
    items?.map(({ text, checked }) => [text, checked]),
  ]);

test('the blocks are those that the whole lexer finds', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...LINES), { maxLength: 12 }), (lines) => {
      const text = lines.join('\n');
      const trimmed = (tokens: Token[]) =>
        outline(tokens.map((each) => ({ ...each, raw: each.raw.trim() })).filter(({ raw }) => raw));
      expect(trimmed(topLevelBlocks(text))).toEqual(trimmed(Lexer.lex(text)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
