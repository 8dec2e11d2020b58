// Finds the file that an old test was written in, and what the work did to it there.
import { toText } from '@orca/workspace/git';
import { splitId, type TestResult } from '../results/index.ts';
import { type Git, readObject, type TestChange } from './work-split.ts';

/** Past this many edited files, the rest are not searched for a test's name. */
const MAX_FILES = 200;
const MAX_DIFF_LINES = 30;
const MAX_LINE_CHARS = 200;
const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|scala|groovy|rb|cs|php|cc|cpp|c)$/;

interface Source {
  change: TestChange;
  /** The first line on which each identifier and quoted text appears. */
  words: Map<string, number>;
}

interface Place {
  path: string;
  line: number;
}

function wordsOf(text: string): Map<string, number> {
  const words = new Map<string, number>();
  for (const [index, line] of text.split('\n').entries()) {
    const start = line.slice(0, 500);
    const quoted = Array.from(start.matchAll(/(['"`])(.+?)\1/g), (match) => match[2] ?? '');
    for (const word of [...quoted, ...(start.match(/\w+/g) ?? [])]) if (!words.has(word)) words.set(word, index + 1);
  }
  return words;
}

/** How a test's source may spell it: `TestCart/empty` is in `TestCart`, and `test_total[1]` in `test_total`. */
function spellingsOf(id: string): string[] {
  const { name } = splitId(id);
  return [name, /^(?:\w+\.)*(\w+)(?:$|[/[(])/.exec(name)?.[1] ?? name];
}

/** In one file's diff, the index of the first hunk that changes `line` or a later one, or else of the first hunk. */
function hunkFrom(diff: string[], line: number): number {
  let [hunk, oldLine] = [2, 0];
  for (const [index, text] of diff.entries()) {
    const start = /^@@ -(\d+)/.exec(text)?.[1];
    if (start) [hunk, oldLine] = [index, Number(start)];
    else if (/^[+-]/.test(text) && oldLine >= line) return hunk;
    else if (/^[ -]/.test(text) && index > hunk) oldLine++;
  }
  return 2;
}

/** A runner's paths start at its own folder, which may be inside the tree's. */
export function isSameFile(treePath: string, runnerPath: string): boolean {
  return `/${treePath}`.endsWith(`/${runnerPath}`);
}

export class TestSources {
  private constructor(
    private readonly git: Git,
    private readonly sources: Source[],
  ) {}

  static async read(git: Git, changes: TestChange[]): Promise<TestSources> {
    const sources: Source[] = [];
    for (const change of changes.filter(({ isNew, path }) => !isNew && SOURCE_FILE.test(path)).slice(0, MAX_FILES))
      sources.push({ change, words: wordsOf(toText(await readObject(git, change.oldObject))) });
    return new TestSources(git, sources);
  }

  /** The edited files that held this test. A runner that names no file leaves several, if they share its name. */
  placesOf({ id, file }: Pick<TestResult, 'id' | 'file'>): Place[] {
    const spellings = spellingsOf(id);
    return this.sources.flatMap(({ change, words }) => {
      const line = spellings.map((word) => words.get(word)).find(Boolean);
      return (file ? isSameFile(change.path, file) : line) ? { path: change.path, line: line ?? 1 } : [];
    });
  }

  filesOf(tests: TestResult[]): string[] {
    return [...new Set(tests.flatMap((test) => this.placesOf(test).map(({ path }) => path)))];
  }

  /** The start of a diff between two trees that differ only in tests, with the test's own change first. */
  async diff(from: string, to: string, place?: Place): Promise<string | undefined> {
    const only = place ? ['--', `:(top,literal)${place.path}`] : [];
    const flags = ['-p', '-U2', '--no-ext-diff', '--no-textconv', '--diff-filter=a'];
    const patch = toText(await this.git(['diff-tree', ...flags, from, to, ...only]));
    const lines = patch.split('\n').filter((line) => line && !/^(?:diff --git|index|deleted file mode) /.test(line));
    // What comes above the test follows it, since a table or a helper there may be what changed.
    const own = place ? hunkFrom(lines, place.line) : 2;
    const shown = [...lines.slice(0, 2), ...lines.slice(own), ...lines.slice(2, own)];
    const cut = shown.slice(0, MAX_DIFF_LINES).map((line) => line.slice(0, MAX_LINE_CHARS));
    return [...cut, ...(shown.length > cut.length ? ['...'] : [])].join('\n') || undefined;
  }
}
