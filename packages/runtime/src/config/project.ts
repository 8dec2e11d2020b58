import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findRepository } from '@orca/base/repository';
import { orcaHome, userHome } from './home.ts';
import type { Environment } from '@orca/base';

/** The folders from the repository's root down to this one. Outside a repository, this one alone. */
export function downFromRoot(folder: string, top = findRepository(folder)?.top ?? folder): string[] {
  return folder === top ? [folder] : [...downFromRoot(dirname(folder), top), folder];
}

/** The nearest folder at or above `cwd` with a project file, not looking past the repository's root. */
export function projectRoot(cwd: string, env: Environment): string {
  const top = findRepository(cwd)?.top;
  for (let folder = cwd; ; folder = dirname(folder)) {
    const isHome = join(folder, '.orca') === orcaHome(env) || folder === userHome(env);
    if (isHome || folder === dirname(folder)) return cwd;
    if (folder === top || existsSync(join(folder, '.orca', 'config.toml'))) return folder;
  }
}

/** Where a project that has moved is looked for. Undefined if the current folder has been removed. */
export function currentFolder(): string | undefined {
  try {
    return process.cwd();
  } catch {
    return undefined;
  }
}
