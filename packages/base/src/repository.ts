// Finds a git repository by reading files. No process starts, so it is quick and obeys no config that a model wrote.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readPlainFile } from './files.ts';

const MAX_POINTER_BYTES = 1 << 20;

/** The nearest checkout at or above `folder`: its top folder, and the git folder that its `.git` is or names. */
export function findRepository(folder: string): { top: string; gitDir: string } | undefined {
  const dotGit = join(folder, '.git');
  if (!existsSync(dotGit)) return folder === dirname(folder) ? undefined : findRepository(dirname(folder));
  const named = /^gitdir: (.+)/.exec(readPlainFile(dotGit, 'utf8', MAX_POINTER_BYTES))?.[1]?.trim();
  return { top: folder, gitDir: named ? resolve(folder, named) : dotGit };
}

/** The git folder that all of a repository's worktrees share. */
export function commonFolder(gitDir: string): string {
  return resolve(gitDir, readPlainFile(join(gitDir, 'commondir'), 'utf8', MAX_POINTER_BYTES).trim());
}
