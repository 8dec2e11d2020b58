// Whether a model's account of a task may go into the history. A doubt is enough to leave it out: it stays in the
// journal, while a commit is believed long after the cautions beside it are forgotten.
import type { BatchTask, Caution } from '@orca/protocol';

const UNDONE = new Set<Caution['kind']>(['no_change', 'plan_unfinished', 'finding_open', 'work_dropped']);
/** A name with an extension, which is neither a method's call nor an abbreviation such as "e.g.". */
const FILE = /(?<![\w.-])[\w-][\w.-]{0,200}\.[a-z][a-z\d]{0,5}(?![\w(]|\.\w)/gi;
const ABBREVIATION = /^(?:e\.g|i\.e)$/i;
const NUMBERS = ['no', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten'];
const FILE_COUNT = new RegExp(`\\b(\\d+|${NUMBERS.join('|')}) (?:\\w+ )?files?\\b`, 'gi');
const TESTS = /\b(?:tests?|specs?)\b|测试/i;
/** "The tests pass" claims no edit to them. */
const TESTS_RAN = /\btests? (?:\w+ ){0,2}pass(?:e[sd])?\b|\bran (?:\w+ ){0,2}tests\b|测试\S{0,2}通过/gi;

export function isBorneOut(account: string, result: BatchTask['result']): boolean {
  const { paths = [], size, proof } = result?.evidence ?? {};
  if (!size?.files || result?.cautions.some(({ kind }) => UNDONE.has(kind))) return false;
  const changed = new Set(paths.map((path) => path.slice(path.lastIndexOf('/') + 1)));
  const named = (account.match(FILE) ?? []).filter((name) => !ABBREVIATION.test(name));
  const counts = [...account.matchAll(FILE_COUNT)].map(
    ([, word = '']) => Number(word) || NUMBERS.indexOf(word.toLowerCase()),
  );
  const touchedTests = proof ? proof !== 'untested' : paths.some((path) => /test|spec/i.test(path));
  return (
    named.every((name) => changed.has(name)) &&
    counts.every((count) => count > 0 && count <= size.files) &&
    (touchedTests || !TESTS.test(account.replace(TESTS_RAN, '')))
  );
}
