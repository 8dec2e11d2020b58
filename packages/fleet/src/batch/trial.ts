// The queue's trial of a candidate: its commands must pass, it may lose no test unasked, and it may undo no fix.
import { listed, plural } from '@orca/base';
import { type BatchPayload, type BatchTask, commandsOf, isAllowed, openCautions } from '@orca/protocol';
import { judge, judgeAlone, ownCommands, verdictOf } from './judging.ts';
import type { BatchScope, Question, Ruling } from './scope.ts';

const MAX_NAMED_TESTS = 10;

export async function verify(scope: BatchScope, signal: AbortSignal): Promise<void> {
  const { batch, record } = scope;
  const { candidate, watched } = batch.queue;
  const tasks = candidate.flatMap(({ task }) => batch.tasks.get(task) ?? []);
  const guarded = watched.size > 0 ? batch.inState('landed').filter(({ verify: own = '' }) => watched.has(own)) : [];
  const question: Omit<Question, 'ratchet'> = {
    commit: candidate.at(-1)?.commit as string,
    against: batch.tip,
    commands: [...commandsOf(batch.terms.verifier), ...ownCommands(batch, [...tasks, ...guarded])],
    grade: tasks.some(({ blamed }) => blamed) ? 'cold' : 'quick',
    // A group that fails is halved, which runs it again anyway.
    retry: tasks.length === 1,
  };
  const ruling = await judge(scope, question, signal);
  let { runs = 0 } = ruling;
  const alone = async (task: BatchTask): Promise<Ruling> => {
    const own = await judgeAlone(scope, task, signal);
    runs += own.runs ?? 0;
    return own;
  };
  const undone = ruling.passed && (await undoesFix(ruling, tasks, alone));
  const lost = ruling.passed && !undone ? await unacceptedLosses(ruling, tasks, alone) : [];
  if (signal.aborted) return;

  let doubt: BatchPayload<'queue.verified'>['doubt'] = undone ? 'undone_fix' : undefined;
  if (lost.length > 0 && (tasks.length > 1 || isHeldFor(scope, tasks[0] as BatchTask, lost))) doubt = 'lost_test';
  record('queue.verified', { ...verdictOf(ruling), runs, ...(doubt && { passed: false, doubt }) });
}

type Alone = (task: BatchTask) => Promise<Ruling>;

/** If one task of a group fixes a test and another breaks it again, the group looks no worse than the tip. */
async function undoesFix({ known_failures = [] }: Ruling, tasks: BatchTask[], alone: Alone): Promise<boolean> {
  const failing = new Set(known_failures);
  for (const task of failing.size > 0 && tasks.length > 1 ? tasks : [])
    if ((await alone(task)).fixed.some((name) => failing.has(name))) return true;
  return false;
}

/** A queued task's cautions have all been accepted. Any about tests answer for those that its work loses by itself. */
async function unacceptedLosses(ruling: Ruling, tasks: BatchTask[], alone: Alone): Promise<string[]> {
  const lost = new Set(ruling.lost);
  for (const task of tasks)
    if (lost.size > 0 && task.result?.cautions.some((caution) => isAllowed(caution, ['test-changes'])))
      for (const name of (await alone(task)).lost) lost.delete(name);
  return [...lost].sort();
}

function isHeldFor({ record }: BatchScope, task: BatchTask, lost: string[]): boolean {
  const message = `Together with what has landed, ${plural(lost.length, 'test no longer runs', 'tests no longer run')}: ${listed(lost, MAX_NAMED_TESTS)}.`;
  if (!task.result?.cautions.some((caution) => caution.message === message))
    record('task.cautioned', { task: task.name, caution: { kind: 'test_lost', message } });
  return openCautions(task).length > 0;
}
