// A landed task is changed by amendments: follow-ups and reverts, which the queue lands as tasks of their own. The
// user sees one task, whose parts they are.
import type { BatchSnapshot } from './batch-snapshot.ts';
import type { BatchTask } from './batch-task.ts';

const MAX_PROPOSALS = 5;
const PROPOSAL = /^[ \t>*_+-]{0,8}follow[- ]?up(?: task)?[*_]{0,2}:[*_]{0,2}[ \t]+(\S.{0,1999})/gim;
const NOTHING = /^(?:none|nothing|no|n\/a)\b(?: needed| required)?\W*$/i;

/** Work that a task's report proposes, and that costs nothing until the user accepts it. */
export interface Proposal {
  name: string;
  prompt: string;
}

/** The tasks as the user knows them, without their amendments. */
export function ownTasks({ tasks }: BatchSnapshot): BatchTask[] {
  return [...tasks.values()].filter(({ amends }) => amends === undefined);
}

/** Those that a backlog gave. */
export function listedTasks({ tasks }: BatchSnapshot): BatchTask[] {
  return [...tasks.values()].filter(({ listed }) => listed);
}

/** The parts that are neither on the branch nor dropped, oldest first. */
export function openParts(task: BatchTask): BatchTask[] {
  return [task, ...task.amendments].filter(({ state }) => state !== 'landed' && state !== 'dropped');
}

/** The parts whose change the branch holds, and has not reverted, oldest first. */
export function landedParts(task: BatchTask): BatchTask[] {
  return [task, ...task.amendments].filter(({ commit, reverts, undoneBy }) => commit && !reverts && !undoneBy?.commit);
}

/** Whether it had landed, and has been undone. */
export function isUndone(task: BatchTask): boolean {
  return task.undoneBy?.commit !== undefined && landedParts(task).length === 0;
}

/** Whether its revert has landed or is on its way, so that its own `verify:` line need no longer hold. */
export function isLeaving({ undoneBy }: BatchTask): boolean {
  return undoneBy !== undefined && !['failed', 'skipped', 'dropped'].includes(undoneBy.state);
}

/** What a landed task has proposed, and the batch has not taken up. */
export function proposalsOf(batch: BatchSnapshot, task: BatchTask): Proposal[] {
  const reports = landedParts(task).length > 0 ? [task, ...task.amendments].flatMap((part) => part.reports) : [];
  const prompts = reports.flatMap((report) => [...report.matchAll(PROPOSAL)].map(([, text = '']) => text.trim()));
  return [...new Set(prompts.filter((prompt) => !NOTHING.test(prompt)))]
    .slice(0, MAX_PROPOSALS)
    .map((prompt, at) => ({ name: `${task.name}-next-${at + 1}`, prompt: prompt.toWellFormed() }))
    .filter(({ name }) => !batch.tasks.has(name));
}
