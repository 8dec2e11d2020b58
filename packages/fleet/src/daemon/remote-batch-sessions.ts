// A batch's sessions, served by a pool's workers. The batch itself, and its merge queue, stay in this daemon.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Environment, OrcaError } from '@orca/base';
import { type BatchSnapshot, isBusy } from '@orca/protocol';
import { describeFailure } from '@orca/runtime/queued';
import type { Relock } from '@orca/workspace/merge';
import { sourceOf } from '@orca/workspace/repository';
import type { Sessions } from '../batch/scope.ts';
import { Remote } from '../remote/remote.ts';
import { cancelFor, localSessions, REMOVED } from './batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

const POLL_MS = 300;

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
      if (earlier?.failure)
        assignment.prompt += `\n\nAn earlier attempt was dropped. ${describeFailure(earlier.failure)}`;
      if (briefing) assignment.prompt += `\n\n<note>${briefing}</note>`;
      const options = { cwd: await sourceOf(worktree), flags, goal, batch: batch.id };
      const [result] = await remote.use((sessions) => sessions.spawn([{ ...assignment, id }], options));
      if (result && 'error' in result) throw new OrcaError(result.error);
    },
    async settle(id, signal, onProgress) {
      for (;;) {
        const summary = await supervisor.host.store.lastSummary(id);
        const standing = await mirrored.look(id);
        if (!standing || !summary) return REMOVED;
        // On a worker a request ends the turn, but to the batch the task is still under way.
        if (standing.status && standing.request === null) return standing;
        onProgress(standing);
        if (signal.aborted) {
          // A session outlives this daemon, and a resume of the batch finds it as it then is.
          if (isBusy(summary) && !supervisor.stopping) await remote.deliver(id, cancelFor(batch, signal));
          return { ...((await mirrored.look(id)) ?? standing), status: 'cancelled' };
        }
        remote.poll();
        await sleep(POLL_MS);
      }
    },
  };
}
