import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rename, rm, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { createQueue, type Environment, messageOf, OrcaError } from '@orca/base';
import { removeFolder } from '../repository/folders.ts';

/** Left free, so that journals can still be written. */
const RESERVE_BYTES = 256 * 2 ** 20;

/** Large copies take turns: thirty at once would all finish last. */
const largeCopies = createQueue();

interface CopyOptions {
  /** A private folder on the destination's filesystem. */
  drafts: string;
  env: Environment;
  signal?: AbortSignal;
  /** Paths inside the folder that stay behind. */
  omit?: readonly string[];
  /** Changes the copy before it appears. */
  amend?: (draft: string) => Promise<void>;
}

export async function sizeOnDisk(path: string, env: Environment): Promise<number> {
  // It fails on a folder that it cannot read, and still prints the total of the rest.
  const { stdout } = await promisify(execFile)('du', ['-sk', path], { env }).catch(
    (error: { stdout?: string }) => error,
  );
  return Number.parseInt(stdout || '0', 10) * 1024;
}

/** The copy appears whole or not at all, so one that is there needs no second try. */
export async function copyWhole(from: string, to: string, options: CopyOptions): Promise<void> {
  const { drafts, env, signal, omit = [], amend } = options;
  await mkdir(drafts, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(`${drafts}/`);
  try {
    const draft = join(folder, 'entry');
    // Links stay links, and files share their blocks where they can. On a Mac, PATH may lead to GNU's, which has no -c.
    const [cp, clone] = process.platform === 'darwin' ? ['/bin/cp', '-c'] : ['cp', '--reflink=auto'];
    await promisify(execFile)(cp, ['-RPp', clone, from, draft], { env, signal });
    for (const name of omit) await rm(join(draft, name), { force: true, recursive: true });
    await amend?.(draft);
    await mkdir(dirname(to), { recursive: true });
    await rename(draft, to);
  } catch (error) {
    signal?.throwIfAborted();
    const why = ((error as { stderr?: string }).stderr || messageOf(error)).trim().slice(0, 1000);
    throw new OrcaError(`Cannot copy ${from} for the session: ${why}`);
  } finally {
    await removeFolder(folder).catch(() => {});
  }
}

/** False: the disk has no room for it, and nothing was copied. */
export function copyLarge(from: string, to: string, bytes: number, options: CopyOptions): Promise<boolean> {
  return largeCopies(async () => {
    await mkdir(options.drafts, { recursive: true, mode: 0o700 });
    const { bavail, bsize } = await statfs(options.drafts);
    if (bavail * bsize < bytes + RESERVE_BYTES) return false;
    await copyWhole(from, to, options);
    return true;
  });
}
