// The merge queue's effects, and the check of the commit that it builds on. Only `land` moves the branch forward.
import { type BatchPayload, type BatchSnapshot, type BatchTask, commandsOf, type TaskWork } from '@orca/protocol';
import { taskCommitMessage } from './commit-message.ts';
import { eligibleTasks } from './facts.ts';
import { verdictOf } from './judging.ts';
import { MAX_GROUP } from './queue-machine.ts';
import type { BatchScope } from './scope.ts';
import { recordFault } from './task-effects.ts';
import { failureOf } from './tip-effects.ts';

export async function checkBase({ batch, branch, record }: BatchScope, signal: AbortSignal): Promise<void> {
  const { candidate, trial, blame } = batch.queue;
  const commit = await branch.read(batch.known);
  // A crash came between moving the branch and recording that.
  if (trial?.passed && commit === candidate.at(-1)?.commit) record('queue.landed', { commits: candidate });
  if (commit === blame?.onto) record('queue.took_off', {});
  if (commit === batch.tip && batch.baseCheck?.passed) return;
  const { verifier, ratchet = false } = batch.terms;
  const ruling = await branch.judgeBase(commit, commandsOf(verifier), ratchet, signal);
  if (!signal.aborted) record('base.checked', { ...verdictOf(ruling), commit });
}

function nextGroup(batch: BatchSnapshot): BatchTask[] {
  const eligible = eligibleTasks(batch);
  const suspects = eligible.filter(({ name }) => batch.queue.suspects.includes(name));
  return suspects.length > 0 ? suspects.slice(0, Math.ceil(suspects.length / 2)) : eligible.slice(0, MAX_GROUP);
}

export async function combine(scope: BatchScope, signal: AbortSignal): Promise<void> {
  const { batch, branch, record } = scope;
  const commits: BatchPayload<'queue.combined'>['commits'] = [];
  for (const task of nextGroup(batch)) {
    const onto = commits.at(-1)?.commit ?? batch.tip;
    const result = await branch
      .combine(onto, task.result?.work as TaskWork, taskCommitMessage(task))
      .catch(async (error: unknown) => {
        // This throws in turn if the trouble is the branch's, and that stops the batch instead.
        await branch.read(batch.tip);
        return { error };
      });
    if (signal.aborted) return;
    if (task.withdrawn || task.state !== 'queued') continue;
    if ('error' in result) recordFault(scope, task, result.error);
    else if ('missing' in result && task.takenOff) recordFault(scope, task, 'The repository has lost its commit.');
    else if ('missing' in result) record('task.work_missing', { task: task.name });
    else if ('commit' in result) commits.push({ task: task.name, commit: result.commit });
    // Refuse only a conflict with the branch itself. One with an earlier task of this group waits for the next round.
    else if (commits.length === 0) refuse(scope, task, result.conflicts);
  }
  record('queue.combined', { commits });
}

/** Tasks that conflict in one file resolve it in turn. In parallel, all but one would conflict again. */
function refuse({ batch, record }: BatchScope, { name }: BatchTask, conflicts: string[]): void {
  const isReturning = ({ rejection, after }: BatchTask): boolean =>
    rejection !== undefined && after.every((each) => batch.tasks.get(each)?.commit);
  const resolving = [...batch.inState('running'), ...batch.inState('queued').filter(isReturning)];
  const ahead = resolving.find((other) => other.conflicts.some((file) => conflicts.includes(file)));
  if (ahead) record('task.deferred', { task: name, behind: ahead.name });
  else record('task.rejected', { task: name, conflicts });
}

export async function land({ batch, branch, record, flush }: BatchScope): Promise<void> {
  const { candidate } = batch.queue;
  await flush();
  await branch.advance(batch.tip, candidate.at(-1)?.commit as string);
  record('queue.landed', { commits: candidate });
}

export function reject({ batch, record }: BatchScope): void {
  const { candidate, trial } = batch.queue;
  for (const { task } of candidate)
    record('task.rejected', { task, conflicts: [], failure: trial && failureOf(trial) });
}
