// A commit's files, read from git's objects so that no checkout is needed.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Environment } from '@orca/base';
import { decodeText } from '@orca/tools';
import { git, ObjectReader, spawnGit, toText } from '@orca/workspace/git';
import { fields, type Repository, treeOf } from '@orca/workspace/repository';

/** Paths are from the top of the repository, which is `.`. */
export interface TreeFiles {
  /** Every file, without the folders. */
  paths: readonly string[];
  /** The files whose paths match. The answer is kept, so pass a constant. */
  matching(pattern: RegExp): readonly string[];
  /** Stands for the content of a file or a folder. Undefined if it is not there. */
  id(path: string): string | undefined;
  isExecutable(path: string): boolean;
  text(path: string): Promise<string | undefined>;
}

/** A listing of 50,000 files takes about 10 MB. */
const MAX_CACHED_TREES = 4;
const listings = new Map<string, Promise<TreeFiles>>();

export async function filesOfCommit(repository: Repository, commit: string): Promise<TreeFiles> {
  const tree = await treeOf(repository.git, commit);
  const key = `${repository.folder} ${tree}`;
  const listing = listings.get(key) ?? listTree(repository.folder, tree, repository.env);
  listings.delete(key);
  listings.set(key, listing);
  listing.catch(() => listings.delete(key));
  for (const oldest of [...listings.keys()].slice(0, -MAX_CACHED_TREES)) listings.delete(oldest);
  return listing;
}

async function listTree(cwd: string, tree: string, env: Environment): Promise<TreeFiles> {
  const { stdout } = await git(['ls-tree', '-rtz', '--full-tree', tree], { cwd, env });
  const entries = new Map([['.', `040000 tree ${tree}`]]);
  const paths: string[] = [];
  for (const line of stdout.toString().split('\0').slice(0, -1)) {
    const tab = line.indexOf('\t');
    const path = line.slice(tab + 1);
    entries.set(path, line.slice(0, tab));
    if (line.startsWith('1')) paths.push(path);
  }
  const reader = new ObjectReader((args) => spawnGit(args, { cwd, env }));
  const texts = new Map<string, Promise<string | undefined>>();
  const matches = new Map<RegExp, string[]>();
  const id = (path: string): string | undefined => entries.get(path)?.split(' ')[2];
  return {
    paths,
    id,
    matching(pattern) {
      const found = matches.get(pattern) ?? paths.filter((path) => pattern.test(path));
      matches.set(pattern, found);
      return found;
    },
    isExecutable: (path) => entries.get(path)?.startsWith('100755') ?? false,
    async text(path) {
      if (!entries.get(path)?.startsWith('100')) return undefined;
      if (!texts.has(path))
        texts.set(
          path,
          reader.read(id(path) as string).then((bytes) => bytes && decodeText(bytes)),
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
