// Brings what a session has stored into the user's repository, checking all of it on the way.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, lstat, mkdir, readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { replaceFile } from '@orca/base/files';
import { streamGit } from '../git/git.ts';
import { exists } from './folders.ts';
import { type SessionCheckout, quotePath, withScratch } from './session-checkout.ts';
import { GIT_TIMEOUT_MS, ifNo, type Repository } from './repository.ts';

type Source = Pick<SessionCheckout, 'gitDir' | 'repository'>;

/** `revisions` are as for `git rev-list`. Unlike `git fetch`, this starts no git in the session's repository. */
export async function importObjects({ gitDir, repository }: Source, revisions: string[]): Promise<void> {
  const { git, folder, common, env } = repository;
  const variables = {
    GIT_OBJECT_DIRECTORY: join(gitDir, 'objects'),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: quotePath(join(common, 'objects')),
  };
  const distrust = ['commitGraph', 'multiPackIndex', 'fsmonitor'].flatMap((name) => ['-c', `core.${name}=false`]);
  await streamGit(
    [...distrust, 'pack-objects', '--revs', '--local', '--stdout', '--quiet', '--no-use-bitmap-index', '--window=0'],
    { cwd: folder, env, variables, input: `${revisions.join('\n')}\n`, timeoutMs: GIT_TIMEOUT_MS },
    (input) => git(['unpack-objects', '-q', '--strict'], { input }),
  );
}

/** Git LFS keeps a file's content beside the objects, under its SHA-256. */
export async function importLargeFiles({ gitDir, repository }: Source): Promise<void> {
  const store = join(gitDir, 'lfs/objects');
  const names = await readdir(store, { recursive: true }).catch(() => []);
  const stored = names.filter((name) => /^(\w\w)\/(\w\w)\/\1\2[0-9a-f]{60}$/.test(name));
  if (stored.length === 0) return;
  const theirs = await largeFileStore(repository);
  for (const name of stored) {
    const to = join(theirs, name);
    if ((await exists(to)) || !(await lstat(join(store, name))).isFile()) continue;
    await withScratch(repository, (scratch) =>
      replaceFile(to, join(scratch, 'content'), async (draft) => {
        await copyFile(join(store, name), draft);
        const hash = createHash('sha256');
        await pipeline(createReadStream(draft), hash);
        const isSound = hash.digest('hex') === basename(name);
        if (isSound) await mkdir(dirname(to), { recursive: true });
        return isSound;
      }),
    );
  }
}

export async function largeFileStore({ git, common }: Repository): Promise<string> {
  const storage = (await git(['config', '--path', 'lfs.storage']).catch(ifNo))?.trim() || 'lfs';
  return join(storage.startsWith('/') ? '' : common, storage, 'objects');
}
