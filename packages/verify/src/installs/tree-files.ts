// A commit's files, read from git's objects so that no checkout is needed.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { decodeText } from '@orca/tools';
import {
  fields,
  git,
  ObjectReader,
  parseRawDiff,
  parseTree,
  spawnGit,
  toText,
  type TreeEntry,
} from '@orca/workspace/git';
import { type Repository, treeOf } from '@orca/workspace/repository';

/** Paths are from the top of the repository, which is `.`. */
export interface TreeFiles {
  /** Every file, without the folders. */
  paths(): readonly string[];
  /** The files whose paths match. The answer is kept, so pass a constant. */
  matching(pattern: RegExp): readonly string[];
  /** Stands for the content of a file or a folder. Undefined if it is not there. */
  id(path: string): string | undefined;
  isExecutable(path: string): boolean;
  text(path: string): Promise<string | undefined>;
}

/** One whole tree of a repository. Its other trees are read as differences from this one, which is far quicker. */
interface Listing {
  tree: string;
  entries: Map<string, TreeEntry>;
  paths: string[];
  matches: Map<RegExp, string[]>;
}

/** A listing of 50,000 files takes about 10 MB. */
const MAX_LISTINGS = 4;
const listings = new Map<string, Promise<Listing>>();

function isFile(entry?: TreeEntry): boolean {
  return entry?.mode.startsWith('1') === true;
}

async function listTree({ folder: cwd, env }: Repository, tree: string): Promise<Listing> {
  const { stdout } = await git(['ls-tree', '-rtz', '--full-tree', tree], { cwd, env });
  const entries = parseTree(stdout.toString());
  const paths = [...entries].flatMap(([path, entry]) => (isFile(entry) ? path : [])).sort();
  return { tree, entries, paths, matches: new Map() };
}

export async function filesOfCommit(repository: Repository, commit: string): Promise<TreeFiles> {
  const { folder } = repository;
  const tree = await treeOf(repository.git, commit);
  const known = listings.get(folder);
  const listing = known ?? listTree(repository, tree);
  listings.set(folder, listing);
  for (const oldest of [...listings.keys()].slice(0, -MAX_LISTINGS)) listings.delete(oldest);
  try {
    return await readTree(repository, await listing, tree);
  } catch (error) {
    listings.delete(folder);
    // Git may since have collected the tree that was listed.
    if (known) return filesOfCommit(repository, commit);
    throw error;
  }
}

async function readTree({ folder: cwd, env }: Repository, listing: Listing, tree: string): Promise<TreeFiles> {
  const diff = ['diff-tree', '-r', '-t', '-z', '--no-renames', '--ignore-submodules=none', listing.tree, tree];
  const changed = new Map<string, TreeEntry | undefined>([['.', { mode: '040000', id: tree }]]);
  // A file that became a folder, or the reverse, has two rows.
  for (const { name, to } of tree === listing.tree ? [] : parseRawDiff((await git(diff, { cwd, env })).stdout))
    changed.set(toText(name), to ?? changed.get(toText(name)));
  const entry = (path: string): TreeEntry | undefined => (changed.has(path) ? changed : listing.entries).get(path);
  const written = [...changed.keys()].filter((path) => isFile(entry(path)));
  const update = (listed: string[], own: string[]): string[] =>
    [...listed.filter((path) => !changed.has(path)), ...own].sort();
  const reader = new ObjectReader((args) => spawnGit(args, { cwd, env }));
  const texts = new Map<string, Promise<string | undefined>>();
  return {
    paths: () => update(listing.paths, written),
    id: (path) => entry(path)?.id,
    matching(pattern) {
      const among = (paths: string[]): string[] => paths.filter((path) => pattern.test(path));
      const listed = listing.matches.get(pattern) ?? among(listing.paths);
      listing.matches.set(pattern, listed);
      return update(listed, among(written));
    },
    isExecutable: (path) => entry(path)?.mode === '100755',
    async text(path) {
      const { mode, id = '' } = entry(path) ?? {};
      if (!mode?.startsWith('100')) return undefined;
      if (!texts.has(path))
        texts.set(
          path,
          reader.read(id).then((bytes) => bytes && decodeText(bytes)),
        );
      return texts.get(path);
    },
  };
}

/** The user's HEAD, with their uncommitted edits to the files that git finds by `pathspecs`. */
export async function filesOfCheckout(repository: Repository, pathspecs: string[]): Promise<TreeFiles> {
  const [head, names] = await Promise.all([
    filesOfCommit(repository, 'HEAD'),
    repository.git([
      'diff-index',
      '--name-only',
      '--no-renames',
      '--ignore-submodules',
      '-z',
      'HEAD',
      '--',
      ...pathspecs,
    ]),
  ]);
  const edited = new Map<string, string | undefined>();
  for (const path of fields(names).map(toText)) {
    const bytes = await readFile(join(repository.folder, path)).catch(() => undefined);
    const text = bytes && decodeText(bytes);
    // Git also names a file that was only touched, since it may not refresh the user's index.
    const [now, committed] = [text, await head.text(path)].map((each) => each?.replaceAll('\r\n', '\n'));
    if (now !== committed) edited.set(path, text);
  }
  const digest = (text?: string): string | undefined => text && createHash('sha1').update(text).digest('hex');
  return {
    ...head,
    id: (path) => (edited.has(path) ? digest(edited.get(path)) : head.id(path)),
    text: async (path) => (edited.has(path) ? edited.get(path) : head.text(path)),
  };
}

/** The folder or file at `path` from `folder`. Undefined if that leads out of the repository. */
export function resolveInTree(folder: string, path: string): string | undefined {
  const resolved = posix.join(folder, path).replace(/\/$/, '');
  return posix.isAbsolute(path) || /^\.\.(\/|$)/.test(resolved) ? undefined : resolved;
}

/** A folder holds itself. */
export function holds(folder: string, path: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}

/** The ids of those of these files that are there, by path. */
export function idsOf(files: TreeFiles, paths: Iterable<string>): Record<string, string> {
  return Object.fromEntries([...paths].flatMap((path) => (files.id(path) ? [[path, files.id(path) as string]] : [])));
}
