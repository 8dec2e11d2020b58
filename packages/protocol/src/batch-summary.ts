// A batch at a glance, and in words.
import { listed, plural } from '@orca/base';
import type { Backlog, BatchEvent } from './batch-events.ts';
import type { BatchSnapshot, BatchState } from './batch-snapshot.ts';
import { type BatchTask, TASK_STATES, type TaskState } from './batch-task.ts';
import type { QueueState } from './merge-queue.ts';
import type { Status } from './events.ts';
import { lastLines } from './outcome.ts';
import { joinEvidence, type TaskEvidence, taskEvidence } from './task-evidence.ts';
import { isUndone, landedParts, openParts, ownTasks, type Proposal, proposalsOf } from './task-parts.ts';
import { describeVerifier } from './verifier.ts';

const MAX_NAMED_TESTS = 10;

export interface TaskSummary extends TaskEvidence {
  name: string;
  /** The first line of what it asks for. */
  title: string;
  state: TaskState;
  session_id: string | null;
  after: string[];
  cost_usd: number;
  send_backs: number;
  commit: string | null;
  /** Whether its work passed the verifier cold, in a clean room with nothing borrowed. */
  clean: boolean;
  /** The tests that failed before its work, and still did with it. */
  known_failures: string[];
  /** Whether it goes no further without the user. */
  needs_user: boolean;
  /** What it waits for, or why it stopped. */
  activity: string;
  /** What the model said of its work. */
  report: string;
  /** What it said before it was challenged or sent back, if the report does not hold that. */
  earlier_reports: string[];
  /** The follow-up tasks that it proposed, and that the user has not accepted. */
  proposals: Proposal[];
  /** The last lines of the verifier that it failed in the queue. */
  verifier_output?: string;
}

/** `orca ps BATCH --json`. */
export interface BatchSummary {
  id: string;
  title: string;
  state: BatchState;
  status: Status | 'running';
  /** Why it holds or has finished. */
  reason: string;
  cwd: string;
  branch: string;
  /** The backlog's file, as it was last given. */
  file?: Backlog['file'];
  verifier: string | null;
  ratchet: boolean;
  /** The last lines of the verifier, if it failed on the starting commit, or on a tip that no task is to blame for. */
  verifier_output?: string;
  /** Whether the tip passed cold, in a clean room with nothing borrowed. */
  clean: boolean;
  /** The tests that failed at the start, and still fail on the tip. */
  known_failures: string[];
  /** Tests that both failed and passed on the same files, or the command if it names none. */
  flaky: string[];
  /** What qualifies the verdict on the tip, in words. */
  remarks: string[];
  merged: boolean;
  cost_usd: number;
  max_cost_usd: number;
  queue: { state: QueueState; trying: string[]; queued: string[]; runs: number; flakes: number };
  tasks: TaskSummary[];
  created_ms: number;
  prompted_ms: number;
  updated_ms: number;
}

export function summarizeBatch(batch: BatchSnapshot): BatchSummary {
  const { header, queue, terms, baseCheck } = batch;
  const trying = [...queue.trials.values()].flatMap(({ commits }) => commits.map(({ task }) => task));
  const refusal = [baseCheck, batch.atRest ? queue.tipCheck : undefined].find((check) => check?.passed === false);
  const queued = batch.inState('queued').map(({ name }) => name);
  return {
    id: batch.id,
    title: batch.backlog.title,
    state: batch.state,
    status: batch.outcome?.status ?? 'running',
    reason: batch.outcome?.reason ?? '',
    cwd: header.worktree.source,
    branch: header.worktree.branch,
    file: batch.backlog.file,
    verifier: terms.verifier ? describeVerifier(terms.verifier) : null,
    ratchet: terms.ratchet ?? false,
    verifier_output: refusal && lastLines(refusal.output).join('\n'),
    clean: batch.verdict?.clean ?? false,
    known_failures: (refusal ?? batch.verdict)?.known_failures ?? [],
    flaky: [...batch.flaky],
    remarks: remarksOnTip(batch),
    merged: batch.merged,
    cost_usd: batch.costUsd,
    max_cost_usd: terms.max_cost_usd,
    queue: { state: queue.state, trying, queued, runs: queue.runs, flakes: queue.flakes },
    tasks: ownTasks(batch).map((task) => summarizeTask(batch, task, trying)),
    created_ms: batch.createdAt,
    prompted_ms: batch.promptedAt,
    updated_ms: batch.updatedAt,
  };
}

