import { mkdir, readFile, realpath } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { readJson, sha256, writePrivate } from '@orca/base/files';
import * as z from 'zod';
import { type Environment, ifMissing, OrcaError } from '@orca/base';
import { type GitOptions, git, spawnGit } from '../git/git.ts';
import { toName } from '../git/names.ts';
import { ObjectReader } from '../git/object-reader.ts';
import { globalIgnoreFile, ignoreRoot } from './repository.ts';

export interface StoreOptions {
  cwd: string;
  /** A private folder. One process uses it at a time. */
  store: string;
  env: Environment;
  /** Absolute paths. Those not inside `cwd` have no effect. */
  exclude: string[];
  /** Finds an object folder that only ever grows, so that what it holds is not stored again. */
  borrow?: () => Promise<string | undefined>;
}

/** A bare repository whose work tree is the user's. Its names are relative to `root`. */
export interface Store {
  folder: string;
  cwd: string;
  root: string;
  /** The workspace's name with a final slash, or empty when it is the root. */
  prefix: string;
  excluded: Set<string>;
  env: Environment;
  /** The user's global ignore file. */
  ignoreFile: string;
  objects: ObjectReader;
  git(args: string[], options?: Omit<GitOptions, 'cwd' | 'env'>): ReturnType<typeof git>;
}

/** What a git tree cannot say. A snapshot's id is its tree's, a dash, and the hash of these. */
const notesSchema = z.object({
  /** Files and folders that were there but were not looked into. */
  ignored: z.array(z.string()),
  /** Files too large or unreadable. */
  skipped: z.array(z.string()),
  /** Those of them that came in a step of more than the store takes. */
  overflow: z.array(z.string()).optional(),
  usualMode: z.number(),
  otherModes: z.array(z.tuple([z.string(), z.number()])),
});
export type Notes = z.output<typeof notesSchema>;

const CONFIG = `[core]
repositoryFormatVersion = 0
sharedRepository = 0600
hooksPath = /dev/null
protectNTFS = false
protectHFS = false
quotePath = false
compression = 1
[index]
version = 4
`;
/** These outrank every .gitattributes, so bytes are stored as they are. */
const ATTRIBUTES = '* -text !eol !crlf !filter !ident !working-tree-encoding !diff\n';

export async function openStore({ env, ...options }: StoreOptions): Promise<Store> {
  const cwd = await realpath(options.cwd);
  for (const name of ['objects/info', 'refs', 'info', 'notes'])
    await mkdir(join(options.store, name), { recursive: true, mode: 0o700 });
  const folder = await realpath(options.store);

  // The first choice is kept, so that a later `git init` does not rename every file.
  let up = await readFile(join(folder, 'root'), 'utf8').catch(ifMissing);
  if (up === undefined) {
    await writePrivate(join(folder, 'HEAD'), 'ref: refs/heads/none\n');
    await writePrivate(join(folder, 'config'), CONFIG);
    await writePrivate(join(folder, 'info/attributes'), ATTRIBUTES);
    const borrowed = await options.borrow?.();
    // Relative, so that the home can be moved.
    if (borrowed)
      await writePrivate(join(folder, 'objects/info/alternates'), `${relative(join(folder, 'objects'), borrowed)}\n`);
    up = relative(cwd, await ignoreRoot(cwd, folder, env));
    await writePrivate(join(folder, 'root'), up);
  }
  const root = resolve(cwd, up);
  const excluded = await Promise.all([folder, ...options.exclude].map((path) => realpath(path).catch(() => path)));
  const ignoreFile = await globalIgnoreFile(folder, env);
  const settings = ignoreFile ? ['-c', `core.excludesFile=${ignoreFile}`] : [];
  const variables = {
    GIT_DIR: folder,
    GIT_WORK_TREE: root,
    GIT_INDEX_FILE: join(folder, 'index'),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_OPTIONAL_LOCKS: '0',
  };
  return {
    folder,
    cwd,
    root,
    env,
    ignoreFile: ignoreFile ?? join(env.XDG_CONFIG_HOME || join(env.HOME ?? '', '.config'), 'git/ignore'),
    objects: new ObjectReader((args) => spawnGit(args, { cwd: folder, env, variables })),
    prefix: root === cwd ? '' : `${toName(relative(root, cwd))}/`,
    excluded: new Set(
      excluded.filter((path) => path.startsWith(`${cwd}/`)).map((path) => toName(relative(root, path))),
    ),
    git: (args, more) =>
      git([...settings, ...args], {
        cwd: root,
        env,
        ownsIndex: true,
        ...more,
        variables: { ...variables, ...more?.variables },
      }),
  };
}

export async function saveSnapshot(store: Store, tree: string, notes: Notes, previous?: string): Promise<string> {
  const text = JSON.stringify(notes);
  const hash = sha256(text, 16);
  if (!previous?.endsWith(hash)) await writePrivate(join(store.folder, 'notes', hash), text);
  return `${tree}-${hash}`;
}

export async function readSnapshot(store: Store, id: string): Promise<{ tree: string; notes: Notes }> {
  const [, tree, hash] = /^([0-9a-f]{40})-([0-9a-f]{16})$/.exec(id) ?? [];
  const notes = hash && (await readJson(join(store.folder, 'notes', hash), notesSchema));
  if (!tree || !notes) throw new OrcaError(`The snapshot ${id} is not in ${store.folder}.`);
  return { tree, notes };
}

/** Git records only whether the owner may run a file. That is taken to hold for all who may read it. */
export function expectedMode(usualMode: number, executable: boolean): number {
  return executable ? usualMode | ((usualMode & 0o444) >> 2) : usualMode;
}
