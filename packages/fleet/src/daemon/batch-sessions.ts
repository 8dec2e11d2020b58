// A batch's sessions, hosted by this daemon.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '@orca/base';
import { type BatchSnapshot, isBusy, isLive, type Summary } from '@orca/protocol';
import { newSessionId, type Session, sessionSummary } from '@orca/runtime';
import { carryOverPrompt, collectSession, type HeldSession, freeLanded, sendBackPrompt } from '@orca/runtime/queued';
import { Review } from '@orca/runtime/review';
import type { Worktree } from '@orca/workspace/repository';
import type { Progress, Sessions, SessionStatus } from '../batch/scope.ts';
import type { Supervisor } from './supervisor.ts';

/** For a session that another process has taken up, such as `orca exec --resume`. */
const POLL_MS = 500;

function progressOf({ cost_usd, approval, activity }: Summary): Progress {
  return { costUsd: cost_usd, request: approval ? activity : null };
}

export function localSessions(
  supervisor: Supervisor,
  home: string,
  env: Environment,
  batch: BatchSnapshot,
  review = new Review(home, env, (id) => supervisor.release(id)),
): Sessions {
  const { host } = supervisor;
  const { worktree, goal } = batch.header;
  /** Sessions whose last turn was seen to end with its checkpoint. */
  const fresh = new Set<string>();

  function hold<Value>(id: string, use: (session: HeldSession) => Promise<Value>): Promise<Value> {
    return review.holding(id, (recorder) => use({ ...recorder, home, id, env }));
  }

  async function look(id: string): Promise<SessionStatus | undefined> {
    const summary = host.get(id)?.summary ?? (await sessionSummary(host.store, id));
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
    session: Session,
    signal: AbortSignal,
    onProgress: (progress: Progress) => void,
  ): Promise<void> {
    const cancel = (): void => void session.cancel({ code: 'batchStopped', message: String(signal.reason) });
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
      const where = { cwd: worktree.source, worktree: true, batch: batch.id };
      const onto = { tip: assignment.base, branch: worktree.branch };
      const carried = earlier && {
        base: earlier.work.start,
        furnish: (place: Worktree) => carryOverPrompt(place, env, earlier, onto),
      };
      await supervisor.spawn({ ...assignment, ...carried, ...where, id, goal, launch: { env, flags } });
    },
    resume: (id, flags) => supervisor.command(id, { env, flags }, (session) => session.resume()),
    async sendBack(id, tip, failure, flags) {
      const prompt = await hold(id, (session) => sendBackPrompt(session, { tip, branch: worktree.branch }, failure));
      await supervisor.command(id, { env, flags }, (session) => session.send(prompt));
    },
    async settle(id, signal, onProgress) {
      for (;;) {
        fresh.delete(id);
        const session = host.get(id);
        if (session?.busy) await follow(session, signal, onProgress);
        const standing = await look(id);
        if (!standing)
          return { costUsd: 0, request: null, status: 'failed', reason: 'Its session was removed.', report: '' };
        if (standing.status) return standing;
        if (signal.aborted && !host.get(id)?.busy) return { ...standing, status: 'cancelled' };
        await sleep(POLL_MS);
      }
    },
    collect: (id) => hold(id, (session) => collectSession(session, batch.tip, { fresh: fresh.delete(id) })),
    free: (id, work, commit) => hold(id, (session) => freeLanded(session, work, { commit, into: worktree.branch })),
  };
}
