import { createHash } from 'node:crypto';
import { lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { codeOf, ifMissing } from '@orca/base';
import { onDisk, parentsOf } from '../git/names.ts';

/** For a scan, which meets every build product. */
export const MAX_FILE_BYTES = 10 * 2 ** 20;
/** For a file that is named. */
const MAX_NAMED_BYTES = 128 * 2 ** 20;

/** Files are stamped by a clock that is up to one kernel tick behind. */
export const TICK_MS = 10;

export interface Version {
  blob: string;
  /** Permission bits. */
  mode: number | 'symlink';
}

/** `undefined` where there was no file, and `skipped` where there was one that could not be stored. */
export type FileState = Version | 'skipped' | undefined;

export interface FileChange {
  /** Relative to the workspace, as in names.ts. */
  name: string;
  from: FileState;
  to: FileState;
}

export function same(a: FileState, b: FileState): boolean {
  return typeof a === 'object' && typeof b === 'object' ? a.blob === b.blob && a.mode === b.mode : a === b;
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}

export function blobHeader(bytes: Buffer): Buffer {
  return Buffer.from(`blob ${bytes.length}\0`);
}

export function blobOf(bytes: Buffer): string {
  return createHash('sha1').update(blobHeader(bytes)).update(bytes).digest('hex');
}

export function statIfThere(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Undefined on any error, such as a folder that cannot be searched. */
export function statIfReadable(path: Buffer): Stats | undefined {
  try {
    return statIfThere(path);
  } catch {
    return undefined;
  }
}

/** Changes whenever the file does, unless that was within the clock's last tick. */
export function stampOf({ ino, size, ctimeMs }: Stats): string {
  return `${ino} ${size} ${ctimeMs}`;
}

/** A folder counts as no file. */
export function readVersion(path: Buffer): { version: Version; bytes: Buffer } | 'skipped' | undefined {
  const stats = statIfThere(path);
  if (!stats || stats.isDirectory()) return undefined;
  const isLink = stats.isSymbolicLink();
  if (!isLink && (!stats.isFile() || stats.size > MAX_NAMED_BYTES)) return 'skipped';
  let bytes: Buffer;
  try {
    bytes = isLink ? readlinkSync(path, 'buffer') : readFileSync(path);
  } catch (error) {
    // It has only just gone, or a FUSE or network disk still remembered it.
    return ifMissing(error);
  }
  return { version: { blob: blobOf(bytes), mode: isLink ? 'symlink' : stats.mode & 0o7777 }, bytes };
}

/** The first of a name's folders that is now a symlink or a file. */
export function blockerOf(root: string, name: string): string | undefined {
  for (const parent of parentsOf(name)) {
    const stats = statIfReadable(onDisk(root, parent));
    if (!stats) return undefined;
    if (!stats.isDirectory()) return parent;
  }
  return undefined;
}
