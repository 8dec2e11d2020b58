// A first scan reads every file, which takes seconds in a large project. The repository's index already names the
// content of most, and git checks each entry against its file before it believes it.
import type { Stats } from 'node:fs';
import { copyFile, chmod, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, OrcaError } from '@orca/base';
import { readPlainFile } from '@orca/base/files';
import { commonFolder, findRepository } from '@orca/base/repository';
import { batches, isWithin, joinNames, onDisk, toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { YOUNG_MS } from './layers.ts';
import type { Store } from './store.ts';
import { MAX_FILE_BYTES, statIfThere } from './version.ts';

/** About 5,000 files. Fewer are read as soon. */
export const LARGE_INDEX_BYTES = 512 * 2 ** 10;
/** Neither flagged, unmerged nor a submodule. */
const PLAIN_ENTRY = /^H 1[02]0\d{3} ([0-9a-f]{40}) 0\t/;
/** Git stores other bytes than such a file has, and perhaps as many. */
const CONVERSION = /\b(filter|working-tree-encoding)=/;

/** Fills the store's empty index from the repository's, and returns the files that it then holds. */
export async function seedIndex(store: Store): Promise<Map<string, Stats>> {
  const repository = findRepository(store.root);
  const index = repository?.top === store.root ? statIfThere(join(repository.gitDir, 'index')) : undefined;
  if (!repository || !index?.isFile() || index.size < LARGE_INDEX_BYTES) return new Map();
  const own = join(store.folder, 'index');
  try {
    await copyFile(join(repository.gitDir, 'index'), own);
    await chmod(own, 0o600);
    const seeded = await keepSound(store, repository.gitDir, index.mtimeMs);
    if (seeded) return seeded;
  } catch (error) {
    // It may be damaged, split, or of another hash.
    if (!(error instanceof OrcaError) && !codeOf(error)) throw error;
  }
  await rm(own, { force: true });
  return new Map();
}

async function keepSound(store: Store, gitDir: string, writtenAt: number): Promise<Map<string, Stats> | undefined> {
  const entries = fields((await store.git(['ls-files', '-s', '-v', '-z'])).stdout).map((line) => ({
    name: line.slice(line.indexOf('\t') + 1),
    blob: PLAIN_ENTRY.exec(line)?.[1],
  }));
  const attributes = entries.flatMap(({ name }) => (/(^|\/)\.gitattributes$/.test(name) ? toText(name) : []));
  const local = join(commonFolder(gitDir), 'info/attributes');
  for (const path of [local, ...['.gitattributes', ...attributes].map((name) => join(store.root, name))])
    if (CONVERSION.test(readPlainFile(path))) return undefined;

  const input = entries.map(({ blob = 'none' }) => `${blob}\n`).join('');
  const sizes = (await store.git(['cat-file', '--buffer', '--batch-check=%(objectsize)'], { input })).stdout
    .toString()
    .split('\n');
  const sound = new Map<string, Stats>();
  for (const batch of batches([...entries.entries()], 500)) {
    for (const [at, { name }] of batch) {
      if (!name.startsWith(store.prefix) || isWithin(store.excluded, name)) continue;
      const stats = statIfThere(onDisk(store.root, name));
      // Another size means converted line endings, or a blob that the store cannot reach.
      if (!stats || stats.size !== Number(sizes[at]) || stats.size > MAX_FILE_BYTES) continue;
      if (stats.ctimeMs < writtenAt - YOUNG_MS) sound.set(name, stats);
    }
    // Other sessions share this process.
    await new Promise(setImmediate);
  }
  const unsound = joinNames(entries.flatMap(({ name }) => (sound.has(name) ? [] : name)));
  const bare = ['--no-untracked-cache', '--no-fsmonitor'];
  await store.git(['update-index', ...bare, '-z', '--force-remove', '--stdin'], { input: unsound });
  return sound;
}
