// Pushes a session's branch to the user's remote, for a pull request.
import { type Environment, listed, OrcaError } from '@orca/base';
import { git as runGit } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { addsNothing } from '../repository/history.ts';
import { GIT_TIMEOUT_MS, type Git, ifNo } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';
import { unresolved } from './conflicts.ts';
import { type Evidence, leftOut } from './left-out.ts';
import { commitWork, type MergeOptions, withMerging } from './merge.ts';

export interface Published {
  /** The user's checkout. */
  folder: string;
  remote: string;
  branch: string;
  /** The user's branch, if the remote has it. */
  base?: string;
  warnings: string[];
}

/** Commits the work on its own branch and pushes that. The user's checkout and branches stay as they are. */
export async function publishWork(
  worktree: Worktree,
  options: Pick<MergeOptions, 'env' | 'cwd' | 'message'> & { evidence: Evidence },
): Promise<Published> {
  const { branch } = worktree;
  const { commit, into, ...published } = await withMerging(worktree, options, async (merging) => {
    const { repository, work, target, into } = merging;
    const { git, folder } = repository;
    const remote = await remoteFor(git, into, folder);
    const marked = await unresolved(git, work);
    if (marked.length > 0) throw new OrcaError(`The work has unresolved conflicts in ${listed(marked)}.`);
    const count = async (...others: string[]): Promise<number> =>
      Number(await git(['rev-list', '--count', work.start, '--not', ...others]));
    // A commit that the user has reset away may be one with a secret in it.
    if (await count(target, '--exclude=orca/*', '--exclude=orca-*', '--branches', '--remotes'))
      throw new OrcaError(
        `${branch} is built on commits that you have since dropped or rewritten, and a push would publish them. ` +
          'Merge it into a branch of your own, and push that.',
      );
    const commit = await commitWork(merging);
    const warnings = (await leftOut(worktree, repository, work, options.evidence)).work;
    if (await addsNothing(git, work.start, target, commit))
      throw new OrcaError([`${branch} has nothing that ${into} lacks.`, ...warnings].join('\n'));
    const unpushed = await count(`--remotes=${remote}`);
    if (unpushed) warnings.push(`The branch also holds ${unpushed} of your own commits, which ${remote} did not have.`);
    return { folder, remote, commit, into, warnings };
  });
  const run = inCheckout(published.folder, options.env);
  await run('push', '--', published.remote, `${commit}:refs/heads/${branch}`);
  const hasBase = await run('ls-remote', '--heads', '--', published.remote, `refs/heads/${into}`);
  return { ...published, branch, base: hasBase ? into : undefined };
}

/** With the user's hooks, as their own push would be: one uploads large files, and another may look for secrets. */
function inCheckout(cwd: string, env: Environment): (...args: string[]) => Promise<string> {
  return async (...args) =>
    (await runGit(args, { cwd, env, withHooks: true, timeoutMs: GIT_TIMEOUT_MS })).stdout.toString();
}

/** Where `git push` would send the user's branch. */
async function remoteFor(git: Git, branch: string, folder: string): Promise<string> {
  const remotes = toText(await git(['remote']))
    .split('\n')
    .filter(Boolean);
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`];
  const chosen = await Promise.all(
    keys.map(async (key) => toText((await git(['config', key]).catch(ifNo)) ?? '').trim()),
  );
  const remote = [...chosen, 'origin'].find((name) => remotes.includes(name)) ?? (remotes.length === 1 && remotes[0]);
  if (remote) return remote;
  throw new OrcaError(
    remotes.length > 0
      ? `${folder} has several remotes. Choose one with \`git config remote.pushDefault NAME\`.`
      : `${folder} has no remote to push to. Add one with \`git remote add origin URL\`.`,
  );
}
