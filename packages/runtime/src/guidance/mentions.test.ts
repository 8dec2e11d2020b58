import { expect, it } from 'vitest';
import { mentionsIn } from './mentions.ts';

it.each([
  ['See @README, and @docs/a.md.', ['README', 'docs/a.md']],
  ['- @~/my\\ notes.md\n**@b.md** (@c.md#setup)', ['~/my notes.md', 'b.md', 'c.md']],
  ['规则见@docs/风格.md。', ['docs/风格.md']],
  ['Write to me@a.test, or see https://a.test/@me', []],
  ['`@a.md` and ``x ` @b.md`` but @c.md', ['c.md']],
  ['````\n```\n@a.md\n```\n````\n@b.md\n- ~~~\n  @c.md\n  ~~~', ['b.md']],
  ['<!-- @a.md\n@b.md --> @c.md <!-- @d.md -->', ['c.md']],
])('%j mentions %j', (text, paths) => expect(mentionsIn(text)).toEqual(paths));

// A pattern that backtracks would take minutes on these.
it.each(['`', '` ``', '<!--', '> ', '@', '- '])('reads the largest file of %j', (piece) => {
  const half = 128 << 10;
  expect(mentionsIn(`@a.md\n${piece.repeat(half / piece.length)}x\`${' '.repeat(half)}`)).toContain('a.md');
});
