// Makes a session's git folder: a repository of its own, which reads the user's objects and can change none of them.
import { cp, mkdir, readdir, readlink, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { draftBeside, replaceFile } from '@orca/base/files';
import { toName, toText } from '../git/names.ts';
import { parseTree } from '../git/output.ts';
import { readConfig, type Setting, sessionConfig } from './config.ts';
import { exists } from './folders.ts';
import { parseRefs, readText, SEAL, writeText } from './git-folder.ts';
import { gitOn, type SessionCheckout, withIndex } from './session-checkout.ts';
import { commitOf, type Git, type Repository, repositoryAt } from './repository.ts';

interface Loan {
  repository: Repository;
  /** See `borrowedFolder`. */
  borrowed: string;
  /** A submodule's path from the top of the project. */
  submodule?: string;
}

const SESSION_BRANCH = /^refs\/heads\/orca(\/[^/]+\/|-[^/]+-)work$/;
export const LENT_REFS = 'orca-lent-refs';
const EXCLUDED = '\nnode_modules\n__pycache__\n';

/** Checks `commit` out at `path`, with the submodules that the user has. Without `branch`, HEAD is detached. */
export async function checkOut(loan: Loan, path: string, commit: string, branch?: string): Promise<void> {
  const { repository } = loan;
  const settings = await readConfig(repository);
  const { git, gitDir } = gitOn(path, repository, settings);
  await mkdir(gitDir, { recursive: true });
  await all([
    makeGitFolder(loan, gitDir, settings, commit, branch),
    git(['read-tree', '--reset', '-u', commit], { variables: { GIT_INDEX_FILE: join(gitDir, 'index') } }),
  ]);
  await checkOutSubmodules(loan, path, commit);
  await seal(gitDir);
}

export async function checkOutSubmodules(loan: Loan, path: string, commit: string): Promise<void> {
  const { repository, borrowed, submodule } = loan;
  if (!(await exists(join(path, '.gitmodules')))) return;
  for (const link of await submodulesOf(repository.git, commit)) {
    const theirs = await openSubmodule(repository, link.name);
    if (!theirs || !(await commitOf(theirs.git, link.commit))) continue;
    const nested = { repository: theirs, borrowed, submodule: join(submodule ?? '', link.name) };
    await checkOut(nested, join(path, link.name), link.commit);
  }
}

/** Like `Promise.all`, but nothing is still running when it fails, so the caller can clean up. */
export async function all(work: Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}

export function seal(gitDir: string): Promise<void> {
  return writeFile(join(gitDir, SEAL), "Orca takes this folder for a session's work only while this file is here.\n");
}

export async function submodulesOf(git: Git, tree: string): Promise<{ name: string; commit: string }[]> {
  const folders = parseTree(await git(['ls-tree', '-r', '-d', '-z', tree]));
  return [...folders].flatMap(([name, { mode, id }]) => (mode === '160000' ? { name: toText(name), commit: id } : []));
}

/** The user's own checkout of a submodule, if they have one. */
export async function openSubmodule({ folder, env }: Repository, name: string): Promise<Repository | undefined> {
  const path = join(folder, name);
  const found = (await exists(join(path, '.git'))) ? await repositoryAt(path, env).catch(() => undefined) : undefined;
  return found?.folder === path ? found : undefined;
}

/** Written by hand, since `git clone` would cost several processes and copy the user's templates and ref format. */
export async function makeGitFolder(
  loan: Loan,
  gitDir: string,
  settings: Setting[],
  commit: string,
  branch?: string,
): Promise<void> {
  const { common } = loan.repository;
  for (const name of ['objects/info', 'refs/heads', 'refs/tags', 'info', 'hooks'])
    await mkdir(join(gitDir, name), { recursive: true });
  const hooks = (await readdir(join(common, 'hooks')).catch(() => [])).filter((name) => !name.endsWith('.sample'));
  await all([
    writeFile(join(gitDir, 'config'), sessionConfig(settings, commit)),
    writeFile(join(gitDir, 'info/exclude'), (await readText(common, 'info/exclude')) + EXCLUDED, 'latin1'),
    writeFile(join(gitDir, 'info/attributes'), await readText(common, 'info/attributes'), 'latin1'),
    ...hooks.map((name) =>
      // A link that leads nowhere is no hook.
      cp(join(common, 'hooks', name), join(gitDir, 'hooks', name), { recursive: true, dereference: true }).catch(
        () => {},
      ),
    ),
    setHead(gitDir, commit, branch),
    lendObjects(loan, gitDir),
    lendRefs(loan.repository, gitDir),
  ]);
}

export async function setHead(gitDir: string, commit: string, branch?: string): Promise<void> {
  if (branch) await writeText(gitDir, `refs/heads/${branch}`, `${commit}\n`);
  await writeText(gitDir, 'HEAD', branch ? `ref: refs/heads/${branch}\n` : `${commit}\n`);
}

/** Safe to repeat, as when the user's repository has moved. */
export async function lendObjects(
  { repository: { common }, borrowed, submodule }: Loan,
  gitDir: string,
): Promise<void> {
  const objects = join(common, 'objects');
  const further = toText(await readText(objects, 'info/alternates'))
    .split('\n')
    .filter((line) => /^[^#]/.test(line));
  const prefix = submodule ? `${submodule.replace(/[^\w.-]/g, (each) => `%${each.charCodeAt(0).toString(16)}`)}.` : '';
  await mkdir(borrowed, { recursive: true, mode: 0o700 });
  const links = await Promise.all(
    [objects, ...further].map((to, at) => link(join(borrowed, `${prefix}objects${at || ''}`), resolve(objects, to))),
  );
  // Git LFS looks for `lfs/objects` beside each alternate.
  if (!submodule && (await exists(join(common, 'lfs')))) await link(join(borrowed, 'lfs'), join(common, 'lfs'));
  await update(gitDir, 'objects/info/alternates', toName(`${links.join('\n')}\n`));
  const shallow = await readText(common, 'shallow');
  if (shallow) await update(gitDir, 'shallow', shallow);
}

async function link(path: string, to: string): Promise<string> {
  if ((await readlink(path).catch(() => undefined)) === to) return path;
  await replaceFile(path, draftBeside(path), (draft) => symlink(to, draft));
  return path;
}

async function update(gitDir: string, name: string, text: string): Promise<void> {
  if ((await readText(gitDir, name)) !== text) await writeText(gitDir, name, text);
}

/**
 * Gives the session the user's branches and tags as they are now, apart from any that it has moved or made. A ref that
 * the user has deleted goes, since git may collect its commits.
 */
export async function lendRefs({ git }: Repository, gitDir: string): Promise<void> {
  const listing = ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes'];
  const theirs = [...parseRefs(await git(listing))].filter(([name]) => !SESSION_BRANCH.test(name));
  const lines = (refs: Iterable<[string, string]>): string => [...refs].map(([name, id]) => `${id} ${name}\n`).join('');
  const lent = await readText(gitDir, LENT_REFS);
  if (lent === lines(theirs)) return;
  const before = parseRefs(lent);
  const own = [...parseRefs(await readText(gitDir, 'packed-refs'))].filter(([name, id]) => before.get(name) !== id);
  await writeText(gitDir, 'packed-refs', lines(new Map([...theirs, ...own])));
  await writeText(gitDir, LENT_REFS, lines(theirs));
}

/** Leaves a repository at the commit `head`, with the files of the tree `files` uncommitted. */
export async function setState(checkout: SessionCheckout, head: string, files: string, branch?: string): Promise<void> {
  await withIndex(checkout, head, async (git, save) => {
    await git(['read-tree', '--reset', '-u', files]);
    await git(['read-tree', '--reset', head]);
    await save();
  });
  await setHead(checkout.gitDir, head, branch);
}
