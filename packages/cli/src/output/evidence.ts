import { isDoubt, type Remark } from '@orca/protocol';
import type { Line } from './terminal.ts';

const MAX_REMARKS = 30;
const MAX_DETAIL_LINES = 12;

export function detailLines({ detail }: Remark, indent: string): Line[] {
  const lines = detail?.trimEnd().split('\n') ?? [];
  const shown = lines.length > MAX_DETAIL_LINES ? [...lines.slice(0, MAX_DETAIL_LINES), '…'] : lines;
  return shown.map((line) => [`${indent}  ${line}`, line[0] === '+' ? 'green' : line[0] === '-' ? 'red' : 'dim']);
}

/** A task's or a session's remarks, with the start of each diff. */
export function remarkLines(remarks: Remark[], indent: string): Line[] {
  const lines = remarks.slice(0, MAX_REMARKS).flatMap((remark): Line[] => {
    const text = `${indent}${remark.label}: ${remark.text.replace(/\s+/g, ' ')}`;
    return [[text, isDoubt(remark) ? 'yellow' : undefined], ...detailLines(remark, indent)];
  });
  const more = remarks.length - MAX_REMARKS;
  return more > 0 ? [...lines, [`${indent}and ${more} more, which --json gives`, 'dim']] : lines;
}
