// A task's effects. They go by what they find, so that a resume after any crash takes the same path as a first run.
import type { System } from '@orca/actors/chart';
import { messageOf } from '@orca/base';
import type { BatchTask, Flags } from '@orca/protocol';
import { briefingFor, promptFor } from './briefing.ts';
import { addressOf } from './events.ts';
import { isSpending } from './standing.ts';
import { ownCommands } from './judging.ts';
import type { BatchScope, SessionStatus } from './scope.ts';

/** `hasSession` is false if the task is paused, or needs no session. */
type Started = { hasSession: boolean };

export function recordProgress({ record }: BatchScope, task: BatchTask, { costUsd, request }: SessionStatus): void {
  if (costUsd > task.costUsd) record('task.spent', { task: task.name, cost_usd: costUsd });
  if (request !== (task.asking ?? null)) record('task.asked', { task: task.name, request });
}

/** For a session that the task is not listening to, so that no request of its own counts as open. */
export function recordRest(scope: BatchScope, task: BatchTask, status: SessionStatus): void {
  recordProgress(scope, task, { ...status, request: null });
}

/** The session of work that was taken off has lost its workspace, and so does not count. */
async function findSession(scope: BatchScope, task: BatchTask): Promise<SessionStatus | undefined> {
  const { sessionId, takenOff } = task;
  const found = sessionId && sessionId !== takenOff?.sessionId ? await scope.sessions.look(sessionId) : undefined;
  if (found) recordRest(scope, task, found);
  return found || undefined;
}

/** Gives the task a session that is at work, or has done its work. */
export async function start(scope: BatchScope, task: BatchTask): Promise<Started> {
  const maySpend = (): boolean => isSpending(scope.batch) && !task.droppedBy;
  let found = await findSession(scope, task);
  // Mail starts a turn, unless the session had it before a crash. Then the turn that was cut short is resumed below.
  if (found && task.mail.length > 0 && maySpend()) {
    await deliverMail(scope, task);
    found = await findSession(scope, task);
  }
  if (!found && task.takenOff && task.mail.length === 0) scope.record('task.finished', task.takenOff.result);
  else if (found && (found.status === null || found.status === 'success')) return { hasSession: true };
  else if (maySpend()) {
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
  if (!isSpending(batch) || task.droppedBy) return { hasSession: false };
  if (!found) await startSession(scope, task);
  else {
    await sessions.sendBack(task.sessionId as string, batch.tip, task.rejection?.failure, flagsOf(scope, task));
    record('task.sent_back', { task: task.name });
  }
  return { hasSession: true };
}

/** Passes the session's reports on to its task, which waits for them. */
export function listen(
  { sessions }: BatchScope,
  task: BatchTask,
  signal: AbortSignal,
  send: System['send'],
): Promise<void> {
  const sender = task.sessionId as string;
  const hear = (turn: SessionStatus): void => {
    if (turn.status || turn.costUsd > task.costUsd || turn.request !== (task.asking ?? null))
      send(addressOf(task), { type: turn.status ? 'TURN_ENDED' : 'PROGRESS', sender, facts: { turn } });
  };
  return sessions.listen(sender, hear, signal);
}

export async function stop(scope: BatchScope, task: BatchTask): Promise<{ turn: SessionStatus }> {
  const reason = task.droppedBy
    ? 'Its task was dropped.'
    : (scope.batch.stop?.reason ?? 'Its batch has reached its cap.');
  const turn = await scope.sessions.stop(task.sessionId as string, reason);
  recordRest(scope, task, turn);
  return { turn };
}

/** Cancels the turn of a task that cannot go on, which no cap or cancel would reach afterwards. It never throws. */
export async function abandon({ sessions }: BatchScope, { sessionId }: BatchTask): Promise<SessionStatus | undefined> {
  return sessionId ? sessions.stop(sessionId, 'Its task has failed.').catch(() => undefined) : undefined;
}

export async function deliverMail(scope: BatchScope, task: BatchTask): Promise<void> {
  for (const { id, text, flags } of task.mail.slice()) {
    const given = Object.entries(flags ?? {}).filter(([, value]) => value !== undefined);
    const message = { id, text, flags: { ...flagsOf(scope, task), ...Object.fromEntries(given) } };
    await scope.sessions.send(task.sessionId as string, message);
    scope.record('task.told', { task: task.name, ids: [id] });
  }
}

/** Records how the turn ended and, if it succeeded, its work. */
export async function collect(scope: BatchScope, task: BatchTask, turn: SessionStatus): Promise<void> {
  const { sessions, record } = scope;
  const { status, reason, report, verdict } = turn;
  recordRest(scope, task, turn);
  if (status !== 'success')
    return record('task.finished', {
      task: task.name,
      status: status ?? 'failed',
      reason,
      report,
      cautions: [],
      ...verdict,
    });
  const { conflicts, ...collected } = await sessions.collect(task.sessionId as string, turn.checkpointed);
  record('task.finished', {
    task: task.name,
    status,
    report,
    ...verdict,
    ...collected,
    ...(task.merges && { work: { ...collected.work, merges: task.merges.commit } }),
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
  const former = formerSession(scope, task);
  const id = sessions.newId();
  record('task.started', { task: name, session_id: id });
  // On the disk first, or a crash would leave a session that no task owns.
  await scope.flush();
  if (former && (await sessions.fork(id, former, batch.tip))) return;
  // The prompt holds the first mail and takes its id, so that mail is a repeat if a crash has it sent again.
  const [prompt, messageId] = [promptFor(batch, task), task.mail[0]?.id];
  const [briefing, flags] = [briefingFor(batch, task), flagsOf(scope, task)];
  const earlier = takenOff && { work: takenOff.result.work, failure: rejection?.failure };
  const title = `${name}: ${task.prompt}`;
  await sessions.start(id, { title, prompt, messageId, briefing, base: batch.tip, flags, earlier });
  if (earlier) record('task.sent_back', { task: name });
  if (messageId) record('task.told', { task: name, ids: [messageId] });
}

/** The session whose conversation a follow-up goes on with. The follow-up's text is its first mail. */
function formerSession({ batch }: BatchScope, task: BatchTask): string | undefined {
  const amended = task.amends === undefined ? undefined : batch.tasks.get(task.amends);
  if (!amended || task.takenOff || task.sessionId) return undefined;
  const parts = [amended, ...amended.amendments];
  return parts.findLast(({ commit, reverts, sessionId }) => commit && !reverts && sessionId)?.sessionId;
}

export function recordFault({ record }: BatchScope, { name }: BatchTask, error: unknown): void {
  record('task.finished', { task: name, status: 'failed', reason: messageOf(error), report: '', cautions: [] });
}

export async function free({ sessions, record, flush }: BatchScope, task: BatchTask): Promise<void> {
  const { name, sessionId = '', result, commit = '' } = task;
  const freeing = flush().then(() =>
    sessionId && result?.work ? sessions.free(sessionId, result.work, commit) : undefined,
  );
  const kept = await freeing.catch(messageOf);
  // It may have been taken off and given a new session meanwhile.
  if ((task.sessionId ?? '') === sessionId) record('task.freed', { task: name, kept });
}
