// The hosts that the user allowed for a project with "always": a file for each project, with a host on each line.
import { appendFileSync, mkdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { sha256 } from '@orca/base/files';
import { readUserFile } from './file.ts';
import { statePath } from './home.ts';

/** `project` is the real path of its root. */
export function hostsFile(home: string, project: string): string {
  const hash = sha256(project, 16);
  return statePath(home, 'hosts', `${basename(project).slice(0, 40)}-${hash}.txt`);
}

/** A file that cannot be read allows nothing. */
export function rememberedHosts(file: string): string[] {
  try {
    return [...new Set(readUserFile(file, 1 << 20)?.match(/\S+/g))];
  } catch {
    return [];
  }
}

/** One append, so that two processes never lose each other's hosts. */
export function rememberHosts(file: string, hosts: string[]): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // An editor may have left the last line open.
  appendFileSync(file, `\n${hosts.join('\n')}\n`, { mode: 0o600 });
}
