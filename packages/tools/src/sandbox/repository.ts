import { dirname, join, resolve } from 'node:path';
import { readPlainFile } from '@orca/base/files';
import { findRepository } from '@orca/base/repository';
import { resolveRealPath } from '../files/paths.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** What git would run or obey, in a git folder. `worktrees` holds the same for other checkouts. */
const CONTROLS = ['hooks', 'config', 'config.worktree', 'commondir', 'modules', 'worktrees'];

export interface RepositoryAccess {
  /** The checkout's top folder and its git folders. */
  readable: string[];
  /** What a commit has to write. */
  writable: string[];
  /** What decides which programs git runs. These may not exist. */
  controls: string[];
}

const text = (path: string): string => readPlainFile(path, 'utf8', MAX_FILE_BYTES).trim();

/** The values of a key in a git config file, in any section. */
function settings(file: string, key: string): string[] {
  const lines = text(file).matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"#;\\r\\n]+)`, 'gim'));
  return [...lines].map(([, value = '']) => value.trim());
}

export const controlsOf = (gitDir: string): string[] => CONTROLS.map((name) => join(gitDir, name));

/** Hook folders, included config files and submodules' `.git` files: controls that live among ordinary files. */
function namedControls(top: string, common: string, home: string): string[] {
  const config = join(common, 'config');
  const from = (base: string) => (path: string) =>
    resolve(
      base,
      path.replace(/^~(?=\/)/, () => home),
    );
  return [
    ...settings(config, 'hooksPath')
      .map(from(top))
      .filter((folder) => folder !== top),
    ...settings(config, 'path').map(from(common)),
    ...settings(join(top, '.gitmodules'), 'path').map((path) => join(top, path, '.git')),
  ];
}

async function describe(top: string, gitDir: string, home: string): Promise<RepositoryAccess> {
  const commonPath = text(join(gitDir, 'commondir'));
  const common = commonPath ? await resolveRealPath(gitDir, commonPath) : gitDir;
  const named = namedControls(top, common, home);
  // Packs hold nearly all of a repository's history, and are too large to keep a copy of for undo.
  const controls = [...controlsOf(gitDir), ...named, join(common, 'objects', 'pack')];
  // A `.git` file can name any folder, so that folder has to name this checkout in return.
  const unproven = { readable: [], writable: [], controls };
  if (common === gitDir) {
    const [checkout = '..'] = settings(join(gitDir, 'config'), 'worktree');
    const proven = gitDir === join(top, '.git') || resolve(gitDir, checkout) === top;
    return proven ? { readable: [top, gitDir], writable: [gitDir], controls } : unproven;
  }

  const back = await resolveRealPath(gitDir, text(join(gitDir, 'gitdir')));
  if (dirname(gitDir) !== join(common, 'worktrees') || back !== join(top, '.git')) return unproven;
  return {
    readable: [top, common],
    writable: [gitDir, join(common, 'objects')],
    controls: [...controls, join(gitDir, 'gitdir')],
  };
}

/** A `.git` with no `HEAD` is passed over, as git passes over it. */
export async function repositoryAccess(folder: string, home: string): Promise<RepositoryAccess | undefined> {
  const found = findRepository(folder);
  if (!found) return undefined;
  const { top } = found;
  const gitDir = await resolveRealPath(top, found.gitDir);
  if (text(join(gitDir, 'HEAD'))) return describe(top, gitDir, home);
  return dirname(top) === top ? undefined : repositoryAccess(dirname(top), home);
}