/** A task stands as the first of its parts that has not landed, and otherwise as all that have. */
function summarizeTask(batch: BatchSnapshot, task: BatchTask, trying: string[]): TaskSummary {
  const parts = [task, ...task.amendments];
  const landed = landedParts(task);
  const [open] = openParts(task);
  const now = open ?? landed.at(-1) ?? task;
  const stays = open?.reverts !== undefined && open.state === 'failed';
  const activity = now.asking ?? now.reason ?? activityOf(batch, now, trying);
  const isGone = !open && isUndone(task);
  const doing = open?.amends === undefined ? '' : open.reverts === undefined ? 'follow-up' : 'undo';
  return {
    name: task.name,
    title: titleOf(task),
    state: isGone ? 'dropped' : stays ? 'landed' : now.state,
    session_id: now.sessionId ?? parts.findLast(({ sessionId }) => sessionId)?.sessionId ?? null,
    after: task.after,
    cost_usd: parts.reduce((sum, { costUsd }) => sum + costUsd, 0),
    send_backs: now.sendBacks,
    commit: landed.at(-1)?.commit ?? null,
    clean: now.clean,
    known_failures: now.knownFailures,
    needs_user: now.state === 'held' || now.state === 'failed' || now.asking !== undefined,
    activity: isGone ? 'undone' : [doing, activity].filter(Boolean).join(': '),
    ...joinEvidence(((open && open.reverts === undefined) || landed.length === 0 ? [now] : landed).map(taskEvidence)),
    ...reportsOf(parts, now),
    proposals: proposalsOf(batch, task),
    verifier_output: now.rejection?.failure && lastLines(now.rejection.failure.output).join('\n'),
  };
}

/** The first line of what a task asks for. */
export function titleOf({ prompt }: Pick<BatchTask, 'prompt'>): string {
  return prompt.slice(0, 200).split('\n', 1).join('').toWellFormed();
}

function remarksOnTip({ verdict, baseCheck, flaky }: BatchSnapshot): string[] {
  const { known_failures: known = [], no_tests, notes = baseCheck?.notes ?? [] } = verdict ?? {};
  return [
    no_tests ? 'The verifier ran no test, so this is not verified.' : '',
    known.length > 0 ? `Still failing, as at the start: ${listed(known, MAX_NAMED_TESTS)}.` : '',
    flaky.size > 0
      ? `Flaky, having both failed and passed on the same files: ${listed([...flaky], MAX_NAMED_TESTS)}.`
      : '',
    ...notes,
  ].filter(Boolean);
}

function reportsOf(parts: BatchTask[], { result }: BatchTask): Pick<TaskSummary, 'report' | 'earlier_reports'> {
  const report = parts.flatMap(({ reports }) => reports.filter(Boolean)).join('\n\n') || (result?.report ?? '');
  return { report, earlier_reports: result?.evidence?.earlier_reports?.filter((each) => !report.includes(each)) ?? [] };
}

function activityOf(batch: BatchSnapshot, task: BatchTask, trying: string[]): string {
  if (task.state === 'waiting') {
    const pending = task.after.filter((name) => batch.tasks.get(name)?.state !== 'landed');
    return pending.length > 0 ? `after ${listed(pending, 3)}` : '';
  }
  if (task.state === 'queued' && trying.includes(task.name)) return 'being verified';
  if (task.state === 'queued') return task.behind ? `behind ${task.behind}` : '';
  if (task.freed?.kept) return `its workspace was kept: ${task.freed.kept}`;
  if (task.result?.work?.empty) return 'changed nothing';
  return task.sendBacks > 0 ? `sent back ${['once', 'twice'][task.sendBacks - 1] ?? `${task.sendBacks} times`}` : '';
}

/** As in "2 running, 9 landed, 1 held". */
export function describeProgress({ tasks }: Pick<BatchSummary, 'tasks'>): string {
  const counts = TASK_STATES.map((state) => [tasks.filter((task) => task.state === state).length, state] as const);
  return counts.flatMap(([count, state]) => (count > 0 ? `${count} ${state}` : [])).join(', ');
}

