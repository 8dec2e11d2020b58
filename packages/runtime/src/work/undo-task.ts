import { OrcaError } from '@orca/base';
import type { Payload } from '@orca/protocol';
import { withIntent } from '@orca/workspace/intents';
import { findHome } from '@orca/workspace/repository';
import { currentFolder } from '../config/project.ts';
import type { SessionRef } from '../journal/session-store.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { checkpointSession } from './checkpoint.ts';
import { reviewStoredWork } from './measure-cautions.ts';
import { undo } from './undo.ts';

/** Obeys an `undo` message, and brings the session's branch and cautions up to date with it. */
export async function undoTask(session: SessionRef & Recorder, from?: number): Promise<Payload<'workspace.undone'>> {
  const { id, home, env, ledger } = session;
  const { worktree } = ledger.header;
  if (ledger.changes.pruned)
    throw new OrcaError(`Session ${id} has been pruned, so it has no snapshots to go back to.`);
  // This converts a worktree that an earlier version stored. An undo can do without the user's repository.
  if (worktree) await findHome(worktree, env, currentFolder()).catch(() => undefined);
  const undone = await withIntent({ home, kind: 'undo', id }, '', () => undo(session, home, id, env, from));
  await checkpointSession(session, env);
  await reviewStoredWork(session);
  return undone;
}
