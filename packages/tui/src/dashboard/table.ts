import {
  describeBatchState,
  describePlainState,
  describeProgress,
  describeQueue,
  formatCost,
  formatPlan,
  formatVerifier,
  isBusy,
  isDoubt,
  remarksOn,
  type Summary,
  type TaskSummary,
} from '@orca/protocol';
import { type Mark, sessionMark, spinner, statusMark, TASK_MARKS } from '../app/chrome.ts';
import { changeSize } from '../text/diff.ts';
import { fit, gap, joined, type Line, span, textOf, widthOf } from '../text/line.ts';
import { markdownLines } from '../text/markdown.ts';
import { paragraph } from '../text/wrap.ts';
import type { Row } from './rows.ts';

interface Column {
  title: string;
  /** The column is shown only in a table at least this wide. */
  minWidth: number;
  align?: 'right';
  cell: (row: Row, now: number) => Line;
}

const STATE_WIDTH = 15;
const MIN_TITLE_WIDTH = 24;
const ACTIVITY_FROM = 100;
const muted = (text: string): Line => [span(text, 'muted')];
const COLUMNS: Column[] = [
  { title: 'PLAN', minWidth: 88, cell: planCell },
  { title: 'DIFF', minWidth: 52, cell: diffCell },
  {
    title: 'VERIFIER',
    minWidth: 76,
    cell: ({ session, task }) => {
      if (task?.size && task.state !== 'running' && task.state !== 'failed') return proofCell(task);
      const tone = session?.verifier === 'failed' ? 'bad' : session?.cautions?.length ? 'warn' : 'good';
      return session ? [span(formatVerifier(session), tone)] : [];
    },
  },
  {
    title: 'COST',
    minWidth: 68,
    align: 'right',
    cell: (row) => muted(row.task && !row.task.session_id ? '' : formatCost(costOf(row))),
  },
  {
    title: 'WHEN',
    minWidth: 60,
    align: 'right',
    cell: ({ session, batch, task }, now) => muted(formatWhen((task ? session : (session ?? batch))?.prompted_ms, now)),
  },
];
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');

/** The time if it was today, the day if it was this year, and otherwise the month. */
function formatWhen(ms: number | undefined, now: number): string {
  if (ms === undefined) return '';
  const [then, today] = [new Date(ms), new Date(now)];
  if (then.toDateString() === today.toDateString()) return then.toTimeString().slice(0, 5);
  return `${MONTHS[then.getMonth()]} ${then.getFullYear() === today.getFullYear() ? then.getDate() : then.getFullYear()}`;
}

export function costOf({ task, session, batch }: Row): number {
  return (task ?? session ?? batch)?.cost_usd ?? 0;
}

function planCell({ session, batch, task }: Row): Line {
  if (session) return [span(formatPlan(session.plan), session.plan.stale ? 'warn' : 'muted')];
  if (!batch || task) return [];
  return muted(`${batch.tasks.filter(({ state }) => state === 'landed').length}/${batch.tasks.length}`);
}

function proofCell(task: TaskSummary): Line {
  const doubts = remarksOn(task).filter((remark) => isDoubt(remark) && remark.label !== 'unproven').length;
  const text = [task.proof, doubts > 0 && `${doubts} to read`].filter(Boolean).join(', ');
  return [span(text, doubts > 0 || task.proof === 'unproven' ? 'warn' : task.proof === 'proven' ? 'good' : 'muted')];
}

function diffCell({ session, batch, task }: Row): Line {
  if (task) {
    // A session that was sent back counts the work that it merged in, too.
    const size = (task.state !== 'running' && task.size) || session?.diff;
    return size ? changeSize(size) : [];
  }
  if ((session ?? batch)?.merged) return muted('merged');
  return session ? [...changeSize(session.diff), span(session.behind ? ` ↓${session.behind}` : '', 'warn')] : [];
}

export function stateOf({ session, batch, task }: Row): Mark & { text: string } {
  // A running task shows its session's state, which says more.
  if (task && !(task.state === 'running' && session && isBusy(session)))
    return { text: task.state, ...TASK_MARKS[task.state] };
  if (session) return { text: describePlainState(session), ...sessionMark(session) };
  const text = batch ? describeBatchState(batch).replaceAll('_', ' ') : '';
  if (batch?.status === 'approval_required') return { text, ...TASK_MARKS.held };
  return { text, ...(batch && batch.status !== 'running' ? statusMark(batch.status) : TASK_MARKS.running) };
}

function activityOf({ session, batch, task }: Row, width: number): string {
  if (task?.activity) return task.activity;
  if (session) return textOf(activityLines(session, width)[0] ?? []);
  return task?.title ?? (batch ? describeQueue(batch) || describeProgress(batch) : '');
}

/** A heading, then a line for each row. */
export function tableLines(rows: Row[], selected: string | undefined, width: number, now: number): Line[] {
  const stateWidth = Math.max(Math.min(STATE_WIDTH, width >> 2), ...rows.map((row) => stateOf(row).text.length));
  const freeBeside = (columns: { size: number }[]): number =>
    columns.reduce((left, { size }) => left - size - 2, width - 4 - (stateWidth + 2));
  const filled = COLUMNS.filter(({ minWidth }) => width >= minWidth).flatMap((column) => {
    const widest = Math.max(0, ...rows.map((row) => widthOf(column.cell(row, now))));
    return widest > 0 ? { ...column, size: Math.max(column.title.length, widest) } : [];
  });
  // Drop the cost column when the titles need its room. The preview pane shows the cost too.
  const columns = filled.filter(({ title }) => title !== 'COST' || freeBeside(filled) >= MIN_TITLE_WIDTH);
  const free = freeBeside(columns);
  const titleWidth = width >= ACTIVITY_FROM ? Math.floor(free * 0.48) : free;
  const across = (title: Line, state: Line, activity: Line, cell: (column: Column) => Line): Line =>
    joined(
      [
        fit(title, titleWidth),
        fit(state, stateWidth),
        titleWidth < free && fit(activity, free - titleWidth - 2),
        ...columns.map((column) => fit(cell(column), column.size, column.align)),
      ],
      gap(2),
    );

  const heading = across(muted('SESSION'), muted('STATE'), muted('ACTIVITY'), ({ title }) => muted(title));
  const lines = rows.map((row): Line => {
    const { text, mark = spinner(now), tone } = stateOf(row);
    const current = row.id === selected;
    const branch = span(row.depth ? `${'  '.repeat(row.depth - 1)}└ ` : '', 'muted');
    const title = [branch, current ? span(row.title, 'bold') : span(row.title)];
    const cells = across(title, [span(text, tone)], muted(activityOf(row, width)), ({ cell }) => cell(row, now));
    return [span(current ? '▌ ' : '  ', 'accent'), span(`${mark} `, tone), ...cells];
  });
  return [[gap(4), ...heading], ...lines];
}

/** Renders a report as Markdown, but a command as written, so that it keeps its asterisks. */
export function activityLines(session: Summary, width: number): Line[] {
  return (isBusy(session) ? paragraph : markdownLines)(session.activity, width);
}
