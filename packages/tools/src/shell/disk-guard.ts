// Stops a command that is filling a disk while there is still room for other sessions and for the journals.
// A quota would need root, so this polls the free space, and asks Linux who has been writing once it runs low.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statfsSync } from 'node:fs';

const RESERVE_BYTES = 2 ** 30;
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
  inMemory: boolean;
}

function diskAt(folder: string): Disk | undefined {
  try {
    const { bavail, bsize, type } = statfsSync(folder);
    return { folder, freeBytes: bavail * bsize, inMemory: type === TMPFS };
  } catch {
    return undefined;
  }
}

function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** The processes in the session that `leader` began, and their descendants. */
function processesOf(leader: number): Set<number> {
  const found = new Set<number>();
  const children = new Map<number, number[]>();
  for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
    const stat = readProcess(pid, 'stat');
    const [, parent = 0, , session] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
    if (session === leader) found.add(pid);
    else if (!children.get(parent)?.push(pid)) children.set(parent, [pid]);
  }
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return found;
}

/** A process's count includes the children that it has waited for. A tmpfs shows only in the count of all writes. */
function writtenBy(pids: Set<number>, { inMemory }: Disk): number {
  const field = inMemory ? /^wchar: (\d+)/m : /^write_bytes: (\d+)/m;
  return [...pids].reduce((sum, pid) => sum + Number(field.exec(readProcess(pid, 'io'))?.[1] ?? 0), 0);
}

/**
 * Watches the disks that hold `folders` for the command whose first process is `leader`, and returns a function that
 * ends the watch. A disk is low under 1 GiB or, if that is less, half of what was free when the command began.
 */
export function guardDisks(folders: string[], leader: number, onKilled: (why: string) => void): () => void {
  if (process.platform !== 'linux') return () => {};
  const atStart = folders.flatMap((folder) => diskAt(folder) ?? []);
  let timer: NodeJS.Timeout | undefined;

  function poll(): void {
    let waitMs = MAX_POLL_MS;
    for (const start of atStart) {
      const disk = diskAt(start.folder) ?? start;
      const { folder, freeBytes } = disk;
      const low = Math.min(RESERVE_BYTES, start.freeBytes / 2);
      if (freeBytes >= low) {
        waitMs = Math.min(waitMs, Math.max(MIN_POLL_MS, (freeBytes - low) / FASTEST_BYTES_PER_MS));
        continue;
      }
      const pids = processesOf(leader);
      const writtenBytes = writtenBy(pids, disk);
      // The one that wrote half is stopped first. If the disk goes on filling, several must share the blame.
      const share = Math.max(LEAST_SHARE, freeBytes / low / 2);
      if (writtenBytes >= share * (start.freeBytes - freeBytes)) {
        for (const pid of [-leader, ...pids]) kill(pid);
        return onKilled(
          `it had written ${megabytes(writtenBytes)}, and the disk of ${folder} had only ${megabytes(freeBytes)} left`,
        );
      }
      waitMs = Math.min(waitMs, LOW_POLL_MS);
    }
    timer = setTimeout(poll, waitMs).unref();
  }
  poll();
  return () => clearTimeout(timer);
}

/** Gives back the room that was taken in a session's temporary folder. `find` follows no link that a command plants. */
export function removeWrittenSince(folder: string, sinceMs: number): Promise<void> {
  const args = [folder, '-xdev', '-type', 'f', '-newerct', `@${(sinceMs - CLOCK_TICK_MS) / 1000}`, '-delete'];
  return new Promise((resolve) => execFile('find', args, { env: { PATH: '/usr/bin:/bin' } }, () => resolve()));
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
