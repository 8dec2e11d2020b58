// What differs between two trees, as entries, as a list for people, and as a patch.
import { listed } from '@orca/base';
import { toText } from '../git/names.ts';
import { parseRawDiff, type TreeChange } from '../git/output.ts';
import type { Git } from '../repository/repository.ts';
import type { Work } from '../repository/work.ts';

export interface TakenFile {
  path: string;
  change: 'added' | 'changed' | 'deleted';
  /** Such as "40 MB", for a large file only. */
  large?: string;
}

export const GITLINK = '160000';
const LARGE_BYTES = 5 * 2 ** 20;

export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  return parseRawDiff(await git(['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to]));
}

export function formatBytes(bytes: number): string {
  if (bytes < 2 ** 20) return `${Math.round(bytes / 2 ** 10)} kB`;
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MB` : `${(bytes / 2 ** 30).toFixed(1)} GB`;
}

export async function takenFiles(git: Git, from: string, to: string): Promise<TakenFile[]> {
  const changes = await changesBetween(git, from, to);
  const input = changes.map((change) => `${change.to?.id ?? 'none'}\n`).join('');
  const sizes = (await git(['cat-file', '--batch-check=%(objectsize)'], { input })).split('\n').map(Number);
  return changes.map((change, at) => ({
    path: toText(change.name),
    change: change.from ? (change.to ? 'changed' : 'deleted') : 'added',
    ...((sizes[at] ?? 0) > LARGE_BYTES && { large: formatBytes(sizes[at] ?? 0) }),
  }));
}

export function describeLarge(files: TakenFile[]): string | undefined {
  const large = files.flatMap(({ path, large: size }) => (size ? `${path} (${size})` : []));
  return large.length > 0
    ? `The work has large files, which a merge puts in your history: ${listed(large)}.`
    : undefined;
}

export function patchCommand(binary: boolean): string[] {
  return ['diff-tree', '-p', '-M', '--no-ext-diff', '--no-textconv', ...(binary ? ['--binary'] : [])];
}

export async function patchOf(
  git: Git,
  { start, tree }: Pick<Work, 'start' | 'tree'>,
  binary: boolean,
): Promise<{ bytes: Buffer; large?: string }> {
  const [patch, files] = await Promise.all([git([...patchCommand(binary), start, tree]), takenFiles(git, start, tree)]);
  return { bytes: Buffer.from(patch, 'latin1'), large: describeLarge(files) };
}
