import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { OrcaError } from '@orca/base';
import { checkpoint } from './checkpoint.ts';
import { readConfig } from './config.ts';
import { addWorktree } from './create.ts';
import { exists } from './folders.ts';
import { openSessionCheckout, gitOn, withIndex } from './session-checkout.ts';
import { setState } from './lend.ts';
import { readNotes, writeNotes } from './notes.ts';
import type { Repository } from './repository.ts';
import { stageAll } from './stage.ts';
import { copySubmodules } from './submodules.ts';
import { readWork, type Work } from './work.ts';
import type { Worktree } from './worktree.ts';

/**
 * Creates a copy of `source` at `path`, uncommitted files included, and returns it with the folder to work in.
 * With `atMs` it holds only the last commit from before that time.
 */
export async function branchOff(
  source: Worktree,
  repository: Repository,
  path: string,
  atMs?: number,
): Promise<{ worktree: Worktree; cwd: string }> {
  const work = await readWork(source, repository);
  let { head } = work;
  let files = await salvage(source, repository, work);
  if (atMs !== undefined) {
    // Commits are dated in whole seconds, and too early a commit is harmless where too late a one is not.
    const before = `--min-age=${Math.floor(atMs / 1000) - 1}`;
    const found = await repository.git(['rev-list', '-1', '--first-parent', before, head, `^${source.base}`]);
    files = head = found.trim() || source.base;
  }
  const subfolder = relative(source.repository, source.source);
  const cwd = join(path, subfolder);
  const wanted = { ...source, repository: repository.folder, source: join(repository.folder, subfolder), path };
  const worktree = await addWorktree(wanted, repository, async (made) => {
    await writeNotes(made, { common: repository.common, landmarks: (await readNotes(source)).landmarks });
    const checkout = await openSessionCheckout(made, repository);
    if (!checkout) throw new OrcaError(`${path} was removed meanwhile.`);
    await setState(checkout, head, files, made.branch);
    if (work.checkout && atMs === undefined) await copySubmodules(work.checkout, checkout, files);
    await mkdir(cwd, { recursive: true });
    await checkpoint(made, repository.env);
  });
  return { worktree, cwd };
}

/** The files of a broken folder are laid over the last checkpoint. What is missing there was lost, not deleted. */
async function salvage(
  { path }: Worktree,
  repository: Repository,
  { checkout, head, start, tree }: Work,
): Promise<string> {
  if (checkout || !(await exists(path))) return tree;
  const broken = gitOn(path, repository, await readConfig(repository));
  const staged = await withIndex(broken, head, (git) => stageAll(git, path, start, { deletions: false }), {
    copy: false,
  });
  return staged.tree;
}
