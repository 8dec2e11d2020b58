// Splits a piece of work into its changes to tests and to code, and builds trees that have only one of the two.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toText } from '@orca/workspace/git';
import { isTestFile, mayStartTests, splitRust } from './test-files.ts';

/** Runs git in a repository that has both trees. Its output is Latin-1, one character for each byte. */
export type Git = (
  args: string[],
  options?: { input?: string | Buffer; variables?: Record<string, string> },
) => Promise<string>;

/** A file's mode and object, as `update-index --index-info` reads them. The mode of an absent file is 0. */
type Version = `${string} ${string}`;

export interface TestChange {
  path: string;
  /** The path's bytes, as git gave them. */
  name: string;
  isNew: boolean;
  isDeleted: boolean;
  /** The object that held the file at the start. */
  oldObject: string;
  /** The file with its old code and its new tests, and the reverse. Only Rust has both in one file. */
  newTests: Version;
  oldTests: Version;
}

export interface WorkSplit {
  tests: TestChange[];
  changesCode: boolean;
  changesSetup: boolean;
  /** Rust files changed that were not split, so the work may have touched tests that `tests` leaves out. */
  mayHideTests: boolean;
}

const MAX_RUST_FILES = 200;
const REGULAR = /^100/;

export function readObject(git: Git, object: string): Promise<string> {
  return git(['cat-file', 'blob', object]);
}

export async function splitWork(git: Git, start: string, tree: string): Promise<WorkSplit> {
  const raw = await git(['diff-tree', '-r', '-z', '--no-renames', '--no-abbrev', start, tree]);
  const split: WorkSplit = { tests: [], changesCode: false, changesSetup: false, mayHideTests: false };
  const store = async (mode: string, text: string): Promise<Version> =>
    `${mode} ${(await git(['hash-object', '-w', '--no-filters', '--stdin'], { input: Buffer.from(text, 'latin1') })).trim()}`;
  let rustFiles = 0;
  for (const match of raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]*)\0/g)) {
    const [, oldMode = '', newMode = '', oldObject = '', newObject = '', status, name = ''] = match;
    const file = { path: toText(name), name, isNew: status === 'A', isDeleted: status === 'D', oldObject };
    split.changesSetup ||= mayStartTests(file.path);
    if (isTestFile(file.path)) {
      split.tests.push({ ...file, newTests: `${newMode} ${newObject}`, oldTests: `${oldMode} ${oldObject}` });
      continue;
    }
    if (!name.endsWith('.rs')) split.changesCode = true;
    else if (++rustFiles > MAX_RUST_FILES) split.changesCode = split.mayHideTests = true;
    else {
      const read = async (mode: string, object: string): Promise<ReturnType<typeof splitRust>> =>
        splitRust(REGULAR.test(mode) ? await readObject(git, object) : '');
      const [before, after] = await Promise.all([read(oldMode, oldObject), read(newMode, newObject)]);
      split.changesCode ||= before.code !== after.code || status !== 'M';
      const hasLooseTests = /#\[(?:\w+::)?test\b/.test(before.code + after.code);
      // The tests of a module that was added or deleted cannot be run without it.
      split.mayHideTests ||= hasLooseTests || (status !== 'M' && before.tests !== after.tests);
      if (status !== 'M' || before.tests === after.tests) continue;
      const newTests = await store(newMode, before.code + after.tests);
      split.tests.push({ ...file, newTests, oldTests: await store(newMode, after.code + before.tests) });
    }
  }
  return split;
}

/** The id of `tree` with that version of each of these files. */
export async function treeWith(
  git: Git,
  tree: string,
  changes: TestChange[],
  version: 'newTests' | 'oldTests',
): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), 'orca-proof-'));
  try {
    const variables = { GIT_INDEX_FILE: join(scratch, 'index') };
    const input = Buffer.from(changes.map((change) => `${change[version]}\t${change.name}\0`).join(''), 'latin1');
    await git(['read-tree', '--no-sparse-checkout', tree], { variables });
    await git(['update-index', '-z', '--index-info'], { variables, input });
    return (await git(['write-tree'], { variables })).trim();
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
