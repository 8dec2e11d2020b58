import { lstat, mkdir, readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Environment } from '@orca/base';
import { git } from '../git/git.ts';
import { parentsOf, splitNames, toText } from '../git/names.ts';

// What snapshots need from the user's own repository. It is only read, and a broken one counts as none.
// The model may have written its config, so git is given the store as its repository and single files from this one.

export const SHA256_SETTING = /objectformat\s*=\s*sha256/i;

/** Empty for anything but a file, since reading a pipe would never end. */
export async function readPlainFile(path: string, encoding: BufferEncoding = 'utf8'): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? readFile(path, encoding).catch(() => '') : '';
}

async function ask(
  args: string[],
  cwd: string,
  env: Environment,
  variables: Record<string, string>,
): Promise<Buffer | undefined> {
  const inert = ['-c', 'core.fsmonitor=', '-c', 'protocol.allow=never', '--no-optional-locks'];
  return (await git([...inert, ...args], { cwd, env, variables, timeoutMs: 20_000 }).catch(() => undefined))?.stdout;
}

export async function findRepository(folder: string): Promise<{ top: string; gitDir: string } | undefined> {
  const dotGit = join(folder, '.git');
  if (!(await lstat(dotGit).catch(() => undefined)))
    return folder === dirname(folder) ? undefined : findRepository(dirname(folder));
  const link = /^gitdir: (.*)/.exec(await readPlainFile(dotGit))?.[1]?.trim();
  return { top: folder, gitDir: link ? resolve(folder, link) : dotGit };
}

/** The git folder that all of a repository's worktrees share. */
export async function commonFolder(gitDir: string): Promise<string> {
  return resolve(gitDir, (await readPlainFile(join(gitDir, 'commondir'))).trim());
}

/** The folder from which ignore rules count. A workspace that its repository ignores stands alone. */
export async function ignoreRoot(cwd: string, store: string, env: Environment): Promise<string> {
  const top = (await findRepository(cwd))?.top ?? cwd;
  if (top === cwd || cwd.slice(top.length).split('/').includes('node_modules')) return cwd;
  await writeFile(join(store, 'info/exclude'), await localIgnoreRules(top), { encoding: 'latin1', mode: 0o600 });
  return (await ask(['check-ignore', '--no-index', '--', cwd], top, env, { GIT_DIR: store, GIT_WORK_TREE: top }))
    ? cwd
    : top;
}

export async function globalIgnoreFile(store: string, env: Environment): Promise<string | undefined> {
  return (await ask(['config', '--path', 'core.excludesFile'], store, env, { GIT_DIR: store }))?.toString().trim();
}

export async function localIgnoreRules(root: string): Promise<string> {
  const repository = await findRepository(root);
  if (repository?.top !== root) return '';
  return readPlainFile(join(await commonFolder(repository.gitDir), 'info/exclude'), 'latin1');
}

/** Changes whenever the set of tracked files may have. */
export async function indexStamp(folder: string): Promise<string | undefined> {
  const repository = await findRepository(folder);
  const stats = repository && (await lstat(join(repository.gitDir, 'index')).catch(() => undefined));
  return stats && `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
}

async function usesSha256(gitDir: string): Promise<boolean> {
  return SHA256_SETTING.test(await readPlainFile(join(gitDir, 'config')));
}

/** Git reads an index only from a repository with the same kind of hash, and the store's is SHA-1. */
async function sha256Folder(store: string): Promise<string> {
  const folder = join(store, 'sha256');
  for (const name of ['objects', 'refs']) await mkdir(join(folder, name), { recursive: true, mode: 0o700 });
  const config = '[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n';
  await writeFile(join(folder, 'config'), config, { mode: 0o600 });
  await writeFile(join(folder, 'HEAD'), 'ref: refs/heads/none\n', { mode: 0o600 });
  return folder;
}

export async function trackedFiles(folder: string, store: string, env: Environment): Promise<string[]> {
  const repository = await findRepository(folder);
  if (!repository || (await realpath(folder).catch(() => undefined)) !== folder) return [];
  const GIT_DIR = (await usesSha256(await commonFolder(repository.gitDir))) ? await sha256Folder(store) : store;
  const variables = { GIT_DIR, GIT_WORK_TREE: repository.top, GIT_INDEX_FILE: join(repository.gitDir, 'index') };
  return splitNames((await ask(['ls-files', '-z'], folder, env, variables)) ?? Buffer.alloc(0));
}

/** The files outside a workspace's own folders that decide which of its files are ignored. */
export async function ruleFiles(
  { cwd, root, prefix, ignoreFile }: Record<'cwd' | 'root' | 'prefix' | 'ignoreFile', string>,
  nested: string[],
): Promise<string[]> {
  const paths = [ignoreFile];
  if (prefix)
    for (const folder of ['', ...parentsOf(prefix).slice(0, -1)]) paths.push(join(root, toText(folder), '.gitignore'));
  for (const folder of [cwd, ...nested.map((name) => join(root, toText(name)))]) {
    const gitDir = (await findRepository(folder))?.gitDir;
    if (gitDir) paths.push(join(gitDir, 'index'), join(await commonFolder(gitDir), 'info/exclude'));
  }
  return paths;
}
