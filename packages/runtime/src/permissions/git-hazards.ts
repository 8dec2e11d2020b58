// Commands that the sandbox would stop halfway, leaving the repository worse off than if they had never run.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findRepository } from '@orca/base/repository';
import { readShell } from './shell-segments.ts';
import { programOf } from './shell-wrappers.ts';

const GIT_OPTIONS = /^(?:(?:-c \S+|--no-pager|-C (?<folder>\S+)) )*/;
const STARTS_HERE = /^init(?: -q| --quiet| -b \S+| \.)*$/;
const REWRITES_TREE =
  /^(?:stash(?: push| save| -|$)|checkout |switch |reset .*--(?:hard|merge|keep)\b|(?:merge|rebase|pull|cherry-pick|revert|am)(?: |$))/;
const STAYS_IN_PLACE = / -- \S|^checkout .*\.$|^(?:checkout|switch)(?: -q)? -[bBcC] \S+$/;

/** For the model: why a confined command will not run. */
export function gitHazard(command: string, cwd: string): string | undefined {
  const root = findRepository(cwd)?.top;
  let folder = cwd;
  for (const words of readShell(command).segments) {
    const program = programOf(words);
    const args = words.slice(1).map(({ value }) => value);
    if (program === 'cd') folder = resolve(folder, args.at(-1) ?? '.');
    if (program !== 'git') continue;

    const options = GIT_OPTIONS.exec(args.join(' '));
    const line = args.join(' ').slice(options?.[0].length);
    const where = resolve(folder, options?.groups?.folder ?? '.');
    if (where === cwd && root !== cwd && STARTS_HERE.test(line)) {
      return 'Not run: the sandbox cannot create .git. Run `git init` by itself with permission "unsandboxed".';
    }
    const inSubfolder = root !== undefined && root !== cwd && existsSync(where) && findRepository(where)?.top === root;
    const namesFile = line.startsWith('checkout ') && existsSync(resolve(where, args.at(-1) ?? ''));
    if (inSubfolder && REWRITES_TREE.test(line) && !STAYS_IN_PLACE.test(line) && !namesFile) {
      return (
        'Not run: the workspace is one folder of the repository, and git would fail halfway through the others. ' +
        'Limit it, as in `git stash push -- .` or `git restore .`, or run it with permission "unsandboxed".'
      );
    }
  }
  return undefined;
}
