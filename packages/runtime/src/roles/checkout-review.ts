// The change in a checkout that `orca review` puts to the reviewer.
import { resolve } from 'node:path';
import { type Environment, listed, OrcaError } from '@orca/base';
import { git } from '@orca/workspace/git';
import { repositoryAt } from '@orca/workspace/repository';
import { userHome } from '../config/home.ts';
import { loadSettings } from '../config/load.ts';
import { unreadable } from '../permissions/unreadable.ts';
import { withholdDiffs } from '../permissions/withhold.ts';
import { workingFolder } from '../site/folder.ts';
import { notReviewed, reviewPrompt } from './review.ts';

const MAX_NAMED_FILES = 500;

interface CheckoutReview {
  /** The top of the repository, from which the diff's paths are given. */
  root: string;
  /** Undefined if nothing has changed. */
  prompt?: string;
  /** Names the changed files that a rule keeps from the reviewer. */
  warning?: string;
}

/** What is not yet committed or, with `base`, all since the branch left it. The repository is only read. */
export async function checkoutReview(cwd: string, env: Environment, base?: string): Promise<CheckoutReview> {
  const ask = async (folder: string, ...args: string[]): Promise<string> =>
    (await git(args, { cwd: folder, env, input: '' })).stdout.toString().replace(/\n$/, '');
  const { folder: root } = await repositoryAt(cwd, env).catch((error: Error) => {
    if (!error.message.includes('not a git repository')) throw error;
    throw new OrcaError(`${cwd} is not in a git repository, so there is no diff to review.`);
  });
  const commitOf = (ref: string): Promise<string> =>
    ask(root, 'rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`);

  let start: string;
  if (base === undefined) {
    // Before the first commit, everything is new.
    start = await commitOf('HEAD').catch(() => ask(root, 'hash-object', '-t', 'tree', '--stdin'));
  } else {
    const commit = await commitOf(base).catch(() => {
      throw new OrcaError(`There is no branch or commit ${base} here. Fetch it, or try origin/${base}.`);
    });
    start = await ask(root, 'merge-base', commit, 'HEAD').catch(() => {
      throw new OrcaError(`${base} and HEAD share no commit. In a shallow clone, run \`git fetch --unshallow\`.`);
    });
  }
  const flags = ['-M', '--no-color', '--no-ext-diff', '--no-textconv', '--src-prefix=a/', '--dst-prefix=b/'];
  const command = ['--no-optional-locks', '-c', 'core.quotePath=false', 'diff', ...flags, start, '--'];
  const { stdout: diff } = await git(command, { cwd: root, env });
  const untracked = (await ask(root, 'ls-files', '-z', '--others', '--exclude-standard')).split('\0').filter(Boolean);
  if (diff.length === 0 && untracked.length === 0) return { root };

  // The reviewer works from the top, and a project in a subfolder may have rules of its own.
  const guards = await Promise.all(
    [...new Set([root, await workingFolder(cwd)])].map((folder) => guardOf(folder, env)),
  );
  const isWithheld = (path: string): boolean => guards.some((guarded) => guarded(resolve(root, path)));
  const { text, withheld } = withholdDiffs(diff.toString(), isWithheld);
  const added = untracked.filter((path) => !isWithheld(path));
  const context = [
    base === undefined ? 'Review the uncommitted changes.' : `Review the changes since ${base}, committed or not.`,
    // These are named and not shown, so that the user's rules decide which may be read.
    added.length > 0 && `These new files are part of the change, so read them: ${listed(added, MAX_NAMED_FILES)}`,
  ];
  const howToRead = `Read it in parts, with \`git diff ${start} -- PATH\`.`;
  const prompt = reviewPrompt(context.filter(Boolean).join('\n'), Buffer.from(text), howToRead);
  const unseen = [...withheld, ...untracked.filter(isWithheld)];
  return { root, prompt, warning: unseen.length > 0 ? notReviewed(unseen) : undefined };
}

async function guardOf(workspace: string, env: Environment): Promise<(path: string) => boolean> {
  const { settings } = await loadSettings({ cwd: workspace, env, flags: { mode: 'plan' } });
  return unreadable(settings.permissions.rules, { workspace, home: userHome(env) });
}
