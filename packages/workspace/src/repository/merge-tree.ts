// Merges two commits, and touches no checkout.
import { mkdir, mkdtemp, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shellQuote } from '@orca/base';
import { exitCodeOf } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { removeFolder } from './folders.ts';
import { commitOf, type Git, ifNo } from './repository.ts';

export interface Trial {
  /** With conflict markers, unless it is clean. */
  tree: string;
  clean: boolean;
  /** Index entries for the sides of each conflict. */
  stages: string[];
}

const USAGE_ERROR = 129;
const MERGE_TREE = ['merge-tree', '--write-tree', '-z', '--no-messages', '--stdin'];

export async function mergeTree(git: Git, ours: string, theirs: string): Promise<Trial> {
  try {
    const [clean, tree = '', ...rest] = fields(await git(MERGE_TREE, { input: `${ours} ${theirs}\n` }));
    return { tree, clean: clean === '1', stages: rest.filter(Boolean) };
  } catch (error) {
    if (exitCodeOf(error) !== USAGE_ERROR) throw error;
    const scratch = await realpath(await mkdtemp(join(tmpdir(), 'orca-merge-')));
    return mergeIn(scratch, git, ours, theirs).finally(() => removeFolder(scratch));
  }
}

/** The tree that merging each commit into `ours` gives, or undefined for a conflict. Git 2.39 does all in one process. */
export async function cleanMerges(git: Git, ours: string, commits: string[]): Promise<(string | undefined)[]> {
  const input = commits.map((commit) => `${ours} ${commit}\n`).join('');
  const output = await git(MERGE_TREE, { input }).catch(() => undefined);
  if (output)
    return [...output.matchAll(/(?:^|\0\0)([01])\0(\w+)/g)].map(([, clean, tree]) =>
      clean === '1' ? tree : undefined,
    );
  const trees: (string | undefined)[] = [];
  for (const commit of commits)
    trees.push(await mergeTree(git, ours, commit).then(({ clean, tree }) => (clean ? tree : undefined)));
  return trees;
}

/** What `git merge` would otherwise obey, and `merge-tree` does not. */
const PLAIN = {
  'core.sparseCheckout': 'true',
  'core.sparseCheckoutCone': 'false',
  'core.splitIndex': 'false',
  'index.sparse': 'false',
  'rerere.enabled': 'false',
  'merge.verifySignatures': 'false',
  'merge.autoStash': 'false',
  'user.name': 'Orca',
  'user.email': 'orca@localhost',
};

/**
 * Before git 2.39, only `git merge` runs the same algorithm. It gets a sparse worktree that the repository does not
 * list, where it writes only `.gitattributes` and the files in conflict.
 */
async function mergeIn(scratch: string, git: Git, ours: string, theirs: string): Promise<Trial> {
  const [gitDir, files] = [join(scratch, 'git'), join(scratch, 'files')];
  const common = await git(['rev-parse', '--path-format=absolute', '--git-common-dir']);
  await Promise.all([join(gitDir, 'info'), files].map((folder) => mkdir(folder, { recursive: true })));
  await writeFile(join(gitDir, 'commondir'), common, 'latin1');
  await writeFile(join(gitDir, 'HEAD'), `${await commitOf(git, ours)}\n`);
  await writeFile(join(gitDir, 'info/sparse-checkout'), '.gitattributes\n');

  const settings = Object.entries({ ...PLAIN, ...(await programsFor(git, files)) });
  const variables = { GIT_DIR: gitDir, GIT_WORK_TREE: files, GIT_INDEX_FILE: join(gitDir, 'index') };
  const flags = ['-C', files, ...settings.flatMap((setting) => ['-c', setting.join('=')])];
  const there: Git = (args) => git([...flags, ...args], { variables });
  await there(['read-tree', '--reset', '-u', 'HEAD']);
  const merged = await there(['merge', '--strategy=ort', '--no-ff', '--no-commit', '--quiet', theirs]).catch(ifNo);
  if (merged !== undefined) return { tree: (await there(['write-tree'])).trim(), clean: true, stages: [] };
  const stages = fields(await there(['ls-files', '-z', '--unmerged']));
  return { tree: (await there(['rev-parse', '--verify', 'AUTO_MERGE'])).trim(), clean: false, stages };
}

/** Filters are off, since nobody reads those files. A merge driver may be a script in the user's checkout, so it runs there. */
async function programsFor(git: Git, files: string): Promise<Record<string, string>> {
  const listing = await git(['config', '-z', '--get-regexp', '^filter\\.|^merge\\..*\\.driver$']).catch(ifNo);
  const top = toText(await git(['rev-parse', '--show-toplevel']).catch(() => '.\n')).slice(0, -1);
  const enter = `cd ${shellQuote(top).replaceAll('%', '%%')} || exit; `;
  const settings = fields(toText(listing ?? '')).map((entry) => {
    const [key = '', ...lines] = entry.split('\n');
    const command = lines.join('\n').replace(/%[%OAB]/g, (file) => (file === '%%' ? file : join(files, file)));
    return [key, key.startsWith('filter.') ? '' : enter + command];
  });
  return Object.fromEntries(settings);
}
