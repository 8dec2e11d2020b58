// Poetry keeps a project's environment outside it, named by the project's path. Without a view it would find none.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { type Environment, ifMissing } from '@orca/base';
import type { Worktree } from '../repository/worktree.ts';
import { copyLarge, sizeOnDisk } from './copy.ts';
import { repointFiles } from './repoint.ts';

/** Records what `poetry env use` chose. */
const CHOICES = 'envs.toml';

function environmentsFolder(env: Environment, userHome: string): string {
  const caches =
    process.platform === 'darwin' ? join(userHome, 'Library/Caches') : env.XDG_CACHE_HOME || join(userHome, '.cache');
  return env.POETRY_VIRTUALENVS_PATH || join(env.POETRY_CACHE_DIR || join(caches, 'pypoetry'), 'virtualenvs');
}

/** The part of an environment's name that stands for its project's folder. */
function tagOf(folder: string): string {
  const hash = createHash('sha256').update(realpathSync(folder));
  return `-${hash.digest('base64url').slice(0, 8)}`;
}

/** The environments that Poetry has made for the project in `folder`. */
export function poetryEnvironments(folder: string, env: Environment, userHome: string): string[] {
  const all = environmentsFolder(env, userHome);
  if (![all, folder].every(existsSync)) return [];
  const names = readdirSync(all).filter((name) => name.includes(`${tagOf(folder)}-py`));
  return names.map((name) => join(all, name));
}

/** Returns the variables that send Poetry to `own`, where the user's environments are copied if it `needsUsers`. */
export async function pointPoetry(
  worktree: Worktree,
  { env, userHome }: { env: Environment; userHome: string },
  own: string,
  needsUsers: boolean,
): Promise<Environment> {
  const cwd = join(worktree.path, relative(worktree.repository, worktree.source));
  const [theirs, ours] = [environmentsFolder(env, userHome), join(own, 'poetry', 'virtualenvs')];
  const variables = { POETRY_CACHE_DIR: join(own, 'poetry'), POETRY_VIRTUALENVS_PATH: ours };
  if (!needsUsers || ![theirs, worktree.source, join(cwd, 'pyproject.toml')].every(existsSync)) return variables;

  const [theirTag, ourTag] = [tagOf(worktree.source), tagOf(cwd)];
  for (const from of poetryEnvironments(worktree.source, env, userHome)) {
    const to = join(ours, basename(from).replace(theirTag, ourTag));
    if (existsSync(to)) continue;
    const amend = async (draft: string): Promise<void> => {
      await repointFiles(draft, { repository: from, path: to }, env);
      await repointFiles(draft, worktree, env);
    };
    await copyLarge(from, to, await sizeOnDisk(from, env), { drafts: join(own, '..', 'drafts'), env, amend });
  }
  const choices = await readFile(join(theirs, CHOICES), 'utf8').catch(ifMissing);
  if (choices && !existsSync(join(ours, CHOICES))) {
    await mkdir(ours, { recursive: true });
    await writeFile(join(ours, CHOICES), choices.replaceAll(theirTag, ourTag));
  }
  return variables;
}
