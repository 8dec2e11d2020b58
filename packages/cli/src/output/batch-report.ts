// The screen that a user comes back to: what needs them and why, what landed, the models' reports, and the cost.
import { listed, plural } from '@orca/base';
import {
  type BatchSummary,
  describeEvidence,
  describeProven,
  isDoubt,
  type Remark,
  remarksOn,
  sortForReading,
  wholeReport,
  describeBatchState,
  describeProgress,
  formatCost,
  type TaskSummary,
  type TaskState,
  describeQueue,
} from '@orca/protocol';
import { addressOf } from '../task-address.ts';
import { detailLines, remarkLines } from './evidence.ts';
import { table } from './table.ts';
import type { Line, Style } from './terminal.ts';

const MAX_ROWS = 12;
const MAX_PROVEN = 4;

export function batchHeadline(batch: BatchSummary): Line {
  const style = batch.status === 'success' ? 'green' : batch.status === 'running' ? 'bold' : 'yellow';
  return [`${batch.id}  ${describeBatchState(batch)}  ${batch.title}: ${describeProgress(batch)}`, style];
}

export function batchReport(batch: BatchSummary, width?: number): Line[] {
  const { id, tasks } = batch;
  const landed = tasks.filter(({ state }) => state === 'landed');
  const needing = tasks.filter(({ needs_user }) => needs_user);
  const namesIn = (wanted: TaskState): Line[] => {
    const names = tasks.filter(({ state }) => state === wanted).map(({ name }) => name);
    return names.length > 0 ? [[`  ${listed(names, MAX_ROWS)}`]] : [];
  };
  const explained = batch.status !== 'success' && !/^\d+ of /.test(batch.reason) && batch.reason;
  return [
    batchHeadline(batch),
    ...(explained ? [[batch.reason] as Line] : []),
    ...outputLines(batch.verifier_output),
    ...section('Needs you', [
      ...needing.slice(0, MAX_ROWS).flatMap((task) => needLines(id, task)),
      ...moreLine(id, needing.length - MAX_ROWS),
    ]),
    ...section('Skipped', namesIn('skipped')),
    ...section('Dropped', namesIn('dropped')),
    ...section(`Landed on ${batch.branch}`, landedLines(id, landed, width)),
    ...section("The models' reports", reportLines(tasks.filter(({ report, activity }) => report !== activity))),
    ...section('Proposed follow-ups', proposalLines(batch)),
    [''],
    ...batch.remarks.map((remark): Line => [remark, 'yellow']),
    [describeCost(batch)],
    ...nextSteps(batch, landed.length).map((step): Line => [step, 'cyan']),
  ];
}

function section(heading: string, lines: Line[]): Line[] {
  return lines.length > 0 ? [[''], [heading, 'bold'], ...lines] : [];
}

function moreLine(id: string, count: number): Line[] {
  return count > 0 ? [[`  and ${count} more: orca ps ${id} --json`, 'dim']] : [];
}

/** A long list is cut short, but never by a task that has a doubt against it. */
function landedLines(id: string, landed: TaskSummary[], width?: number): Line[] {
  const { toRead, proven } = sortForReading(landed);
  const shown = toRead.filter((task, at) => at < MAX_ROWS || remarksOn(task).some(isDoubt));
  const rows = table(
    shown.map((task) => {
      const { commit, name, title, activity, size } = task;
      const remark = activity && size?.files !== 0 ? `(${activity}) ` : '';
      return [`  ${commit?.slice(0, 7)}`, name, describeEvidence(task), remark + title];
    }),
    width,
  );
  return [
    ...shown.flatMap((task, at): Line[] => [[rows[at] ?? ''], ...remarkLines(remarksOn(task), '    ')]),
    ...moreLine(id, toRead.length - shown.length),
    ...(proven.length > 0
      ? [[`  ${proven.length} proven: ${describeProven(proven, MAX_PROVEN)}`, 'green'] as Line]
      : []),
  ];
}

/** Every report, whole: any choice among a model's sentences could leave out the one that matters. */
function reportLines(tasks: TaskSummary[]): Line[] {
  const { toRead, proven } = sortForReading(tasks);
  const namesByReport = new Map<string, string[]>();
  for (const task of [...toRead, ...proven]) {
    const report = wholeReport(task);
    if (report) namesByReport.set(report, [...(namesByReport.get(report) ?? []), task.name]);
  }
  return [...namesByReport].flatMap(([report, names]) => {
    const [first, ...rest] = report.split('\n').filter((line) => line.trim());
    return [[`  ${listed(names, MAX_ROWS)}: ${first}`], ...rest.map((line): Line => [`    │ ${line}`])];
  });
}

