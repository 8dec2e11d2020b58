// Pushes a session's branch to the user's remote, for a pull request. What others have pushed there is merged in first.
import { join, relative } from 'node:path';
import { listed, OrcaError } from '@orca/base';
import { toText } from '../git/names.ts';
import { makeCommit } from '../repository/commit.ts';
import { handBack, namesOf } from '../repository/hand-back.ts';
import { addsNothing, type Trial, tryMerge } from '../repository/history.ts';
import { readNotes, writeNotes } from '../repository/notes.ts';
import { holdCandidate } from '../repository/refs.ts';
import { commitOf, type Git, isAncestor, mergeBase, treeOf } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';
import { unresolved } from './conflicts.ts';
import { type Evidence, leftOut } from './left-out.ts';
import { commitWork, type MergeOptions, type Merging, settleWork, type Verification, withMerging } from './merge.ts';
import { fetchBranch, findRemotes, push, type Remote } from './remote.ts';
import { compareSides } from './resolution.ts';

/** The repository that the pull request is for, which is not the one pushed to if that is a fork. */
export interface Upstream {
  /** A remote's name or a URL. */
  source: string;
  defaultBranch: string;
}

export interface PublishChoices {
  findUpstream(folder: string, remotes: { all: Remote[]; push: Remote }): Promise<Upstream>;
  /** If others' commits cannot be taken in, starts that merge in the session's folder. */
  resolve?: boolean;
}

export type Published = { remote: string; branch: string } & (
  | {
      status: 'pushed';
      base: string;
      /** How many commits of others it has taken in. */
      taken: number;
      /** The files in which it conflicts with `base`. */
      conflicts: string[];
      warnings: string[];
    }
  | { status: 'conflict'; files: string[] }
  | { status: 'failed'; verification: Verification }
);

type Options = Pick<MergeOptions, 'env' | 'cwd' | 'message' | 'verify'> & PublishChoices & { evidence: Evidence };

/** Commits the work on its own branch and pushes that, never by force. The user's checkout and branches stay as they are. */
export async function publishWork(worktree: Worktree, options: Options): Promise<Published> {
  const { branch } = worktree;
  const { repository, work, into, message, ours, warnings } = await withMerging(worktree, options, async (merging) => ({
    ...merging,
    ...(await prepare(merging, options.evidence)),
  }));
  const { git, folder } = repository;
  const remotes = await findRemotes(repository, into);
  const { name: remote, url, pushUrl } = remotes.push;
  const { source, defaultBranch } = await options.findUpstream(folder, remotes);
  const theirs = await fetchBranch(repository, pushUrl === url ? remote : pushUrl, branch);
  const { rewritten, trial } = theirs ? await compareWithRemote(git, worktree, ours, theirs) : {};

  /** Puts the merge in the session's files. With `commit`, it is concluded as that. */
  const takeIn = (commit?: string): Promise<void> =>
    withMerging(worktree, options, async (merging) => {
      const { checkout, head, tree } = merging.work;
      if (head !== ours || tree !== work.tree) throw new OrcaError('The work changed meanwhile. Try again.');
      if (!checkout && !commit) throw new OrcaError(`The worktree ${worktree.path} is gone.`);
      if (checkout && theirs && trial) await handBack(checkout, ours, theirs, trial, `${remote}/${branch}`);
      if (commit) await settleWork(merging, commit);
    });

  let commit = ours;
  if (theirs && trial) {
    if (!trial.clean) {
      if (options.resolve) await takeIn();
      return { status: 'conflict', remote, branch, files: namesOf(trial.stages).map(toText) };
    }
    const isBehind = await isAncestor(git, ours, theirs);
    commit = isBehind ? theirs : await makeCommit(git, trial.tree, [ours, theirs], `Merge ${remote}/${branch}`);
    await holdCandidate(repository, worktree, commit);
  }
  // No turn has vouched for two people's work together, unless it resolved a conflict, and then it may have failed.
  const merges = theirs ? await mergesOf(git, theirs, ours) : [];
  if (options.verify && theirs && (trial || merges.length > 0)) {
    if (!rewritten) await refuseDropped(git, merges, theirs, work.tree);
    const cwd = join(folder, relative(worktree.repository, worktree.source));
    const [target, tree] = [work.start, await treeOf(git, commit)];
    const verification = await options.verify({ status: 'unverified', commit, tree, target, source: cwd, into });
    if (verification?.passed === false) {
      if (options.resolve) await takeIn();
      return { status: 'failed', remote, branch, verification };
    }
    warnings.push(...(verification?.remarks ?? []));
  }
  if (trial) await takeIn(commit);

  // The commits that someone took off the remote's branch must not come back with the work, so it goes as one new one.
  const tree = await treeOf(git, commit);
  let pushed = commit;
  if (theirs && rewritten)
    pushed = tree === (await treeOf(git, theirs)) ? theirs : await makeCommit(git, tree, [theirs], message());
  const own = await fetchBranch(repository, source, into);
  const [base, target] = own ? [into, own] : [defaultBranch, await fetchBranch(repository, source, defaultBranch)];
  const published = target ? [target] : [];
  const unpushed = await count(git, work.start, '--not', `--remotes=${remote}`, ...published);
  if (unpushed) warnings.push(`The branch also holds ${unpushed} of your own commits, which ${remote} did not have.`);
  const taken =
    theirs && trial
      ? await count(git, '--cherry-pick', '--right-only', `${ours}...${theirs}`, '--not', ...published)
      : 0;
  const start = target && (await mergeBase(git, target, pushed));
  const conflicts = target && start ? namesOf((await tryMerge(git, start, target, pushed)).stages).map(toText) : [];

  await push(repository, remote, pushed, branch);
  await writeNotes(worktree, { ...(await readNotes(worktree)), pushed: { commit: pushed, rewritten } });
  return { status: 'pushed', remote, branch, base, taken, conflicts, warnings };
}

