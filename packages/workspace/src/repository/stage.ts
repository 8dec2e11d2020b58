// Turns a session's files into a tree. They are the model's, and this git runs outside the sandbox, so it keeps to
// plumbing: `git add` and `git status` would start git in a nested repository, on its config.
import { lstat } from 'node:fs/promises';
import { batches, joinNames, onDisk, toText } from '../git/names.ts';
import { fields, parseDiffRows } from '../git/output.ts';
import type { Git } from './repository.ts';

/** Hosts refuse a larger file, and git would spend minutes on it at every turn. */
export const MAX_FILE_BYTES = 100 * 2 ** 20;

export interface Staged {
  tree: string;
  /** Changed files that `tree` leaves out for their size. */
  oversized: string[];
}

/** Stages all that is at `path` in the index that `git` has. Without `deletions`, a missing file counts as unchanged. */
export async function stageAll(git: Git, path: string, start: string, { deletions = true } = {}): Promise<Staged> {
  const indexed = fields(await git(['ls-files', '-z', '-v']));
  // Git does not look at a file that is marked as unchanged.
  const marked = indexed.flatMap((entry) => (/^[a-z]/.test(entry) ? entry.slice(2) : []));
  await update(git, ['--no-assume-unchanged'], marked);
  const packages = indexed.flatMap((entry) => (/node_modules|__pycache__/.test(entry) ? entry.slice(2) : []));
  await update(git, ['--force-remove'], await installed(git, start, packages));

  const stale = parseDiffRows(await git(['diff-files', '-z', '--name-status', '--ignore-submodules=dirty']));
  const gone = new Set(stale.flatMap(([name, change]) => (change === 'D' ? name : [])));
  const changed = new Set(stale.flatMap(([name]) => (gone.has(name) ? [] : name)));
  if (deletions) await update(git, ['--force-remove'], [...gone]);

  // A new nested repository would be merged as a link to nowhere. With an entry in it, git sees a plain folder.
  const opened = new Set<string>();
  for (;;) {
    const others = fields(await git(['ls-files', '-z', '--others', '--exclude-standard']));
    const skipped = new Set(await installed(git, start, others));
    const wanted = others.filter((name) => !skipped.has(name));
    for (const name of wanted) if (!name.endsWith('/')) changed.add(name);
    const nested = wanted.filter((name) => name.endsWith('/')).map((name) => `${name}.orca-placeholder`);
    if (nested.every((name) => opened.has(name))) break;
    for (const name of nested) opened.add(name);
    const entries = nested.map((name) => `100644 ${'1'.repeat(start.length)}\t${name}`);
    await git(['update-index', '-z', '--replace', '--index-info'], { input: joinNames(entries) });
  }
  await update(git, ['--force-remove'], [...opened]);
  const oversized = await tooLarge(git, path, [...changed]);
  for (const name of oversized) changed.delete(name);
  await update(git, ['--add', '--remove', '--replace'], [...changed]);

  return { tree: (await git(['write-tree'])).trim(), oversized };
}

async function update(git: Git, flags: string[], names: string[]): Promise<void> {
  if (names.length > 0) await git(['update-index', '-z', ...flags, '--stdin'], { input: joinNames(names) });
}

/** A file that Git LFS stores may be of any size. */
async function tooLarge(git: Git, path: string, names: string[]): Promise<string[]> {
  const sizes = await Promise.all(names.map((name) => lstat(onDisk(path, name)).catch(() => undefined)));
  const large = names.filter((_, at) => (sizes[at]?.size ?? 0) > MAX_FILE_BYTES);
  if (large.length === 0) return [];
  const filters = fields(await git(['check-attr', '-z', '--stdin', 'filter'], { input: joinNames(large) }));
  return large.filter((_, at) => filters[3 * at + 2] !== 'lfs');
}

/** The names that lie in a node_modules or __pycache__ which `commit` does not track. */
export async function installed(git: Git, commit: string, names: string[]): Promise<string[]> {
  const folderOf = (name: string): string | undefined =>
    /^(?:[^]*?\/)??(?:node_modules|__pycache__)(?=\/|$)/.exec(name)?.[0];
  const folders = new Set(names.flatMap((name) => folderOf(name) ?? []));
  for (const batch of batches([...folders].map(toText), 200))
    for (const name of fields(
      await git(['--literal-pathspecs', 'ls-tree', '-z', '--name-only', commit, '--', ...batch]),
    ))
      folders.delete(name);
  return names.filter((name) => folders.has(folderOf(name) ?? ''));
}
