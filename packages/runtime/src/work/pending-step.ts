// What a session is about to do to its files, written before it does so. It lies beside the journal rather than in
// it, since most steps change nothing and a fork must not inherit one that is under way.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, OrcaError, parseJson } from '@orca/base';
import { writePrivate, writePrivateSync } from '@orca/base/files';
import type * as z from 'zod';
import { sessionFolder } from '../journal/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { pendingStepSchema } from './pending-step-schema.ts';

export type PendingStep = z.output<typeof pendingStepSchema>;
export type PendingToolStep = Extract<PendingStep, { kind: 'step' }>;

function pendingStepPath(home: string, id: string): string {
  return join(sessionFolder(home, id), 'intent.json');
}

export function hasPendingStep(home: string, id: string): boolean {
  return existsSync(pendingStepPath(home, id));
}

/** The note survives a killed process. A `durable` one is forced to the disk, and so survives a power cut too. */
export async function writePendingStep(home: string, id: string, intent: PendingStep, durable: boolean): Promise<void> {
  const path = pendingStepPath(home, id);
  try {
    if (durable) await writePrivate(path, JSON.stringify(intent), { flush: true });
    else writePrivateSync(path, JSON.stringify(intent));
  } catch (error) {
    throw new OrcaError(`Cannot write ${path}: ${messageOf(error)}.`);
  }
}

export function clearPendingStep(home: string, id: string): void {
  rmSync(pendingStepPath(home, id), { force: true });
}

/** Undefined if there is no note, or the journal already records how that step ended. */
export async function readPendingStep(home: string, id: string, { changes }: Ledger): Promise<PendingStep | undefined> {
  if (!hasPendingStep(home, id)) return undefined;
  const { pendingStepSchema } = await import('./pending-step-schema.ts');
  // Only a power cut leaves one torn.
  const { data } = pendingStepSchema.safeParse(parseJson(readFileSync(pendingStepPath(home, id), 'utf8')));
  if (data?.epoch === changes.epoch) return data;
  clearPendingStep(home, id);
  return undefined;
}

/** The user can mend this, so the intent is kept for the next command. Git's errors carry no code. */
export function isDiskFull(error: unknown): boolean {
  return /ENOSPC|EDQUOT|No space left|quota exceeded|out of diskspace/i.test(messageOf(error));
}
