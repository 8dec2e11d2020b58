// Whether the user has a session's work, as git tells it.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '@orca/base';
import { sha256, writePrivate } from '@orca/base/files';
import { draftsOf, exists, idOf } from '../repository/folders.ts';
import { parseRefs } from '../repository/git-folder.ts';
import { addsNothing, findStart } from '../repository/history.ts';
import { readNotes } from '../repository/notes.ts';
import { findHome } from '../repository/open.ts';
import { commitOf, type Git, openRepository } from '../repository/repository.ts';
import { isDirty, readWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { type Evidence, leftOut } from './left-out.ts';

/** A session's branch, here or on a remote. */
const SESSIONS = /\/orca(\/[^/]+\/|-[^/]+-)work$/;

/** Whether the commit's work is on one of the user's branches, if only squashed. */
async function isKept(git: Git, worktree: Worktree, commit: string, target: string | undefined): Promise<boolean> {
  const { landmarks } = await readNotes(worktree);
  const copies = landmarks.flatMap((landmark) => (landmark.commit === commit && landmark.merged?.as) || []);
  for (const each of [commit, ...copies]) {
    if (!(await commitOf(git, each))) continue;
    const refs = await git(['for-each-ref', '--format=%(refname)', '--contains', each, 'refs/heads', 'refs/remotes']);
    if (refs.split('\n').some((ref) => ref && !SESSIONS.test(ref))) return true;
  }
  if (!target) return false;
  return addsNothing(git, (await findStart(git, worktree, target, [commit])).start, target, commit);
}

/** Why removing the session would lose work: `true` if a merge would take it, or else a sentence. */
export async function unmergedWork(
  worktree: Worktree,
  env: Environment,
  evidence: Evidence,
  cwd?: string,
): Promise<true | string | undefined> {
  const repository = await findHome(worktree, env, cwd).catch(async (error: unknown) => {
    if ((await exists(worktree.path)) || (await exists(worktree.repository))) throw error;
  });
  if (!repository) return undefined;
  const { git } = repository;
  const work = await readWork(worktree, repository);
  const { head, tip = head, saved, refs, target, tree } = work;
  let latest = head;
  if (await isDirty(repository, work)) {
    // The user may have merged the branch with git, which left the session's own files uncommitted.
    if (!saved || (await isDirty(repository, { ...work, head: saved, tree }))) return true;
    latest = saved;
  }
  for (const commit of new Set([latest, tip === head ? latest : tip]))
    if (commit !== worktree.base && !(await isKept(git, worktree, commit, target))) return true;
  const isUsers = refs.tip && refs.checkpoint && ![refs.checkpoint, refs.head].includes(refs.tip);
  if (refs.tip && isUsers && !refs.checkedOut && !(await isKept(git, worktree, refs.tip, target)))
    return `You have commits of your own on ${worktree.branch}.`;

  const left = await leftOut(worktree, repository, work, evidence);
  const unchecked = left.unchecked.map((name) => `Orca cannot check the submodule ${name} for unmerged work.`);
  return [...left.work, ...unchecked].join(' ') || undefined;
}

/**
 * Returns a test of whether a session's last checkpoint is merged, for one listing. It gives undefined where git cannot
 * tell. Each repository is read once, and an answer is kept until the user's refs or the checkpoint change.
 */
export function mergedByGit(env: Environment): (worktree: Worktree, recorded: boolean) => Promise<boolean | undefined> {
  const read = async (
    worktree: Worktree,
  ): Promise<{ git: Git; target?: string; refs: Map<string, string>; stamp: string }> => {
    const { git } = await openRepository(worktree, env);
    const listing = ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/orca'];
    const [target, refs] = await Promise.all([commitOf(git, 'HEAD'), git(listing).then(parseRefs)]);
    const users = [...refs].filter(([name]) => !SESSIONS.test(name) && !name.startsWith('refs/orca/'));
    return { git, target, refs, stamp: sha256(`${target} ${users.join()}`) };
  };
  const repositories = new Map<string, ReturnType<typeof read>>();

  return async (worktree, recorded) => {
    const reading = repositories.get(worktree.repository) ?? read(worktree);
    repositories.set(worktree.repository, reading);
    const { git, target, refs, stamp } = await reading;
    // A session of an earlier version has its work on its branch only once it has been merged.
    const commit =
      refs.get(`refs/orca/${idOf(worktree)}/checkpoint`) ?? (recorded && refs.get(`refs/heads/${worktree.branch}`));
    if (!commit || commit === worktree.base) return undefined;
    const [cache, key] = [join(draftsOf(worktree), 'merged'), `${commit} ${stamp} `];
    const cached = await readFile(cache, 'utf8').catch(() => '');
    if (cached === `${key}true` || cached === `${key}false`) return cached.endsWith('true');
    const merged = await isKept(git, worktree, commit, target);
    await writePrivate(cache, `${key}${merged}`, { manyWriters: true }).catch(() => {});
    return merged;
  };
}
