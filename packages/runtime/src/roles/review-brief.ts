// What the reviewer of a session is told besides the diff.
import { describeFinding, formatFinding, remarksOn } from '@orca/protocol';
import type { Ledger } from '../ledger/ledger.ts';

const MAX_TASK_CHARS = 50_000;
const MAX_PART_CHARS = 20_000;

function tagged(name: string, text: string, max = MAX_PART_CHARS): string {
  return `<${name}>\n${text.slice(0, max).toWellFormed()}\n</${name}>`;
}

export function briefReviewer({ userWords, turn, cautions, completion, setup, tested }: Ledger): string {
  const { allow = [] } = setup.flags;
  const measured = [
    turn.verdict?.passed ? 'The verifier passed.' : 'No verifier has run.',
    ...(tested?.evidence.proof === 'untested' ? ['It touched no test.'] : []),
    ...remarksOn({ ...tested?.evidence, cautions: cautions.filter(({ kind }) => kind !== 'finding_open') }).map(
      describeFinding,
    ),
    ...(allow.length > 0 ? [`The user allows this task: ${allow.join(', ')}.`] : []),
  ];
  const earlier = completion.reviewDue === 'again' ? (completion.review?.findings ?? []) : [];
  const again = [
    'It has been changed in answer to these findings. Check each, and give again those that still stand, with any ' +
      'fault that the fix has brought in:',
    tagged('findings', earlier.map(formatFinding).join('\n')),
  ];
  return [
    'Review this change, which is in your working folder. It was made for this task:',
    tagged('task', userWords.map(({ text }) => text).join('\n\n'), MAX_TASK_CHARS),
    "Its author's report, which may be wrong:",
    tagged('report', turn.answer),
    'What Orca measured:',
    tagged('evidence', measured.join('\n')),
    ...(earlier.length > 0 ? again : []),
  ].join('\n');
}
