// What one view's commands added to their tools' caches, kept for other views to start from.
import { existsSync } from 'node:fs';
import { chmod, lstat, mkdir, readdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Environment, ifMissing } from '@orca/base';
import { copyWhole } from './copy.ts';

/** Names the caches that stand in for those which the user lacks, or which cannot be overlaid. */
export const OWN_CACHES = 'own';
/** These describe one run's processes, and are no cache. */
const TRANSIENT = new Set(['gradle-daemons', 'daemon', '_logs']);

/** Only adds and replaces files, since other views may have `to` mounted. No link is followed. */
export async function moveCaches(from: string, to: string): Promise<void> {
  const source = await lstat(from).catch(ifMissing);
  if (!source) return;
  if (!source.isDirectory()) {
    // An overlay records a deletion as a device, which must not hide the user's file from others.
    if (source.isFile() || source.isSymbolicLink()) await rename(from, to).catch(() => undefined);
    return;
  }
  // Each folder is made anew, because an overlay marks a folder that was made again as hiding what lies beneath.
  await mkdir(to, { recursive: true, mode: 0o700 }).catch(() => undefined);
  if (!(await lstat(to).catch(ifMissing))?.isDirectory()) return;
  await chmod(from, 0o700);
  const names = (await readdir(from)).filter((name) => !TRANSIENT.has(name));
  await Promise.all(names.map((name) => moveCaches(join(from, name), join(to, name))));
}

/** Without overlays, each tool's cache is copied from the first of `shared` that has one. */
export async function copyCaches(shared: string[], own: string, env: Environment): Promise<void> {
  for (const folder of shared)
    for (const name of await readdir(folder))
      if (!existsSync(join(own, name)))
        await copyWhole(join(folder, name), join(own, name), { drafts: join(dirname(own), 'drafts'), env });
}
