import { formatCost, formatTokens } from '@orca/protocol';
import { diskStore, orcaHome } from '@orca/runtime';
import { type Tally, tallyUsage } from '@orca/runtime/upkeep';
import { table } from '../output/table.ts';
import { type Line, notify, print, printJson, warn } from '../output/terminal.ts';

export async function usage({ days, json }: { days?: number; json?: boolean }): Promise<void> {
  // From noon, so that a change of the clocks cannot move it to another day.
  const since = days === undefined ? 0 : new Date().setHours(12, 0, 0, 0) - (days - 1) * 86_400_000;
  const { problems, ...report } = await tallyUsage(diskStore(orcaHome(process.env)), since);
  problems.forEach(warn);
  if (json) return printJson(report, 2);
  if (report.total.steps === 0) return notify('No usage yet.');

  const groups = {
    DAY: report.by_day,
    MODEL: report.by_model,
    PROJECT: report.by_project,
    '': { total: report.total },
  };
  const rows = Object.entries(groups).flatMap(([title, group]) => [
    ...(title ? [['COST', 'STEPS', 'INPUT', 'CACHED', 'OUTPUT', 'CALLS', 'REPAIRED', title]] : []),
    ...Object.entries(group).map(([name, tally]) => [...cells(tally), name]),
    ...(title ? [[]] : []),
  ]);
  print(
    process.stdout,
    table(rows).map((text): Line => [text, text.startsWith('COST') ? 'bold' : undefined]),
  );
  const repairs = Object.entries(report.repairs).map(([name, count]) => `${name} ${count}`);
  if (repairs.length) print(process.stdout, [[''], [`Repairs: ${repairs.join(', ')}`]]);
}

function cells(tally: Tally): string[] {
  return [
    formatCost(tally.cost_usd),
    String(tally.steps),
    formatTokens(tally.prompt_tokens),
    `${Math.round((100 * tally.cache_hit_tokens) / (tally.prompt_tokens || 1))}%`,
    formatTokens(tally.completion_tokens),
    String(tally.calls),
    String(tally.repaired_calls),
  ];
}
