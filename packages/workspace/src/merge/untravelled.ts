import { lstatSync } from 'node:fs';
import type { Environment } from '@orca/base';
import { onDisk, toText } from '../git/names.ts';
import { parseTree } from '../git/output.ts';
import { openRepository } from '../repository/repository.ts';
import { readWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { type Evidence, leftOut } from './left-out.ts';

/** What a session has made that a fresh clone of its work would lack: ignored files, and files' executable bits. */
export async function untravelled(
  worktree: Worktree,
  env: Environment,
  evidence: Evidence,
): Promise<{ ignored: string[]; modes: string[] }> {
  const repository = await openRepository(worktree, env);
  const work = await readWork(worktree, repository);
  const { ignored } = await leftOut(worktree, repository, work, evidence);
  // Under core.fileMode=false, git records no change of mode.
  const files = parseTree(await repository.git(['ls-tree', '-r', '-z', work.tree]));
  const plain = [...files].flatMap(([name, { mode }]) => (mode === '100644' ? name : []));
  const isExecutable = (folder: string, name: string): boolean =>
    ((lstatSync(onDisk(folder, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o100) > 0;
  return { ignored, modes: plain.filter((name) => isExecutable(worktree.path, name)).map(toText) };
}
