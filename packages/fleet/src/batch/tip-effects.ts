// The last check of the branch. Trials are quick and run only their own tasks' commands, so the tip is judged once more:
// cold, and by every landed task's command. If it fails, the branch goes back to before the task that broke it.
import type { System } from '@orca/actors/chart';
import { type BatchSnapshot, type BatchVerdict, commandsOf, type TaskFailure } from '@orca/protocol';
import { addressOf } from './events.ts';
import { judge, ownCommands, verdictOf } from './judging.ts';
import type { BatchScope, Ruling } from './scope.ts';

export function tipCommands(batch: BatchSnapshot): string[] {
  return [...commandsOf(batch.terms.verifier), ...ownCommands(batch, batch.inState('landed'))];
}

export function failureOf({ command, output, explanation }: BatchVerdict): TaskFailure {
  return { command, output, explanation };
}

function judgeCold(scope: BatchScope, commit: string, commands: string[], signal: AbortSignal): Promise<Ruling> {
  return judge(scope, { commit, against: scope.batch.sound.commit, commands, grade: 'cold', retry: true }, signal);
}

export async function checkTip(scope: BatchScope, signal: AbortSignal): Promise<void> {
  const { batch, branch, record } = scope;
  const commit = batch.tip;
  await branch.read(commit);
  const ruling = await judgeCold(scope, commit, tipCommands(batch), signal);
  if (!signal.aborted) record('queue.tip_checked', { ...verdictOf(ruling), commit });
}

export async function bisect(scope: BatchScope, signal: AbortSignal): Promise<void> {
  const { batch, record } = scope;
  const { unchecked } = batch.queue;
  let failure = failureOf(batch.queue.tipCheck as BatchVerdict);
  const { command } = failure;
  let runs = 0;
  const fails = async (commit: string): Promise<boolean> => {
    const ruling = await judgeCold(scope, commit, [command], signal);
    runs += ruling.runs ?? 0;
    if (!ruling.passed) failure = failureOf(ruling);
    return !ruling.passed;
  };

  // A task's own command need not pass before that task.
  const isShared = commandsOf(batch.terms.verifier).includes(command);
  const owner = isShared ? undefined : batch.inState('landed').find(({ verify }) => verify === command);
  const ownerAt = unchecked.findIndex(({ task }) => task === owner?.name);
  let [low, high] = [Math.max(0, ownerAt), unchecked.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await fails(unchecked[middle]?.commit as string)) high = middle;
    else low = middle + 1;
  }
  const first = unchecked[low];
  // The cause may lie beneath all that can be taken off, as in a commit of the user's.
  const found = first && (low > 0 || ownerAt === 0 || !(await fails(first.parent)));
  if (!signal.aborted)
    record('queue.bisected', { runs, ...(found && { blame: { culprit: first.task, onto: first.parent, failure } }) });
}

export async function takeOff({ batch, branch, record, flush }: BatchScope, send: System['send']): Promise<void> {
  const tasks = batch.queue.unchecked.flatMap(({ task }) => batch.tasks.get(task) ?? []);
  await flush();
  await branch.advance(batch.tip, batch.known);
  record('queue.took_off', {});
  for (const task of tasks.filter(({ commit }) => !commit)) {
    send(addressOf(task), { type: 'TAKEN_OFF' });
    if (task.rejection) send(addressOf(task), { type: 'REJECTED' });
  }
}
