import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareTests } from './compare.ts';

const STATUS = { '+': 'passed', '-': 'failed', '~': 'skipped' };
const NOTHING = { broken: [], stillFailing: [], fixed: [], lost: [] };

/** `+a` passed, `-a` failed, `~a` was skipped, `!a` did not load, and `...` means that the run stopped early. */
function report(marks) {
  return {
    tests: marks.filter((mark) => STATUS[mark[0]]).map((mark) => ({ id: mark.slice(1), status: STATUS[mark[0]] })),
    unloaded: marks.filter((mark) => mark[0] === '!').map((mark) => mark.slice(1)),
    complete: !marks.includes('...'),
  };
}

// biome-ignore format: a table
test.for<[string, string[], string[], object]>([
  ['each change of result', ['+a', '-b', '-c'], ['-a', '-b', '+c'], { broken: ['a'], stillFailing: ['b'], fixed: ['c'] }],
  ['a new test that fails', ['+a'], ['+a', '-b'], { broken: ['b'] }],
  ['a deleted test', ['+f > a', '+f > b'], ['+f > a'], { lost: ['f > b'] }],
  ['a deleted test that failed', ['-f > a'], ['+f > b'], { lost: ['f > a'] }],
  ['a deleted test that was skipped', ['~a'], [], {}],
  ['a test that is now skipped', ['+a', '-b'], ['~a', '~b', '+c', '...'], { lost: ['a', 'b'] }],
  ['a moved test', ['+f.py::a[x::y]', '-f.py::b'], ['+g.py::K::a[x::y]', '-g.py::b'], { stillFailing: ['g.py::b'] }],
  ['a renamed test', ['+f > a'], ['+f > b'], {}],
  ['two tests made one', ['+f > a', '+f > b'], ['+f > c'], { lost: ['f > b'] }],
  ['a test replaced by one elsewhere', ['+f > a'], ['+g > b'], { lost: ['f > a'] }],
  ['a failure under a new name', ['-f > a'], ['-f > b'], { broken: ['f > b'], lost: ['f > a'] }],
  ['a test that was given subtests', ['+f > a'], ['+f > a > one'], {}],
  ['a test that was given parameters', ['+f.py::a'], ['+f.py::a[1]', '+f.py::a[2]'], {}],
  ['a namesake added before a failure', ['-a'], ['+a', '-a (#2)'], { stillFailing: ['a (#2)'] }],
  ['namesakes that swap results', ['-a', '+a (#2)'], ['+a', '-a (#2)'], { broken: ['a (#2)'], fixed: ['a'] }],
  ['a run that stopped early', ['+a', '+b', '!f'], ['-a', '...'], { broken: ['a'] }],
  ['a file that no longer loads', ['+f > a'], ['!f'], { broken: ['f'] }],
  ['files that did not load', ['!f', '!g'], ['!f', '+g > a'], { stillFailing: ['f'], fixed: ['g'] }],
])('%s', ([, before, after, expected]) => {
  expect(compareTests(report(before), report(after))).toEqual({ ...NOTHING, ...expected });
});

const ids = fc.uniqueArray(fc.stringMatching(/^[fgh] > [a-e]$/), { maxLength: 12 });
const suites = ids.chain((names) => fc.tuple(...names.map((id) => fc.constantFrom(`+${id}`, `-${id}`, `~${id}`))));
const withMark = (marks, signs) => marks.filter((mark) => signs.includes(mark[0])).map((mark) => mark.slice(1));
const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });

test('every failure is either broken or still failing, and no more still fail than did before', () => {
  check(suites, suites, (before, after) => {
    const { broken, stillFailing, fixed } = compareTests(report(before), report(after));
    expect([...broken, ...stillFailing].sort()).toEqual(withMark(after, '-').sort());
    expect(stillFailing.length + fixed.length).toBeLessThanOrEqual(withMark(before, '-').length);
  });
});

test('when fewer tests run, at least that many are lost', () => {
  check(suites, suites, (before, after) => {
    const { lost } = compareTests(report(before), report(after));
    expect(lost.length).toBeGreaterThanOrEqual(withMark(before, '+-').length - withMark(after, '+-').length);
    expect(withMark(before, '+-')).toEqual(expect.arrayContaining(lost));
  });
});

test('reordering tests and moving a file changes nothing', () => {
  check(suites, (before) => {
    const after = before.toReversed().map((mark) => mark.replace('f > ', 'moved > '));
    expect(compareTests(report(before), report(after))).toEqual({ ...NOTHING, stillFailing: withMark(after, '-') });
  });
});

test('a test that keeps its id is judged by its own two results, whatever else changes', () => {
  check(suites, suites, (before, after) => {
    const { broken, lost } = compareTests(report(before), report(after));
    for (const id of withMark(before, '+')) {
      expect(broken.includes(id)).toBe(after.includes(`-${id}`));
    }
    const skipped = withMark(before, '+').filter((id) => after.includes(`~${id}`));
    expect(lost).toEqual(expect.arrayContaining(skipped));
  });
});
