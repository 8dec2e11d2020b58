// Which of a batch's tasks are listed, and in what order.
import type { Stretch, TaskRow } from '../../server/protocol.ts';
import { hasWords } from '../format.ts';
import type { PageAddress } from '../replay/address.ts';
import { sum } from '../replay/series.ts';

/** From what most needs the user. */
const STATUSES = ['asking', 'held', 'failed', 'running', 'queued', 'waiting', 'skipped', 'landed', 'dropped'];
/** From what says least for the work. A task that has not finished has no evidence to doubt. */
const PROOFS = ['unproven', 'untested', 'exercised', 'proven', null];
const NAMES = new Intl.Collator(undefined, { numeric: true });

type Order = (a: TaskRow, b: TaskRow, nowMs: number) => number;

const byEvidence: Order = (a, b) => b.doubts - a.doubts || PROOFS.indexOf(a.proof) - PROOFS.indexOf(b.proof);

/** Each column puts first what a user would look for in it. */
export const ORDERS = {
  task: (a, b) => NAMES.compare(a.name, b.name),
  state: (a, b, nowMs) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || byEvidence(a, b, nowMs),
  evidence: byEvidence,
  time: (a, b, nowMs) => timeAtWork(b, nowMs) - timeAtWork(a, nowMs),
  cost: (a, b) => b.cost_usd - a.cost_usd,
} satisfies Record<string, Order>;

export type Column = keyof typeof ORDERS;

export function parseSort(sort = ''): { column: Column; reversed: boolean } {
  const column = sort.replace(/^-/, '');
  return { column: Object.hasOwn(ORDERS, column) ? (column as Column) : 'state', reversed: sort.startsWith('-') };
}

/** Tasks that tie stay in the backlog's order. */
export function sortTasks(tasks: TaskRow[], sort: string | undefined, nowMs: number): TaskRow[] {
  const { column, reversed } = parseSort(sort);
  return tasks.toSorted((a, b) => ORDERS[column](a, b, nowMs) * (reversed ? -1 : 1));
}

export function filterTasks(tasks: TaskRow[], { filter = '', only }: PageAddress): TaskRow[] {
  const matches = hasWords(filter);
  return tasks.filter(({ name, title, status, activity, proof }) => {
    // Only as the whole filter, or `proven` would find the unproven.
    const found = proof === filter.trim().toLowerCase() || matches(`${name} ${title} ${status} ${activity}`);
    return found && (!only || status === only);
  });
}

export function countByStatus(tasks: TaskRow[]): [status: string, count: number][] {
  const counts = new Map<string, number>();
  for (const { status } of tasks) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => STATUSES.indexOf(a) - STATUSES.indexOf(b));
}

export function lengthOf({ from_ms, to_ms }: Stretch, nowMs: number): number {
  return Math.max(0, (to_ms ?? nowMs) - from_ms);
}

/** How long its sessions have run. */
export function timeAtWork({ spans }: TaskRow, nowMs: number): number {
  return sum(spans.map((span) => (span.state === 'running' ? lengthOf(span, nowMs) : 0)));
}
