import { remarksOn, type Summary } from '@orca/protocol';
import { remarkLines } from './evidence.ts';
import type { Line } from './terminal.ts';

/** What the user should read before taking a session's work. The model's words stand behind a bar. */
export function reportLines(session: Summary): Line[] {
  const { report = '', verifier_output } = session;
  const said = report ? report.split('\n').map((line): Line => [`  │ ${line}`]) : [];
  const output = verifier_output?.split('\n').map((line): Line => [`    ${line}`, 'dim']) ?? [];
  return [
    ...said,
    ...(output.length ? [['  the verifier failed:', 'red'] as Line, ...output] : []),
    ...remarkLines(remarksOn(session), '  '),
    ...(session.hints ?? []).map((hint): Line => [`  ${hint}`, 'yellow']),
  ];
}
