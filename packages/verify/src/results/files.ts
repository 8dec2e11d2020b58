// Reads what a run left behind. The code under test wrote it, so a file may be a link, a pipe or enormous.
import { constants, existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, isAbsolute, join } from 'node:path';

export const MAX_FILE_BYTES = 64 << 20;

export interface RunFile {
  text: string;
  /** The file is longer than the limit, and `text` is its start. */
  isCut: boolean;
  modifiedMs: number;
}

/** Undefined for anything but a regular file. */
export async function readRunFile(path: string, maxBytes: number): Promise<RunFile | undefined> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = await open(path, flags).catch(() => undefined);
  if (!file) return undefined;
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return undefined;
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(stats.size, maxBytes)));
    const text = new TextDecoder().decode(buffer.subarray(0, bytesRead));
    return { text, isCut: stats.size > maxBytes, modifiedMs: stats.mtimeMs };
  } finally {
    await file.close();
  }
}

/** A command may see its folder at another path than `root`, so this finds the longest end of `path` that is there. */
export function projectPath(root: string, path: string): string {
  if (!isAbsolute(path)) return path;
  const parts = path.split('/').filter(Boolean);
  const start = parts.findIndex((_, index) => existsSync(join(root, ...parts.slice(index))));
  return start < 0 ? basename(path) : parts.slice(start).join('/');
}
