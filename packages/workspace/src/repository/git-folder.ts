// A session's `.git` is the model's to write, so Orca treats it as data: it never points git at it, reads only plain
// files there, and writes through no link.
import { lstat, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing, OrcaError } from '@orca/base';
import { replaceFile } from '@orca/base/files';
import { parentsOf } from '../git/names.ts';

/** Written last, so a folder that has it was made whole by Orca and has not been deleted since. */
export const SEAL = 'orca-session';
const MAX_BYTES = 64 * 2 ** 20;
const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})(?![0-9a-f])/;

/** As Latin-1. Empty for anything but a regular file, since opening a pipe would hang. */
export async function readText(folder: string, name: string): Promise<string> {
  const path = join(folder, name);
  const stats = await lstat(path).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_BYTES ? ((await readFile(path, 'latin1').catch(ifMissing)) ?? '') : '';
}

export async function isSealed(path: string): Promise<boolean> {
  const gitDir = join(path, '.git');
  return (await lstat(gitDir).catch(ifMissing))?.isDirectory() === true && (await readText(gitDir, SEAL)) !== '';
}

/** The object that `name`, such as `HEAD`, leads to. */
export async function readRef(gitDir: string, name: string): Promise<string | undefined> {
  const text = await readText(gitDir, name);
  const target = /^ref: (refs\/[^\n]+)/.exec(text)?.[1];
  if (!target) return OBJECT_ID.exec(text)?.[0] ?? parseRefs(await readText(gitDir, 'packed-refs')).get(name);
  const loose = await readText(gitDir, Buffer.from(target, 'latin1').toString());
  return OBJECT_ID.exec(loose)?.[0] ?? parseRefs(await readText(gitDir, 'packed-refs')).get(target);
}

/** Lines of `ID NAME`, as in `packed-refs`, by name. */
export function parseRefs(text: string): Map<string, string> {
  return new Map([...text.matchAll(/^([0-9a-f]{40,64}) (refs\/.+)$/gm)].map(([, id = '', name = '']) => [name, id]));
}

/** Replaces a file whole, or removes it when `content` is undefined. Text is Latin-1. */
export async function writeText(gitDir: string, name: string, content: string | Buffer | undefined): Promise<void> {
  for (const folder of ['', ...parentsOf(name)].map((parent) => join(gitDir, parent))) {
    const stats = await lstat(folder).catch(ifMissing);
    if (!stats) await mkdir(folder);
    else if (!stats.isDirectory()) throw new OrcaError(`${folder} is not a folder. Remove it, then try again.`);
  }
  const path = join(gitDir, name);
  if (content === undefined) return rm(path, { force: true });
  // At the top, where git takes it for no ref.
  const draft = join(gitDir, `orca-${crypto.randomUUID()}`);
  await replaceFile(path, draft, () => writeFile(draft, content, { flag: 'wx', encoding: 'latin1' }));
}
