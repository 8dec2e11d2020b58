import { lstatSync } from 'node:fs';
import type { Environment } from '@orca/base';
import { onDisk, toText } from '../git/names.ts';
import { fields, openRepository } from '../repository/repository.ts';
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
  const plain = fields(await repository.git(['ls-tree', '-r', '-z', work.tree]))
    .filter((entry) => entry.startsWith('100644'))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
  const isExecutable = (folder: string, name: string): boolean =>
    ((lstatSync(onDisk(folder, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o100) > 0;
  return { ignored, modes: plain.filter((name) => isExecutable(worktree.path, name)).map(toText) };
}
