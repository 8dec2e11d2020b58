// Files that appear whole or not at all. `write-file-atomic` and `atomically` cannot serve here: both write through a
// symlink at the destination, and both put a truncated file in place when the disk fills part of the way through.
import { createHash, randomUUID } from 'node:crypto';
import {
  type Dirent,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ifMissing } from './errors.ts';
import { parseJson } from './values.ts';

/** In hex, cut to `length` digits. */
export function sha256(content: string | Buffer, length?: number): string {
  return createHash('sha256').update(content).digest('hex').slice(0, length);
}

/** A name that no other writer has. Git's own drafts start with `tmp_` too, so it ignores these among its objects. */
export function draftBeside(path: string): string {
  return join(dirname(path), `tmp_${randomUUID()}`);
}

/**
 * `make` creates `draft`, which is then renamed to `path`, or is dropped if `make` returns false. A link at `path` is
 * replaced, and never followed.
 */
export async function replaceFile<Path extends string | Buffer>(
  path: Path,
  draft: Path,
  make: (draft: Path) => Promise<boolean | void>,
): Promise<void> {
  try {
    await ((await make(draft)) === false ? rm(draft) : rename(draft, path));
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

interface WriteOptions {
  /** Forces the content to the disk before the file appears. */
  flush?: boolean;
  /** Gives each writer a draft of its own. Otherwise the draft is `PATH.new`, so the next write clears what a crash left. */
  manyWriters?: boolean;
}

/** Replaces one of Orca's own files, and makes its folder. Only the user can read either. */
export async function writePrivate(path: string, content: string | Buffer, options: WriteOptions = {}): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = options.manyWriters ? draftBeside(path) : `${path}.new`;
  await replaceFile(path, draft, () => writeFile(draft, content, { mode: 0o600, flush: options.flush }));
}

/** As `writePrivate` with `manyWriters`. */
export function writePrivateSync(path: string, content: string | Buffer): void {
  const draft = draftBeside(path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Undefined if the file is missing, torn or of another shape. */
export async function readJson<Value>(
  path: string,
  schema: { safeParse(json: unknown): { data?: Value } },
): Promise<Value | undefined> {
  return schema.safeParse(parseJson((await readFile(path, 'utf8').catch(ifMissing)) ?? '')).data;
}

function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Follows links. Undefined for what is missing or cannot be looked at. */
export function statAt(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

/** Changes whenever the file or folder does, and costs one `stat`. Empty if there is none. */
export function stampAt(path: string): string {
  const stats = statAt(path);
  return stats ? `${stats.ino}:${stats.ctimeMs}:${stats.size}` : '';
}

/** Empty for a folder that is missing or cannot be listed. */
export function entriesIn(folder: string): Dirent[] {
  return attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

export function pathsIn(folder: string): string[] {
  return entriesIn(folder).map(({ name }) => join(folder, name));
}

/** Empty for anything but a regular file of up to `maxBytes`, since reading a pipe would never end. */
export function readPlainFile(path: string, encoding: BufferEncoding = 'utf8', maxBytes = Infinity): string {
  const stats = statAt(path);
  return (stats?.isFile() && stats.size <= maxBytes && attempt(() => readFileSync(path, encoding))) || '';
}
