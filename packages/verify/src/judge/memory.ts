// What has been found out about a project's trees, on the disk, so that no process repeats another's run.
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { readJson, writePrivate } from '@orca/base/files';
import type * as z from 'zod';
import { hashOf, type Project } from '../project.ts';

/** A pass can go stale too, as when a toolchain is upgraded. */
export const PASS_MS = 7 * 86_400_000;
/** A failure may be the machine's, such as a database that was down, so it is soon forgotten. */
export const FAILURE_MS = 3_600_000;

export function memoryFolder(store: string): string {
  return join(store, 'verdicts');
}

/** The file for one fact. Whatever in the user's set-up could change a verdict is part of its name. */
export function memoryFile({ store, subfolder, terms, env }: Project, ...fact: unknown[]): string {
  const { timeoutSeconds: _, ...bearing } = terms;
  return join(memoryFolder(store), hashOf([subfolder, bearing, env.PATH, ...fact]));
}

export async function recall<Value>(
  file: string,
  schema: z.ZodType<Value>,
): Promise<{ value: Value; at: number } | undefined> {
  const [value, stats] = await Promise.all([readJson(file, schema), stat(file).catch(ifMissing)]);
  return value === undefined || !stats ? undefined : { value, at: stats.mtimeMs };
}

/** A full disk costs a later run, and not this verdict. */
export async function remember(file: string, value: unknown): Promise<void> {
  await writePrivate(file, JSON.stringify(value), { manyWriters: true }).catch(() => undefined);
}
