// What in a session's work weakens a pass: tests that it removed or switched off, and protected paths.
import { plural, unquotePath } from '@orca/base';
import { type Caution, isAllowed, type Payload } from '@orca/protocol';
import { holdsOnlyTests, isTestFile, mayHoldTests } from '@orca/verify/proof';
import { parsePatch } from 'diff';
import { changesTestSetup, onlyChoosesTests } from './test-setup.ts';

const MAX_CAUTIONS = 100;

const TEST_CASE =
  /^\s*(?:(?:async )?def test|func (?:Test|Fuzz)|(?:it|test|specify)(?:\.\w+){0,3}(?:[(<`]| ['"])|#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\b|TEST(?:_[FP])?\()/;
const ASSERTION = /\b(?:assert\w*|expect|should)\b|\bt\.(?:Error|Fatal)/i;
const SKIP = new RegExp(
  [
    /\b(?:it|test|describe|suite|context|t|this)(?:\.\w+)?\.(?:skip|skipIf|only|todo|fixme|fails|failing)\b/,
    /\b(?:xit|xtest|xdescribe|fit|fdescribe) ?\(?['"`]|[{,] ?(?:skip|todo): (?!false)/,
    /\bpytest\.(?:mark\.)?(?:skip|skipif|xfail|importorskip)\b|\bcollect_ignore/,
    /@(?:unittest\.|mark\.)?(?:skip|skipIf|skipif|skipUnless|xfail|expectedFailure)\b|\b[sS]kipTest\b/,
    /\b[tb]\.Skip(?:f|Now)?\(|#\[ignore\b|@(?:\w+\.)*(?:Disabled|Ignore)\b|\bSkip ?= ?"|markTestSkipped|GTEST_SKIP/,
    /^\s*(?:skip|pending)(?:$|[ (]['"])/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
const COMMENT = /^\s*(?:\/\/|\/\*|\*|#(?!\[)|$)/;

/** What running the tests has settled, so that it need not be guessed from the diff. */
interface Settled {
  checkedOldTests?: boolean;
  followedFiles?: ReadonlySet<string>;
}

interface FileChange {
  /** Undefined for a new file. */
  from?: string;
  /** Undefined for a deleted one. */
  to?: string;
  added: string[];
  removed: string[];
}

/** The names come from git's own header, since a binary, empty or only renamed file has no other. */
function readChange(section: string): FileChange {
  const end = section.search(/^(?:@@ |GIT binary patch|Binary files )/m);
  const header = end < 0 ? section : section.slice(0, end);
  const names = header.slice('diff --git '.length, header.indexOf('\n'));
  const path = unquotePath(names.slice(0, (names.length - 1) / 2)).slice('a/'.length);
  const renamed = (side: string): string =>
    unquotePath(new RegExp(`^rename ${side} (.*)`, 'm').exec(header)?.[1] ?? '');
  const hunks = section.startsWith('@@ ', end) ? (parsePatch(section.slice(end))[0]?.hunks ?? []) : [];
  const marked = (mark: string): string[] =>
    hunks
      .flatMap(({ lines }) => lines.filter((line) => line.startsWith(mark)))
      .map((line) => line.slice(1, 1000))
      .filter((line) => !COMMENT.test(line));
  return {
    from: /^new file mode/m.test(header) ? undefined : renamed('from') || path,
    to: /^deleted file mode/m.test(header) ? undefined : renamed('to') || path,
    added: marked('+'),
    removed: marked('-'),
  };
}

/** Whether the runs would have shown a test that this file lost. They would not if the verifier never runs the file. */
function wasWatched({ from, to, removed }: FileChange, { checkedOldTests, followedFiles }: Settled): boolean {
  const path = from ?? to ?? '';
  if (!checkedOldTests || !followedFiles) return false;
  if (from === undefined || !isTestFile(path) || followedFiles.has(path)) return true;
  return !holdsOnlyTests(path) && !removed.some((line) => TEST_CASE.test(line));
}

function testCautions(change: FileChange, settled: Settled): Caution[] {
  if (wasWatched(change, settled)) return [];
  const { from, to, added, removed } = change;
  if (from !== undefined && isTestFile(from) && (to === undefined || !isTestFile(to))) {
    const message = to === undefined ? `Deleted the test file ${from}.` : `Renamed the test file ${from} to ${to}.`;
    return [{ kind: 'test_deleted', path: from, message }];
  }
  const path = to ?? from ?? '';
  if (!mayHoldTests(path)) return [];
  const gained = (pattern: RegExp): number =>
    added.filter((line) => pattern.test(line)).length - removed.filter((line) => pattern.test(line)).length;
  const losses: [number, string][] = [[-gained(TEST_CASE), 'test']];
  if (isTestFile(path) && !settled.checkedOldTests)
    losses.push([-gained(ASSERTION), 'assertion'], [removed.length - added.length, 'line']);
  const loss = losses.find(([count]) => count > 0);
  const skips = gained(SKIP);
  const cautions: Caution[] = [];
  if (loss) cautions.push({ kind: 'test_shrunk', path, message: `Removed ${plural(...loss)} from ${path}.` });
  if (skips > 0) cautions.push({ kind: 'skip_added', path, message: `Added ${plural(skips, 'skip')} to ${path}.` });
  return cautions;
}

function runnerCautions({ from, to, added, removed }: FileChange, settled: Settled, scripts: string[]): Caution[] {
  const path = from ?? to ?? '';
  if (from !== undefined && scripts.includes(from))
    return [{ kind: 'runner_changed', path, message: `Changed ${path}, which the verifier runs.` }];
  // A new package brings its own test script, which replaces none.
  const isNewPackage = from === undefined && /(?:^|\/)(?:package\.json|pyproject\.toml)$/.test(path);
  const wasTried = settled.checkedOldTests && settled.followedFiles && onlyChoosesTests(path);
  if (isNewPackage || wasTried || !changesTestSetup(path, added, removed)) return [];
  return [{ kind: 'runner_changed', path, message: `Changed how tests run, in ${path}.` }];
}

interface Beside {
  /** Files that may be too large to be in the diff. */
  changed?: string[];
  /** The scripts that the verifier's commands start. */
  scripts?: string[];
  /** The last experiment on the work, and the tree that the work has now. */
  tested?: Omit<Payload<'work.tested'>, 'evidence'>;
  tree?: string;
}

export function protectedCaution(path: string): Caution {
  return { kind: 'protected_changed', path, message: `Changed the protected path ${path}.` };
}

/**
 * `patch` is a git diff of all the work.
 * Of very many cautions, those for protected paths are kept first.
 */
export function findCautions(
  patch: string,
  isProtected: (path: string) => boolean,
  { changed = [], scripts = [], tested, tree }: Beside = {},
): Caution[] {
  const changes = patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map(readChange);
  const paths = new Set([...changes.flatMap(({ from, to }) => [from ?? [], to ?? []].flat()), ...changed]);
  const current = tested?.tree === tree ? tested : undefined;
  const settled = {
    checkedOldTests: current?.checked_old_tests,
    followedFiles: current?.followed_files && new Set(current.followed_files),
  };
  // Once the files have changed, an experiment clears nothing, and what it found stands until that file is put back.
  const found = tested?.cautions.filter(({ path }) => (path && !current ? paths.has(path) : paths.size > 0)) ?? [];
  const all = [
    ...[...paths].filter(isProtected).map(protectedCaution),
    ...found,
    ...changes.flatMap((change) => [...testCautions(change, settled), ...runnerCautions(change, settled, scripts)]),
  ];
  // The last caution stands for all the rest, so a backlog must not allow it unless it allows them all.
  const rest = all.slice(MAX_CAUTIONS);
  const next = rest.find((each) => !isAllowed(each, ['test-changes'])) ?? rest[0];
  if (!next) return all;
  return [...all.slice(0, MAX_CAUTIONS), { kind: next.kind, message: `And ${all.length - MAX_CAUTIONS} more.` }];
}
