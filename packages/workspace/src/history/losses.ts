import type { Environment } from '@orca/base';
import { parseTree } from '../git/output.ts';
import { isPack } from './objects.ts';
import { commitAt, isObjectId, refsIn, STASH } from './refs.ts';
import { isRemoval } from './staged.ts';
import type { Mark, Vault } from './vault.ts';

/** Other sessions move these at any time. */
const SESSIONS = /^refs\/(?:heads\/)?orca\//;

/** What identifies a reflog's line. Its first field is rewritten when its neighbour is dropped. */
export const keyOf = (line: string): string => line.slice(line.indexOf(' '));

/** The lines of a reflog that `after` lacks. */
export function droppedEntries(before: string, after: string): string[] {
  const kept = new Set(after.split('\n').map(keyOf));
  return before.split('\n').filter((line) => line && !kept.has(keyOf(line)));
}

/** Refs that were deleted, or moved so that they no longer hold what they did. New commits lose nothing. */
export async function lostRefs(vault: Vault, before: Mark, after: Mark, env: Environment): Promise<string[]> {
  const now = refsIn(after);
  const lost: string[] = [];
  for (const [name, was] of refsIn(before)) {
    const is = now.get(name);
    // A worktree may be removed on purpose, which leaves the main HEAD in place.
    if (is === was || name === STASH || (name.startsWith('worktrees/') && now.has('HEAD'))) continue;
    if (is === undefined) lost.push(name);
    else if (isObjectId(was) && !SESSIONS.test(name)) {
      const tip = isObjectId(is) ? is : now.get(is.slice('ref: '.length));
      const grew =
        tip && isObjectId(tip) && (await vault.ask(['merge-base', '--is-ancestor', was, tip], env)) !== undefined;
      if (!grew) lost.push(name);
    }
  }
  return lost.sort();
}

/** Objects that went between the marks and are still missing. Those that were only packed are not. */
export async function lostObjects(vault: Vault, before: Mark, after: Mark, env: Environment): Promise<string[]> {
  const earlier = new Set(before.absent);
  const gone = after.absent.filter((name) => !earlier.has(name));
  const [packs, loose] = [gone.filter(isPack), gone.filter((name) => !isPack(name))];
  const ask = async (args: string[], ids: string[]): Promise<string | undefined> =>
    vault.ask(args, env, { live: true, input: ids.map((id) => `${id}\n`).join('') });
  const ids = loose.map((name) => name.replace('/', ''));
  const answers = ids.length > 0 ? (await ask(['cat-file', '--batch-check'], ids))?.split('\n') : [];
  const tips = [...refsIn(before).values()].filter(isObjectId);
  const whole = packs.length === 0 || (await ask(['rev-list', '--objects', '--quiet', '--stdin'], tips)) !== undefined;
  return [...(whole ? [] : packs), ...loose.filter((_, at) => answers?.[at]?.endsWith(' missing') ?? true)];
}

/** The files whose staged version is now neither staged nor committed. */
export async function lostStaged(vault: Vault, before: Mark, after: Mark, env: Environment): Promise<string[]> {
  if (!before.staged || !after.staged) return [];
  const gone = [...before.staged].filter(([name, entry]) => after.staged?.get(name) !== entry);
  const [was, is] = [before, after].map((mark) => commitAt(refsIn(mark), `${mark.checkout}HEAD`));
  if (gone.length === 0 || !is || is === was) return gone.map(([name]) => name);
  const tree = parseTree((await vault.ask(['ls-tree', '-r', '-z', is], env)) ?? '');
  const committed = (name: string, file = tree.get(name)): string | undefined => file && `${file.mode} ${file.id}`;
  return gone.flatMap(([name, entry]) => (committed(name) === (isRemoval(entry) ? undefined : entry) ? [] : name));
}

/** What a repository lost between two marks: the names of refs, `index` and `objects`. */
export async function lostBetween(vault: Vault, from: string, to: string, env: Environment): Promise<string[]> {
  const [before, after] = [vault.read(from), vault.read(to)];
  const lost = await lostRefs(vault, before, after, env);
  if (droppedEntries(before.text(`logs/${STASH}`), after.text(`logs/${STASH}`)).length > 0) lost.push(STASH);
  else if (refsIn(before).has(STASH) && !refsIn(after).has(STASH)) lost.push(STASH);
  if ((await lostStaged(vault, before, after, env)).length > 0) lost.push('index');
  if ((await lostObjects(vault, before, after, env)).length > 0) lost.push('objects');
  return lost;
}
