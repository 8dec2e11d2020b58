import { listed, OrcaError } from '@orca/base';
import type { SessionRef } from '../journal/session-store.ts';
import { snapshotsOf } from './session-snapshots.ts';
import { folderDiff } from './folder-diff.ts';
import { evidenceOf } from './left-out.ts';
import { leftOut, patchCommand, patchOf } from '@orca/workspace/merge';
import { exists, findHome, readWork } from '@orca/workspace/repository';

export interface Patch {
  /** Files need not be UTF-8. */
  bytes: Buffer;
  warning?: string;
}

/**
 * A unified diff of a session's work: with a worktree, of all that is not yet in the user's checkout.
 * With `binary` it holds the content of binary files too, as `git apply` needs.
 */
export async function sessionPatch(
  session: SessionRef,
  { binary = false, cwd: from }: { binary?: boolean; cwd?: string } = {},
): Promise<Patch> {
  const { home, id, ledger, env } = session;
  const { worktree, cwd, parent_id, batch } = ledger.header;
  if (ledger.changes.pruned)
    return {
      bytes: Buffer.alloc(0),
      warning: `It has been pruned. What it changed is ${batch ? `on the branch of batch ${batch}` : `in ${worktree?.repository ?? cwd}`}.`,
    };
  if (worktree) {
    const repository = await findHome(worktree, env, from);
    const work = await readWork(worktree, repository);
    const { bytes, large } = await patchOf(repository.git, work, binary);
    const left = await leftOut(worktree, repository, work, evidenceOf(session, worktree));
    // An empty diff would say that the session has done nothing.
    if (left.work.length > 0 && bytes.length === 0) throw new OrcaError(left.work.join('\n'));
    const warning = [large, ...left.work, ...left.remarks].filter(Boolean).join('\n') || undefined;
    return { bytes, warning };
  }
  if (parent_id) throw new OrcaError(`Session ${id} is a child. \`orca diff ${parent_id}\` includes its changes.`);
  const { firstSnapshot, lastSnapshot, touched } = ledger.changes;
  if (touched.size === 0) return { bytes: Buffer.alloc(0) };
  if (!firstSnapshot || !lastSnapshot)
    throw new OrcaError(`Session ${id} has no snapshots to compare. It changed ${listed([...touched])}.`);
  if (!(await exists(cwd))) throw new OrcaError(`The working folder ${cwd} is gone. Create it again to see the diff.`);
  return folderDiff(snapshotsOf(home, id, cwd, env), ledger.changes, patchCommand(binary));
}

/** A worktree's work: the commit that it starts from, and its files. */
export type WorkTrees = { start: string; tree: string };

/** The diff alone, for measuring. `known` spares reading a worktree's files again. */
export async function plainPatch(session: SessionRef, known?: WorkTrees): Promise<{ bytes: Buffer; tree?: string }> {
  const { header, changes } = session.ledger;
  if (!header.worktree || changes.pruned) return sessionPatch(session);
  const repository = await findHome(header.worktree, session.env);
  const { start, tree } = known ?? (await readWork(header.worktree, repository));
  return { bytes: Buffer.from(await repository.git([...patchCommand(false), start, tree]), 'latin1'), tree };
}
