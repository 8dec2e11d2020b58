// How many tasks go into the next trial. A group that passes saves runs, and one that fails has to be split.

const MAX_GROUP = 32;
/** Once this many tasks in a row have passed, a trial for each is no longer worth the cores. */
const CLEAN_STREAK = 32;
/** A part of one failure and of one pass, counted before any is seen. So groups start at one task, and grow quickly. */
const PRIOR = 0.1;

export interface Grouping {
  tasks: number;
  /** Whether one of them is known to fail. */
  suspected: boolean;
  /** Tasks in the trials that it would build on. */
  ahead: number;
  freeSlots: number;
  /** For each recent task, oldest first, whether it failed at its first try. */
  failures: boolean[];
}

export function groupSize({ tasks, suspected, ahead, freeSlots, failures }: Grouping): number {
  // The last part needs no slot: if the others pass, it holds the failure.
  if (suspected) return Math.ceil(tasks / (freeSlots + 1));
  const rate = (failures.filter(Boolean).length + PRIOR) / (failures.length + 2 * PRIOR);
  // A run tells the most if it is as likely to pass as to fail.
  const even = Math.floor(Math.log(0.5) / Math.log(1 - rate));
  const streak = failures.length - 1 - failures.lastIndexOf(true);
  const share = streak + ahead < CLEAN_STREAK ? Math.ceil(tasks / freeSlots) : tasks;
  return Math.max(1, Math.min(even, share, MAX_GROUP));
}
