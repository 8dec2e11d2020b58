// A copy of a staging branch's commits outside the user's repository, which they may delete and clone again. A session
// has its own folder for that. The copy is laid out as a git folder is, and gains one pack each time the branch moves.
import { constants } from 'node:fs';
import { copyFile, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ifMissing } from '@orca/base';
import { writePrivate } from '@orca/base/files';
import { exists } from '../repository/folders.ts';
import { quotePath } from '../repository/session-checkout.ts';
import { importLargeFiles, importObjects, largeFileStore } from '../repository/objects.ts';
import { commitOf, type Repository } from '../repository/repository.ts';

/** Adds what `commit` needs and no remote has, so a base that was never pushed is kept too. */
export async function backUp(repository: Repository, folder: string, base: string, commit: string): Promise<void> {
  const { git, common } = repository;
  const last = await readFile(join(folder, 'last'), 'utf8').catch(ifMissing);
  if (commit === (last ?? base)) return;
  const since = last && (await commitOf(git, last));
  // `orca pr` may have pushed the branch itself, and a pushed branch can be deleted.
  const remotes = ['rev-list', '--boundary', base, '--not', '--remotes'];
  const pushed = (listing: string): string[] => (listing ? (listing.match(/(?<=^-)\w+/gm) ?? []) : [base]);
  const known = since ? [since] : pushed(await git(remotes));
  const objects = join(folder, 'objects');
  await mkdir(join(objects, 'pack'), { recursive: true, mode: 0o700 });
  await git(['pack-objects', '--revs', '--quiet', '--window=0', join(objects, 'pack/pack')], {
    input: `${[commit, ...known.map((each) => `^${each}`)].join('\n')}\n`,
    // Git drafts a pack in its own object folder, and cannot rename it from there to another disk.
    variables: { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: quotePath(join(common, 'objects')) },
  });
  await backUpLargeFiles(repository, folder, since || base, commit);
  await writePrivate(join(folder, 'last'), commit);
}

async function backUpLargeFiles(repository: Repository, folder: string, from: string, to: string): Promise<void> {
  const store = await largeFileStore(repository);
  if (!(await exists(store))) return;
  const pointers = ['log', '-p', '-U0', '--format=', '--no-ext-diff', '--no-textconv', '--no-color', '-G^oid sha256:'];
  const patches = await repository.git([...pointers, `${from}..${to}`, '--']);
  for (const hash of patches.match(/(?<=^\+oid sha256:)[\da-f]{64}$/gm) ?? []) {
    const name = join(hash.slice(0, 2), hash.slice(2, 4), hash);
    const copy = join(folder, 'lfs/objects', name);
    await mkdir(dirname(copy), { recursive: true });
    await copyFile(join(store, name), copy, constants.COPYFILE_FICLONE).catch(ifMissing);
  }
}

/** Puts `commit` back into the repository. Fails if that lacks a commit on which the copy builds. */
export async function restore(repository: Repository, folder: string, commit: string): Promise<void> {
  const head = await commitOf(repository.git, 'HEAD');
  await importLargeFiles({ gitDir: folder, repository });
  await importObjects({ gitDir: folder, repository }, [commit, ...(head ? [`^${head}`] : [])]);
}
