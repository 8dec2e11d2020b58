import { expect, test } from 'vitest';
import { describeFinding } from './outcome.ts';
import { describeProven, remarksOn, sortForReading, type TaskEvidence } from './task-evidence.ts';

function task(name: string, more: Partial<TaskEvidence>) {
  const lists = { proving_tests: [], fixed_tests: [], changed_tests: [], findings: [], cautions: [] };
  return { name, size: { files: 1, added: 2, removed: 0 }, proof: null, ...lists, approved: [], allowed: [], ...more };
}

test('tasks are read from the most doubtful, and only proven ones with nothing against them are folded', () => {
  const { toRead, proven } = sortForReading([
    task('clean', { proof: 'proven', proving_tests: ['adds', 'rounds'], fixed_tests: ['old'] }),
    task('exercised', { proof: 'exercised' }),
    task('untested', { proof: 'untested' }),
    task('unproven', { proof: 'unproven' }),
    task('approved', { proof: 'proven', approved: ['Lost a test.'] }),
    task('found', { proof: 'proven', findings: [{ file: 'a', line: 1, severity: 'low', message: 'Slow.' }] }),
  ]);
  expect(toRead.map(({ name }) => name)).toEqual(['approved', 'found', 'unproven', 'untested', 'exercised']);
  expect(describeProven(proven, 4)).toBe('clean (1 file, +2 -0; by "adds" and 1 more; fixes "old")');
});

test('each changed test is said once, with its diff, and one that was bent to fit is no ordinary proof', () => {
  const messages = ['Changed what "adds tax" demands.', 'Changed what "adds" demands.'];
  const remarks = remarksOn({
    proof: 'proven',
    proving_tests: ['adds'],
    cautions: messages.map((message) => ({ kind: 'test_changed', message })),
    allowed: messages,
    changed_tests: [
      { name: 'adds', how: 'changed', diff: '-4' },
      { name: 'adds tax', how: 'changed', diff: '-5' },
      { name: 'cart.test.js', how: 'interface' },
    ],
  });
  expect(remarks.map((remark) => [describeFinding(remark), remark.detail])).toEqual([
    ['allowed: Changed what "adds tax" demands.', '-5'],
    ['allowed: Changed what "adds" demands.', '-4'],
    ['tests: cart.test.js no longer loads as it was written, so an interface changed.', undefined],
    ['proven: But only by a test that it changed: "adds"', undefined],
  ]);
});
