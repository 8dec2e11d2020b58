// What is drawn beside a task's diff: the batch's tasks, and the evidence for this one.
import { listed } from '@orca/base';
import {
  describeEvidence,
  formatCost,
  isDoubt,
  remarksOn,
  sortForReading,
  type TaskSummary,
  wholeReport,
} from '@orca/protocol';
import { TASK_MARKS } from '../app/chrome.ts';
import { diffLines } from '../text/diff.ts';
import { indent, joined, type Line, span, spread, windowOf } from '../text/line.ts';
import { markdownLines } from '../text/markdown.ts';
import { paragraph, verbatim, wrap } from '../text/wrap.ts';

/** Those that need the user, then what has landed from the least proven to the most, then the rest. */
export function reviewOrder(tasks: readonly TaskSummary[]): string[] {
  const { toRead, proven } = sortForReading(tasks.filter(({ state }) => state === 'landed'));
  const ordered = [...tasks.filter(({ needs_user }) => needs_user), ...toRead, ...proven, ...tasks];
  return [...new Set(ordered.map(({ name }) => name))];
}

/** `accepted` are the names of those that the user has approved in this review. */
export function taskListLines(
  tasks: TaskSummary[],
  current: TaskSummary,
  accepted: ReadonlySet<string>,
  { width, height }: { width: number; height: number },
): Line[] {
  return windowOf(tasks, tasks.indexOf(current), height).map((task) => {
    const { mark = '●', tone } = TASK_MARKS[task.state];
    const name = task === current ? span(task.name, 'bold') : span(task.name);
    const doubted = task.proof === 'unproven' || remarksOn(task).some(isDoubt);
    const note =
      task.state !== 'landed'
        ? span(task.state, tone)
        : accepted.has(task.name)
          ? span('approved', 'good')
          : span(doubted ? 'to read' : (task.proof ?? 'landed'), doubted ? 'warn' : 'muted');
    return spread([span(task === current ? '▌ ' : '  ', 'accent'), span(`${mark} `, tone), name], [note], width);
  });
}

/** What Orca measured comes first, since a short pane is cut from below. */
export function evidenceLines(task: TaskSummary, width: number): Line[] {
  const { state, activity, known_failures, verifier_output } = task;
  const facts = joined([
    [span(state, TASK_MARKS[state].tone, 'bold')],
    [span(describeEvidence(task))],
    task.clean && [span('passed in a clean room', 'good')],
    task.session_id !== null && [span(formatCost(task.cost_usd), 'muted')],
  ]);
  const remarks = remarksOn(task);
  const report = wholeReport(task);
  // A held task's reason is its cautions.
  const why = state === 'held' || report.includes(activity) ? '' : activity;
  return [
    ...wrap(facts, width),
    ...(why ? paragraph(why, width, task.needs_user ? 'warn' : 'muted') : []),
    ...(verifier_output ? indent(verbatim(verifier_output, width - 2, 'muted'), span('│ ', 'muted')) : []),
    ...remarks.flatMap((remark) => {
      const tone = isDoubt(remark) ? 'warn' : 'good';
      const detail = remark.detail ? indent(diffLines(remark.detail, width - 2), span('│ ', 'muted')) : [];
      return [
        ...wrap([span(`${remark.label}: `, tone, 'bold'), span(remark.text.replace(/\s+/g, ' '), tone)], width),
        ...detail,
      ];
    }),
    ...(known_failures.length > 0
      ? paragraph(`Still failing, as at the start: ${listed(known_failures, 5)}`, width, 'warn')
      : []),
    [],
    [span('Asked', 'bold')],
    ...paragraph(task.title, width),
    ...(report ? [[], [span('The model says', 'bold')], ...markdownLines(report, width)] : []),
  ];
}
