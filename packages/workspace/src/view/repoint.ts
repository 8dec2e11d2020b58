// Without a view, whatever names the user's checkout must name the session's copy, or the wrong code gets tested.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { chmod, readFile, readlink, rm, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Environment, isInside } from '@orca/base';
import { pathsIn } from '@orca/base/files';
import { toName } from '../git/names.ts';
import type { Worktree } from '../repository/worktree.ts';
import { replaceFolder } from './paths.ts';

const MAX_LISTING_BYTES = 64 * 2 ** 20;
const EDITABLE = /\.(?:pth|egg-link)$|^__editable__.*_finder\.py$/;

async function find(program: string, args: string[], env: Environment): Promise<string[]> {
  const options = { env: { PATH: env.PATH, LC_ALL: 'C' }, maxBuffer: MAX_LISTING_BYTES };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error: { code?: unknown }) => {
    // This is how grep says that it found nothing.
    if (program === 'grep' && error.code === 1) return { stdout: '' };
    throw error;
  });
  return stdout.split('\0').slice(0, -1);
}

/** Rewrites the text files and links of a copy: a virtual environment's scripts, editable installs, CMake's cache. */
export async function repointFiles(
  copy: string,
  { repository, path }: Pick<Worktree, 'repository' | 'path'>,
  env: Environment,
): Promise<void> {
  const links = await find('find', [copy, '-type', 'l', '-lname', '/*', '-print0'], env);
  for (const link of links) {
    const target = await readlink(link);
    if (!isInside(repository, target)) continue;
    await rm(link);
    await symlink(replaceFolder(target, repository, path), link);
  }
  if (await readlink(copy).catch(() => undefined)) return;
  for (const file of await find('grep', ['-rlIF', '--null', '-D', 'skip', '-e', repository, copy], env)) {
    const { mode, atime, mtime } = await stat(file);
    const text = replaceFolder(await readFile(file, 'latin1'), toName(repository), toName(path));
    await chmod(file, mode | 0o200);
    await writeFile(file, text, 'latin1');
    await chmod(file, mode);
    await utimes(file, atime, mtime);
  }
}

/** The source folders in the checkout that a Python outside it has installed as editable. */
function editableSources(repository: string, env: Environment, userHome: string): string[] {
  const prefixes = [...(env.PATH ?? '').split(':').map(dirname), env.VIRTUAL_ENV, join(userHome, '.local')];
  const files = [...new Set(prefixes)]
    .flatMap((prefix) => (prefix && !isInside(repository, prefix) ? pathsIn(join(prefix, 'lib')) : []))
    .filter((folder) => basename(folder).startsWith('python'))
    .flatMap((folder) => ['site-packages', 'dist-packages'].flatMap((name) => pathsIn(join(folder, name))))
    .filter((file) => EDITABLE.test(basename(file)) && statSync(file, { throwIfNoEntry: false })?.isFile());
  const sources = files.flatMap((file) => {
    const text = readFileSync(file, 'utf8');
    // A finder maps each package to its own folder, and a .pth file lists the folders that hold packages.
    const named = file.endsWith('.py')
      ? [...text.matchAll(/: '(\/[^']+)'/g)].map(([, each = '']) => dirname(each))
      : [];
    return [...named, ...text.split(/\r?\n/)].filter((line) => isInside(repository, line) && existsSync(line));
  });
  return [...new Set(sources)];
}

/** The variables that must change, such as PATH when the user's virtual environment is active. */
export function repointVariables({ repository, path }: Worktree, env: Environment, userHome: string): Environment {
  // In a home folder that is a repository, most paths name tools and not sources.
  if (isInside(repository, userHome)) return {};
  const pythonPath = [env.PYTHONPATH, ...editableSources(repository, env, userHome)].filter(Boolean).join(':');
  const moved = Object.entries({ ...env, PYTHONPATH: pythonPath }).flatMap(([name, value]) => {
    if (!value) return [];
    const next = replaceFolder(value, repository, path);
    return next === value || name === 'ORCA_HOME' ? [] : [[name, next]];
  });
  return Object.fromEntries(moved);
}
