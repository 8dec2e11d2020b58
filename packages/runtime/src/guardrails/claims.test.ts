import { expect, test } from 'vitest';
import { asksQuestion, claimsChange } from './claims.ts';

test.each([
  ['What did the last commit do?', true],
  ['Could you explain the parser', true],
  ['any tests for tax?', true],
  ['这个函数有什么用？', true],
  ['Can you fix the parser?', false],
  ['Fix the parser. Why does it fail?', false],
  ['Add tax', false],
])('%j is a question: %s', (prompt, expected) => {
  expect(asksQuestion(prompt)).toBe(expected);
});

test.each([
  ['Edited three files and added a test.', true],
  ['Done. Fixed the parser.', true],
  ['The bug was in parse(). I’ve now fixed it.', true],
  ['我已经修复了解析器。', true],
  ['I changed nothing, as it already works.', false],
  ['The last commit:\n- Added tax', false],
  ['I have not fixed it.', false],
])('%j claims a change: %s', (report, expected) => {
  expect(claimsChange(report)).toBe(expected);
});
