import type { Environment } from '@orca/base';
import { toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { openRepository } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';

/** The files that differ between two commits, and the lines added and removed. A binary file has no lines. */
export async function measureWork(
  worktree: Worktree,
  env: Environment,
  { start, commit }: { start: string; commit: string },
): Promise<{ paths: string[]; added: number; removed: number }> {
  const { git } = await openRepository(worktree, env);
  const rows = fields(await git(['diff-tree', '-r', '-z', '-M', '--numstat', '--no-textconv', start, commit]));
  const size = { paths: [] as string[], added: 0, removed: 0 };
  for (let at = 0; at < rows.length; at++) {
    const [, added, removed, name] = /^(\S+)\t(\S+)\t(.*)$/s.exec(rows[at] ?? '') ?? [];
    // A rename's row has no name, and is followed by the old name and the new.
    if (!name) at += 2;
    size.paths.push(toText(name || (rows[at] ?? '')));
    size.added += Number(added) || 0;
    size.removed += Number(removed) || 0;
  }
  return size;
}
