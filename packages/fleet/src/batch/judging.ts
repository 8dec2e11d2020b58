// What a batch asks the judge. When to run a command, and when to run it again, is the judge's own affair.
import {
  type BatchSnapshot,
  type BatchTask,
  type BatchVerdict,
  commandsOf,
  isLeaving,
  type TaskWork,
} from '@orca/protocol';
import type { BatchScope, Question, Ruling } from './scope.ts';

/** A journal names at most this many tests in each list. */
const MAX_NAMES = 1000;

/** The `verify:` lines of these tasks, but for those being undone, and those that are the batch's verifier anyway. */
export function ownCommands({ terms }: BatchSnapshot, tasks: BatchTask[]): string[] {
  const shared = commandsOf(terms.verifier);
  const staying = tasks.filter((task) => !isLeaving(task));
  return [...new Set(staying.flatMap(({ verify }) => (verify && !shared.includes(verify) ? verify : [])))];
}

/** A ratchet holds for the batch's verifier. A task's own says when that task is done, and so has to pass outright. */
export async function judge(
  { batch: { terms }, branch }: BatchScope,
  { commands, ...question }: Omit<Question, 'ratchet'>,
  signal: AbortSignal,
): Promise<Ruling> {
  const shared = commandsOf(terms.verifier);
  const ratcheted = commands.filter((command) => terms.ratchet && shared.includes(command));
  const strict = commands.filter((command) => !ratcheted.includes(command));
  const first = await branch.judge(
    { ...question, commands: ratcheted.length > 0 ? ratcheted : strict, ratchet: ratcheted.length > 0 },
    signal,
  );
  if (!first.passed || ratcheted.length === 0 || strict.length === 0) return first;
  const second = await branch.judge({ ...question, commands: strict, ratchet: false }, signal);
  const both = (key: 'flaky' | 'notes' | 'fixed' | 'lost'): string[] => [
    ...new Set([...(first[key] ?? []), ...(second[key] ?? [])]),
  ];
  return {
    ...(second.passed ? { ...first, command: `${first.command} && ${second.command}` } : second),
    clean: first.clean && second.clean,
    runs: (first.runs ?? 0) + (second.runs ?? 0),
    flaky: both('flaky'),
    notes: both('notes'),
    fixed: both('fixed'),
    lost: both('lost'),
  };
}

/** What a task's work does by itself. Its session has mostly asked the same, and the judge then runs nothing. */
export function judgeAlone(
  scope: BatchScope,
  task: BatchTask,
  signal: AbortSignal,
  terms?: Partial<Question>,
): Promise<Ruling> {
  const work = task.result?.work as TaskWork;
  const commands = [...commandsOf(scope.batch.terms.verifier), ...ownCommands(scope.batch, [task])];
  return judge(
    scope,
    { commit: work.commit, against: work.start, commands, grade: 'quick', retry: false, ...terms },
    signal,
  );
}

/** A ruling as the journal keeps it. */
export function verdictOf({ fixed: _fixed, lost: _lost, unconfirmed: _unconfirmed, ...verdict }: Ruling): BatchVerdict {
  const some = (names: string[] = []): string[] | undefined =>
    names.length > 0 ? names.slice(0, MAX_NAMES) : undefined;
  const { known_failures, flaky, notes } = verdict;
  return { ...verdict, known_failures: some(known_failures), flaky: some(flaky), notes: some(notes) };
}
