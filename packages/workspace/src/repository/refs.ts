// A session's refs in the user's repository. Those under `refs/orca/ID/` keep `git gc` from collecting what the
// session borrows, whatever the user does to its branch.
import { idOf } from './folders.ts';
import { parseRefs } from './git-folder.ts';
import { streamGit } from '../git/git.ts';
import type { Git, Repository } from './repository.ts';
import type { Worktree } from './worktree.ts';

export interface Refs {
  /** The commit of the session's branch. */
  tip?: string;
  base?: string;
  /** The last checkpoint, which is `tip` unless the user has moved the branch. */
  checkpoint?: string;
  /** The session's own commit at that checkpoint. */
  head?: string;
  /** The last merge that was tried, which is on no branch. */
  candidate?: string;
}

type Named = Pick<Worktree, 'path' | 'branch'>;
const KEYS = ['tip', 'base', 'checkpoint', 'head', 'candidate'] as const;

/** The second is for a repository with a branch named `orca`, beneath which git allows no other. */
export function branchesFor(id: string): [string, string] {
  return [`orca/${id}/work`, `orca-${id}-work`];
}

function nameOf(worktree: Named, key: keyof Refs): string {
  return key === 'tip' ? `refs/heads/${worktree.branch}` : `refs/orca/${idOf(worktree)}/${key}`;
}

export async function readRefs(git: Git, worktree: Named): Promise<Refs & { checkedOut: boolean }> {
  const format = '--format=%(objectname) %(refname)%0a%(worktreepath)';
  const output = await git(['for-each-ref', format, ...KEYS.map((key) => nameOf(worktree, key))]);
  const found = parseRefs(output);
  const refs: Refs = Object.fromEntries(KEYS.map((key) => [key, found.get(nameOf(worktree, key))]));
  return { ...refs, checkedOut: /^\//m.test(output) };
}

/** For `updateRefs`. A ref that is given as undefined is deleted; with `create`, none may exist yet. */
export function refCommands(worktree: Named, refs: Refs, verb = 'update'): string {
  const lines = KEYS.filter((key) => key in refs).map((key) =>
    refs[key] ? `${verb} ${nameOf(worktree, key)} ${refs[key]}\n` : `delete ${nameOf(worktree, key)}\n`,
  );
  return lines.join('');
}

/** In one transaction. */
export function writeRefs(repository: Repository, worktree: Named, refs: Refs, verb?: string): Promise<void> {
  return updateRefs(repository, refCommands(worktree, refs, verb));
}

/** Under either name of its branch. One that the user has checked out is theirs now, and stays. */
export async function deleteAllRefs(repository: Repository, { path }: Pick<Worktree, 'path'>): Promise<void> {
  const names = new Set(
    branchesFor(idOf({ path })).flatMap((branch) => KEYS.map((key) => nameOf({ path, branch }, key))),
  );
  const free = await repository.git([
    'for-each-ref',
    '--format=%(if)%(worktreepath)%(then)%(else)%(refname)%(end)',
    ...names,
  ]);
  const lines = free.split('\n').flatMap((name) => (names.has(name) ? `delete ${name}\n` : []));
  if (lines.length > 0) await updateRefs(repository, lines.join(''));
}

export function holdCandidate(repository: Repository, { path }: Pick<Worktree, 'path'>, commit: string): Promise<void> {
  return writeRefs(repository, { path, branch: '' }, { candidate: commit });
}

/** Runs `git update-ref --stdin` in a process group of its own, so that killing Orca's leaves no lock behind. */
export function updateRefs({ folder, env }: Repository, input: string, flags = ['--no-deref']): Promise<void> {
  // Git fails rather than waits for a lock, unless it is told how long it may.
  const patience = ['core.filesRefLockTimeout=2000', 'core.packedRefsTimeout=5000', 'reftable.lockTimeout=10000'];
  const settings = ['core.hooksPath=/dev/null', ...patience].flatMap((setting) => ['-c', setting]);
  return streamGit([...settings, 'update-ref', ...flags, '--stdin'], { cwd: folder, env, input, detached: true });
}
