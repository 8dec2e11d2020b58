// File locks. The kernel holds them and drops them with the descriptor, so a killed process leaves none behind.
import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifMissing, OrcaError } from './errors.ts';
import { KeyedQueue } from './queue.ts';

interface LockOptions {
  shared?: boolean;
  /** How long to wait for whoever holds it, in this process or another. By default, not at all. */
  waitMs?: number;
  signal?: AbortSignal;
}

let native: { tryLock(fd: number, options: { shared: boolean }): boolean } | undefined;

/** Locks a file that is already open. False if somebody else still holds it after `waitMs`. */
export async function lockFile(
  file: FileHandle,
  { shared = false, waitMs = 0, signal }: LockOptions = {},
): Promise<boolean> {
  native ??= createRequire(import.meta.url)('fs-native-extensions') as NonNullable<typeof native>;
  const deadline = Date.now() + waitMs;
  while (!native.tryLock(file.fd, { shared })) {
    if (Date.now() >= deadline) return false;
    await sleep(10, undefined, { signal });
  }
  return true;
}

/** Locks `path`, which is made if it is missing, until the result is closed. Undefined if somebody else holds it. */
export async function takeLock(path: string, options?: LockOptions): Promise<FileHandle | undefined> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const file = await open(path, 'a+', 0o600);
  let locked = false;
  try {
    locked = await lockFile(file, options);
    return locked ? file : undefined;
  } finally {
    if (!locked) await file.close();
  }
}

export async function isLocked(path: string): Promise<boolean> {
  const file = await open(path, 'r').catch(ifMissing);
  return file !== undefined && !(await lockFile(file, { shared: true }).finally(() => file.close()));
}

const turns = new KeyedQueue();

/**
 * Runs `work` under the lock, for which it waits `waitMs` or else for ever. `name` is what the error calls the thing
 * that is held. Callers in one process take turns in order, but for one with a `signal`, which must be free to leave.
 */
export function withLock<Result>(
  path: string,
  { waitMs = Infinity, signal, name = path }: Omit<LockOptions, 'shared'> & { name?: string },
  work: () => Promise<Result>,
): Promise<Result> {
  async function run(): Promise<Result> {
    const lock = await takeLock(path, { waitMs, signal });
    if (!lock) throw new OrcaError(`Another Orca process has held ${name} for too long. Try again later.`);
    return work().finally(() => lock.close());
  }
  return signal ? run() : turns.run(path, run);
}
