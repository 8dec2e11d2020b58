// The pane under the table: the selected session, batch or task.
import { plural } from '@orca/base';
import {
  type BatchSummary,
  describeEvidence,
  describeProgress,
  describeQueue,
  describeTeam,
  formatCost,
  formatPlan,
  isDoubt,
  type Remark,
  remarksOn,
  sortForReading,
  type TaskSummary,
  wholeReport,
} from '@orca/protocol';
import type { ListedSession } from '../app/listing.ts';
import { choiceLine, type Decision, decisionsFor } from '../input/choice.ts';
import { requestLines } from '../session/call-lines.ts';
import { changeSize } from '../text/diff.ts';
import { clip, indent, joined, type Line, rule, span } from '../text/line.ts';
import { markdownLines } from '../text/markdown.ts';
import { paragraph, verbatim } from '../text/wrap.ts';
import type { Row } from './rows.ts';
import { activityLines } from './table.ts';

const MAX_DIFF_LINES = 4;

export function previewLines(
  row: Row,
  selected: Decision | undefined,
  width: number,
  height: number,
): { lines: Line[]; offered: Decision[] } {
  if (height < 2) return { lines: [], offered: [] };
  const spacer = height >= 10 ? [[]] : [];
  const head = height >= 8 ? [[span(factsOf(row).join(' · '), 'muted')], ...spacer] : [];
  const inner = width - 2;
  const under = (lines: Line[]): Line[] => [rule(row.title, width), ...indent([...head, ...lines], 2)].slice(0, height);
  const room = height - 2 - head.length - spacer.length;
  const approval = row.session?.approval;
  if (!approval) {
    const { said, evidence } = contentOf(row, inner);
    // When room is short, cut the model's report and keep the evidence.
    return {
      lines: under([...said.slice(0, Math.max(1, room + 1 - evidence.length)), ...spacer, ...evidence]),
      offered: [],
    };
  }

  const request = requestLines({ ...approval, detail: approval.detail.slice(0, 2 * height * width) }, inner);
  const whole = request.length <= room;
  const offered = decisionsFor(approval).filter((decision) => whole || decision === 'deny');
  const note = approval.kind === 'question' ? 'Open it to answer' : whole ? '' : 'Open it to read it all';
  const actions = joined([choiceLine(offered, selected), [span(note, 'warn')]], span('  '));
  return { lines: under([...request.slice(0, room), ...spacer, actions]), offered };
}

function factsOf({ session, batch, task }: Row): string[] {
  if (session)
    return [session.id, session.branch ?? session.cwd, session.model, session.mode, plural(session.steps, 'step')];
  return batch ? [`${task ? 'a task of ' : ''}batch ${batch.id}`, batch.branch] : [];
}

function contentOf({ session, batch, task }: Row, width: number): { said: Line[]; evidence: Line[] } {
  const output = (text = ''): Line[] => (text ? verbatim(text, width, 'muted') : []);
  if (batch && !task) {
    const queue = [span('Queue  ', 'bold'), span(describeQueue(batch) || 'empty')];
    const reason = batch.reason ? paragraph(batch.reason, width, batch.status === 'success' ? 'good' : 'warn') : [];
    return {
      said: [clip(queue, width), ...reason, ...output(batch.verifier_output)],
      evidence: [batchEvidence(batch)],
    };
  }
  // A held task's reason is its cautions, which are shown below.
  const why =
    task?.activity && task.state !== 'held' ? paragraph(task.activity, width, task.needs_user ? 'warn' : 'muted') : [];
  if (task && (!session || ['queued', 'held', 'landed'].includes(task.state))) {
    return {
      said: [...why, ...markdownLines(wholeReport(task) || task.title, width)],
      evidence: task.session_id ? [taskFacts(task), ...remarkLines(remarksOn(task), width)] : [],
    };
  }
  if (!session) return { said: [], evidence: [] };
  const { report, activity } = session;
  const told = report?.includes(activity) ? [] : activityLines(session, width);
  return {
    said: [...why, ...output(task?.verifier_output), ...told, ...(report ? markdownLines(report, width) : [])],
    evidence: [sessionEvidence(session), ...remarkLines(remarksOn(session), width)],
  };
}

/** Diffs come after all the remarks, since the pane is cut from below. */
function remarkLines(remarks: Remark[], width: number): Line[] {
  const lines = remarks.map((remark) =>
    clip([span(`${remark.label}: ${remark.text.replace(/\s+/g, ' ')}`, isDoubt(remark) ? 'warn' : 'good')], width),
  );
  const changed = remarks.flatMap(({ detail = '' }) =>
    detail.split('\n').filter((line) => /^[+-](?![+-]{2} )/.test(line)),
  );
  return [
    ...lines,
    ...changed
      .slice(0, MAX_DIFF_LINES)
      .map((line) => clip([span(`  ${line}`, line[0] === '+' ? 'good' : 'bad')], width)),
  ];
}

function taskFacts(task: TaskSummary): Line {
  return joined([task.size !== null && [span(describeEvidence(task))], [span(formatCost(task.cost_usd), 'muted')]]);
}

/** Repeats the table's columns in words, since a narrow table leaves them out. */
function sessionEvidence({ plan, diff, merged, behind, verifier, team, cost_usd }: ListedSession): Line {
  return joined([
    team && [span(describeTeam(team))],
    verifier !== null && [span(`verifier ${verifier}`, verifier === 'passed' ? 'good' : 'bad')],
    (plan.total > 0 || plan.stale) && [span(`plan ${formatPlan(plan)}`, plan.stale ? 'warn' : 'muted')],
    diff.files > 0 && [span(`${plural(diff.files, 'file')} ${merged ? 'merged ' : ''}`, 'muted'), ...changeSize(diff)],
    behind ? [span(`${plural(behind, 'commit')} behind`, 'warn')] : undefined,
    [span(formatCost(cost_usd), 'muted')],
  ]);
}

function batchEvidence(batch: BatchSummary): Line {
  const { toRead, proven } = sortForReading(batch.tasks.filter(({ state }) => state === 'landed'));
  return joined([
    [span(describeProgress(batch))],
    proven.length > 0 && [span(`${proven.length} proven`, 'good')],
    toRead.length > 0 && [span(`${toRead.length} to read`, 'warn')],
    !batch.verifier && [span('no verifier', 'muted')],
    // The queue makes no run for a tree that a task's own session has verified.
    batch.queue.runs > 0 && [span(`${plural(batch.queue.runs, 'verifier run')} in the queue`, 'muted')],
    [span(`${formatCost(batch.cost_usd)} of ${formatCost(batch.max_cost_usd)}`, 'muted')],
  ]);
}
