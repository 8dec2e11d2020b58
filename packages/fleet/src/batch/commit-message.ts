import { type BatchTask, describeEvidence, inert, taskEvidence } from '@orca/protocol';
import { commitMessage } from '@orca/runtime/queued';
import { isBorneOut } from './claims.ts';

const MAX_REPORT_CHARS = 2000;

/**
 * The message of the session's own commits. Without one, what was asked, and what the model first said of it if the diff
 * bears that out: later reports are about mending. Then what Orca measured, and where to find the rest.
 */
export function taskCommitMessage(task: BatchTask): string {
  const { name, amends = name, listed, prompt, reports, sessionId, result } = task;
  const [line = ''] = prompt.split('\n', 1);
  const subject =
    listed && name.includes(' ') ? name : line.replace(/^(?:#+|[-*+>])\s+/, '').replace(/(?<!\.)[.:]$/, '');
  const [report = ''] = reports;
  const said = report.length > MAX_REPORT_CHARS ? `${report.slice(0, MAX_REPORT_CHARS)}…` : report;
  const measured = describeEvidence(taskEvidence(task));
  const trailers = [
    measured && `Orca-Evidence: ${measured}`,
    `Orca-Task: ${amends}`,
    sessionId && `Orca-Session: ${sessionId}`,
  ];
  const { empty, message } = result?.work ?? {};
  const own = empty ? undefined : message;
  const parts = [
    own ? inert(own.text) : commitMessage(subject, empty ? 'No change: ' : ''),
    !own && isBorneOut(said, result) && inert(said).trim(),
    [...(own?.trailers.map((trailer) => inert(trailer)) ?? []), ...trailers].filter(Boolean).join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n').replaceAll('\0', '').toWellFormed();
}
