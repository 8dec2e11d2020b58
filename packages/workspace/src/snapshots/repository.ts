import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '@orca/base';
import { readPlainFile, stampAt } from '@orca/base/files';
import { commonFolder, findRepository } from '@orca/base/repository';
import { git } from '../git/git.ts';
import { parentsOf, toText } from '../git/names.ts';
import { fields } from '../git/output.ts';

// What snapshots need from the user's own repository. It is only read, and a broken one counts as none.
// The model may have written its config, so git is given the store as its repository and single files from this one.

async function ask(
  args: string[],
  cwd: string,
  env: Environment,
  variables: Record<string, string>,
): Promise<Buffer | undefined> {
  const inert = ['-c', 'core.fsmonitor=', '-c', 'protocol.allow=never', '--no-optional-locks'];
  return (await git([...inert, ...args], { cwd, env, variables, timeoutMs: 20_000 }).catch(() => undefined))?.stdout;
}

/** The folder from which ignore rules count. A workspace that its repository ignores stands alone. */
export async function ignoreRoot(cwd: string, store: string, env: Environment): Promise<string> {
  const top = findRepository(cwd)?.top ?? cwd;
  if (top === cwd || cwd.slice(top.length).split('/').includes('node_modules')) return cwd;
  await writeFile(join(store, 'info/exclude'), localIgnoreRules(top), { encoding: 'latin1', mode: 0o600 });
  return (await ask(['check-ignore', '--no-index', '--', cwd], top, env, { GIT_DIR: store, GIT_WORK_TREE: top }))
    ? cwd
    : top;
}

export async function globalIgnoreFile(store: string, env: Environment): Promise<string | undefined> {
  return (await ask(['config', '--path', 'core.excludesFile'], store, env, { GIT_DIR: store }))?.toString().trim();
}

export function localIgnoreRules(root: string): string {
  const repository = findRepository(root);
  if (repository?.top !== root) return '';
  return readPlainFile(join(commonFolder(repository.gitDir), 'info/exclude'), 'latin1');
}

/** Changes whenever the set of tracked files may have. */
export function indexStamp(folder: string): string {
  const repository = findRepository(folder);
  return repository ? stampAt(join(repository.gitDir, 'index')) : '';
}

export function usesSha256(gitDir: string): boolean {
  return /objectformat\s*=\s*sha256/i.test(readPlainFile(join(gitDir, 'config')));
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
  const repository = findRepository(folder);
  if (!repository || (await realpath(folder).catch(() => undefined)) !== folder) return [];
  const GIT_DIR = usesSha256(commonFolder(repository.gitDir)) ? await sha256Folder(store) : store;
  const variables = { GIT_DIR, GIT_WORK_TREE: repository.top, GIT_INDEX_FILE: join(repository.gitDir, 'index') };
  return fields((await ask(['ls-files', '-z'], folder, env, variables)) ?? Buffer.alloc(0));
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
    const gitDir = findRepository(folder)?.gitDir;
    if (gitDir) paths.push(join(gitDir, 'index'), join(commonFolder(gitDir), 'info/exclude'));
  }
  return paths;
}
