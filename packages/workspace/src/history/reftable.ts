// A reftable keeps refs and reflogs in binary files, so git has to read and write them.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, type Environment, OrcaError } from '@orca/base';
import { toText } from '../git/names.ts';
import { writePrivateSync } from '@orca/base/files';
import { STASH, TABLE_REFS } from './refs.ts';
import type { Vault } from './vault.ts';

export const TABLES = 'reftable/tables.list';

type Ask = (args: string[]) => Promise<string | undefined>;

/** Runs git in a folder that has the repository's tables, and none of its config or hooks. */
function open(vault: Vault, env: Environment): Ask {
  const gitDir = join(vault.folder, 'tables');
  if (!existsSync(join(gitDir, 'HEAD'))) {
    mkdirSync(join(gitDir, 'refs'), { recursive: true, mode: 0o700 });
    for (const name of ['reftable', 'worktrees']) {
      try {
        symlinkSync(join(vault.gitDir, name), join(gitDir, name));
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
    const config = readFileSync(join(vault.folder, 'config'), 'utf8');
    const format = '[core]\nrepositoryFormatVersion = 1\n[extensions]\nrefStorage = reftable\n';
    writePrivateSync(join(gitDir, 'config'), config + format);
    writePrivateSync(join(gitDir, 'HEAD'), 'ref: refs/heads/.invalid\n');
  }
  return (args) => vault.ask(args, env, { live: true, gitDir });
}

/** The refs, and the stash's log, as files of a mark. Undefined if this git cannot read them. */
export async function readTables(
  vault: Vault,
  checkout: string,
  env: Environment,
): Promise<[name: string, text: string][] | undefined> {
  const ask = open(vault, env);
  const value = '%(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)';
  let refs = await ask(['for-each-ref', `--format=%(refname) ${value}`]);
  if (refs === undefined) return undefined;
  for (const head of new Set(['HEAD', `${checkout}HEAD`])) {
    const branch = await ask(['symbolic-ref', toText(head)]);
    const target = branch ? `ref: ${branch}` : await ask(['rev-parse', '--verify', toText(head)]);
    if (target) refs += `${head} ${target}`;
  }
  const entries = refs.includes(`${STASH} `) ? await ask(['log', '-g', '--format=0 %H -%x09%gs', STASH, '--']) : '';
  const oldestFirst = (entries ?? '').split(/(?<=\n)/).reverse();
  return [
    [TABLE_REFS, refs],
    [`logs/${STASH}`, oldestFirst.join('')],
  ];
}

/** Does to the tables what writing `text` to the file `name` does in an ordinary git folder. */
export async function writeToTables(vault: Vault, name: string, text: string, env: Environment): Promise<void> {
  const ask = open(vault, env);
  const run = async (...args: string[]): Promise<void> => {
    if ((await ask(args.map(toText))) === undefined) throw new OrcaError('git could not write it');
  };
  const value = text.trim();
  if (value.startsWith('ref: ')) return run('symbolic-ref', name, value.slice('ref: '.length));
  if (name !== `logs/${STASH}`) return run('update-ref', '--no-deref', '--create-reflog', name, value);
  await run('update-ref', '-d', STASH);
  for (const [, id = '', message] of text.matchAll(/^\w+ (\w+) .*?\t(.*)$/gm))
    await run('update-ref', '--create-reflog', '-m', message || 'stash', STASH, id);
}
