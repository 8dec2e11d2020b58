// A session's repository as one commit, so that it can be fetched by another machine and laid out again there.
import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import * as z from 'zod';
import { saveCheckpoint } from './checkpoint.ts';
import { addWorktree } from './create.ts';
import { borrowedFolder, removeFolder } from './folders.ts';
import { writeText } from './git-folder.ts';
import { openSessionCheckout } from './session-checkout.ts';
import { checkOut, setState } from './lend.ts';
import { readRefs } from './refs.ts';
import { openRepository, treeOf } from './repository.ts';
import { readWork } from './work.ts';
import type { Worktree } from './worktree.ts';

export interface WorkBundle {
  /** Its tree is the files as they are. Its parents are the commits that its message names. */
  commit: string;
  /** The folder that holds its objects. */
  objects: string;
  diff: { files: number; added: number; removed: number };
}

/** Changes no file, index or ref. Ignored files, and what is inside submodules, stay behind. */
export async function packWork(worktree: Worktree, env: Environment): Promise<WorkBundle> {
  const repository = await openRepository(worktree, env);
  const { git, common } = repository;
  const { head, merging, refs, start, tree } = await readWork(worktree, repository);
  const { base } = worktree;
  const contents = { head, merging, checkpoint: refs.checkpoint ?? base, checkpointHead: refs.head ?? base };
  const parents = [...new Set([...Object.values(contents), base])].flatMap((parent) => (parent ? ['-p', parent] : []));
  const identity = ['-c', 'user.name=Orca', '-c', 'user.email=orca@localhost'];
  const [commit, numbers] = await Promise.all([
    git([...identity, 'commit-tree', tree, ...parents], { input: JSON.stringify(contents) }),
    git(['diff-tree', '-r', '--numstat', start, tree]),
  ]);
  const diff = { files: 0, added: 0, removed: 0 };
  for (const [, added, removed] of numbers.matchAll(/^(\S+)\t(\S+)\t/gm)) {
    diff.files++;
    // A binary file has dashes.
    diff.added += Number(added) || 0;
    diff.removed += Number(removed) || 0;
  }
  return { commit: commit.trim(), objects: join(common, 'objects'), diff };
}

/** Makes or replaces the session's folder. The project's repository must hold `commit`. */
export async function unpackWork(wanted: Worktree, env: Environment, commit: string): Promise<Worktree> {
  const repository = await openRepository(wanted, env);
  const { git } = repository;
  const id = z.string().regex(/^[\da-f]{40,64}$/);
  const { head, merging, checkpoint, checkpointHead } = z
    .object({ head: id, merging: id.optional(), checkpoint: id, checkpointHead: id })
    .parse(JSON.parse(await git(['log', '-1', '--no-show-signature', '--format=%B', commit, '--'])));

  async function fill(worktree: Worktree): Promise<void> {
    const checkout = await openSessionCheckout(worktree, repository);
    if (!checkout) throw new OrcaError(`${worktree.path} was removed meanwhile.`);
    await setState(checkout, head, await treeOf(git, commit), worktree.branch);
    await writeText(checkout.gitDir, 'MERGE_HEAD', merging && `${merging}\n`);
    await mkdir(join(worktree.path, relative(worktree.repository, worktree.source)), { recursive: true });
    await saveCheckpoint(worktree, repository, { refs: await readRefs(git, worktree) }, checkpointHead, checkpoint);
  }

  await removeFolder(wanted.path);
  if (!(await readRefs(git, wanted)).base) return addWorktree(wanted, repository, fill);
  await checkOut({ repository, borrowed: borrowedFolder(wanted) }, wanted.path, wanted.base, wanted.branch);
  await fill(wanted);
  return wanted;
}
