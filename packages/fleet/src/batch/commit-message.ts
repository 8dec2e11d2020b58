import { type BatchTask, describeEvidence, taskEvidence } from '@orca/protocol';
import { commitMessage } from '@orca/runtime/queued';

const MAX_BODY_CHARS = 2000;

/**
 * What was asked, what Orca measured, and where to find the rest. The model's report is left out: nothing can check
 * its prose against the diff, and a commit is believed long after the cautions beside it are forgotten.
 */
export function taskCommitMessage(task: BatchTask): string {
  const { name, prompt, sessionId, result } = task;
  const [line = '', ...rest] = prompt.split('\n');
  const subject = name.includes(' ') ? name : line.replace(/^(?:#+|[-*+>])\s+/, '').replace(/(?<!\.)[.:]$/, '');
  const asked = (!name.includes(' ') ? rest.join('\n') : name === prompt ? '' : prompt).trim();
  const evidence = taskEvidence(task);
  const trailers = [
    ['Orca-Evidence', describeEvidence(evidence)],
    ...evidence.cautions.map(({ message }) => ['Orca-Caution', clip(message.replace(/\s+/g, ' '), 200)]).slice(0, 10),
    ['Orca-Task', name],
    ['Orca-Session', sessionId],
  ];
  const parts = [
    commitMessage(subject, result?.work?.empty ? 'No change: ' : ''),
    asked && `The task was:\n\n${clip(asked, MAX_BODY_CHARS)}`,
    trailers.flatMap(([key, value]) => (value ? `${key}: ${value}` : [])).join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n').replaceAll('\0', '').toWellFormed();
}

function clip(text: string, max: number): string {
  return text.length > max ? `${text.slice(0, max)}…` : text;
}
