// Which rows the dashboard has, and in what order.
import { type BatchSummary, byAttention, listedTitle, type TaskSummary, urgency } from '@orca/protocol';
import type { ListedSession } from '../app/listing.ts';

/** A session, a batch, or one of a batch's tasks, which has a session once it has started. */
export interface Row {
  id: string;
  title: string;
  depth: number;
  /** On the scale of the protocol's `urgency`: 0 is the most urgent. */
  urgency: number;
  session?: ListedSession;
  batch?: BatchSummary;
  task?: TaskSummary;
}

interface Filter {
  inScope: (work: { cwd: string; source?: string }) => boolean;
  query: string;
  /** Only this batch, with every task. */
  batch?: string;
  newestFirst?: boolean;
}

/** A larger batch lists only the tasks that need the user, until it is opened. */
const MAX_INLINE_TASKS = 12;

export function rowsOf(sessions: readonly ListedSession[], batches: readonly BatchSummary[], filter: Filter): Row[] {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const inBatch = new Set(batches.flatMap(({ tasks }) => tasks.map(({ session_id }) => session_id)));
  const groups = batches
    .filter((batch) => (filter.batch ? batch.id === filter.batch : filter.inScope(batch)))
    .map((batch) => batchRows(batch, byId, Boolean(filter.batch || filter.query)));
  const own = filter.batch ? [] : byAttention(sessions);
  let group: Row[] = [];
  for (const { session, depth } of own) {
    if (depth === 0) group = [];
    if (depth === 0 && !inBatch.has(session.id) && filter.inScope(session)) groups.push(group);
    group.push({ id: session.id, title: listedTitle(session), depth, urgency: urgency(session), session });
  }
  const rank = ([row]: Row[]): number => (filter.newestFirst ? 0 : (row?.urgency ?? 0));
  const time = ([row]: Row[]): number => (row?.session ?? row?.batch)?.prompted_ms ?? 0;
  const words = filter.query.toLowerCase().split(/\s+/).filter(Boolean);
  return groups
    .sort((a, b) => rank(a) - rank(b) || time(b) - time(a))
    .flat()
    .filter((row) => words.length === 0 || matches(row, words));
}

/** The next row after `from` that needs the user, wrapping around at the end. */
export function nextNeeding(rows: readonly Row[], from: string): Row | undefined {
  const at = rows.findIndex(({ id }) => id === from);
  return [...rows.slice(at + 1), ...rows.slice(0, Math.max(0, at))].find(
    (row) => row.urgency <= 2 && !row.session?.parent_id,
  );
}

function matches({ id, title, session, task }: Row, words: string[]): boolean {
  const text = [id, title, task?.title, session?.activity, session?.report].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

function batchRows(batch: BatchSummary, sessions: Map<string, ListedSession>, whole: boolean): Row[] {
  const tasks = batch.tasks.map((task): Row => {
    const session = sessions.get(task.session_id ?? '');
    const working = task.state === 'running' || task.state === 'queued';
    const level = session?.approval ? 0 : task.needs_user && !batch.merged ? 1 : working ? 3 : 4;
    return { id: `${batch.id} ${task.name}`, title: task.name, depth: 1, urgency: level, session, batch, task };
  });
  const toMerge = !batch.merged && batch.tasks.some(({ commit }) => commit);
  const stopped = batch.status !== 'success' && batch.status !== 'cancelled' && !batch.merged;
  const own = batch.status === 'running' ? 3 : stopped ? 1 : toMerge ? 2 : 4;
  const level = tasks.reduce((most, row) => Math.min(most, row.urgency), own);
  const inline = whole || (level < 4 && tasks.length <= MAX_INLINE_TASKS);
  return [
    { id: batch.id, title: batch.title || 'Batch', depth: 0, urgency: level, batch },
    ...tasks.filter((row) => inline || row.urgency <= 1),
  ];
}
