// A merge is worked out in memory, and the user's checkout only ever moves on to the finished commit.
import { join, relative } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { toText } from '../git/names.ts';
import { saveCheckpoint } from '../repository/checkpoint.ts';
import { makeCommit } from '../repository/commit.ts';
import { exists, idOf } from '../repository/folders.ts';
import { handBack, namesOf, setMergeState } from '../repository/hand-back.ts';
import { reparent, tryMerge } from '../repository/history.ts';
import { withIndex } from '../repository/session-checkout.ts';
import { setHead } from '../repository/lend.ts';
import { addLandmark } from '../repository/notes.ts';
import { findHome } from '../repository/open.ts';
import {
  commitOf,
  type Git,
  ifNo,
  withRepositoryLock,
  isAncestor,
  type Repository,
  treeOf,
} from '../repository/repository.ts';
import { isDirty, readWork, type Work } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { describeLarge, type TakenFile, takenFiles } from './changes.ts';
import { unresolved } from './conflicts.ts';
import { hasUnsettledLanding, land } from './land.ts';
import { type Evidence, leftOut } from './left-out.ts';
import { ownMessage, withTrailers } from './own-message.ts';
import { signsCommits, skippedHooks } from './policy.ts';
import { keepSubmoduleCommits } from './submodules.ts';

export interface Verification {
  command: string;
  /** The merge may go ahead. */
  passed: boolean;
  /** Tests ran, and none failed. */
  verified: boolean;
  clean: boolean;
  output: string;
  /** What the output does not show, such as which failures are new. */
  remarks: string[];
}

export type MergeResult =
  | {
      status: 'merged';
      commit: string;
      into: string;
      files: TakenFile[];
      warning?: string;
      verification?: Verification;
    }
  | { status: 'failed'; into: string; verification: Verification }
  | { status: 'nothing' }
  | { status: 'conflict'; files: string[]; into: string };

export interface MergeOptions {
  env: Environment;
  /** Where the user is, in case the repository has moved there. */
  cwd?: string;
  /** A commit message for the work that came after so many merged prompts. */
  message: (mergedPrompts: number, prefix?: string) => string;
  /** Where one commit replaces the session's own, it has their messages. It always has their trailers. */
  keepMessages?: boolean;
  /** Makes one commit of the work, with the user's as its only parent. */
  squash?: boolean;
  /** Of a branch that is still moving, the commit to take. Its refs are then left alone. */
  at?: string;
  /** Called when nothing is in the way, before any of the user's files changes. */
  onTaking?(files: TakenFile[]): void;
  /** Judges the merged result. Undefined: there is no verifier. */
  verify?(candidate: Candidate): Promise<Verification | undefined>;
  /** Says what the user must do now that their checkout has moved. */
  advise?(landed: Pick<Candidate, 'commit' | 'target' | 'source'>): Promise<string | undefined>;
}

type WorkOptions = MergeOptions & { evidence: Evidence; prompts: number };

/** A merged result that has to be verified before it may land. */
interface Candidate {
  status: 'unverified';
  commit: string;
  tree: string;
  /** The user's commit that it would replace. */
  target: string;
  /** The session's folder in the user's checkout. */
  source: string;
  into: string;
}

export interface Merging {
  worktree: Worktree;
  repository: Repository;
  work: Work;
  target: string;
  into: string;
  message: (prefix?: string) => string;
}

const MAX_VERIFICATIONS = 3;
const UNDER_WAY = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

/** Commits the session's work and merges it into whatever the user has checked out. `prompts` is how many it has had. */
export function mergeWork(worktree: Worktree, options: WorkOptions): Promise<MergeResult> {
  const merge = (): Promise<MergeResult> => verifyAndLand(worktree, options);
  // Merges that verify take turns, or each one that landed would make the others start again.
  return options.verify
    ? withRepositoryLock(worktree, `the turn to merge into ${worktree.repository}`, merge)
    : merge();
}