/** Where a batch stands, in a word or two. */
export function describeBatchState({ state, status }: BatchSummary): string {
  if (status !== 'running') return status === 'approval_required' ? 'needs you' : status;
  return state === 'checkingBase' ? 'checking base' : state;
}

const TIP_WORK: Partial<Record<QueueState, string>> = {
  checkingTip: 'checking the branch in a fresh clone',
  bisecting: 'finding the task that broke the branch',
};

/** As in "verifying a, b; 3 more queued". Empty when it has nothing to do. */
export function describeQueue({ queue: { state, trying, queued } }: BatchSummary): string {
  const others = queued.filter((name) => !trying.includes(name)).length;
  const now = trying.length > 0 ? `verifying ${listed(trying, 4)}` : TIP_WORK[state];
  return [now, others > 0 && `${others} ${now ? 'more ' : ''}queued`].filter(Boolean).join('; ');
}

/** One line of a batch's log. Undefined for a record that is only bookkeeping. */
export function describeBatchEvent({ type, payload }: BatchEvent): string | undefined {
  switch (type) {
    case 'batch.started':
      return `started ${plural(payload.backlog.tasks.length, 'task')} from ${payload.worktree.base.slice(0, 7)}`;
    case 'batch.resumed':
      return 'resumed';
    case 'batch.updated':
      return `updated${payload.tasks.length > 0 ? ` ${namesIn(payload.tasks.map(({ name }) => ({ task: name })))}` : ''}`;
    case 'task.added':
      return `${payload.name} added: ${titleOf(payload)}`;
    case 'task.messaged':
      return `${payload.task} is told: ${titleOf({ prompt: payload.text })}`;
    case 'batch.merged':
      return `merged into ${payload.into}`;
    case 'base.checked':
      return `${payload.commit.slice(0, 7)} ${payload.passed ? 'is good to start from' : 'fails the verifier'}`;
    case 'state.changed':
      if (payload.machine === 'queue' || !(payload.message || payload.to === 'queued')) return undefined;
      return `${payload.task ?? (payload.machine === 'trial' ? trialName(payload) : 'batch')} ${payload.to}${payload.message ? `: ${payload.message}` : ''}`;
    case 'task.started':
      return `${payload.task} started as ${payload.session_id}`;
    case 'task.asked':
      return payload.request === null ? undefined : `${payload.task} needs you: ${payload.request}`;
    case 'task.approved':
      return `${payload.task} approved`;
    case 'task.rejected':
      return payload.failure
        ? `${payload.task} fails \`${payload.failure.command}\` together with what has landed`
        : `${payload.task} conflicts in ${listed(payload.conflicts, 5)}`;
    case 'task.sent_back':
      return `${payload.task} sent back`;
    case 'queue.combined':
      if (payload.commits.length === 0) return undefined;
      return `${trialName(payload)} tries ${namesIn(payload.commits)}${payload.recheck ? ' again' : ''}`;
    case 'queue.verified':
      if (payload.doubt === 'lost_test') return `${trialName(payload)} found that a test no longer runs`;
      if (payload.doubt === 'undone_fix')
        return `${trialName(payload)} found that a test which one task fixed fails again`;
      return payload.command
        ? `${trialName(payload)} ${payload.passed ? 'passed' : 'failed'} \`${payload.command}\``
        : undefined;
    case 'queue.tip_checked':
      return `${payload.commit.slice(0, 7)} ${payload.passed ? 'passes its last check' : `fails \`${payload.command}\` in a fresh clone`}`;
    case 'queue.bisected':
      return payload.blame && `${payload.blame.culprit} broke that, and is taken off with all that landed after it`;
    case 'queue.landed':
      return `${namesIn(payload.commits)} landed`;
    default:
      return undefined;
  }
}

function trialName({ trial }: { trial?: number }): string {
  return trial ? `trial ${trial}` : 'queue';
}

function namesIn(commits: { task: string }[]): string {
  return listed(
    commits.map(({ task }) => task),
    8,
  );
}

/** All that a task's model said of its work. */
export function wholeReport({ report, earlier_reports }: TaskSummary): string {
  return [report, ...earlier_reports.map((each) => `Earlier: ${each}`)].join('\n\n').trim();
}
