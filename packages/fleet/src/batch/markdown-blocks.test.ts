import fc from 'fast-check';
import { Lexer, type Token } from 'marked';
import { expect, test } from 'vitest';
import { topLevelBlocks } from './markdown-blocks.ts';

const LINES = ['## a', 'text', '', '', '- a', '- [x] b', '  - c', '1. d', '> q\n', '```', '---', '    code', '<div>'];
const outline = (tokens: Token[]) =>
  tokens.map(({ type, raw, items }: any) => [type, raw, items?.map(({ text, checked }: any) => [text, checked])]);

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
