// What a member's turn came to, in words for whoever gave it the work.
import type { Outcome } from '@orca/protocol';
import type { Ledger } from '../ledger/ledger.ts';

const TEAM_WIDE = ['budgetSpent', 'chatterSpent', 'interrupted', 'shutdown', 'leadEnded'];

/** All that it said, and what its journal shows. A challenge makes a model answer again, and it may then say less. */
export function reportOf({ outcome, teamwork }: Ledger): string {
  const { report, files_changed, unresolved_failures } = outcome as Outcome;
  return [
    ...[...teamwork.said].filter((text) => !report.includes(text)),
    report,
    ...(files_changed.length > 0 ? [`Files it edited: ${files_changed.join(', ')}`] : []),
    ...unresolved_failures.map(({ name, message }) => `Unresolved: ${name}: ${message}`),
  ].join('\n');
}

/** Whether the turn ended for a reason that stops the whole team, and so goes on when the lead is resumed. */
export function isCutShort({ turn: { trips, ending } }: Ledger): boolean {
  return TEAM_WIDE.some((code) => code in trips) || ending?.status === 'approval_required';
}
