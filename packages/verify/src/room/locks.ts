import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from '@orca/base/lock';

export type Release = () => Promise<void>;

const POLL_MS = 25;

/** Undefined if someone else holds it, in this process or another. */
export async function tryFileLock(path: string, { shared = false } = {}): Promise<Release | undefined> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const file = await open(path, 'a+', 0o600);
  if (tryLock(file.fd, shared)) return () => file.close();
  await file.close();
  return undefined;
}

export async function withFileLock<Result>(
  path: string,
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  let release = await tryFileLock(path);
  for (; !release; release = await tryFileLock(path)) await sleep(POLL_MS, undefined, { signal });
  return work().finally(release);
}