/** Commits the work, unless it must not be pushed. */
async function prepare(merging: Merging, evidence: Evidence): Promise<{ ours: string; warnings: string[] }> {
  const { worktree, repository, work, target, into } = merging;
  const { git } = repository;
  const marked = await unresolved(git, work);
  if (marked.length > 0) throw new OrcaError(`The work has unresolved conflicts in ${listed(marked)}.`);
  // A commit that the user has reset away may be one with a secret in it.
  if (await count(git, work.start, '--not', target, '--exclude=orca/*', '--exclude=orca-*', '--branches', '--remotes'))
    throw new OrcaError(
      `${worktree.branch} is built on commits that you have since dropped or rewritten, and a push would publish them. ` +
        'Merge it into a branch of your own, and push that.',
    );
  const ours = await commitWork(merging);
  const warnings = (await leftOut(worktree, repository, work, evidence)).work;
  if (await addsNothing(git, work.start, target, ours))
    throw new OrcaError([`${worktree.branch} has nothing that ${into} lacks.`, ...warnings].join('\n'));
  return { ours, warnings };
}

/**
 * `trial` merges what the remote's branch has and the work lacks, if anything. `rewritten` means that someone has
 * pushed there by force, so that its changes are known only by comparing it with the last push.
 */
async function compareWithRemote(
  git: Git,
  worktree: Worktree,
  ours: string,
  theirs: string,
): Promise<{ rewritten?: boolean; trial?: Trial }> {
  const { pushed } = await readNotes(worktree);
  const last = pushed && (await commitOf(git, pushed.commit));
  const has = await isAncestor(git, theirs, ours);
  if (last && (pushed.rewritten || !(await isAncestor(git, last, theirs)))) {
    const isNew = theirs !== last && (!has || (await isAncestor(git, theirs, last)));
    return { rewritten: true, trial: isNew ? await tryMerge(git, last, ours, theirs) : undefined };
  }
  return has ? {} : { trial: await tryMerge(git, (await mergeBase(git, ours, theirs)) ?? worktree.base, ours, theirs) };
}

/** The merges in `ours` that have not been pushed, each as its two parents. */
async function mergesOf(git: Git, theirs: string, ours: string): Promise<string[][]> {
  const lines = (await git(['rev-list', '--merges', '--parents', `${theirs}..${ours}`])).split('\n');
  return lines.filter(Boolean).map((line) => line.split(' ').slice(1));
}

async function refuseDropped(git: Git, merges: string[][], theirs: string, tree: string): Promise<void> {
  for (const [ours = '', other = ''] of merges) {
    if (!(await isAncestor(git, other, theirs))) continue;
    const { landed } = await compareSides(git, { ours, theirs: other }, tree);
    if (landed.length > 0)
      throw new OrcaError(
        `Nothing was pushed: a merge threw away what others had pushed to the branch, in ${listed(landed)}. ` +
          'Have that put back, or push all the same with --no-verify.',
      );
  }
}

async function count(git: Git, ...revisions: string[]): Promise<number> {
  return Number(await git(['rev-list', '--count', ...revisions]));
}
