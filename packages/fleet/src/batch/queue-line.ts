// The queue's line: who may be tried, in which order, and what the trials show.
import { type BatchSnapshot, type BatchTask, lineOf, type Trial } from '@orca/protocol';
import { groupSize } from './queue-groups.ts';
import { isOpen, isReady, isSpending } from './standing.ts';

export function tasksIn({ tasks }: BatchSnapshot, { commits }: Trial): BatchTask[] {
  return commits.flatMap(({ task }) => tasks.get(task) ?? []);
}

export function line({ queue, tip }: BatchSnapshot): Trial[] {
  return lineOf(queue.trials.values(), tip);
}

/** What a task is after may have been taken off the branch since it started. */
function hasFooting({ tasks }: BatchSnapshot, { after }: BatchTask): boolean {
  return after.every((name) => tasks.get(name)?.commit);
}

/** The tasks that the queue has refused, and that will be back without the user. */
export function mendingTasks(batch: BatchSnapshot): BatchTask[] {
  const isLeaving = (task: BatchTask): boolean => !!task.rejection && isSpending(batch) && hasFooting(batch, task);
  const isAway = ({ asking, rejection, sendBacks }: BatchTask): boolean => !asking && (!!rejection || sendBacks > 0);
  return [...batch.inState('running').filter(isAway), ...batch.inState('queued').filter(isLeaving)];
}

/** The queued tasks that may be in a trial now, in order. */
export function eligibleTasks(batch: BatchSnapshot): BatchTask[] {
  const mending = isOpen(batch) ? mendingTasks(batch) : undefined;
  // A task that was overtaken once has the branch to itself, so that it cannot be again.
  if (!mending || mending.some(({ overtaken }) => overtaken)) return [];
  const contested = new Set(mending.flatMap((task) => task.contested));
  const isInTheWay = ({ sendBacks, result }: BatchTask): boolean =>
    contested.size > 0 && sendBacks === 0 && (result?.evidence?.paths ?? []).some((path) => contested.has(path));
  const isAhead = (name = ''): boolean => ['running', 'queued'].includes(batch.tasks.get(name)?.state ?? '');
  return batch
    .inState('queued')
    .filter((task) => isReady(task) && !task.withdrawn && hasFooting(batch, task))
    .filter((task) => !isAhead(task.behind) && !isInTheWay(task));
}

function countFreeSlots({ queue }: BatchSnapshot): number {
  return queue.slots - [...queue.trials.values()].filter(({ state }) => state === 'judging').length;
}

/** The tasks for which a trial could start now. While one of some tasks is known to fail, no others are tried. */
export function readyTasks(batch: BatchSnapshot, eligible = eligibleTasks(batch)): BatchTask[] {
  const { trials, suspects, clashing } = batch.queue;
  const last = line(batch).at(-1);
  if (countFreeSlots(batch) <= 0 || last?.state === 'failed' || last?.state === 'broken') return [];
  const taken = new Set([...trials.values()].flatMap(({ commits }) => commits.map(({ task }) => task)));
  const isSearching = eligible.some(({ name }) => suspects.includes(name));
  return eligible
    .filter(({ name, sendBacks }) => !isSearching || suspects.includes(name) || sendBacks > 0)
    .filter(({ name }) => !taken.has(name) && !(last && clashing.has(name)));
}

/**
 * A task that was sent back is tried alone, and first, since it has waited the longest. If it was sent back for a
 * failure it may well fail again, so it goes last where that delays it by no run.
 */
export function nextGroup(batch: BatchSnapshot, ready: BatchTask[]): BatchTask[] {
  const freeSlots = countFreeSlots(batch);
  const fresh = ready.filter(({ sendBacks }) => sendBacks === 0);
  const isUrgent = ({ sendBacks, conflicts }: BatchTask): boolean =>
    sendBacks > 0 && (conflicts.length > 0 || fresh.length === 0 || ready.length > freeSlots);
  const first = ready.find(({ overtaken }) => overtaken) ?? ready.find(isUrgent);
  return first ? [first] : fresh.slice(0, sizeFor(batch, fresh));
}

/** How many tasks the next trial would take, if `coming` more were ready beside these. */
export function sizeFor(batch: BatchSnapshot, ready: BatchTask[], coming = 0): number {
  const { suspects, failures } = batch.queue;
  return groupSize({
    tasks: ready.length + coming,
    suspected: ready.some(({ name }) => suspects.includes(name)),
    ahead: line(batch).flatMap(({ commits }) => commits).length,
    freeSlots: countFreeSlots(batch),
    failures: [...failures.values()],
  });
}

/** One that broke above another trial is tried again once it is first, where a fault can only be the room's. */
export function outdatedTrials(batch: BatchSnapshot, eligible = eligibleTasks(batch)): Trial[] {
  const [inLine, names] = [new Set(line(batch)), new Set(eligible.map(({ name }) => name))];
  const hasPlace = (trial: Trial): boolean =>
    trial.state === 'broken'
      ? inLine.has(trial) && trial.onto !== batch.tip
      : inLine.has(trial) || (trial.recheck && trial.state !== 'passed');
  return [...batch.queue.trials.values()].filter(
    (trial) => trial.withdrawn === true || !hasPlace(trial) || trial.commits.some(({ task }) => !names.has(task)),
  );
}

/** A trial that failed on top of what has landed, and so through a fault of its own tasks. */
export function failedTrial({ queue, tip }: BatchSnapshot): Trial | undefined {
  return [...queue.trials.values()].find(({ state, onto, recheck }) => state === 'failed' && (recheck || onto === tip));
}
