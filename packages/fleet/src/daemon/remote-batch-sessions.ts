// A batch's sessions, served by a pool's workers. The batch itself, and its merge queue, stay in this daemon.
import { type Environment, OrcaError } from '@orca/base';
import { type BatchSnapshot } from '@orca/protocol';
import { describeFailure } from '@orca/runtime/queued';
import type { Relock } from '@orca/workspace/merge';
import { sourceOf } from '@orca/workspace/repository';
import type { Sessions } from '../batch/scope.ts';
import { Remote } from '../remote/remote.ts';
import { localSessions } from './batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

/** Throws unless sessions can be sent. Returns a warning if no worker would serve them. */
export async function checkPool(env: Environment): Promise<string[]> {
  const remote = new Remote(env, console.error);
  const found = await remote.use((sessions) => sessions.diagnose()).finally(() => remote.close());
  const failed = found.filter(({ status }) => status === 'failed');
  const fatal = failed.find(({ name }) => name !== 'workers');
  if (fatal) throw new OrcaError(fatal.detail);
  return failed.map(({ detail }) => detail);
}

export function remoteSessions(
  supervisor: Supervisor,
  env: Environment,
  batch: BatchSnapshot,
  relock: Relock,
): Sessions {
  const { worktree, goal } = batch.header;
  const remote = new Remote(env, console.error);
  // At rest, a session's mirror is read and merged like any other.
  const mirrored = localSessions(supervisor, env, batch, relock, remote);

  return {
    ...mirrored,
    async look(id) {
      await remote.refresh([id]);
      return mirrored.look(id);
    },
    async start(id, { flags, earlier, briefing, ...assignment }) {
      // A worker starts from a commit and a prompt, so it does the task again.
      const failure = earlier?.failure && `An earlier attempt was dropped. ${describeFailure(earlier.failure)}`;
      const note = [failure, briefing].filter(Boolean).join('\n\n') || undefined;
      const options = { cwd: await sourceOf(worktree), flags, goal, batch: batch.id };
      const [result] = await remote.use((sessions) => sessions.spawn([{ ...assignment, id, briefing: note }], options));
      if (result && 'error' in result) throw new OrcaError(result.error);
    },
  };
}
