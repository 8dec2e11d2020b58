// A batch's sessions, hosted by this daemon.
import { CatalogWatch, summaryOf } from '@orca/actors';
import type { Environment } from '@orca/base';
import {
  type BatchSnapshot,
  type Command,
  isAtRest,
  isBusy,
  isLive,
  type Message,
  type Summary,
  toMessage,
  USER,
} from '@orca/protocol';
import { newSessionId } from '@orca/runtime';
import { carryOverPrompt, collectSession, forkSession, freeLanded, sendBackPrompt } from '@orca/runtime/queued';
import { SessionWork } from '@orca/runtime/work';
import type { Relock } from '@orca/workspace/merge';
import { sourceOf, type Worktree } from '@orca/workspace/repository';
import type { Sessions, SessionStatus } from '../batch/scope.ts';
import type { Remote } from '../remote/remote.ts';
import type { Supervisor } from './supervisor.ts';

const REMOVED: SessionStatus = {
  costUsd: 0,
  request: null,
  status: 'failed',
  reason: 'Its session was removed.',
  report: '',
};

/** Undefined if it never started, or has been removed. */
function statusOf(summary?: Summary): SessionStatus | undefined {
  if (!summary || (summary.status === null && !isBusy(summary))) return undefined;
  const { status, activity, approval, cost_usd, report = '', clean, known_failures, flaky } = summary;
  return {
    costUsd: cost_usd,
    request: approval ? activity : null,
    status: isBusy(summary) ? null : status,
    reason: activity,
    report,
    verdict: { clean, known_failures, flaky },
  };
}

/** With `remote`, they are a pool's: their mirrors are read here, and their messages go to their inboxes. */
export function localSessions(
  supervisor: Supervisor,
  env: Environment,
  batch: BatchSnapshot,
  relock: Relock,
  remote?: Remote,
): Sessions {
  const { host } = supervisor;
  const work = new SessionWork(host, env, { remote });
  const { worktree, goal } = batch.header;
  const sender = { kind: 'machine', id: batch.id } as const;

  async function deliver(id: string, message: Message): Promise<void> {
    await (remote ? remote.deliver(id, message) : supervisor.deliver(id, env, message));
  }

  const tell = (id: string, command: Command): Promise<void> => deliver(id, toMessage(command, sender));

  const read = async (id: string): Promise<Summary | undefined> => host.get(id)?.summary ?? summaryOf(host.store, id);

  /** On a worker a request ends the turn, but to the batch the task is still under way. */
  const isUnderWay = (summary: Summary): boolean => isBusy(summary) || Boolean(remote && summary.approval);

  function reportOf(summary?: Summary): SessionStatus {
    const status = statusOf(summary) ?? REMOVED;
    return summary && isUnderWay(summary) ? { ...status, status: null } : status;
  }

  /** Calls `hear` now, and whenever the session may have changed. Returns the way to stop. */
  function subscribe(id: string, hear: (status: SessionStatus) => void): () => void {
    const session = host.get(id);
    if (session?.busy) {
      let checkpointed = true;
      hear(reportOf(session.summary));
      return session.subscribe(({ type, payload }) => {
        if (type === 'warning' && payload.code === 'no_checkpoint') checkpointed = false;
        // A turn's end is reported only once the journal holds it.
        if (!isLive(type) && (session.busy || (type === 'state.changed' && isAtRest(payload.to))))
          hear({ ...reportOf(session.summary), checkpointed });
      });
    }
    // It is at rest, or it is a worker's or another process's, such as that of `orca exec --resume`.
    const follow = ([summary]: Summary[]): void => {
      remote?.poll();
      hear(reportOf(summary));
    };
    const watch = new CatalogWatch({ store: host.store, isBusy: isUnderWay }, follow, new Set([id]));
    return () => watch.stop();
  }

  return {
    newId: newSessionId,
    look: async (id) => statusOf(await read(id)),
    async start(id, { flags, earlier, ...assignment }) {
      const where = { cwd: await sourceOf(worktree), worktree: true, batch: batch.id };
      const onto = { tip: assignment.base, branch: worktree.branch, relock };
      const carried = earlier && {
        base: earlier.work.start,
        furnish: (place: Worktree) => carryOverPrompt(place, env, earlier, onto),
      };
      await supervisor.spawn({ ...assignment, ...carried, ...where, id, goal, launch: { env, flags } });
    },
    async fork(id, from, base) {
      // A worker starts from a commit and a prompt.
      if (remote || !(await summaryOf(host.store, from))) return false;
      await forkSession(host.store, from, undefined, env, { id, base, batch: batch.id });
      return true;
    },
    send: (id, message) => deliver(id, { type: 'send', ...message, sender: USER }),
    resume: (id, flags) => tell(id, { type: 'resume', flags }),
    async sendBack(id, tip, failure, flags) {
      const prompt = await work.holding(id, (session) =>
        sendBackPrompt(session, { tip, branch: worktree.branch, relock }, failure),
      );
      await tell(id, { type: 'send', text: prompt, flags });
    },
    listen: (id, hear, signal) =>
      new Promise((resolve) => {
        const end = (): void => resolve(unsubscribe());
        const unsubscribe = subscribe(id, (status) => {
          hear(status);
          if (status.status) end();
        });
        signal.addEventListener('abort', end);
      }),
    async stop(id, reason) {
      const cancel = toMessage({ type: 'cancel', why: { code: 'batchStopped', message: reason } }, sender);
      // A remote session outlives this daemon, and a resume of the batch finds it as it then is.
      if (!remote) await host.get(id)?.receive(cancel);
      else if (!supervisor.stopping && statusOf(await read(id))?.status === null) await remote.deliver(id, cancel);
      const report = reportOf(await read(id));
      return { ...report, status: report.status ?? 'cancelled' };
    },
    collect: (id, fresh) => work.holding(id, (session) => collectSession(session, batch.tip, { fresh })),
    free: (id, landed, commit) =>
      work.holding(id, (session) => freeLanded(session, landed, { commit, into: worktree.branch })),
  };
}
