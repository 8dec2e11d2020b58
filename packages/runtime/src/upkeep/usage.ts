import { addUsage } from '@orca/protocol';
import type { SessionStore } from '../journal/session-store.ts';
import { localDay, noTally, readReceipts, readSpending, type Tally } from '../journal/spending.ts';

interface UsageReport {
  total: Tally;
  /** Days are local. */
  by_day: Record<string, Tally>;
  by_model: Record<string, Tally>;
  by_project: Record<string, Tally>;
  /** How often each repair was made, the commonest first. */
  repairs: Record<string, number>;
  problems: string[];
}

function sorted<Value>(
  map: Map<string, Value>,
  order: (a: [string, Value], b: [string, Value]) => number,
): Record<string, Value> {
  return Object.fromEntries([...map].sort(order));
}

/** Counts whole days, from the one that holds `sinceMs`, and removed sessions too. */
export async function tallyUsage(store: SessionStore, sinceMs: number): Promise<UsageReport> {
  const total = noTally();
  const [days, models, projects] = [new Map<string, Tally>(), new Map<string, Tally>(), new Map<string, Tally>()];
  const repairs = new Map<string, number>();
  const projectOf = new Map<string, string>();
  const problems: string[] = [];
  const within = (group: Map<string, Tally>, key: string): Tally => {
    if (!group.has(key)) group.set(key, noTally());
    return group.get(key) as Tally;
  };

  const sessions = await readReceipts(store.home, problems);
  for (const id of await store.list()) sessions.set(id, await readSpending(store.home, id, problems));
  const since = sinceMs > 0 ? localDay(sinceMs) : '';
  for (const { folder, project, rows } of sessions.values()) {
    if (folder !== project) projectOf.set(folder, project);
    for (const row of rows.filter(({ day }) => day >= since)) {
      for (const tally of [total, within(days, row.day), within(models, row.model), within(projects, project)])
        addUsage(tally, row.tally);
      for (const [name, count] of Object.entries(row.repairs)) repairs.set(name, (repairs.get(name) ?? 0) + count);
    }
  }

  // A child knows only its folder, which may be its parent's worktree.
  for (const [folder, project] of projectOf) {
    if (projects.has(folder)) addUsage(within(projects, project), projects.get(folder));
    projects.delete(folder);
  }
  const dearest = ([, a]: [string, Tally], [, b]: [string, Tally]): number => b.cost_usd - a.cost_usd;
  return {
    total,
    by_day: sorted(days, ([a], [b]) => a.localeCompare(b)),
    by_model: sorted(models, dearest),
    by_project: sorted(projects, dearest),
    repairs: sorted(repairs, ([, a], [, b]) => b - a),
    problems,
  };
}
