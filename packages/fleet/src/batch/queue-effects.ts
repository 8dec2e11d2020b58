// The merge queue's effects, and the check of the commit that it builds on. Only `land` moves the branch forward.
import type { BatchPayload, BatchSnapshot, BatchTask, TaskWork } from '@orca/protocol';
import { taskCommitMessage } from './commit-message.ts';
import { eligibleTasks } from './facts.ts';
import { MAX_GROUP } from './queue-machine.ts';
import type { BatchScope } from './scope.ts';
import { recordFault } from './task-effects.ts';

export async function checkBase({ batch, branch, record }: BatchScope, signal: AbortSignal): Promise<void> {
  const { candidate, trials } = batch.queue;
  const commit = await branch.read(batch.tip);
  // A crash came between moving the branch and recording that.
  if (trials.at(-1)?.passed && commit === candidate.at(-1)?.commit) record('queue.landed', { commits: candidate });
  if (commit === batch.tip && batch.baseCheck?.passed) return;
  const { verifier } = batch.terms;
  let result = verifier ? await branch.verify(commit, verifier, signal) : { passed: true, output: '' };
  if (verifier && !result.passed && !signal.aborted) result = await branch.verify(commit, verifier, signal);
  if (!signal.aborted)
    record('base.checked', { commit, passed: result.passed, output: result.passed ? '' : result.output });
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
    if ('error' in result) recordFault(scope, task, result.error);
    else if ('missing' in result) record('task.work_missing', { task: task.name });
    else if ('commit' in result) commits.push({ task: task.name, commit: result.commit });
    // Refuse only a conflict with the branch itself. One with an earlier task of this group waits for the next round.
    else if (commits.length === 0) refuse(scope, task, result.conflicts);
  }
  record('queue.combined', { commits });
}

/** Tasks that conflict in one file resolve it in turn. In parallel, all but one would conflict again. */
function refuse({ batch, record }: BatchScope, { name }: BatchTask, conflicts: string[]): void {
  const resolving = [...batch.inState('running'), ...batch.inState('queued').filter(({ rejection }) => rejection)];
  const ahead = resolving.find((other) => other.conflicts.some((file) => conflicts.includes(file)));
  if (ahead) record('task.deferred', { task: name, behind: ahead.name });
  else record('task.rejected', { task: name, conflicts });
}

export async function verify({ batch, branch, record }: BatchScope, signal: AbortSignal): Promise<void> {
  const { candidate } = batch.queue;
  const own = candidate.map(({ task }) => batch.tasks.get(task)?.verify);
  let trial = { command: '', passed: true, output: '' };
  for (const command of new Set([batch.terms.verifier, ...own])) {
    if (!command || !trial.passed) continue;
    const { passed, output } = await branch.verify(candidate.at(-1)?.commit as string, command, signal);
    if (signal.aborted) return;
    trial = { command, passed, output: passed ? '' : output };
  }
  record('queue.verified', trial);
}

export async function land({ batch, branch, record, flush }: BatchScope): Promise<void> {
  const { candidate } = batch.queue;
  await flush();
  await branch.advance(batch.tip, candidate.at(-1)?.commit as string);
  record('queue.landed', { commits: candidate });
}

export function reject({ batch, record }: BatchScope): void {
  const { candidate, trials } = batch.queue;
  const { command = '', output = '' } = trials.at(-1) ?? {};
  for (const { task } of candidate) record('task.rejected', { task, conflicts: [], failure: { command, output } });
}
