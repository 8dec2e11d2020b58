import { expect, it } from 'vitest';
import { withholdDiffs, withholdMatches } from './withhold.ts';

const HUNK = 'index 1..2 100644\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-private\n\n+private\n';
const OPEN = 'diff --git a/open b/open\n@@ -1 +1 @@\n+public\n';
const isWithheld = (path: string) => path === 'a b/é';

it.each([
  'diff --git a/a b/é b/a b/é',
  'diff --git "a/a b/\\303\\251" "b/a b/\\303\\251"',
  'diff --git a b/é a b/é',
  'diff --cc a b/é',
  'diff --git a/a b/é b/moved\nsimilarity index 90%\nrename from a b/é\nrename to moved',
])('withholds the part that starts %j, and nothing after it', (header) => {
  const note = "[The diff of a b/é is withheld by the user's rules.]\n";
  expect(withholdDiffs(`${OPEN}${header}\n${HUNK}${OPEN}${header}\n${HUNK}3 passed\n`, isWithheld)).toEqual({
    text: `${OPEN}${note}${OPEN}${note}3 passed\n`,
    withheld: ['a b/é'],
  });
});

it('withholds what follows a cut, until a header says whose it is', () => {
  const gap = '[... 9 bytes omitted ...]\n';
  expect(withholdDiffs(`${OPEN}${gap}ivate\n+private\n${OPEN}`, isWithheld).text).toBe(OPEN + gap + OPEN);
});

it("drops a file's matches and the lines around them", () => {
  const text = withholdMatches('a b/é-1-private\na b/é:2:private\nopen:1:a b/é:public', isWithheld);
  expect(text).toMatch(/^open:1:a b\/é:public\n\[Lines/);
});