function proposalLines({ id, tasks }: BatchSummary): Line[] {
  const lines = tasks.flatMap(({ proposals }) => proposals.map(({ name, prompt }): Line => [`  ${name}: ${prompt}`]));
  const how: Line = [`    orca approve ${id} --follow-ups accepts them all, and orca approve ${id}/NAME one`, 'dim'];
  return lines.length > 0 ? [...lines, how] : [];
}

function outputLines(output = ''): Line[] {
  return output.split('\n').flatMap((line): Line[] => (line ? [[`      ${line}`, 'dim']] : []));
}

function needLines(id: string, task: TaskSummary): Line[] {
  const { name, state, activity, session_id: session, verifier_output } = task;
  const at = addressOf({ batch: id, task });
  const ways: Partial<Record<TaskState, string>> = {
    held: `orca diff ${at}, then orca approve ${at}, or orca deny ${at} [WHY]`,
    failed: `orca logs ${at}; mend it with orca send ${at} TEXT, or drop it with orca cancel ${at}`,
    landed: `have a session take it out with orca send ${at} TEXT, or keep it with orca cancel ${at}`,
  };
  const how = ways[state] ?? `orca wait ${session} shows the request`;
  return [
    [`  ${name} ${state === 'running' ? 'asks' : state}: ${activity}`, state === 'failed' ? 'red' : 'yellow'],
    ...(state === 'held' ? heldLines(task) : []),
    ...outputLines(verifier_output),
    [`    ${how}`, 'dim'],
  ];
}

/** The line above these has already given the task's cautions, so only their diffs remain of those. */
function heldLines(task: TaskSummary): Line[] {
  const isGiven = ({ label, text }: Remark): boolean => label === 'caution' && task.activity.includes(text);
  const remarks = remarksOn(task);
  return [
    ...remarks.filter(isGiven).flatMap((remark) => detailLines(remark, '    ')),
    ...(task.size?.files ? [[`    ${describeEvidence(task)}`] as Line] : []),
    ...remarkLines(
      remarks.filter((remark) => !isGiven(remark)),
      '    ',
    ),
  ];
}

function describeCost({ cost_usd, max_cost_usd, queue: { runs, flakes } }: BatchSummary): string {
  const flaky = flakes > 0 ? `, and ${plural(flakes, 'failure')} did not repeat` : '';
  const queue = runs > 0 ? `The queue ran the verifier ${plural(runs, 'time')}${flaky}.` : '';
  return `Cost: ${formatCost(cost_usd)} of ${formatCost(max_cost_usd)}. ${queue}`.trimEnd();
}

function nextSteps({ id, status, merged, verifier, verifier_output, tasks }: BatchSummary, landed: number): string[] {
  const steps: string[] = [];
  const held = tasks.filter(({ state }) => state === 'held').map(({ name }) => name);
  if (held.length > 0) steps.push(`Held for you, above: ${listed(held, 4)}`);
  if (landed > 0 && !verifier) steps.push('It has no verifier, so nothing checked these tasks together.');
  if (verifier_output !== undefined && tasks.every(({ session_id }) => !session_id))
    return [`Nothing was spent. Commit a fix and start the batch again, or: orca resume ${id} --verifier COMMAND`];
  if (status === 'budget_exhausted') steps.push(`To go on: orca resume ${id} --max-batch-cost-usd USD`);
  else if (status !== 'running' && status !== 'approval_required' && status !== 'success')
    steps.push(`To go on: orca resume ${id}`);
  if (landed > 0 && !merged) steps.push(`To take what has landed: orca merge ${id}`);
  return steps;
}

const TASK_STYLES: Partial<Record<TaskState, Style>> = {
  landed: 'green',
  held: 'yellow',
  failed: 'red',
  skipped: 'dim',
  dropped: 'dim',
  waiting: 'dim',
};

/** What `orca ps BATCH` shows. */
export function taskTable(batch: BatchSummary, columns?: number): Line[] {
  const { tasks, reason } = batch;
  const rows = tasks.map((task) => [
    task.name,
    task.state,
    task.session_id ?? '-',
    formatCost(task.cost_usd),
    task.activity.split('\n', 1)[0] || task.title,
  ]);
  const lines = table([['TASK', 'STATE', 'SESSION', 'COST', 'NOTE'], ...rows], columns);
  const queue = describeQueue(batch);
  return [
    batchHeadline(batch),
    ...lines.map((text, at): Line => [text, at ? TASK_STYLES[tasks[at - 1]?.state ?? 'running'] : 'bold']),
    ...[reason, queue && `Queue: ${queue}.`, describeCost(batch)].filter(Boolean).map((text): Line => [text, 'dim']),
  ];
}
