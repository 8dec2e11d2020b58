// A task's effects. They go by what they find, so that a resume after any crash takes the same path as a first run.
import { messageOf } from '@orca/base';
import type { BatchTask, Flags } from '@orca/protocol';
import { isSpending } from './standing.ts';
import { ownCommands } from './judging.ts';
import type { BatchScope, Progress, SessionStatus } from './scope.ts';

/** `hasSession` is false if the task is paused, or needs no session. */
type Started = { hasSession: boolean };

function recordProgress({ record }: BatchScope, task: BatchTask, { costUsd, request }: Progress): boolean {
  const [spent, asked] = [costUsd > task.costUsd, request !== (task.asking ?? null)];
  if (spent) record('task.spent', { task: task.name, cost_usd: costUsd });
  if (asked) record('task.asked', { task: task.name, request });
  return spent || asked;
}

/** The session of work that was taken off has lost its workspace, and so does not count. */
async function findSession(scope: BatchScope, task: BatchTask): Promise<SessionStatus | undefined> {
  const { sessionId, takenOff } = task;
  const found = sessionId && sessionId !== takenOff?.sessionId ? await scope.sessions.look(sessionId) : undefined;
  if (found) recordProgress(scope, task, { ...found, request: null });
  return found || undefined;
}

/** Gives the task a session that is at work, or has done its work. */
export async function start(scope: BatchScope, task: BatchTask): Promise<Started> {
  const found = await findSession(scope, task);
  if (!found && task.takenOff) scope.record('task.finished', task.takenOff.result);
  else if (found?.status === null || found?.status === 'success') return { hasSession: true };
  else if (isSpending(scope.batch)) {
    await (found ? scope.sessions.resume(task.sessionId as string, flagsOf(scope, task)) : startSession(scope, task));
    return { hasSession: true };
  }
  return { hasSession: false };
}

/** Tells the task's session why the queue refused its work. */
export async function mend(scope: BatchScope, task: BatchTask): Promise<Started> {
  const { batch, sessions, record } = scope;
  const found = await findSession(scope, task);
  if (found?.status === null) return { hasSession: true };
  if (!isSpending(batch)) return { hasSession: false };
  if (!found) await startSession(scope, task);
  else {
    await sessions.sendBack(task.sessionId as string, batch.tip, task.rejection?.failure, flagsOf(scope, task));
    record('task.sent_back', { task: task.name });
  }
  return { hasSession: true };
}

/** Waits for the session to come to rest. A turn that the batch itself cancelled has no result: the task is paused. */
export async function work(
  scope: BatchScope,
  task: BatchTask,
  onProgress: () => void,
): Promise<{ turn: SessionStatus }> {
  const { sessions, record, halted } = scope;
  const hear = (progress: Progress): void => {
    if (recordProgress(scope, task, progress)) onProgress();
  };
  const turn = await sessions.settle(task.sessionId as string, halted, hear);
  const { status, reason, report, costUsd, verdict } = turn;
  hear({ costUsd, request: null });
  if (status !== 'success' && !(status === 'cancelled' && halted.aborted))
    record('task.finished', { task: task.name, status: status ?? 'failed', reason, report, cautions: [], ...verdict });
  return { turn };
}

export async function collect({ sessions, record }: BatchScope, task: BatchTask, turn?: SessionStatus): Promise<void> {
  const { conflicts, ...collected } = await sessions.collect(task.sessionId as string);
  record('task.finished', {
    task: task.name,
    status: 'success',
    report: turn?.report ?? '',
    ...turn?.verdict,
    ...collected,
  });
  if (conflicts.length > 0) record('task.rejected', { task: task.name, conflicts });
}

function flagsOf({ batch }: BatchScope, task: BatchTask): Flags {
  const { terms } = batch;
  const ratchet = terms.ratchet === true && ownCommands(batch, [task]).length === 0;
  const own = { allow: task.allow, ...(task.agent && { agent: task.agent }) };
  return { ...terms.flags, verifier: task.verify ?? terms.verifier, ratchet, ...own };
}

async function startSession(scope: BatchScope, task: BatchTask): Promise<void> {
  const { batch, sessions, record } = scope;
  const { name, rejection, takenOff } = task;
  const [{ header }, flags] = [batch, flagsOf(scope, task)];
  const id = sessions.newId();
  record('task.started', { task: name, session_id: id });
  // On the disk first, or a crash would leave a session that no task owns.
  await scope.flush();
  // A heading of several words says something about the task. A single one is only a label.
  const heading = name.includes(' ') && name !== task.prompt ? name : '';
  const prompt = [header.backlog.preamble, heading, task.prompt].filter(Boolean).join('\n\n');
  const earlier = takenOff && { work: takenOff.result.work, failure: rejection?.failure };
  await sessions.start(id, { title: `${name}: ${task.prompt}`, prompt, base: batch.tip, flags, earlier });
  if (earlier) record('task.sent_back', { task: name });
}

export function recordFault({ record }: BatchScope, { name }: BatchTask, error: unknown): void {
  record('task.finished', { task: name, status: 'failed', reason: messageOf(error), report: '', cautions: [] });
}

export async function free({ sessions, record, flush }: BatchScope, task: BatchTask): Promise<void> {
  const { name, sessionId = '', result, commit = '' } = task;
  const freeing = flush().then(() => result?.work && sessions.free(sessionId, result.work, commit));
  const kept = await freeing.catch(messageOf);
  // It may have been taken off and given a new session meanwhile.
  if (task.sessionId === sessionId) record('task.freed', { task: name, kept });
}
