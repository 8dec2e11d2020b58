import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withStrictPipes } from './pipes.ts';

const run = (command: string) => spawnSync('bash', ['-c', withStrictPipes(command)], { encoding: 'utf8' });

test.for([
  ['false | tail', 1],
  ['(exit 3) 2>&1 | tee /dev/null | tail -n 1', 3],
  ['(exit 3) |& tail', 3],
  ['echo a | grep -q b', 1],
  ['(seq 100000; exit 4) | head -n 1', 4],
  ['(seq 100000; exit 4) | grep -q 1', 4],
  ['seq 100000 | head -n 1', 0],
  ['yes | head -n 1', 0],
  ['yes | head -n 1 && exit 5', 5],
  ['cd / && false | cat; echo later', 0],
  ['set -e; false | cat; echo later', 1],
  ['for name in a b; do false | cat || exit 6; done', 6],
  ['! (echo error; false) | grep -q error', 1],
  ['if (echo error; false) | grep -q error; then exit 7; fi', 7],
  ['test "$(false | wc -l)" -eq 0', 0],
  ['false | cat # a comment', 1],
  ['echo 😀 && false | cat', 1],
  ['false <<END | cat\ntext\nEND', 1],
] as const)('`%s` exits with %d', ([command, code]) => {
  expect(run(command).status).toBe(code);
});

test('a pipe prints what it did, and fails as its first failing command does', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(0, 0, 1, 2), { minLength: 1, maxLength: 4 }), (codes) => {
      const { status, stdout } = run(['echo text', ...codes.map((code) => `(cat; exit ${code})`)].join(' | '));
      expect({ status, stdout }).toEqual({ status: codes.find(Boolean) ?? 0, stdout: 'text\n' });
    }),
    { seed: 1, numRuns: 25 },
  );
});
