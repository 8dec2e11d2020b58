// A branch on which the work of many sessions is gathered before the user takes it. It is a worktree with no folder,
// so it is merged and removed as a session's is.
import { realpath } from 'node:fs/promises';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import { toText } from '../git/names.ts';
import { requireSupportedGit } from '../git/version.ts';
import { makeCommit } from '../repository/commit.ts';
import { createBranch, hasUnsaved, namesFor } from '../repository/create.ts';
import { exists } from '../repository/folders.ts';
import { namesOf } from '../repository/hand-back.ts';
import { reparent, type Trial, tryMerge } from '../repository/history.ts';
import { addLandmark, writeNotes } from '../repository/notes.ts';
import { findHome } from '../repository/open.ts';
import { holdCandidate, readRefs, refCommands, updateRefs, writeRefs } from '../repository/refs.ts';
import { commitOf, isAncestor, type Repository, repositoryAt } from '../repository/repository.ts';
import { readWork } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { backUp, restore } from './backup.ts';
import { patchOf } from './changes.ts';
import { maySettle, type Relock, settle } from './settle.ts';

export class StagingBranch {
  private constructor(
    readonly worktree: Worktree,
    private readonly repository: Repository,
    private readonly backup: string,
  ) {}

  /** Starts one at the commit of the checkout that holds `cwd`. */
  static async create(
    home: string,
    id: string,
    cwd: string,
    env: Environment,
  ): Promise<{ worktree: Worktree; unsaved: boolean }> {
    await requireSupportedGit(env);
    const repository = await repositoryAt(cwd, env).catch((error: unknown) => {
      const isOutside = /not a git repository \(or any|must be run in a work tree/.test(messageOf(error));
      throw isOutside ? new OrcaError(`Tasks land on a branch, and ${cwd} is not in a git repository.`) : error;
    });
    const { git, folder, common } = repository;
    const [source, base, unsaved] = await Promise.all([realpath(cwd), commitOf(git, 'HEAD'), hasUnsaved(repository)]);
    if (!base) throw new OrcaError(`${folder} has no commit to start from. Make one first.`);
    const wanted = { repository: folder, source, base, ...namesFor(home, id) };
    await writeNotes(wanted, { common, landmarks: [] });
    return { worktree: await createBranch(wanted, repository), unsaved };
  }

  /** `backup` is the folder for a copy of its commits. `cwd` is where the user is, in case the repository has moved. */
  static async open(worktree: Worktree, backup: string, env: Environment, cwd?: string): Promise<StagingBranch> {
    return new StagingBranch(worktree, await findHome(worktree, env, cwd), backup);
  }

  /** Its commit, which must be `known` or above it, as with commits of the user's. A new clone gets it back. */
  async read(known: string): Promise<string> {
    const { worktree, repository } = this;
    const { tip, base, checkpoint, head } = await readRefs(repository.git, worktree);
    if (!base) await this.#restore(known);
    const commit = tip ?? known;
    if (!(await isAncestor(repository.git, known, commit)))
      throw new OrcaError(
        `${worktree.branch} has lost commits. Put it back with: git branch -f ${worktree.branch} ${known}`,
      );
    // Removing a merged branch is routine, and it is simply made again.
    const refs = { base: worktree.base, checkpoint: commit, head: commit, ...(!tip && { tip: commit }) };
    if (!tip || !base || checkpoint !== commit || head !== commit) await writeRefs(repository, worktree, refs);
    // Nothing rests on this copy yet, and a full disk must not stop a merge or a removal.
    await backUp(repository, this.backup, worktree.base, commit).catch(() => {});
    return commit;
  }

  async #restore(commit: string): Promise<void> {
    const { worktree, repository, backup } = this;
    const has = (each: string): Promise<string | undefined> => commitOf(repository.git, each);
    try {
      if (!(await has(commit)) || (await exists(backup))) await restore(repository, backup, commit);
    } catch (error) {
      const missing = (await has(worktree.base)) ? commit : worktree.base;
      const advice = missing === worktree.base ? 'Fetch it, then try again.' : messageOf(error);
      throw new OrcaError(`${repository.folder} lacks commit ${missing.slice(0, 7)} of ${worktree.branch}. ${advice}`);
    }
  }

  /**
   * Makes one commit above `onto`, of what `commit` changes from `start`, and keeps it from `git gc` until the next.
   * `missing` means that the repository lacks `commit`, as a new clone does.
   */
  async combine(
    onto: string,
    { start, commit, merges }: { start: string; commit: string; merges?: string },
    message: string,
    relock?: Relock,
  ): Promise<{ commit: string } | { conflicts: string[] } | { missing: true }> {
    const { git } = this.repository;
    const merge = (): Promise<Trial> => tryMerge(git, start, onto, commit);
    const merged = await merge().catch(async () => ((await this.recover(commit)) ? merge() : undefined));
    if (!merged) return { missing: true };
    const trial = maySettle(merged) ? await settle(this.repository, merged, relock) : merged;
    if (!trial.clean) return { conflicts: namesOf(trial.stages).map(toText) };
    const combined = await makeCommit(git, trial.tree, merges ? [onto, merges] : [onto], message);
    await holdCandidate(this.repository, this.worktree, combined);
    return { commit: combined };
  }

  /** Whether the repository has `commit`. One that was once on the branch is put back, if `git gc` has collected it. */
  async recover(commit: string): Promise<boolean> {
    const { repository, backup } = this;
    if (!(await commitOf(repository.git, commit))) await restore(repository, backup, commit).catch(() => {});
    return (await commitOf(repository.git, commit)) !== undefined;
  }

  async advance(from: string, to: string): Promise<void> {
    const { worktree, repository } = this;
    const { branch } = worktree;
    const { tip, checkedOut } = await readRefs(repository.git, worktree);
    if (checkedOut)
      throw new OrcaError(`You have ${branch} checked out, so nothing can land on it. Switch to another.`);
    if (tip && tip !== from) throw new OrcaError(`${branch} was moved while tasks were landing on it.`);
    await backUp(repository, this.backup, worktree.base, to);
    const move = tip ? `update refs/heads/${branch} ${to} ${from}\n` : `create refs/heads/${branch} ${to}\n`;
    await updateRefs(repository, move + refCommands(worktree, { checkpoint: to, head: to }));
  }

  /** The user's commit, as work that can be combined: all that it has changed since this branch last had it. */
  async target(): Promise<{ start: string; commit: string }> {
    const { worktree, repository } = this;
    const { start, target } = await readWork(worktree, repository);
    if (!target) throw new OrcaError(`${repository.folder} is on a branch with no commit. Switch to another first.`);
    const commit = await reparent(repository.git, start, target);
    await addLandmark(worktree, { commit });
    return { start, commit };
  }

  /** What one task's work changes. */
  async patchOf({ start, commit }: { start: string; commit: string }, binary: boolean): Promise<Buffer> {
    await this.recover(commit);
    return (await patchOf(this.repository.git, { start, tree: commit }, binary)).bytes;
  }

  /** All of it that is not yet in the user's checkout. `known` is as for `read`. */
  async patch(known: string, { binary = false } = {}): Promise<{ bytes: Buffer; large?: string }> {
    const { git } = this.repository;
    // Only in a new clone, since `read` writes refs that a landing may be moving.
    if (!(await readRefs(git, this.worktree)).base) await this.read(known);
    return patchOf(git, await readWork(this.worktree, this.repository), binary);
  }
}
