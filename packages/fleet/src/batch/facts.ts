// What each machine's guards may read of the batch.
import { type BatchSnapshot, type BatchTask, openCautions } from '@orca/protocol';
import { ALIKE_FAILURES, type BatchFacts } from './batch-machine.ts';
import type { QueueFacts } from './queue-machine.ts';
import type { TaskFacts } from './task-machine.ts';
import { tipCommands } from './tip-effects.ts';

/** Whether the queue runs. */
export function isOpen({ state }: BatchSnapshot): boolean {
  return state === 'running' || state === 'draining';
}

export function isSpending({ state, costUsd, terms }: BatchSnapshot): boolean {
  return state === 'running' && costUsd < terms.max_cost_usd;
}

/** The queued tasks that may be tried now, in order. */
export function eligibleTasks(batch: BatchSnapshot): BatchTask[] {
  const isAhead = (name = ''): boolean => ['running', 'queued'].includes(batch.tasks.get(name)?.state ?? '');
  // What a task is after may have been taken off the branch since it started.
  const mayFollow = ({ behind, after }: BatchTask): boolean =>
    !isAhead(behind) && after.every((name) => batch.tasks.get(name)?.commit);
  return isOpen(batch) ? batch.inState('queued').filter((task) => isReady(task) && mayFollow(task)) : [];
}

/** Whether a queued task has work to try, and nothing against it. */
export function isReady(task: BatchTask): boolean {
  return task.result?.work !== undefined && !task.commit && !task.rejection && openCautions(task).length === 0;
}

function countWorking(batch: BatchSnapshot): number {
  return batch.inState('running').filter(({ asking }) => asking === undefined).length;
}

function alikeFailures({ opening }: BatchSnapshot): BatchFacts['alike'] {
  const [first] = opening;
  if (!first || opening.length < ALIKE_FAILURES || opening.at(-1)?.status === 'success') return null;
  // Ids, times and counts differ even when the cause is the same.
  const ways = new Set(opening.map(({ status, reason = '' }) => `${status} ${reason.replace(/\w*\d\w*/g, '0')}`));
  return ways.size === 1 ? { count: opening.length, status: first.status, reason: first.reason ?? '' } : null;
}

export function taskFacts(batch: BatchSnapshot, task: BatchTask): TaskFacts {
  const { result, rejection } = task;
  const pending = task.after.flatMap((name) => batch.tasks.get(name) ?? []).filter(({ state }) => state !== 'landed');
  return {
    pending: pending.length,
    lost: pending.filter(({ state }) => state === 'failed' || state === 'skipped').map(({ name }) => name),
    running: batch.count('running'),
    queued: batch.count('queued'),
    maxParallel: batch.terms.max_parallel,
    spending: isSpending(batch),
    open: isOpen(batch),
    failingAlike: alikeFailures(batch) !== null,
    result: result ? { status: result.status, reason: result.reason ?? result.status } : null,
    cautions: openCautions(task).map(({ message }) => message),
    rejection: rejection ? { conflicts: rejection.conflicts, command: rejection.failure?.command } : null,
    sendBacks: task.sendBacks,
    landed: task.commit !== undefined,
  };
}

export function queueFacts(batch: BatchSnapshot): QueueFacts {
  const { suspects, candidate, trial, tipCheck, blame } = batch.queue;
  const [eligible, working] = [eligibleTasks(batch).length, countWorking(batch)];
  const isLull = isOpen(batch) && eligible + batch.count('running') === 0;
  return {
    eligible,
    working,
    suspects: suspects.length,
    candidate: candidate.length,
    passed: trial?.passed === true,
    held: trial?.doubt !== undefined,
    tipDue: isLull && !tipCheck && batch.count('landed') > 0 && tipCommands(batch).length > 0,
    tipFailed: tipCheck?.passed === false,
    blamed: blame !== undefined,
  };
}

export function batchFacts(batch: BatchSnapshot, freeing: number): BatchFacts {
  const working = countWorking(batch);
  const [failed] = batch.inState('failed');
  return {
    id: batch.id,
    ratchet: batch.terms.ratchet === true,
    base: batch.baseCheck ?? null,
    tip: batch.queue.tipCheck ?? null,
    tasks: batch.tasks.size,
    landed: batch.count('landed'),
    failed: batch.count('failed'),
    skipped: batch.count('skipped'),
    failure: failed ? (failed.ends ?? 'failed') : null,
    atWork: working + eligibleTasks(batch).length + Number(batch.queue.state !== 'idle') + freeing,
    asking: batch.count('running') - working,
    held: batch.count('held'),
    costUsd: batch.costUsd,
    maxCostUsd: batch.terms.max_cost_usd,
    alike: alikeFailures(batch),
    stop: batch.stop ?? null,
  };
}
