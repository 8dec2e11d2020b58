import type { BatchTask } from '@orca/protocol';
import { expect, test } from 'vitest';
import { isBorneOut } from './claims.ts';

function result(paths: string[], more: Partial<BatchTask['result']> = {}): BatchTask['result'] {
  const evidence = { paths, size: { files: paths.length, added: 1, removed: 0 } };
  return { task: 'a', status: 'success', report: '', cautions: [], evidence, ...more };
}

test.each([
  ['Rounded in `src/cart.js`, e.g. with Math.round(), since 1.5 was cut. All tests now pass.', true],
  ['Changed one file.', true],
  ['Fixed cart.js and tax.js.', false],
  ['Edited three source files.', false],
  ['No files needed a change.', false],
  ['Fixed it, with a regression test. The tests pass.', false],
  ['已修复，并添加了测试。', false],
])('with only src/cart.js changed, %j is borne out: %s', (report, expected) => {
  expect(isBorneOut(report, result(['src/cart.js']))).toBe(expected);
});

test('a test may be claimed if one was touched, and nothing if the work is empty or unfinished', () => {
  expect(isBorneOut('Added a test.', result(['cart.test.js']))).toBe(true);
  expect(isBorneOut('All done.', result([]))).toBe(false);
  expect(isBorneOut('All done.', result(['a'], { cautions: [{ kind: 'plan_unfinished', message: '' }] }))).toBe(false);
});
