// Stops a command that is filling a disk while there is still room for other sessions and for the journals.
// A quota would need root, so this polls the free space, and asks Linux who has been writing once it runs low.
import { execFile } from 'node:child_process';
import { statfsSync } from 'node:fs';
import { readProcess } from '../sandbox/look.ts';
import { processesOf } from './processes.ts';

const RESERVE_BYTES = 2 ** 30;
/** A disk also runs out of inodes, of which every file takes one, however small. */
const RESERVE_INODES = 500_000;
const FASTEST_INODES_PER_MS = 1000;
/** Faster than a disk or a tmpfs takes data, so that the reserve cannot go between two polls. */
const FASTEST_BYTES_PER_MS = 4 * 2 ** 20;
const [MIN_POLL_MS, MAX_POLL_MS] = [5, 1000];
/** While someone else fills the disk, each poll reads all of /proc. */
const LOW_POLL_MS = 50;
const LEAST_SHARE = 0.05;
const CLOCK_TICK_MS = 10;
const TMPFS = 0x1021994;

interface Disk {
  folder: string;
  freeBytes: number;
  /** Infinite on a disk that makes them as needed. */
  freeInodes: number;
  inMemory: boolean;
}

function diskAt(folder: string): Disk | undefined {
  try {
    const { bavail, bsize, type, files, ffree } = statfsSync(folder);
    return { folder, freeBytes: bavail * bsize, freeInodes: files > 0 ? ffree : Infinity, inMemory: type === TMPFS };
  } catch {
    return undefined;
  }
}

/** A process's count includes the children that it has waited for. A tmpfs shows only in the count of all writes. */
function writtenBy(pids: number[], { inMemory }: Disk): number {
  const field = inMemory ? /^wchar: (\d+)/m : /^write_bytes: (\d+)/m;
  return pids.reduce((sum, pid) => sum + Number(field.exec(readProcess(pid, 'io'))?.[1] ?? 0), 0);
}

/** Linux does not say who made a file, so this counts those in the command's folders that are newer than it. */
function filesMadeSince(folders: string[], sinceMs: number): Promise<number> {
  return find([...new Set(folders), '-xdev', ...newerThan(sinceMs), '-printf', '.']).then(({ length }) => length);
}

function newerThan(ms: number): string[] {
  return ['-newerct', `@${(ms - CLOCK_TICK_MS) / 1000}`];
}

function find(args: string[]): Promise<string> {
  const options = { env: { PATH: '/usr/bin:/bin' }, maxBuffer: 2 ** 28 };
  return new Promise((resolve) => execFile('find', args, options, (_, stdout) => resolve(stdout)));
}

/** The one that took half is stopped first. If the disk goes on filling, several must share the blame. */
function isToBlame(taken: number, atStart: number, left: number, low: number): boolean {
  return taken >= Math.max(LEAST_SHARE, left / low / 2) * (atStart - left);
}

/**
 * Watches the disks that hold `folders` for the command whose first process is `leader`, and returns a function that
 * ends the watch. A disk is low under its reserve or, if that is less, half of what was free when the command began.
 */
export function guardDisks(
  folders: string[],
  leader: number,
  confined: boolean,
  onKilled: (why: string) => void,
): () => void {
  if (process.platform !== 'linux') return () => {};
  const atStart = folders.flatMap((folder) => diskAt(folder) ?? []);
  const startedAt = Date.now();
  const processes = (): number[] => [...processesOf(leader, confined).keys()];
  let timer: NodeJS.Timeout | undefined;
  let ended = false;

  /** Resolves to why the command must be stopped, or else to how long the disk can go unwatched. */
  async function check(start: Disk): Promise<string | number> {
    const disk = diskAt(start.folder) ?? start;
    const { folder, freeBytes, freeInodes } = disk;
    const lowBytes = Math.min(RESERVE_BYTES, start.freeBytes / 2);
    const lowInodes = Math.min(RESERVE_INODES, start.freeInodes / 2);
    if (freeBytes < lowBytes) {
      const written = writtenBy(processes(), disk);
      if (!isToBlame(written, start.freeBytes, freeBytes, lowBytes)) return LOW_POLL_MS;
      return `it had written ${megabytes(written)}, and the disk of ${folder} had only ${megabytes(freeBytes)} left`;
    }
    if (freeInodes < lowInodes) {
      const made = await filesMadeSince(folders, startedAt);
      // Counting is too costly to repeat at once.
      if (!isToBlame(made, start.freeInodes, freeInodes, lowInodes)) return MAX_POLL_MS;
      return `it had made ${made.toLocaleString('en')} files, and the disk of ${folder} had inodes for only ${freeInodes.toLocaleString('en')} more`;
    }
    return Math.min((freeBytes - lowBytes) / FASTEST_BYTES_PER_MS, (freeInodes - lowInodes) / FASTEST_INODES_PER_MS);
  }

  async function poll(): Promise<void> {
    let waitMs = MAX_POLL_MS;
    for (const start of atStart) {
      const found = await check(start);
      if (ended) return;
      if (typeof found === 'string') {
        for (const pid of [-leader, ...processes()]) kill(pid);
        return onKilled(found);
      }
      waitMs = Math.min(waitMs, Math.max(MIN_POLL_MS, found));
    }
    timer = setTimeout(() => void poll(), waitMs).unref();
  }
  void poll();
  return () => {
    ended = true;
    clearTimeout(timer);
  };
}

/** Gives back the room that was taken in a session's temporary folder. `find` follows no link that a command plants. */
export async function removeWrittenSince(folder: string, sinceMs: number): Promise<void> {
  const removable = ['(', '!', '-type', 'd', '-o', '-empty', ')'];
  await find([folder, '-mindepth', '1', '-xdev', ...newerThan(sinceMs), ...removable, '-delete']);
}

function megabytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString('en')} MB`;
}

function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended.
  }
}
