// Commits of files as they are, or were, for a judge. No ref holds them, and no file, index or branch changes.
import { realpath, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Environment } from '@orca/base';
import { joinNames, onDisk, toName, toText } from '../git/names.ts';
import { fields, gitModeOf } from '../git/output.ts';
import { makeCommit } from './commit.ts';
import { idOf } from './folders.ts';
import { copyIndex, withScratch } from './session-checkout.ts';
import { commitOf, type Git, ifNo, onIndex, openRepository, repositoryAt, treeOf } from './repository.ts';
import { stageAll } from './stage.ts';
import { pinSubmodules } from './submodules.ts';
import { readLiveWork, readWork } from './work.ts';
import type { Worktree } from './worktree.ts';

const MESSAGE = 'Work to be verified';

async function commitAbove(git: Git, parent: string, tree: string): Promise<string> {
  return tree === (await treeOf(git, parent)) ? parent : makeCommit(git, tree, [parent], MESSAGE);
}

/** The session's files, and the commit that its unmerged work starts from. */
export async function commitFiles(worktree: Worktree, env: Environment): Promise<{ commit: string; start: string }> {
  const repository = await openRepository(worktree, env);
  const { checkout, head, start, tree } = await readLiveWork(worktree, repository);
  await pinSubmodules(idOf(worktree), checkout, tree);
  return { commit: await commitAbove(repository.git, head, tree), start };
}

/** Removes the session's files that `commit` lacks and git does not ignore. */
export async function removeAddedSince(worktree: Worktree, env: Environment, commit: string): Promise<void> {
  const repository = await openRepository(worktree, env);
  const { tree } = await readWork(worktree, repository);
  const added = await repository.git(['diff-tree', '-r', '-z', '--name-only', '--diff-filter=A', commit, tree]);
  for (const name of fields(added)) await rm(onDisk(worktree.path, name), { force: true });
}

export interface EarlierFile {
  /** From the working folder, as in names.ts. */
  name: string;
  /** Undefined if it was not there. */
  was?: { bytes: Buffer; mode: number | 'symlink' };
}

/** The user's checkout that holds `cwd`, with `files` as they were. Undefined if it has no commit. */
export async function commitCheckout(cwd: string, env: Environment, files: EarlierFile[]): Promise<string | undefined> {
  const repository = await repositoryAt(cwd, env);
  const head = await commitOf(repository.git, 'HEAD');
  if (!head) return undefined;
  const prefix = toName(relative(repository.folder, await realpath(cwd)));
  const named = files.map(({ name, was }) => ({ name: join(prefix, name), was }));
  const input = joinNames(named.map(({ name }) => name));
  const answer = files.length > 0 && (await repository.git(['check-ignore', '-z', '--stdin'], { input }).catch(ifNo));
  const ignored = new Set(fields(answer || ''));

  return withScratch(repository, async (scratch) => {
    const index = join(scratch, 'index');
    const git = onIndex(repository.git, index);
    if (!(await copyIndex(join(repository.gitDir, 'index'), index))) await git(['read-tree', head]);
    await stageAll(git, repository.folder, head);
    const entries: string[] = [];
    for (const { name, was } of named.filter((file) => !ignored.has(file.name))) {
      const blob = was && (await git(['hash-object', '-w', '--stdin', `--path=${toText(name)}`], { input: was.bytes }));
      entries.push(
        was && blob ? `${gitModeOf(was.mode)} ${blob.trim()}\t${name}` : `0 ${'0'.repeat(head.length)}\t${name}`,
      );
    }
    await git(['update-index', '-z', '--replace', '--index-info'], { input: joinNames(entries) });
    return commitAbove(git, head, (await git(['write-tree'])).trim());
  });
}
