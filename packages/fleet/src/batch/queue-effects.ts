// The merge queue's effects, and the check of the commit that it builds on. Only `land` moves the branch forward.
import type { System } from '@orca/actors/chart';
import { type BatchTask, commandsOf, lastCommit, type Trial } from '@orca/protocol';
import { taskCommitMessage } from './commit-message.ts';
import { addressOf, trialAddress } from './events.ts';
import { ownCommands, verdictOf } from './judging.ts';
import { failedTrial, line, mendingTasks, nextGroup, outdatedTrials, readyTasks, tasksIn } from './queue-line.ts';
import type { BatchScope } from './scope.ts';
import { recordFault } from './task-effects.ts';
import { failureOf } from './tip-effects.ts';

type Send = System['send'];

export async function checkBase({ batch, branch, record }: BatchScope, signal: AbortSignal): Promise<void> {
  const { landing, blame } = batch.queue;
  const commit = await branch.read(batch.known);
  const commits = landing.flatMap((trial) => trial.commits);
  // A crash came between moving the branch and recording that.
  if (commit === commits.at(-1)?.commit) record('queue.landed', { commits });
  if (commit === blame?.onto) record('queue.took_off', {});
  if (commit === batch.tip && batch.baseCheck?.passed) return;
  const { verifier, ratchet = false } = batch.terms;
  const ruling = await branch.judgeBase(commit, commandsOf(verifier), ratchet, signal);
  if (!signal.aborted) record('base.checked', { ...verdictOf(ruling), commit });
}

/** Puts the next group on the end of the line. */
export async function combine(scope: BatchScope, signal: AbortSignal, send: Send): Promise<{ leftOver: boolean }> {
  const { batch, branch, record } = scope;
  const [ready, last] = [readyTasks(batch), line(batch).at(-1)];
  const [group, onto] = [nextGroup(batch, ready), last ? lastCommit(last) : batch.tip];
  const slots = await branch.slots([...commandsOf(batch.terms.verifier), ...ownCommands(batch, group)]);
  const commits: Trial['commits'] = [];
  const clashing: string[] = [];
  const works = new Map(group.map((task) => [task.name, task.result?.work]));
  const hasLeft = (name: string): boolean => {
    const task = batch.tasks.get(name);
    return task?.state !== 'queued' || task.withdrawn === true || task.result?.work !== works.get(name);
  };
  for (const task of group) {
    const above = commits.at(-1)?.commit ?? onto;
    const work = works.get(task.name);
    if (!work || signal.aborted) continue;
    const result = await branch.combine(above, work, taskCommitMessage(task), signal).catch(async (error: unknown) => {
      // This throws in turn if the trouble is the branch's, and that stops the batch instead.
      await branch.read(batch.tip);
      return { error };
    });
    if (signal.aborted || hasLeft(task.name)) continue;
    if ('commit' in result) commits.push({ task: task.name, commit: result.commit });
    // What it conflicts with may never land, so it waits for the line to empty.
    else if ('conflicts' in result && above !== batch.tip) clashing.push(task.name);
    else {
      if ('conflicts' in result) refuse(scope, task, result.conflicts);
      else if ('error' in result) recordFault(scope, task, result.error);
      else if (task.takenOff) recordFault(scope, task, 'The repository has lost its commit.');
      else record('task.work_missing', { task: task.name });
      send(addressOf(task), { type: 'REJECTED' });
    }
  }
  if (commits.some(({ task }) => hasLeft(task))) return { leftOver: true };
  const trial = commits.length > 0 ? batch.queue.lastTrial + 1 : undefined;
  if (!signal.aborted) record('queue.combined', { trial, onto, commits, slots, ...(clashing[0] && { clashing }) });
  return { leftOver: ready.length > group.length };
}

/** Tasks that conflict in one file resolve it in turn. In parallel, all but one would conflict again. */
function refuse({ batch, record }: BatchScope, { name, sendBacks }: BatchTask, conflicts: string[]): void {
  const ahead = mendingTasks(batch).find((other) => other.conflicts.some((file) => conflicts.includes(file)));
  if (ahead) record('task.deferred', { task: name, behind: ahead.name });
  else record('task.rejected', { task: name, conflicts, ...(sendBacks > 0 && { overtaken: true }) });
}

function recordCaution({ record }: BatchScope, { verdict }: Trial, task: BatchTask): void {
  const caution = verdict?.caution;
  if (caution && !task.result?.cautions.some(({ message }) => message === caution.message))
    record('task.cautioned', { task: task.name, caution });
}

export async function land(scope: BatchScope, send: Send): Promise<void> {
  const { batch, branch, record, flush } = scope;
  const { landing } = batch.queue;
  const commits = landing.flatMap((trial) => trial.commits);
  for (const trial of landing) for (const task of tasksIn(batch, trial)) recordCaution(scope, trial, task);
  await flush();
  await branch.advance(batch.tip, commits.at(-1)?.commit as string);
  record('queue.landed', { commits });
  for (const { task: name } of commits) send(addressOf({ name }), { type: 'LANDED' });
}

export function split({ batch, record }: BatchScope): void {
  record('queue.split', { trial: (failedTrial(batch) as Trial).id });
}

export function recheck({ batch, record }: BatchScope): void {
  const { id, onto, commits } = failedTrial(batch) as Trial;
  record('queue.discarded', { trials: [id] });
  record('queue.combined', { trial: batch.queue.lastTrial + 1, onto, commits, recheck: true });
}

/** The task is held if all that it did wrong was to lose a test. */
export function reject(scope: BatchScope, send: Send): void {
  const { batch, record } = scope;
  const trial = failedTrial(batch) as Trial;
  const { id, verdict } = trial;
  record('queue.discarded', { trials: [id] });
  for (const task of tasksIn(batch, trial).filter(({ state, withdrawn }) => state === 'queued' && !withdrawn)) {
    const failure = verdict && failureOf(verdict);
    if (verdict?.caution) recordCaution(scope, trial, task);
    else record('task.rejected', { task: task.name, conflicts: [], failure, overtaken: verdict?.overtaken });
    send(addressOf(task), { type: 'REJECTED' });
  }
}

export function discard({ batch, record }: BatchScope, send: Send): void {
  const trials = outdatedTrials(batch).map(({ id }) => id);
  record('queue.discarded', { trials });
  for (const id of trials) send(trialAddress(id), { type: 'STOP' });
}
