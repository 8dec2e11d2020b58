import { join } from 'node:path';
import type { Environment } from '@orca/base';
import { stampAt } from '@orca/base/files';
import { commonFolder, findRepository } from '@orca/base/repository';
import QuickLRU from 'quick-lru';
import { exitCodeOf } from '../git/git.ts';

/** The history of commits that are named by their ids. Only deepening a shallow clone changes it. */
const ON_HISTORY = /^(?:merge-base(?: --is-ancestor)?(?: [\da-f]{40,})+|rev-parse [\da-f]{40,}\^\{tree\})$/;
const HISTORY_MS = 30_000;
const ON_CONFIG = /^(?:config --|-c \S+ var GIT_\w+_IDENT$|rev-parse --show-toplevel )/;
/** An edit to the user's or the repository's config counts at once, and one to a file that they include after this. */
const CONFIG_MS = 1000;

const answers = new QuickLRU<string, Promise<string>>({ maxSize: 2000 });

/** Changes whenever git's variables do, or one of its usual config files. */
function configStamp(cwd: string, env: Environment): string {
  const { HOME = '/', XDG_CONFIG_HOME = join(HOME, '.config'), GIT_CONFIG_GLOBAL = join(HOME, '.gitconfig') } = env;
  const gitDir = findRepository(cwd)?.gitDir ?? cwd;
  const own = [join(commonFolder(gitDir), 'config'), join(gitDir, 'config.worktree')];
  const files = [...own, GIT_CONFIG_GLOBAL, join(XDG_CONFIG_HOME, 'git/config')].map(stampAt);
  return JSON.stringify([files, Object.entries(env).filter(([name]) => /^(?:GIT_|EMAIL$|PATH$)/.test(name))]);
}

/** `ask` runs git with `args` in `cwd`, and nothing else that could change its answer. */
export function remembered(args: string[], cwd: string, env: Environment, ask: () => Promise<string>): Promise<string> {
  const command = args.join(' ');
  const onConfig = ON_CONFIG.test(command);
  if (!onConfig && !ON_HISTORY.test(command)) return ask();
  const key = [cwd, command, onConfig && configStamp(cwd, env)].join('\0');
  const known = answers.get(key);
  if (known) return known;
  const answer = ask();
  answers.set(key, answer, { maxAge: onConfig ? CONFIG_MS : HISTORY_MS });
  // Status 1 is git's "no". A commit that it lacks may be fetched at any moment.
  answer.catch((error: unknown) => (onConfig ? exitCodeOf(error) : exitCodeOf(error) === 1) || answers.delete(key));
  return answer;
}
