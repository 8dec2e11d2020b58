// Git LFS keeps a file's versions beside git's objects. They never change, so a hard link is as good as a copy.
import { link, mkdir, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ifMissing } from '@orca/base';

const OBJECT = /^[\da-f]{2}\/[\da-f]{2}\/[\da-f]{64}$/;

export const LFS_OBJECTS = 'lfs/objects';

async function list(gitDir: string): Promise<string[]> {
  const names = await readdir(join(gitDir, LFS_OBJECTS), { recursive: true }).catch(ifMissing);
  return names?.filter((name) => OBJECT.test(name)) ?? [];
}

/** The LFS objects that only the first git folder has, by their paths in it. */
export async function lfsObjectsOnlyIn(from: string, to: string): Promise<string[]> {
  const names = await list(from);
  const present = new Set(names.length > 0 ? await list(to) : []);
  return names.flatMap((name) => (present.has(name) ? [] : `${LFS_OBJECTS}/${name}`));
}

export async function linkLfsObject(from: string, to: string, name: string): Promise<void> {
  await mkdir(dirname(join(to, name)), { recursive: true });
  await link(join(from, name), join(to, name));
}
