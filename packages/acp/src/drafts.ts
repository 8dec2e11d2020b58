// Editors open threads that nobody types in, so a session gets its journal at its first prompt. Until then its folder
// and choices are kept in a draft, from which another process can take it up.
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { ifMissing } from '@orca/base';
import { writePrivate } from '@orca/base/files';
import { MODES } from '@orca/protocol';
import { statePath } from '@orca/runtime';
import type { Choices } from './config-options.ts';

const KEEP_MS = 30 * 86_400_000;

interface Draft extends Choices {
  cwd: string;
}

export async function saveDraft(home: string, id: string, draft: Draft): Promise<void> {
  await writePrivate(statePath(home, 'drafts', id), JSON.stringify(draft));
}

export async function readDraft(home: string, id: string): Promise<Draft | undefined> {
  if (!/^[\da-f]{10}$/.test(id)) return undefined;
  const text = await readFile(statePath(home, 'drafts', id), 'utf8').catch(ifMissing);
  const draft = text ? (JSON.parse(text) as Draft) : undefined;
  return draft && MODES.includes(draft.mode) ? draft : undefined;
}

export function dropDraft(home: string, id: string): Promise<void> {
  return rm(statePath(home, 'drafts', id), { force: true });
}

export async function dropOldDrafts(home: string): Promise<void> {
  for (const name of (await readdir(statePath(home, 'drafts')).catch(ifMissing)) ?? []) {
    const info = await stat(statePath(home, 'drafts', name)).catch(ifMissing);
    if (info && Date.now() - info.mtimeMs > KEEP_MS) await dropDraft(home, name);
  }
}
