// Rules see only a command's text. These are the paths on which the sandbox holds a script to them as well.
import { dirname, join, relative, resolve } from 'node:path';
import { type Environment, isInside, OrcaError } from '@orca/base';
import { pathsIn, statAt } from '@orca/base/files';
import { resolveRealPath, type Sealed } from '@orca/tools';
import { isRegenerable } from '@orca/workspace/backup';
import { git, toName } from '@orca/workspace/git';
import type { Rule } from '../config/claude-rules.ts';
import { downFromRoot } from '../config/project.ts';
import type { PathPlace } from './place.ts';
import { COMMAND_WRITE, matchRules, restricts } from './rules.ts';

const MAX_ENTRIES = 50_000;
/** Each is a mount, which adds a millisecond to every command. */
const MAX_SEALED = 1000;

export async function findSealed(all: Rule[], place: PathPlace, env: Environment): Promise<Sealed> {
  // A rule for every path takes a tool away, and says nothing of any file.
  const onPaths = all.filter(({ pattern, parameter }) => pattern !== '*' && !parameter);
  const unreadable = onPaths.filter((rule) => rule.decision === 'deny' && restricts([rule], 'read_file'));
  const unwritable = onPaths.filter(({ sealed }) => sealed);
  const [hidden, readOnly] = await Promise.all([
    // To git, a hidden file that it tracks looks changed, and a hidden folder deleted. History has their content anyway.
    matching(unreadable, 'read_file', place, (folder) => untrackedIn(folder, env)),
    matching(unwritable, COMMAND_WRITE, place),
  ]);
  if (hidden.length + readOnly.length > MAX_SEALED)
    throw new OrcaError(`The user's rules name over ${MAX_SEALED} files to hide. They must name those files' folders.`);
  return { hidden, readOnly };
}

/** The outermost real paths that the rules name. `list` gives the part of a folder that counts, if not all does. */
async function matching(
  rules: Rule[],
  tool: string,
  place: PathPlace,
  list?: (folder: string) => Promise<string[] | undefined>,
): Promise<string[]> {
  if (rules.length === 0) return [];
  const { workspace } = place;
  const isNamed = (path: string): boolean =>
    !isInside(path, workspace) && matchRules(rules, tool, { ...place, path, written: path }) !== undefined;
  const stems = rules.map((rule) => stemOf(rule, place));
  const top = place.alias?.copy ?? downFromRoot(workspace)?.[0] ?? workspace;
  // Outside the project, a wildcard is followed for one level only, since `/**/.env` would be the whole disk.
  const found = stems
    .filter((stem) => !list || !isInside(top, stem))
    .flatMap((stem) => (isNamed(stem) ? [stem] : isInside(top, stem) ? [] : pathsIn(stem).filter(isNamed)));
  const start = stems.some((stem) => isInside(top, stem) && !isInside(workspace, stem)) ? top : workspace;
  const queue = list || rules.some(({ pattern }) => /[*?[]/.test(pattern)) ? [start] : [];
  let looks = 0;
  for (const folder of queue) {
    const isCheckout = folder === start || statAt(join(folder, '.git'));
    for (const path of (isCheckout && (await list?.(folder))) || pathsIn(folder)) {
      // Other sessions share this process.
      if (++looks % 1000 === 0) await new Promise(setImmediate);
      const [named, stats] = [isNamed(path), statAt(path)];
      if (!stats || path.endsWith('/.git') || !(named || stats.isDirectory())) continue;
      // People deny reading dependencies and build output to save tokens, and no build would work without them.
      if (stats.isDirectory() && isRegenerable(top, toName(relative(top, path)), stats)) continue;
      if (named) found.push(path);
      else if ((await resolveRealPath(workspace, path)) === path) queue.push(path);
    }
    if (looks > MAX_ENTRIES) break;
  }
  const real = await Promise.all(found.map((path) => resolveRealPath(workspace, path)));
  return [...new Set(real)].filter((path) => statAt(path) && !isInside(path, workspace));
}

/** The part of a rule's path before its first wildcard. */
function stemOf({ pattern }: Rule, { workspace, home }: PathPlace): string {
  const wild = pattern.search(/[*?[]/);
  const stem = wild < 0 ? pattern : dirname(`${pattern.slice(0, wild)}_`);
  return /^~(\/|$)/.test(stem) ? join(home, stem.slice(1)) : resolve(workspace, stem);
}

/** The outermost paths that hold no tracked file. Undefined outside a repository. */
async function untrackedIn(folder: string, env: Environment): Promise<string[] | undefined> {
  const args = ['-c', 'core.fsmonitor=false', 'ls-files', '--others', '--directory', '-z'];
  const result = await git(args, { cwd: folder, env, timeoutMs: 20_000 }).catch(() => undefined);
  const names = result?.stdout.toString().split('\0').filter(Boolean);
  return names?.includes('./') ? undefined : names?.map((name) => resolve(folder, name));
}
