// Changes files in the user's checkout so that each is always whole: all are written aside, and then renamed.
import { cp, lstat, mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, ifMissing } from '@orca/base';
import { joinNames, onDisk, parentsOf, toText } from '../git/names.ts';
import { fields, type TreeChange, type TreeEntry } from '../git/output.ts';
import { readConfig } from '../repository/config.ts';
import { copyIndex } from '../repository/session-checkout.ts';
import { type Git, ifNo, onIndex, type Repository } from '../repository/repository.ts';
import { GITLINK } from './changes.ts';

/** A checkout whose index the caller has locked, and an empty folder in its git folder. */
export interface Checkout extends Repository {
  scratch: string;
}

function withIndexAt({ git, scratch }: Checkout, name: string, settings: string[] = []): Git {
  const flags = ['core.splitIndex=false', ...settings].flatMap((setting) => ['-c', setting]);
  return onIndex((args, options) => git([...flags, ...args], options), join(scratch, name));
}

const FULL = ['core.sparseCheckout=false', 'core.ignoreStat=false'];

/** As with git's own merge, a submodule's folder is left to `git submodule update`. */
function isFile(entry: TreeEntry | undefined): entry is TreeEntry {
  return entry !== undefined && entry.mode !== GITLINK;
}

/** Removals first, since a file may take a folder's place. */
function setEntries(git: Git, changes: TreeChange[], side: 'from' | 'to'): Promise<string> {
  const lines = changes
    .map(({ name, from, to, [side]: entry }) =>
      entry ? `${entry.mode} ${entry.id}\t${name}` : `0 ${(from ?? to)?.id}\t${name}`,
    )
    .sort();
  return git(['update-index', '-z', '--index-info'], { input: joinNames(lines) });
}

/** The names whose file on disk is not as on `side`. Content decides, whatever the user's index says of them. */
async function differing(checkout: Checkout, changes: TreeChange[], side: 'from' | 'to'): Promise<Set<string>> {
  const git = withIndexAt(checkout, `compare-${side}`, FULL);
  await setEntries(
    git,
    changes.filter((change) => isFile(change[side])),
    side,
  );
  await git(['update-index', '-q', '--refresh']).catch(ifNo);
  return new Set(fields(await git(['diff-files', '-z', '--name-only'])));
}

/** The changed files that a sparse checkout does not have. */
export async function sparseNames({ git, folder }: Checkout, changes: TreeChange[]): Promise<Set<string>> {
  const skipped = new Set(fields(await git(['ls-files', '-z', '-t'])).filter((entry) => entry.startsWith('S ')));
  const names = new Set<string>();
  for (const { name } of changes) if (skipped.has(`S ${name}`) && !(await statOf(folder, name))) names.add(name);
  return names;
}

function statOf(folder: string, name: string): Promise<Awaited<ReturnType<typeof lstat>> | undefined> {
  return lstat(onDisk(folder, name)).catch(ifMissing);
}

/** The user's own files, staged or not, ignored or not, that making `changes` would destroy or bring back. */
export async function inTheWay(checkout: Checkout, changes: TreeChange[], target: string): Promise<string[]> {
  const { git, folder } = checkout;
  const edited = await differing(checkout, changes, 'from');
  const staged = new Set(fields(await git(['diff-index', '--cached', '-z', '--name-only', target])));
  const leaving = new Set(changes.filter(({ from, to }) => isFile(from) && !isFile(to)).map(({ name }) => name));
  // Where case does not count, a file that is renamed to other letters is found under its new name too.
  const leavingFolded = new Map([...leaving].map((name) => [name.toLowerCase(), name]));
  const found = new Set<string>();
  async function checkFree(name: string): Promise<void> {
    const stats = await statOf(folder, name);
    if (!stats || leaving.has(name)) return;
    if (stats.isDirectory()) {
      for (const entry of await readdir(onDisk(folder, name), 'latin1')) await checkFree(`${name}/${entry}`);
      return;
    }
    const twin = leavingFolded.get(name.toLowerCase());
    if (!twin || (await statOf(folder, twin))?.ino !== stats.ino) found.add(name);
  }

  const parents = new Set(changes.flatMap(({ name, to }) => (to ? parentsOf(name) : [])));
  for (const parent of parents)
    if (!leaving.has(parent) && (await statOf(folder, parent))?.isDirectory() === false) found.add(parent);
  const written = new Set(changes.filter(({ to }) => isFile(to)).map(({ name }) => name));
  for (const name of staged)
    if (!leaving.has(name) && (parents.has(name) || parentsOf(name).some((each) => written.has(each)))) found.add(name);
  for (const { name, from, to } of changes) {
    const deletedByBoth = !to && !(await statOf(folder, name));
    if (!deletedByBoth && (edited.has(name) || staged.has(name))) found.add(name);
    else if (!isFile(from) && isFile(to)) await checkFree(name);
  }
  return [...found].sort().map(toText);
}

