// The settings that name files, as sessions and clean rooms both read them.
import { join, resolve } from 'node:path';
import type { Environment } from '@orca/base';
import { readUserFile } from '../config/file.ts';
import { userHome } from '../config/home.ts';
import type { Settings } from '../config/settings.ts';

const MAX_INCLUDE_BYTES = 256 << 10;

export function configuredPaths(paths: string[], cwd: string, env: Environment): string[] {
  const expand = (path: string): string => path.replace(/^~(?=\/|$)/, () => userHome(env));
  return paths.map((path) => resolve(cwd, expand(path)));
}

/** `[worktree] copy`, and the lines of the checkout's `.worktreeinclude`. */
export function copyPatterns(checkout: string, settings: Settings): string[] {
  const lines = (readUserFile(join(checkout, '.worktreeinclude'), MAX_INCLUDE_BYTES) ?? '').split('\n');
  return [...settings.worktree.copy, ...lines.map((line) => line.trim()).filter((line) => /^[^#]/.test(line))];
}
