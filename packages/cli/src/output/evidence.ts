import { isDoubt, type Remark } from '@orca/protocol';
import type { Line } from './terminal.ts';

const MAX_REMARKS = 30;
const MAX_DETAIL_LINES = 12;

/** A task's or a session's remarks, with the start of each diff. */
export function remarkLines(remarks: Remark[], indent: string): Line[] {
  const lines = remarks.slice(0, MAX_REMARKS).flatMap((remark): Line[] => {
    const detail = remark.detail?.trimEnd().split('\n') ?? [];
    const shown = detail.length > MAX_DETAIL_LINES ? [...detail.slice(0, MAX_DETAIL_LINES), '…'] : detail;
    return [
      [`${indent}${remark.label}: ${remark.text.replace(/\s+/g, ' ')}`, isDoubt(remark) ? 'yellow' : undefined],
      ...shown.map((line): Line => [`${indent}  ${line}`, line[0] === '+' ? 'green' : line[0] === '-' ? 'red' : 'dim']),
    ];
  });
  const more = remarks.length - MAX_REMARKS;
  return more > 0 ? [...lines, [`${indent}and ${more} more, which --json gives`, 'dim']] : lines;
}
