// A trusted folder has a marker file: its path, a digest of each hook and server that the user was shown, and a line
// of JSON with the settings that they were shown.
import { existsSync, realpathSync } from 'node:fs';
import { readFile, rm, stat } from 'node:fs/promises';
import { sha256, writePrivate } from '@orca/base/files';
import { statePath } from './home.ts';

export interface Trust {
  digests: string[];
  /** By dotted key. Missing from the markers of earlier releases. */
  config?: Record<string, unknown>;
  givenMs: number;
}

/** One file per folder, so that no two commands ever rewrite a shared list. */
export function trustMarker(home: string, folder: string): string {
  return statePath(home, 'trusted', sha256(existsSync(folder) ? realpathSync.native(folder) : folder));
}

export function digestOf(definition: unknown): string {
  return sha256(JSON.stringify(definition));
}

export function isTrusted(home: string, folder: string): boolean {
  return existsSync(trustMarker(home, folder));
}

/** A marker that cannot be read trusts nothing. */
export async function readTrust(home: string, folder: string): Promise<Trust | undefined> {
  const path = trustMarker(home, folder);
  try {
    const [text, { mtimeMs }] = await Promise.all([readFile(path, 'utf8'), stat(path)]);
    const [, config] = /\n(\{[^\n]*)/.exec(text) ?? [];
    return { digests: text.match(/^[\da-f]{64}$/gm) ?? [], config: config && JSON.parse(config), givenMs: mtimeMs };
  } catch {
    return undefined;
  }
}

export async function trustedDigests(home: string, folder: string): Promise<Set<string>> {
  return new Set((await readTrust(home, folder))?.digests);
}

/** With no `trust`, takes it back. */
export async function writeTrust(home: string, folder: string, trust?: Omit<Trust, 'givenMs'>): Promise<void> {
  const path = trustMarker(home, folder);
  if (!trust) return rm(path, { force: true });
  const lines = [folder, ...trust.digests, JSON.stringify(trust.config)];
  await writePrivate(path, `${lines.join('\n')}\n`, { manyWriters: true });
}
