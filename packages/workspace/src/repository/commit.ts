import type { Git } from './repository.ts';

/** Variables that make Orca the author or committer where git knows of nobody. */
async function identityOf(git: Git): Promise<Record<string, string>> {
  const variables: Record<string, string> = {};
  for (const role of ['AUTHOR', 'COMMITTER']) {
    if (await git(['-c', 'user.useConfigOnly=true', 'var', `GIT_${role}_IDENT`]).catch(() => '')) continue;
    variables[`GIT_${role}_NAME`] = 'Orca';
    variables[`GIT_${role}_EMAIL`] = 'orca@localhost';
  }
  return variables;
}

/** Makes a commit in the user's name, and moves no ref. */
export async function makeCommit(
  git: Git,
  tree: string,
  parents: string[],
  message: string,
  { sign = false } = {},
): Promise<string> {
  const args = ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent]), ...(sign ? ['-S'] : [])];
  return (await git(args, { variables: await identityOf(git), input: `${message}\n` })).trim();
}