async function verifyAndLand(worktree: Worktree, options: WorkOptions): Promise<MergeResult> {
  // The repository is not locked while a verifier runs, so the merge is then worked out again, and may differ.
  const accepted = new Map<string, Verification | undefined>();
  for (;;) {
    const result = await tryToLand(worktree, options, accepted);
    if (result.status !== 'unverified') return result;
    const { tree, into } = result;
    if (accepted.size === MAX_VERIFICATIONS)
      throw new OrcaError(`${into} moved each time that the merge was verified. Nothing was merged. Try again.`);
    const verification = await options.verify?.(result);
    if (verification?.passed === false) return { status: 'failed', into, verification };
    accepted.set(tree, verification);
  }
}

/** `accepted` are the merged trees that need no more verifying. */
function tryToLand(
  worktree: Worktree,
  options: WorkOptions,
  accepted: Map<string, Verification | undefined>,
): Promise<MergeResult | Candidate> {
  return withMerging(worktree, options, async (merging): Promise<MergeResult | Candidate> => {
    const { repository, work, target, into } = merging;
    const { git } = repository;
    const marked = await unresolved(git, work);
    if (marked.length > 0) return { status: 'conflict', files: marked, into };

    const left = await leftOut(worktree, repository, work, options.evidence);
    const ours = options.at ?? (await commitWork(merging));
    const { clean, tree, stages } = await tryMerge(git, work.start, target, ours);
    if (!clean) return { status: 'conflict', files: namesOf(stages).map(toText), into };
    const sign = await signsCommits(repository);
    const shape = { squash: sign || options.squash, keepMessages: options.keepMessages };
    const source = join(repository.folder, relative(worktree.repository, worktree.source));
    const isNew = tree !== (await treeOf(git, target));
    if (isNew && options.verify && !accepted.has(tree)) {
      const commit = await mergeCommit(merging, ours, tree, { ...shape, sign: false });
      return { status: 'unverified', commit, tree, target, source, into };
    }
    // The session has no key, so its own commits would enter the history unsigned.
    const commit = isNew ? await mergeCommit(merging, ours, tree, { ...shape, sign }) : target;
    // Before the landing, since a landmark counts only while the user's branch holds its commit.
    if (ours !== work.start)
      await addLandmark(worktree, { commit: ours, merged: { as: commit, prompts: options.prompts } });
    if (!isNew) {
      if (left.work.length > 0) throw new OrcaError(left.work.join('\n'));
      return { status: 'nothing' };
    }

    const files = await takenFiles(git, target, commit);
    const submodules = await keepSubmoduleCommits(worktree, repository, work);
    const notes = [describeLarge(files), ...left.work, ...left.remarks, ...submodules, await skippedHooks(repository)];
    await land(worktree, repository, { target, commit }, () => options.onTaking?.(files));
    // The merge has happened, and must be reported as that whatever becomes of the advice.
    notes.push(await options.advise?.({ commit, target, source }).catch(() => undefined));
    const verification = accepted.get(tree);
    const warning = [...(verification?.remarks ?? []), ...notes].filter(Boolean).join('\n') || undefined;
    return { status: 'merged', commit, into, files, warning, verification };
  });
}

/** The commit that the user's branch moves to. */
async function mergeCommit(
  { worktree, repository: { git }, work, target, message }: Merging,
  ours: string,
  tree: string,
  { sign, squash, keepMessages }: { sign: boolean } & Pick<MergeOptions, 'squash' | 'keepMessages'>,
): Promise<string> {
  // As a parent, the session's commit would bring along the ones beneath it that the user has dropped.
  if (squash || !(await isAncestor(git, work.start, target))) {
    const own = await ownMessage(git, work);
    const text = (keepMessages && own?.text) || message();
    return makeCommit(git, tree, [target], withTrailers(text, own?.trailers), { sign });
  }
  // Fast-forwarding to a resolution would move the user's own commits off their branch's first-parent line.
  const isStraight =
    (await isAncestor(git, target, ours)) && !(await git(['rev-list', '--merges', '-1', `${target}..${ours}`]));
  return isStraight ? ours : makeCommit(git, tree, [target, ours], message(`Merge ${worktree.branch}: `));
}

/**
 * Starts merging the user's branch into the session's repository, and returns the files that need resolving.
 * There may be none if the merge has `failed` its verifier.
 */
