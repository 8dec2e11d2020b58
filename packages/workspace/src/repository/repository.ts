// The user's repository. All of Orca's git runs on this one's configuration, and never on a session's.
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { sha256 } from '@orca/base/files';
import { withLock } from '@orca/base/lock';
import { exitCodeOf, git, type GitOptions } from '../git/git.ts';
import { joinNames, toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { remembered } from './answers.ts';
import { exists, stateFolder } from './folders.ts';
import { readNotes } from './notes.ts';
import type { Worktree } from './worktree.ts';

/** Output is Latin-1, as in names.ts, so that any file name survives. */
export type Git = (args: string[], options?: Pick<GitOptions, 'input' | 'variables'>) => Promise<string>;

export interface Repository {
  git: Git;
  /** The user's checkout. If the repository has none left, this is `common`. */
  folder: string;
  /** The git folder that all its worktrees share. */
  common: string;
  /** The checkout's own git folder. */
  gitDir: string;
  env: Environment;
}

const LOCK_WAIT_MS = 10 * 60_000;
/** A pipe left among a session's files would otherwise hold git for ever. */
export const GIT_TIMEOUT_MS = 10 * 60_000;
/** A hook or a monitor may be a relative path, and so a file that the model wrote. */
const INERT = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'submodule.recurse=false',
  'maintenance.auto=false',
  'core.quotePath=false',
];

/** An index that is named in `variables` must be Orca's own, and never the user's. */
export function gitIn(cwd: string, env: Environment, settings: Record<string, string> = {}): Git {
  const flags = ['--no-optional-locks', ...INERT.flatMap((setting) => ['-c', setting])];
  return (args, { input, variables } = {}) => {
    const options = { cwd, env, input, variables, settings, timeoutMs: GIT_TIMEOUT_MS, ownsIndex: true };
    const ask = async (): Promise<string> => (await git([...flags, ...args], options)).stdout.toString('latin1');
    return variables ? ask() : remembered(args, cwd, env, ask);
  };
}

/** For `.catch()`: git answers "no" with status 1, and any other failure stays one. */
export function ifNo(error: unknown): undefined {
  if (exitCodeOf(error) === 1) return undefined;
  throw error;
}

/** The same git, on an index of Orca's own. */
export function onIndex(run: Git, index: string, variables: Record<string, string> = {}): Git {
  return (args, options) => run(args, { ...options, variables: { GIT_INDEX_FILE: index, ...variables } });
}

/** Those of `names` that a rule ignores. `./` keeps a leading colon from being read as pathspec magic. */
export async function ignoredAmong(run: Git, names: string[], flags: string[] = []): Promise<string[]> {
  if (names.length === 0) return [];
  const input = joinNames(names.map((name) => `./${name}`));
  const answer = await run([...flags, 'check-ignore', '--no-index', '-z', '--stdin'], { input }).catch(ifNo);
  return fields(answer ?? '').map((name) => name.slice(2));
}

export async function commitOf(run: Git, name: string): Promise<string | undefined> {
  return (await run(['rev-parse', '--verify', '--quiet', `${name}^{commit}`]).catch(ifNo))?.trim();
}

export async function treeOf(run: Git, commit: string): Promise<string> {
  return (await run(['rev-parse', `${commit}^{tree}`])).trim();
}

export async function isAncestor(run: Git, older: string, newer: string): Promise<boolean> {
  return older === newer || (await run(['merge-base', '--is-ancestor', older, newer]).catch(ifNo)) !== undefined;
}

/** The repository whose checkout holds `cwd`. */
export async function repositoryAt(cwd: string, env: Environment): Promise<Repository> {
  const found = await gitIn(cwd, env)(['rev-parse', '--show-toplevel', '--git-common-dir', '--absolute-git-dir']);
  const [top = '', shared = '', gitDir = ''] = toText(found).split('\n');
  const [folder, common] = [await realpath(top), await realpath(resolve(await realpath(cwd), shared))];
  return { git: gitIn(folder, env), folder, common, gitDir, env };
}

/** If the session came from a linked worktree that is now removed, the main checkout takes its place. */
export async function openRepository(worktree: Worktree, env: Environment): Promise<Repository> {
  const { common, movedTo } = await readNotes(worktree);
  // Nearly always, it is an ordinary checkout that is still where it was, and git need not be asked.
  const { repository: top } = worktree;
  if (!movedTo && common === join(top, '.git') && (await isPlainFolder(common)))
    return { git: gitIn(top, env), folder: top, common, gitDir: common, env };
  for (const checkout of [movedTo, worktree.repository])
    if (checkout && checkout !== worktree.path && (await exists(join(checkout, '.git'))))
      return repositoryAt(checkout, env);
  if (!common || !(await exists(join(common, 'HEAD'))))
    throw new OrcaError(
      `The repository ${worktree.repository} is gone. If you moved it or cloned it again, run this command there.`,
    );
  const folder = basename(common) === '.git' ? dirname(common) : common;
  return { git: gitIn(folder, env), folder, common, gitDir: common, env };
}

async function isPlainFolder(gitDir: string): Promise<boolean> {
  return (await realpath(gitDir).catch(() => '')) === gitDir && exists(join(gitDir, 'HEAD'));
}

/** Runs `work` while no other Orca process of this home works on the git folder `key`. */
export function withRepositoryLock<Result>(
  worktree: Pick<Worktree, 'path'>,
  key: string,
  work: () => Promise<Result>,
): Promise<Result> {
  return withLock(join(stateFolder(worktree, 'locks'), sha256(key, 16)), { waitMs: LOCK_WAIT_MS, name: key }, work);
}

/** Undefined if the commits share no history. */
export async function mergeBase(run: Git, ...commits: string[]): Promise<string | undefined> {
  return (await run(['merge-base', ...commits]).catch(ifNo))?.trim();
}
