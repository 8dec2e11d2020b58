import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { gitIn } from '../repository/repository.ts';
import { compareSides } from './resolution.ts';

type Files = Record<string, string>;

const cwd = mkdtempSync(join(tmpdir(), 'orca-sides-'));
const env = { PATH: process.env.PATH, HOME: cwd };
execFileSync('git', ['init', '-q'], { cwd, env });
afterAll(() => rmSync(cwd, { recursive: true, force: true }));

let cases = 0;

/** Each version is a whole tree. A string stands for a tree with the one file `f`. */
function compare(
  ...versions: [base: Files | string, ours: Files | string, theirs: Files | string, result: Files | string]
) {
  const refs = ['base', 'ours', 'theirs', 'result'].map((name) => `refs/heads/${name}-${cases}`);
  cases++;
  const stream = versions.flatMap((version, at) => [
    `commit ${refs[at]}\ncommitter T <t@example.invalid> 0 +0000\ndata 1\n${at}\n${at ? `from ${refs[0]}\n` : ''}deleteall\n`,
    ...Object.entries(typeof version === 'string' ? { f: version } : version).map(
      ([path, text]) => `M 644 inline ${path}\ndata ${Buffer.byteLength(text) + 1}\n${text}\n`,
    ),
  ]);
  execFileSync('git', ['fast-import', '--quiet'], { cwd, env, input: stream.join('') });
  return compareSides(gitIn(cwd, env), { ours: refs[1]!, theirs: refs[2]! }, refs[3]!);
}

const KEPT = { own: [], landed: [] };
const GAP = '\n.\n.\n.\n.\n';

test.each<[string, ...Parameters<typeof compare>]>([
  ['both entries, in either order', 'a', 'a\n- Add tax', 'a\n- Add tips', 'a\n- Add tips\n- Add tax'],
  ['two edits to one line', 'f(a)', 'f(a, x)', 'g(a)', 'g(a, x)'],
  ['a side that holds the other', 'a', 'a\nimport b\nimport c', 'a\nimport b', 'a\nimport b\nimport c'],
  ['a lockfile that is written afresh', { 'uv.lock': '1' }, { 'uv.lock': '2' }, { 'uv.lock': '3' }, { 'uv.lock': '2' }],
  ['a value that is worked out again', 'count = 1', 'count = 2', 'count = 3', 'count = 4'],
  ['a call that follows a rename', { n: 'total' }, { n: 'total', u: 'total' }, { n: 'sum' }, { n: 'sum', u: 'sum' }],
  [
    'a change that follows its code to another file',
    { a: 'one\ntwo\nthree\nfour', b: 'x' },
    { a: 'one\ntwo guarded now\nthree\nfour', b: 'x' },
    { a: 'four', b: 'x\none\ntwo\nthree' },
    { a: 'four', b: 'x\none\ntwo guarded now\nthree' },
  ],
])('keeps both: %s', async (_, ...versions) => {
  expect(await compare(...versions)).toEqual(KEPT);
});

test.each<[string, ...Parameters<typeof compare>]>([
  ['--ours', 'a', 'a\nleft', 'a\nright', 'a\nleft'],
  ['--ours, with a touch', 'a', 'a\nleft()', 'a\nif (cart.empty) return zero', 'a\nleft() // merged'],
  ['one hunk of two', `a${GAP}b`, `a left${GAP}b`, `a right${GAP}b more`, `a left${GAP}b more`],
  ['an operator', 'a < b', 'a < c', 'a <= b', 'a < c'],
  ['a removal', 'run(unsafe)', 'run(unsafe, 2)', 'run()', 'run(unsafe, 2)'],
  ['a deleted file that is put back', 'old code', 'old code here', { g: '' }, { f: 'old code here', g: '' }],
  ['a file with no conflict', { f: 'a', g: 'a' }, { f: 'a', g: 'b' }, { f: 'a fix', g: 'a' }, { f: 'a', g: 'b' }],
  ['a binary file', '\0a', '\0b', '\0c', '\0b'],
])('finds what was dropped, from either side: %s', async (_, base, ours, theirs, result) => {
  expect(await compare(base, ours, theirs, result)).toEqual({ own: [], landed: ['f'] });
  expect(await compare(base, theirs, ours, result)).toEqual({ own: ['f'], landed: [] });
});

test('names a file as it is, whatever git would quote or match', async () => {
  const tree = (text: string) => ({ '价 格*"': text, 价格: text });
  expect((await compare(tree('a'), tree('a 左'), tree('a 右'), tree('a 左'))).landed).toEqual(['价 格*"', '价格']);
});

test('of any insertions, just those sides that lost one are named', async () => {
  const place = fc.record({
    ours: fc.boolean(),
    theirs: fc.boolean(),
    keep: fc.constantFrom('both', 'ours', 'theirs'),
  });
  const holds = fc.asyncProperty(fc.array(place, { minLength: 1, maxLength: 4 }), async (others) => {
    const places = [{ ours: true, theirs: true, keep: 'both' }, ...others];
    const text = (has: (place: (typeof places)[number], side: 'ours' | 'theirs') => boolean) =>
      places
        .flatMap((each, at) => [
          `line${at}`,
          ...(['ours', 'theirs'] as const).flatMap((side) =>
            each[side] && has(each, side) ? `use(${side}${at});` : [],
          ),
        ])
        .join('\n');
    const lost = (side: 'ours' | 'theirs') =>
      places.some((each) => each[side] && each.keep !== 'both' && each.keep !== side) ? ['f'] : [];
    const only = (wanted: string) => text((_, side) => side === wanted);
    const result = text(({ keep }, side) => keep === 'both' || keep === side);
    expect(await compare(only(''), only('ours'), only('theirs'), result)).toEqual({
      own: lost('ours'),
      landed: lost('theirs'),
    });
  });
  await fc.assert(holds, { seed: 1, numRuns: 15 });
});
