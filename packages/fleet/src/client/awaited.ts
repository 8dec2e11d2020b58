// As in a shell, a bare `orca wait` reports each background turn once, even one that ended before it began.
import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sessionFolder } from '@orca/runtime';
import { batchFolder, isBatch } from '../batch/store.ts';

function markPath(home: string, id: string): string {
  return join((isBatch(home, id) ? batchFolder : sessionFolder)(home, id), 'unreported');
}

/** Errors are ignored, because the turn has started whether or not this marker is written. */
export async function markUnreported(home: string, id: string): Promise<void> {
  await writeFile(markPath(home, id), '', { mode: 0o600 }).catch(() => undefined);
}

export function markReported(home: string, id: string): Promise<void> {
  return rm(markPath(home, id), { force: true });
}

export function isUnreported(home: string, id: string): boolean {
  return existsSync(markPath(home, id));
}
