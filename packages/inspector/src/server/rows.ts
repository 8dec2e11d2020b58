import { plural } from '@orca/base';
import { raceId } from '@orca/fleet/race-store';
import {
  type BatchSummary,
  byAttention,
  describeBatchState,
  describeState,
  isBusy,
  isTeammate,
  isUnfinished,
  type Summary,
  type TaskSummary,
  urgency,
} from '@orca/protocol';
import type { SessionRow, TaskStatus } from './protocol.ts';

/** A session with its descendants, or a batch or a race with its sessions. */
interface Tree {
  urgency: number;
  prompted_ms: number;
  rows: SessionRow[];
}

/** The list: those at work first, and otherwise in the order of `orca ps`. Each is followed by its sessions. */
export function toRows(sessions: Summary[], batches: BatchSummary[]): SessionRow[] {
  const tasks = new Map(batches.flatMap(({ tasks }) => tasks.map((task) => [task.session_id, task])));
  const trees: Tree[] = [];
  // By the id of a batch, or the name of a race.
  const groups = new Map<string, { attempts: Summary[]; trees: Tree[] }>();
  const batchIds = new Set(batches.map(({ id }) => id));
  let tree: Tree | undefined;
  for (const { session, depth } of byAttention(sessions)) {
    const task = tasks.get(session.id);
    if (depth === 0) {
      tree = { urgency: task ? taskUrgency(task) : urgency(session), prompted_ms: session.prompted_ms, rows: [] };
      const key = session.batch && batchIds.has(session.batch) ? session.batch : session.race;
      if (key && !groups.has(key)) groups.set(key, { attempts: [], trees: [] });
      const group = groups.get(key ?? '');
      group?.attempts.push(session);
      (group?.trees ?? trees).push(tree);
    }
    tree?.rows.push(sessionRow(session, depth, task));
  }

  for (const batch of batches) {
    const rows = headedBy(batchRow(batch), groups.get(batch.id)?.trees ?? []);
    trees.push({ urgency: batchUrgency(batch), prompted_ms: batch.prompted_ms, rows });
    groups.delete(batch.id);
  }
  for (const [name, { attempts, trees: own }] of groups) {
    trees.push({
      urgency: Math.min(...attempts.map(urgency)),
      prompted_ms: Math.max(...attempts.map((each) => each.prompted_ms)),
      rows: headedBy(raceRow(raceId(name), attempts), own),
    });
  }
  return inOrder(trees);
}

/** A task's session can wait for an answer, which the task's own state does not show. */
export function taskStatus({ state, needs_user }: TaskSummary): TaskStatus {
  return state === 'running' && needs_user ? 'asking' : state;
}

function inOrder(trees: Tree[]): SessionRow[] {
  const rankOf = ({ rows, urgency }: Tree): number => {
    if (!rows.some(({ busy }) => busy)) return urgency;
    return rows.some(({ needs_user }) => needs_user) ? -2 : -1;
  };
  return trees
    .map((tree) => ({ ...tree, rank: rankOf(tree) }))
    .sort((a, b) => a.rank - b.rank || b.prompted_ms - a.prompted_ms)
    .flatMap(({ rows }) => rows);
}

function headedBy(head: SessionRow, trees: Tree[]): SessionRow[] {
  return [head, ...inOrder(trees).map((row) => ({ ...row, depth: row.depth + 1, parent: row.parent ?? head.id }))];
}

/** On the scale of a session's `urgency`. */
function taskUrgency({ state }: TaskSummary): number {
  if (state === 'held') return 0;
  if (state === 'failed') return 1;
  return state === 'running' || state === 'queued' ? 3 : 4;
}

function batchUrgency(batch: BatchSummary): number {
  const { status, merged } = batch;
  if (awaitsUser(batch)) return 0;
  if (status === 'running') return 3;
  if (merged || status === 'cancelled') return 4;
  return status === 'success' ? 2 : 1;
}

/** A batch's status is that of its worst failure, though another task may only be waiting for an answer. */
function awaitsUser({ status, tasks }: BatchSummary): boolean {
  return status !== 'cancelled' && tasks.some((task) => task.needs_user && task.state !== 'failed');
}

function sessionRow(session: Summary, depth: number, task?: TaskSummary): SessionRow {
  const { id, title, state, model, steps, cost_usd, approval, parent_id, member, team } = session;
  const busy = isBusy(session);
  // A session that succeeded says nothing of whether its work was held, refused or landed.
  const fate = task && !busy && !approval ? task.state : undefined;
  return {
    id,
    kind: team ? 'team' : 'session',
    title,
    name: isTeammate(session) ? member : task?.name,
    depth,
    parent: parent_id,
    tone: fate ?? state,
    status: fate ?? describeState(session),
    busy,
    needs_user: approval !== null || fate === 'held',
    facts: [model, plural(steps, 'step')],
    cost_usd,
  };
}

function batchRow(batch: BatchSummary): SessionRow {
  const { id, title, state, status, cost_usd } = batch;
  const needs_user = awaitsUser(batch);
  return {
    id,
    kind: 'batch',
    title,
    depth: 0,
    parent: null,
    tone: status === 'running' ? state : isUnfinished(status) ? 'blocked' : 'idle',
    status: needs_user ? 'needs you' : describeBatchState(batch),
    busy: status === 'running',
    needs_user,
    facts: [plural(batch.tasks.length, 'task')],
    cost_usd,
  };
}

function raceRow(id: string, attempts: Summary[]): SessionRow {
  const busy = attempts.some(isBusy);
  const won = attempts.some(({ status, verifier }) => status === 'success' && verifier === 'passed');
  return {
    id,
    kind: 'race',
    title: attempts[0]?.title ?? '',
    depth: 0,
    parent: null,
    tone: won ? 'won' : busy ? 'racing' : 'blocked',
    status: won ? 'won' : busy ? 'racing' : 'no winner',
    busy,
    needs_user: false,
    facts: [plural(attempts.length, 'attempt')],
    cost_usd: attempts.reduce((total, { cost_usd }) => total + cost_usd, 0),
  };
}
