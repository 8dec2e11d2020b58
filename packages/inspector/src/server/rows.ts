import { plural } from '@orca/base';
import { raceId } from '@orca/fleet/race-store';
import {
  type BatchSummary,
  byAttention,
  describeBatchState,
  describeProgress,
  describeState,
  isBusy,
  isUnfinished,
  type Summary,
  urgency,
} from '@orca/protocol';
import type { SessionRow } from './protocol.ts';

/** A session with its descendants, or a batch or a race with its sessions. */
interface Tree {
  urgency: number;
  prompted_ms: number;
  rows: SessionRow[];
}

/** The list: those that need the user first, then the newest. */
export function toRows(sessions: Summary[], batches: BatchSummary[]): SessionRow[] {
  const trees = new Map<string, Tree>();
  for (const batch of batches)
    trees.set(batch.id, { urgency: batchUrgency(batch), prompted_ms: batch.prompted_ms, rows: [batchRow(batch)] });
  const groupOf = new Map(batches.flatMap(({ id, tasks }) => tasks.map(({ session_id }) => [session_id, id])));
  const races = new Map<string, Summary[]>();
  for (const session of sessions)
    if (session.race) races.set(session.race, [...(races.get(session.race) ?? []), session]);
  for (const [name, attempts] of races) {
    const row = raceRow(raceId(name), attempts);
    for (const { id } of attempts) groupOf.set(id, row.id);
    const prompted_ms = Math.max(...attempts.map((each) => each.prompted_ms));
    trees.set(row.id, { urgency: Math.min(...attempts.map(urgency)), prompted_ms, rows: [row] });
  }
  let root = '';
  for (const { session, depth } of byAttention(sessions)) {
    if (depth === 0) root = session.id;
    const group = groupOf.get(root);
    const tree = trees.get(group ?? root) ?? { urgency: urgency(session), prompted_ms: session.prompted_ms, rows: [] };
    tree.rows.push(sessionRow(session, group ? depth + 1 : depth, session.parent_id ?? group ?? null));
    if (session.approval) tree.urgency = 0;
    trees.set(group ?? root, tree);
  }
  return [...trees.values()]
    .sort((a, b) => a.urgency - b.urgency || b.prompted_ms - a.prompted_ms)
    .flatMap(({ rows }) => rows);
}

/** On the scale of a session's `urgency`. */
function batchUrgency({ status, merged }: BatchSummary): number {
  if (status === 'approval_required') return 0;
  if (status === 'running') return 3;
  if (merged || status === 'cancelled') return 4;
  return status === 'success' ? 2 : 1;
}

function sessionRow(session: Summary, depth: number, parent: string | null): SessionRow {
  const { id, title, state, model, steps, cost_usd, approval } = session;
  return {
    id,
    title,
    depth,
    parent,
    tone: state,
    status: describeState(session),
    busy: isBusy(session),
    needs_user: approval !== null,
    facts: [model, plural(steps, 'step')],
    cost_usd,
  };
}

function batchRow(batch: BatchSummary): SessionRow {
  const { id, title, state, status, cost_usd } = batch;
  return {
    id,
    title,
    depth: 0,
    parent: null,
    tone: status === 'running' ? state : isUnfinished(status) ? 'blocked' : 'idle',
    status: `batch · ${describeBatchState(batch)}`,
    busy: status === 'running',
    needs_user: status === 'approval_required',
    facts: [describeProgress(batch)],
    cost_usd,
  };
}

function raceRow(id: string, attempts: Summary[]): SessionRow {
  const busy = attempts.some(isBusy);
  const won = attempts.some(({ status, verifier }) => status === 'success' && verifier === 'passed');
  return {
    id,
    title: attempts[0]?.title ?? '',
    depth: 0,
    parent: null,
    tone: won ? 'won' : busy ? 'racing' : 'blocked',
    status: `race · ${won ? 'won' : busy ? 'racing' : 'no winner'}`,
    busy,
    needs_user: false,
    facts: [plural(attempts.length, 'attempt')],
    cost_usd: attempts.reduce((total, { cost_usd }) => total + cost_usd, 0),
  };
}
