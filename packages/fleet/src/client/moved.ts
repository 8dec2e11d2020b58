import { readActor } from '@orca/actors';
import type { Environment } from '@orca/base';
import { readLedger, type SessionStore } from '@orca/runtime';
import { followMove } from '@orca/workspace/repository';
import type { BatchStore } from '../batch/store.ts';

/** Points a session, or a batch and its tasks, at the repository that the user is in, if their own is gone. */
export async function followMoves(
  { store, batches, env }: { store: SessionStore; batches: { store: BatchStore }; env: Environment },
  id: string,
): Promise<void> {
  const batch = (await readActor(batches.store, id))?.state;
  const sessions = batch ? [...batch.tasks.values()].flatMap(({ sessionId }) => sessionId ?? []) : [id];
  const worktrees = [batch?.header.worktree];
  for (const session of sessions) {
    const ledger = await readLedger(store, session).catch(() => undefined);
    if (!ledger?.changes.pruned) worktrees.push(ledger?.header.worktree);
  }
  // If it is not here either, whatever needs the repository says so. A cancel does not need it.
  for (const worktree of worktrees) if (worktree) await followMove(worktree, env, process.cwd()).catch(() => {});
}
