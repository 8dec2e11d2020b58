// The user's remotes, as a pull request needs them.
import { OrcaError } from '@orca/base';
import { git as runGit } from '../git/git.ts';
import { toText } from '../git/names.ts';
import { parseRefs } from '../repository/git-folder.ts';
import { commitOf, GIT_TIMEOUT_MS, ifNo, type Repository } from '../repository/repository.ts';

export interface Remote {
  name: string;
  url: string;
  pushUrl: string;
}

/** All the remotes, and the one to which `git push` would send the user's branch. */
export async function findRemotes(
  { git, folder }: Repository,
  branch: string,
): Promise<{ all: Remote[]; push: Remote }> {
  const read = async (...args: string[]): Promise<string> => toText((await git(args).catch(ifNo)) ?? '').trim();
  const names = (await read('remote')).split('\n').filter(Boolean);
  const all = await Promise.all(
    names.map(async (name) => ({
      name,
      url: await read('remote', 'get-url', '--', name),
      pushUrl: await read('remote', 'get-url', '--push', '--', name),
    })),
  );
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`];
  const [forBranch, forAll, tracked] = await Promise.all(keys.map((key) => read('config', key)));
  // In a fork's clone, the main branch often follows `upstream`, where its user may not push.
  const wanted = [
    forBranch,
    forAll,
    tracked !== 'upstream' && tracked,
    'origin',
    tracked,
    names.length === 1 && names[0],
  ];
  const [push] = wanted.flatMap((name) => all.filter((remote) => remote.name === name));
  if (push) return { all, push };
  throw new OrcaError(
    all.length > 0
      ? `${folder} has several remotes. Choose one with \`git config remote.pushDefault NAME\`.`
      : `${folder} has no remote to push to. Add one with \`git remote add origin URL\`.`,
  );
}

/** The commit of a branch in `source`, a remote's name or URL, if it has the branch. No ref of the user's moves. */
export async function fetchBranch(repository: Repository, source: string, branch: string): Promise<string | undefined> {
  const { git } = repository;
  const ref = `refs/heads/${branch}`;
  const commit = parseRefs(toText(await git(['ls-remote', '--', source, ref])).replaceAll('\t', ' ')).get(ref);
  if (commit && !(await commitOf(git, commit)))
    await git(['fetch', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--', source, commit]);
  return commit;
}

/** With the user's hooks, as their own push would be: one uploads large files, and another may look for secrets. */
export async function push({ folder, env }: Repository, remote: string, commit: string, branch: string): Promise<void> {
  const args = ['push', '--', remote, `${commit}:refs/heads/${branch}`];
  await runGit(args, { cwd: folder, env, withHooks: true, timeoutMs: GIT_TIMEOUT_MS });
}
