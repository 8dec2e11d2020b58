// What each machine's guards may read of the batch, and what its journal shows that a task has yet to be told.
import { type BatchSnapshot, type BatchTask, isUndone, openCautions, passedIn } from '@orca/protocol';
import { ALIKE_FAILURES, type BatchFacts } from './batch-machine.ts';
import type { Order, QueueVerdict } from './events.ts';
import { eligibleTasks, failedTrial, line, outdatedTrials, readyTasks, sizeFor } from './queue-line.ts';
import type { QueueFacts } from './queue-machine.ts';
import { isHalting, isOpen, isReady, isSpending } from './standing.ts';
import { isRefused, type TaskFacts, taskGuards } from './task-machine.ts';
import { tipCommands } from './tip-effects.ts';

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
  // An amendment goes on although the task that it amends has been undone.
  const isGone = (other: BatchTask): boolean => task.amends === undefined && isUndone(other);
  const pending = task.after
    .flatMap((name) => batch.tasks.get(name) ?? [])
    .filter((other) => other.state !== 'landed' || isGone(other));
  return {
    pending: pending.length,
    lost: pending
      .filter(({ state }) => ['failed', 'skipped', 'dropped', 'landed'].includes(state))
      .map(({ name }) => name),
    running: batch.count('running'),
    queued: batch.count('queued'),
    maxParallel: batch.terms.max_parallel,
    spending: isSpending(batch),
    open: isOpen(batch),
    halted: isHalting(batch),
    failingAlike: alikeFailures(batch) !== null,
    result: result ? { status: result.status, reason: result.reason ?? result.status } : null,
    cautions: openCautions(task).map(({ message }) => message),
    rejection: rejection ? { conflicts: rejection.conflicts, command: rejection.failure?.command } : null,
    sendBacks: task.sendBacks - task.excused,
    landed: task.commit !== undefined,
    freed: task.freed !== undefined,
    dropped: task.droppedBy !== undefined,
    mail: task.mail.length,
    plainRevert: task.reverts !== undefined && !task.sessionId,
  };
}

/** What the batch has for its tasks to do now, in the backlog's order. */
export function* ordersDue(batch: BatchSnapshot): Generator<[BatchTask, Order]> {
  let places = batch.terms.max_parallel - batch.count('running');
  for (const task of batch.tasks.values()) {
    const { state, step, after, rejection } = task;
    if (step === 'landed.unfreed' && task.commit && isOpen(batch)) yield [task, 'FREE'];
    if (hasYetToHear(task)) {
      yield [task, 'STEER'];
      continue;
    }
    const mayStart = state === 'waiting' ? places > 0 : rejection !== undefined;
    // Most of a long backlog cannot move, which is far quicker to see here than from its facts.
    if ((state !== 'waiting' && state !== 'queued') || task.commit || (!mayStart && after.length === 0)) continue;
    const facts = taskFacts(batch, task);
    if (taskGuards.dependencyLost(facts)) yield [task, 'SKIP'];
    else if (
      state === 'queued' ? taskGuards.canSendBack(facts) && !isRefused(facts) : places > 0 && taskGuards.canStart(facts)
    ) {
      places--;
      yield [task, 'START'];
    }
  }
}

/** Whether its state has yet to follow what the user wants. One that runs hears of that in its own time. */
function hasYetToHear({ state, droppedBy, mail, commit }: BatchTask): boolean {
  if (state === 'running' || state === 'landed' || commit) return false;
  return (droppedBy !== undefined) !== (state === 'dropped') || (mail.length > 0 && ['queued', 'held'].includes(state));
}

/** What the queue has decided, and a task's state does not show yet. */
export function* verdictsDue(batch: BatchSnapshot): Generator<[BatchTask, QueueVerdict]> {
  const takenOff = batch.inState('landed').filter(({ commit }) => !commit);
  for (const task of takenOff) yield [task, 'TAKEN_OFF'];
  for (const task of [...takenOff, ...batch.inState('queued')]) {
    if (task.commit) yield [task, 'LANDED'];
    else if (isReady(task)) continue;
    else if (isRefused(taskFacts(batch, task)) || taskGuards.canSendBack(taskFacts(batch, task)))
      yield [task, 'REJECTED'];
  }
}

/** An event on its way counts as work, so that a lull between two steps never looks like the end. */
function isAnyTaskOwed(batch: BatchSnapshot): boolean {
  return [...ordersDue(batch)].some(([, order]) => order !== 'FREE') || !verdictsDue(batch).next().done;
}

export function queueFacts(batch: BatchSnapshot): QueueFacts {
  const { trials, tipCheck, blame } = batch.queue;
  const eligible = eligibleTasks(batch);
  const ready = readyTasks(batch, eligible);
  const working = countWorking(batch) || Number(isAnyTaskOwed(batch));
  const isLull = isOpen(batch) && eligible.length + working + batch.count('running') === 0;
  const failed = failedTrial(batch);
  return {
    ready: ready.length,
    working,
    wanted: ready.length > 0 ? sizeFor(batch, ready, working) : 0,
    overdue: ready.some(({ tried }) => tried),
    trials: trials.size,
    outdated: outdatedTrials(batch, eligible).length,
    passed: passedIn(line(batch)).length,
    failure: failed ? { tasks: failed.commits.length, unconfirmed: failed.verdict?.unconfirmed === true } : null,
    tipDue: isLull && !tipCheck && batch.count('landed') > 0 && tipCommands(batch).length > 0,
    tipFailed: tipCheck?.passed === false,
    blamed: blame !== undefined,
  };
}

function hasStepsLeft(batch: BatchSnapshot): boolean {
  return (
    batch.queue.state !== 'idle' ||
    eligibleTasks(batch).length > 0 ||
    batch.inState('landed').some(({ step }) => step === 'landed.freeing') ||
    !ordersDue(batch).next().done ||
    !verdictsDue(batch).next().done ||
    queueFacts(batch).tipDue
  );
}

export function batchFacts(batch: BatchSnapshot): BatchFacts {
  const working = countWorking(batch);
  const [failed] = batch.inState('failed');
  const amending = (state: string): number => batch.amendments.filter((each) => each.state === state).length;
  const undone = batch.amendments.filter(({ amends, reverts, commit }) => {
    const task = commit && reverts === amends && batch.tasks.get(amends as string);
    return task && isUndone(task);
  }).length;
  return {
    id: batch.id,
    ratchet: batch.terms.ratchet === true,
    base: batch.baseCheck ?? null,
    tip: batch.queue.tipCheck ?? null,
    tasks: batch.tasks.size - batch.amendments.length,
    landed: batch.count('landed') - amending('landed') - undone,
    dropped: batch.count('dropped') - amending('dropped') + undone,
    open: batch.count('waiting') + batch.count('running') + batch.count('queued') + batch.count('held'),
    failed: batch.count('failed'),
    skipped: batch.count('skipped'),
    failure: failed ? (failed.ends ?? 'failed') : null,
    atWork: working || Number(hasStepsLeft(batch)),
    working,
    asking: batch.count('running') - working,
    held: batch.count('held'),
    costUsd: batch.costUsd,
    maxCostUsd: batch.terms.max_cost_usd,
    alike: alikeFailures(batch),
    stop: batch.stop ?? null,
    interrupted: batch.outcome?.status === 'blocked',
  };
}