export function startResolving(
  worktree: Worktree,
  options: MergeOptions & { failed?: boolean },
): Promise<{ files: string[]; into: string }> {
  return withMerging(worktree, options, async (merging) => {
    const { repository, work, target, into } = merging;
    const { git } = repository;
    if (!work.checkout)
      throw new OrcaError(
        `The worktree ${worktree.path} is gone. Merge the branch ${worktree.branch} with git instead.`,
      );
    const files = await unresolved(git, work);
    if (files.length > 0) return { files, into };

    const theirs = await reparent(git, work.start, target);
    const ours = await commitWork(merging);
    const trial = await tryMerge(git, work.start, ours, theirs);
    if (trial.clean && !options.failed)
      throw new OrcaError(`Nothing conflicts with ${into}. Run \`orca merge ${idOf(worktree)}\`.`);
    await addLandmark(worktree, { commit: theirs });
    await handBack(work.checkout, ours, theirs, trial, into);
    return { files: namesOf(trial.stages).map(toText), into };
  });
}

export async function withMerging<Result>(
  worktree: Worktree,
  { env, cwd, message, at }: MergeOptions,
  use: (merging: Merging) => Promise<Result>,
): Promise<Result> {
  const repository = await findHome(worktree, env, cwd);
  const { git, folder, common, gitDir } = repository;
  if (folder === common)
    throw new OrcaError(
      `The checkout ${worktree.repository} is gone. Add it again with \`git worktree add\`, then merge again.`,
    );
  return withRepositoryLock(worktree, common, async () => {
    if (await hasUnsettledLanding(worktree, repository))
      throw new OrcaError(`An earlier merge into ${folder} was cut short, and must be taken back first. Try again.`);
    // A reftable holds some of these in place of a file.
    const inTables = await exists(join(gitDir, 'reftable'));
    for (const [name, what] of Object.entries(UNDER_WAY))
      if ((await exists(join(gitDir, name))) || (inTables && name.endsWith('_HEAD') && (await commitOf(git, name))))
        throw new OrcaError(`A ${what} is in progress in ${folder}. Finish or abort it, then merge again.`);
    const work = await readWork(worktree, repository, 'HEAD', at);
    const { target, head, tip } = work;
    if (!target) throw new OrcaError(`${folder} is on a branch with no commit. Switch to another first.`);
    if (tip && !(await isAncestor(git, tip, head)))
      throw new OrcaError(
        `The worktree ${worktree.path} has left its branch. Run \`git switch ${worktree.branch}\` there.`,
      );
    const branch = await git(['symbolic-ref', '--quiet', 'HEAD']).catch(ifNo);
    const into = branch ? toText(branch).trim().replace('refs/heads/', '') : 'HEAD';
    return use({ worktree, repository, work, target, into, message: (prefix) => message(work.mergedPrompts, prefix) });
  });
}

/** Puts all of the work on the session's branch, concluding a merge that is under way there. */
export async function commitWork({
  worktree,
  repository,
  work,
  message,
  into,
}: Omit<Merging, 'target'>): Promise<string> {
  const { head, merging, polluted, start, tree } = work;
  const { git } = repository;
  // Commits that hold a node_modules are squashed, to keep it out of the user's history too.
  const parents = polluted ? [start] : [head, ...(merging ? [merging] : [])];
  const needed = polluted || merging || (await isDirty(repository, work));
  const own = polluted ? await ownMessage(git, work) : undefined;
  const text =
    parents.length > 1 ? `Merge ${into} into ${worktree.branch}` : withTrailers(own?.text ?? message(), own?.trailers);
  const commit = needed ? await makeCommit(git, tree, parents, text) : head;
  await settleWork({ worktree, repository, work }, commit);
  return commit;
}

/** Makes `commit` the session's own, and ends any merge there. Its files must already be the commit's. */
export async function settleWork(
  { worktree, repository, work }: Pick<Merging, 'worktree' | 'repository' | 'work'>,
  commit: string,
): Promise<void> {
  const { checkout, head } = work;
  await saveCheckpoint(worktree, repository, work, commit, commit);
  if (!checkout) return;
  const reset = (own: Git, save: () => Promise<void>): Promise<void> =>
    own(['read-tree', '--reset', commit]).then(save);
  await withIndex(checkout, head, reset).catch(() => withIndex(checkout, head, reset, { copy: false }));
  await setHead(checkout.gitDir, commit, worktree.branch);
  await setMergeState(checkout, {});
}
