// The one record of work that a crash must not leave half done. It is written before the work starts and removed when
// the work ends, and its owner keeps it locked meanwhile. So a record that nobody has locked is work to finish or undo.
import { type FileHandle, open, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { draftBeside, replaceFile } from '@orca/base/files';
import { lockFile, takeLock } from '@orca/base/lock';

export type IntentKind = 'spawn' | 'fork' | 'merge' | 'hand-back' | 'undo' | 'removal';

export interface Intent {
  home: string;
  kind: IntentKind;
  /** The session or batch that the work is for. */
  id: string;
}

export function intentsFolder(home: string): string {
  return join(home, 'runtime', 'intents');
}

export function intentPath({ home, kind, id }: Intent): string {
  return join(intentsFolder(home), `${id}.${kind}`);
}

/** Those under way, and those that were cut short. */
export async function listIntents(home: string): Promise<Intent[]> {
  const names = (await readdir(intentsFolder(home)).catch(() => [])).map((name) => name.split('.'));
  return names.flatMap(([id = '', kind]) => (kind ? { home, id, kind: kind as IntentKind } : []));
}

/** The record appears whole and already locked. It counts as abandoned once the result is closed. */
export async function beginIntent(intent: Intent, details = ''): Promise<FileHandle> {
  const path = intentPath(intent);
  const draft = draftBeside(path);
  // Nobody else knows the draft's name, so its lock is free.
  const record = (await takeLock(draft)) as FileHandle;
  await replaceFile(path, draft, () => record.writeFile(details)).catch(async (error: unknown) => {
    await record.close();
    throw error;
  });
  return record;
}

export function endIntent(intent: Intent): Promise<void> {
  return rm(intentPath(intent), { force: true });
}

/** If `work` throws, the record stays for `finishIntent`, as it would after a crash. */
export async function withIntent<Result>(
  intent: Intent,
  details: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const record = await beginIntent(intent, details);
  try {
    const result = await work();
    await endIntent(intent);
    return result;
  } finally {
    await record.close();
  }
}

/**
 * Runs `finish` if the record is there and abandoned, and then removes it. It is kept for another try if `finish`
 * throws or returns false. An owner that is still at work is waited for up to `waitMs`.
 */
export async function finishIntent(
  intent: Intent,
  finish: (details: string) => Promise<boolean | void>,
  waitMs = 0,
): Promise<void> {
  const record = await open(intentPath(intent), 'r+').catch(ifMissing);
  if (!record) return;
  // A record that has been removed or replaced has no name left.
  const isCurrent = async (): Promise<boolean> => (await record.stat()).nlink > 0;
  try {
    if (!(await lockFile(record, { waitMs })) || !(await isCurrent())) return;
    if ((await finish(await record.readFile('utf8'))) !== false && (await isCurrent())) await endIntent(intent);
  } finally {
    await record.close();
  }
}
