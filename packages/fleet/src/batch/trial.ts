// The queue's trial of some tasks: its commands must pass, it may lose no test unasked, and it may undo no fix.
import { listed, plural } from '@orca/base';
import { type BatchPayload, type BatchTask, type Caution, commandsOf, isAllowed, type Trial } from '@orca/protocol';
import { judge, judgeAlone, ownCommands, verdictOf } from './judging.ts';
import { line, tasksIn } from './queue-line.ts';
import type { BatchScope, Question, Ruling } from './scope.ts';

const MAX_NAMED_TESTS = 10;

type Findings = Pick<BatchPayload<'queue.verified'>, 'doubt' | 'caution' | 'unconfirmed' | 'overtaken'>;

/** It only records a verdict. What the trial builds on may never land, so what follows is for the queue to say. */
export async function verify(scope: BatchScope, trial: Trial, signal: AbortSignal): Promise<void> {
  const { batch, record } = scope;
  const { watched } = batch.queue;
  const tasks = tasksIn(batch, trial);
  const ahead = line(batch).flatMap((each) => (each.id < trial.id ? tasksIn(batch, each) : []));
  const beneath = watched.size > 0 ? [...batch.inState('landed'), ...ahead] : [];
  const guarded = beneath.filter(({ verify: own = '' }) => watched.has(own));
  const question: Omit<Question, 'ratchet'> = {
    commit: trial.commits.at(-1)?.commit as string,
    against: trial.onto,
    accepted: batch.tip,
    commands: [...commandsOf(batch.terms.verifier), ...ownCommands(batch, [...tasks, ...guarded])],
    grade: tasks.some(({ blamed }) => blamed) ? 'cold' : 'quick',
    retry: trial.recheck,
  };
  const ruling = await judge(scope, question, signal);
  let { runs = 0 } = ruling;
  const alone: Alone = async (task, terms) => {
    const own = await judgeAlone(scope, task, signal, terms);
    runs += own.runs ?? 0;
    return own;
  };
  const findings = await (ruling.passed ? doubts(ruling, tasks, alone) : blame(ruling, question, tasks, alone));
  if (signal.aborted) return;
  const passed = ruling.passed && !findings.doubt;
  record('queue.verified', { trial: trial.id, ...verdictOf(ruling), ...findings, passed, runs });
}

async function doubts(ruling: Ruling, tasks: BatchTask[], alone: Alone): Promise<Findings> {
  if (await undoesFix(ruling, tasks, alone)) return { doubt: 'undone_fix' };
  const lost = await unacceptedLosses(ruling, tasks, alone);
  if (lost.length === 0) return {};
  if (tasks.length > 1) return { doubt: 'lost_test' };
  const message = `Together with what has landed, ${plural(lost.length, 'test no longer runs', 'tests no longer run')}: ${listed(lost, MAX_NAMED_TESTS)}.`;
  const caution: Caution = { kind: 'test_lost', message };
  const { allow, approved } = tasks[0] as BatchTask;
  return isAllowed(caution, allow) || approved.includes(message) ? { caution } : { caution, doubt: 'lost_test' };
}

/** A task was overtaken if its mended work passes on the tip that it was given, and fails only with what came since. */
async function blame(
  { unconfirmed, command }: Ruling,
  { against, grade }: Omit<Question, 'ratchet'>,
  [task, ...others]: BatchTask[],
  alone: Alone,
): Promise<Findings> {
  if (!task || others.length > 0) return {};
  const isBehind = task.sendBacks > 0 && task.result?.work?.start !== against;
  // A failure on its own tip too takes the place of the run that would tell a flake.
  if (isBehind && !(await alone(task, { commands: [command], grade })).passed) return {};
  if (unconfirmed) return { unconfirmed };
  return isBehind ? { overtaken: true } : {};
}

type Alone = (task: BatchTask, terms?: Partial<Question>) => Promise<Ruling>;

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
