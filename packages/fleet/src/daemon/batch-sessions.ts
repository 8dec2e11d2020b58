// A batch's sessions, hosted by this daemon.
import { setTimeout as sleep } from 'node:timers/promises';
import { summaryOf } from '@orca/actors';
import type { Environment } from '@orca/base';
import {
  type BatchSnapshot,
  type Command,
  isBusy,
  isLive,
  type Message,
  type Summary,
  toMessage,
  USER,
} from '@orca/protocol';
import { newSessionId, type StoredSession } from '@orca/runtime';
import { carryOverPrompt, collectSession, forkSession, freeLanded, sendBackPrompt } from '@orca/runtime/queued';
import { SessionWork } from '@orca/runtime/work';
import type { Relock } from '@orca/workspace/merge';
import { sourceOf, type Worktree } from '@orca/workspace/repository';
import type { Progress, Sessions, SessionStatus } from '../batch/scope.ts';
import type { Remote } from '../remote/remote.ts';
import type { Supervisor } from './supervisor.ts';

/** For a session that another process has taken up, such as `orca exec --resume`. */
const POLL_MS = 500;

function progressOf({ cost_usd, approval, activity }: Summary): Progress {
  return { costUsd: cost_usd, request: approval ? activity : null };
}

export function cancelFor({ id }: BatchSnapshot, { reason }: AbortSignal): Message {
  return toMessage({ type: 'cancel', why: { code: 'batchStopped', message: String(reason) } }, { kind: 'machine', id });
}

export const REMOVED: SessionStatus = {
  costUsd: 0,
  request: null,
  status: 'failed',
  reason: 'Its session was removed.',
  report: '',
};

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
  /** Sessions whose last turn was seen to end with its checkpoint. */
  const fresh = new Set<string>();

  const sender = { kind: 'machine', id: batch.id } as const;

  async function deliver(id: string, message: Message): Promise<void> {
    await (remote ? remote.deliver(id, message) : supervisor.deliver(id, env, message));
  }

  const tell = (id: string, command: Command): Promise<void> => deliver(id, toMessage(command, sender));

  async function look(id: string): Promise<SessionStatus | undefined> {
    const summary = host.get(id)?.summary ?? (await summaryOf(host.store, id));
    if (!summary || (summary.status === null && !isBusy(summary))) return undefined;
    const { status, activity, report = '', clean, known_failures, flaky } = summary;
    return {
      ...progressOf(summary),
      status: isBusy(summary) ? null : status,
      reason: activity,
      report,
      verdict: { clean, known_failures, flaky },
    };
  }

  async function follow(
    session: StoredSession,
    signal: AbortSignal,
    onProgress: (progress: Progress) => void,
  ): Promise<void> {
    const cancel = (): void => void session.receive(cancelFor(batch, signal));
    fresh.add(session.id);
    const unsubscribe = session.subscribe(({ type, payload }) => {
      if (type === 'warning' && payload.code === 'no_checkpoint') fresh.delete(session.id);
      if (!isLive(type)) onProgress(progressOf(session.summary));
    });
    signal.addEventListener('abort', cancel);
    onProgress(progressOf(session.summary));
    if (signal.aborted) cancel();
    await session.settled();
    signal.removeEventListener('abort', cancel);
    unsubscribe();
  }

  return {
    newId: newSessionId,
    look,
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
    async settle(id, signal, onProgress) {
      for (;;) {
        fresh.delete(id);
        const session = host.get(id);
        if (session?.busy) await follow(session, signal, onProgress);
        const standing = await look(id);
        if (!standing) return REMOVED;
        if (standing.status) return standing;
        if (signal.aborted && !host.get(id)?.busy) return { ...standing, status: 'cancelled' };
        await sleep(POLL_MS);
      }
    },
    collect: (id) => work.holding(id, (session) => collectSession(session, batch.tip, { fresh: fresh.delete(id) })),
    free: (id, landed, commit) =>
      work.holding(id, (session) => freeLanded(session, landed, { commit, into: worktree.branch })),
  };
}
