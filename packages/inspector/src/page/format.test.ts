import { expect, test } from 'vitest';
import { excerpt, formatMs, formatUsd } from './format.ts';

test('durations keep about three figures', () => {
  expect([0, 999, 1500, 59_999, 5_400_000].map(formatMs)).toEqual(['0 ms', '999 ms', '1.5 s', '1.0 min', '1.5 h']);
});

test('an excerpt shows controls, cannot reorder text, and never ends in half a character', () => {
  expect(excerpt('\x1b\u202ea😀b', 4)).toEqual({ shown: '␛\ufffda\ufffd', left: 2 });
});

test('a small cost keeps two significant digits', () => {
  expect([0, 0.0000421, 0.0004, 0.0123].map(formatUsd)).toEqual(['$0.0000', '$0.000042', '$0.00040', '$0.0123']);
});
