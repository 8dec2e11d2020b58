// The text of a pull request: what the model says, and apart from that, what the journal shows.
import { listed } from '@orca/base';
import {
  type BatchSummary,
  describeEvidence,
  describeProven,
  remarksOn,
  sortForReading,
  type TaskSummary,
  wholeReport,
  fenced,
  formatCost,
  inert,
  type Summary,
} from '@orca/protocol';
import { remarkLines } from './evidence.ts';

/** GitHub takes 65,536. */
const MAX_BODY_CHARS = 60_000;
const MAX_NAMED = 50;

/** In a fence, so that a model's words mention nobody, close no issue and load no image. */
function codeBlock(text: string): string {
  return fenced(`${inert(text).trim()}\n`, 'text');
}

/** Whole sections are left out, since a cut could leave a fence open. */
function body(sections: string[], id: string): string {
  let length = 0;
  const kept = sections.filter((section) => (length += section.length + 2) <= MAX_BODY_CHARS);
  return `${[...kept, ...(kept.length < sections.length ? [`The rest did not fit. \`orca wait ${id}\` shows it.`] : [])].join('\n\n')}\n`;
}

export function sessionBody(session: Summary, verifier: string | undefined): string {
  const { id, status, report, model, cost_usd, verifier_output } = session;
  const evidence = [
    `outcome: ${status ?? 'none'}`,
    `verifier: ${session.verifier ? `${verifier ?? 'it'} ${session.verifier} in the session's last turn` : 'none has run on this work'}`,
    ...(verifier_output ? [verifier_output.replace(/^/gm, '    ')] : []),
    ...remarkLines(remarksOn(session), '').map(([text]) => text),
    `session ${id}, ${model}, ${formatCost(cost_usd)}`,
  ];
  return body(
    [
      `## The model's report\n\n${codeBlock(report || 'None.')}`,
      `## Evidence, from Orca's journal\n\n${codeBlock(evidence.join('\n'))}`,
    ],
    id,
  );
}

function taskLines(task: TaskSummary): string[] {
  const headline = [task.name, describeEvidence(task)].filter(Boolean).join(': ');
  return [headline, ...remarkLines(remarksOn(task), '  ').map(([text]) => text)];
}

export function batchBody(batch: BatchSummary): string {
  const { id, status, verifier, tasks, cost_usd } = batch;
  const landed = tasks.filter(({ state }) => state === 'landed');
  const left = tasks.filter(({ state }) => state !== 'landed').map(({ name, state }) => `${name} (${state})`);
  const { toRead, proven } = sortForReading(landed);
  const overview = [
    `outcome: ${status}, with ${landed.length} of ${tasks.length} tasks landed`,
    `verifier: ${verifier ? `${verifier} passed before the branch took each group of tasks` : 'none for the whole batch'}`,
    ...(left.length > 0 ? [`not included: ${listed(left, MAX_NAMED)}`] : []),
    ...(proven.length > 0 ? [`${proven.length} proven: ${describeProven(proven, MAX_NAMED)}`] : []),
    `batch ${id}, ${formatCost(cost_usd)}`,
  ];
  const reportOf = (task: TaskSummary): string =>
    task.size?.files === 0 ? 'It changed nothing, so its report is left out.' : wholeReport(task);
  return body(
    [
      `## Evidence, from Orca's journal\n\n${codeBlock(overview.join('\n'))}`,
      ...toRead.map((task) => codeBlock(taskLines(task).join('\n'))),
      "## The models' reports",
      ...[...toRead, ...proven].map((task) => codeBlock(`${task.name}: ${task.title}\n\n${reportOf(task)}`)),
    ],
    id,
  );
}