/** Writes aside all that takes room, so that a full disk stops the change before it begins. Returns what makes it. */
export async function prepare(
  checkout: Checkout,
  commit: string,
  changes: TreeChange[],
  sparse: Set<string>,
  entries = changes,
): Promise<() => Promise<void>> {
  const { folder, gitDir, scratch } = checkout;
  const present = changes.filter(({ name }) => !sparse.has(name));
  const written = present.filter(({ to }) => isFile(to)).map(({ name }) => name);
  const files = join(scratch, 'files');
  const source = withIndexAt(checkout, 'source', FULL);
  await source(['read-tree', commit]);
  await source(['checkout-index', '-z', '--stdin', `--prefix=${files}/`], { input: joinNames(written) });

  const next = withIndexAt(checkout, 'index');
  await copyIndex(join(gitDir, 'index'), join(scratch, 'index'));
  await setEntries(next, entries, 'to');
  const hidden = entries.filter(({ name, to }) => to && sparse.has(name)).map(({ name }) => name);
  if (hidden.length > 0) await next(['update-index', '-z', '--skip-worktree', '--stdin'], { input: joinNames(hidden) });

  const filters = (await readConfig(checkout)).filter(({ key }) => key.startsWith('filter.'));
  const unfiltered = filters.map(({ key }) => `${key}=`);

  return async () => {
    for (const { name, from, to } of present) if (from && isFile(from) !== isFile(to)) await clear(folder, name, from);
    for (const { name, from, to } of present) {
      if (from && !to) await prune(folder, name);
      if (to?.mode === GITLINK) await mkdir(onDisk(folder, name), { recursive: true });
    }
    for (const name of written) await place(files, folder, name);
    // Only so that `git status` need not read the files again. A filter may by now be the session's code.
    await withIndexAt(
      checkout,
      'index',
      unfiltered,
    )(['update-index', '-q', '--ignore-submodules', '--refresh']).catch(() => {});
    await rename(join(scratch, 'index'), join(gitDir, 'index'));
  };
}

async function clear(folder: string, name: string, entry: TreeEntry): Promise<void> {
  // A file beneath a link is not the one that git knows.
  for (const parent of parentsOf(name)) if (!(await statOf(folder, parent))?.isDirectory()) return;
  if (isFile(entry) && !(await statOf(folder, name))?.isDirectory()) await rm(onDisk(folder, name), { force: true });
}

/** Removes the folders that are now empty, from `name` outwards. */
async function prune(folder: string, name: string): Promise<void> {
  for (const each of [name, ...parentsOf(name).reverse()]) await rmdir(onDisk(folder, each)).catch(() => {});
}

async function place(files: string, folder: string, name: string): Promise<void> {
  const [from, to] = [onDisk(files, name), onDisk(folder, name)];
  await mkdir(onDisk(folder, dirname(name)), { recursive: true });
  if ((await statOf(folder, name))?.isDirectory()) await removeEmpty(folder, name);
  await rename(from, to).catch(async (error: unknown) => {
    if (codeOf(error) !== 'EXDEV') throw error;
    // A linked worktree may be on another disk than its git folder.
    const beside = `${to.toString()}.orca-new`;
    await cp(from.toString(), beside, { verbatimSymlinks: true })
      .then(() => rename(beside, to))
      .finally(() => rm(beside, { force: true }));
  });
}

/** Fails if there is any file in the folder. */
async function removeEmpty(folder: string, name: string): Promise<void> {
  for (const entry of await readdir(onDisk(folder, name), 'latin1')) await removeEmpty(folder, `${name}/${entry}`);
  await rmdir(onDisk(folder, name));
}

/** Puts back the files that an unfinished change has reached. Returns those that the user has changed since. */
export async function putBack(checkout: Checkout, target: string, changes: TreeChange[]): Promise<string[]> {
  const { folder } = checkout;
  const [notOld, notNew] = [await differing(checkout, changes, 'from'), await differing(checkout, changes, 'to')];
  const sparse = await sparseNames(checkout, changes);
  const reversed = changes.map(({ name, from, to }) => ({ name, from: to, to: from }));
  const reached: TreeChange[] = [];
  const edited: string[] = [];
  for (const change of reversed) {
    const { name, from: fresh, to: old } = change;
    const stats = await statOf(folder, name);
    const isAbsent = !stats || stats.isDirectory();
    if (isFile(old) && !notOld.has(name)) continue;
    if (isAbsent || (isFile(fresh) && !notNew.has(name))) reached.push(change);
    else edited.push(toText(name));
  }
  await (await prepare(checkout, target, reached, sparse, reversed))();
  return edited;
}
