// Whether the user has a session's work, as git tells it.
import type { Environment } from '@orca/base';
import { exists } from '../repository/folders.ts';
import { addsNothing, findStart } from '../repository/history.ts';
import { type Landmark, readNotes } from '../repository/notes.ts';
import { findHome } from '../repository/open.ts';
import { commitOf, type Git } from '../repository/repository.ts';
import { isDirty, readWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { type Evidence, leftOut } from './left-out.ts';

/** A session's branch, here or on a remote. */
export const SESSIONS = /\/orca(\/[^/]+\/|-[^/]+-)work$/;

/** The commit, and those of the user's that took its work. */
export function copiesOf(landmarks: Landmark[], commit: string): string[] {
  return [commit, ...landmarks.flatMap((landmark) => (landmark.commit === commit && landmark.merged?.as) || [])];
}

/** Whether the commit's work is on one of the user's branches, if only squashed. */
export async function isKept(
  git: Git,
  worktree: Worktree,
  commit: string,
  target: string | undefined,
): Promise<boolean> {
  for (const each of copiesOf((await readNotes(worktree)).landmarks, commit)) {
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
