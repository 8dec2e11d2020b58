// A task's effects. They go by what they find, so that a resume after any crash takes the same path as a first run.
import { messageOf } from '@orca/base';
import type { BatchTask } from '@orca/protocol';
import { isSpending } from './facts.ts';
import { ownCommands } from './judging.ts';
import type { BatchScope, Progress, SessionStatus } from './scope.ts';

/** Brings the task's session to rest, and records its result. With none recorded, the task is paused. */
export async function work(scope: BatchScope, task: BatchTask): Promise<void> {
  const { sessions, record, halted } = scope;
  const onProgress = ({ costUsd, request }: Progress): void => {
    if (costUsd > task.costUsd) record('task.spent', { task: task.name, cost_usd: costUsd });
    if (request !== (task.asking ?? null)) record('task.asked', { task: task.name, request });
  };
  const { sessionId, takenOff } = task;
  const found = sessionId && sessionId !== takenOff?.sessionId ? await sessions.look(sessionId) : undefined;
  if (!found && takenOff && !task.rejection) return record('task.finished', takenOff.result);
  if (found) onProgress({ ...found, request: null });
  if (found?.status !== null && (found?.status !== 'success' || task.rejection)) {
    if (!isSpending(scope.batch)) return;
    await startTurn(scope, task, found);
  }
  const id = task.sessionId as string;
  const { status, reason, report, costUsd, verdict } = await sessions.settle(id, halted, onProgress);
  onProgress({ costUsd, request: null });
  if (status === 'cancelled' && halted.aborted) return;
  if (status !== 'success')
    return record('task.finished', {
      task: task.name,
      status: status ?? 'failed',
      reason,
      report,
      cautions: [],
      ...verdict,
    });
  const { conflicts, ...collected } = await sessions.collect(id);
  record('task.finished', { task: task.name, status, report, ...verdict, ...collected });
  if (conflicts.length > 0) record('task.rejected', { task: task.name, conflicts });
}

async function startTurn(scope: BatchScope, task: BatchTask, found: SessionStatus | undefined): Promise<void> {
  const { batch, sessions, record } = scope;
  const { name, sessionId, rejection, takenOff } = task;
  const { terms, header } = batch;
  const ratchet = terms.ratchet === true && ownCommands(batch, [task]).length === 0;
  const own = { allow: task.allow, ...(task.agent && { agent: task.agent }) };
  const flags = { ...terms.flags, verifier: task.verify ?? terms.verifier, ratchet, ...own };
  if (found && sessionId) {
    if (!rejection) return sessions.resume(sessionId, flags);
    await sessions.sendBack(sessionId, batch.tip, rejection.failure, flags);
    return record('task.sent_back', { task: name });
  }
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
