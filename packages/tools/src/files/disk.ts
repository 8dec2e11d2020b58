import { createHash, randomUUID } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { access, type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { replaceFile } from '@orca/base/files';
import { Refusal, systemCode, toRefusal } from '../refusal.ts';

/** The largest file that is loaded whole, and so the largest that can be changed. */
export const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Lends out a regular file. `name` is what refusals call it. */
export async function withFile<T>(
  realPath: string,
  name: string,
  use: (file: FileHandle, stats: Stats) => Promise<T>,
): Promise<T> {
  // Opening a FIFO would otherwise wait for a writer. A link here appeared after the path was resolved.
  const file = await open(realPath, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new Refusal(`${name} is a folder. List it with glob, giving only path.`);
    if (!stats.isFile()) throw new Refusal(`${name} is a pipe or device, not a regular file. Use bash if you need it.`);
    return await use(file, stats);
  } finally {
    await file.close();
  }
}

/** Reads from the start. One call, unless the file system returns less than was asked for. */
export async function readBytes(file: FileHandle, size: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(size);
  let filled = 0;
  while (filled < size) {
    const { bytesRead } = await file.read(bytes, filled, size - filled, filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return bytes.subarray(0, filled);
}

/** Null unless it is a regular file that can be read. */
export async function hashFile(realPath: string): Promise<string | null> {
  try {
    return await withFile(realPath, realPath, async (file) => {
      const hash = createHash('sha256');
      for await (const chunk of file.createReadStream({ autoClose: false })) hash.update(chunk as Buffer);
      return hash.digest('hex');
    });
  } catch (error) {
    toRefusal(error, realPath);
    return null;
  }
}

export interface Existing {
  bytes: Buffer;
  stats: Stats;
}

/** A failed write leaves the old content, and the file keeps its mode, owner and hard links. */
export async function saveFile(realPath: string, bytes: Buffer, existing?: Existing): Promise<void> {
  if (!existing) {
    await mkdir(dirname(realPath), { recursive: true });
    return replace(realPath, bytes);
  }
  // A rename would succeed on a read-only file.
  await access(realPath, constants.W_OK);
  if (existing.stats.nlink > 1) return overwrite(realPath, bytes, existing.bytes);
  try {
    await replace(realPath, bytes, existing.stats);
  } catch (error) {
    // A read-only folder, another user's file, or a file that is itself a mount.
    if (!['EACCES', 'EPERM', 'EBUSY', 'EROFS', 'EINVAL'].includes(systemCode(error) ?? '')) throw error;
    await overwrite(realPath, bytes, existing.bytes);
  }
}

function replace(realPath: string, bytes: Buffer, like?: Stats): Promise<void> {
  return replaceFile(realPath, join(dirname(realPath), `.orca-${randomUUID()}.tmp`), async (draft) => {
    const file = await open(draft, 'wx', like ? 0o600 : 0o666);
    try {
      await file.writeFile(bytes);
      await (like && file.chown(like.uid, like.gid));
      await (like && file.chmod(like.mode & 0o7777));
    } finally {
      await file.close();
    }
  });
}

async function overwrite(realPath: string, bytes: Buffer, previous: Buffer): Promise<void> {
  const put = async (content: Buffer): Promise<void> => {
    // Truncating last keeps the old blocks, so the old content fits again on a full disk.
    const file = await open(realPath, constants.O_WRONLY | constants.O_NOFOLLOW);
    try {
      await file.writeFile(content);
      await file.truncate(content.length);
    } finally {
      await file.close();
    }
  };
  try {
    await put(bytes);
  } catch (error) {
    await put(previous);
    throw error;
  }
}
