// An outcome in words. Each front end lays these out in its own way.
import { listed, plural } from '@orca/base';
import type { Outcome } from './events.ts';
import type { Summary } from './summary-schema.ts';
import { type Remark, remarksOn } from './task-evidence.ts';

/** One thing that the journal shows, to be read beside the model's report. */
export interface Finding {
  label?: 'changed' | 'remembered' | 'open task' | 'unresolved' | Remark['label'];
  text: string;
}

/** As in "success, verified, 1 caution". */
export function describeVerdict({
  status,
  verified,
  cautions = [],
}: Pick<Outcome, 'status' | 'verified' | 'cautions'>): string {
  return [status, verified && 'verified', cautions.length > 0 && plural(cautions.length, 'caution')]
    .filter(Boolean)
    .join(', ');
}

/** The reason comes first, with no label, unless the report already gives it. */
export function outcomeFindings(outcome: Outcome, maxFiles?: number): Finding[] {
  const { reason, report, files_changed, unresolved_failures } = outcome;
  const findings: Finding[] = [];
  if (reason && !report.includes(reason)) findings.push({ text: reason });
  if (files_changed.length > 0) findings.push({ label: 'changed', text: listed(files_changed, maxFiles) });
  for (const text of outcome.remembered ?? []) findings.push({ label: 'remembered', text });
  for (const text of outcome.open_tasks ?? []) findings.push({ label: 'open task', text });
  for (const { name, message } of unresolved_failures)
    findings.push({ label: 'unresolved', text: `${name}: ${message}` });
  return [...findings, ...remarksOn(outcome)];
}

export function describeFinding({ label, text }: Finding): string {
  return label ? `${label}: ${text}` : text;
}

/** As in "passed, 1 caution". Empty with no verifier and no caution. */
export function formatVerifier({ verifier, cautions = [] }: Summary): string {
  return [verifier, cautions.length > 0 && plural(cautions.length, 'caution')].filter(Boolean).join(', ');
}

/** The last few lines of a command's output that say anything. */
export function lastLines(output: string, count = 8): string[] {
  return output
    .trimEnd()
    .split('\n')
    .filter(Boolean)
    .slice(-count)
    .map((line) => line.slice(0, 200).toWellFormed());
}
