// The rules of the task board. Each function gives a task as it would then stand, or throws what the model should read.
import { posix } from 'node:path';
import { listed, OrcaError } from '@orca/base';
import { LEAD, type TeamSnapshot, type TeamTask } from '@orca/protocol';
import { checkLimit } from './limits.ts';

export const ACTIONS = [
  'claim',
  'release',
  'edit',
  'set_dependencies',
  'complete',
  'reopen',
  'reassign',
  'delete',
] as const;

type Fields = Partial<Pick<TeamTask, 'subject' | 'description' | 'blocked_by' | 'write_scopes' | 'owner'>>;

export interface TaskUpdate extends Fields {
  task_id: string;
  expected_revision: number;
  action: (typeof ACTIONS)[number];
}

/** The fields that each action sets. Any other that asks for a change is refused, since it would be lost. */
const TAKES: Partial<Record<TaskUpdate['action'], (keyof Fields)[]>> = {
  edit: ['subject', 'description', 'write_scopes'],
  set_dependencies: ['blocked_by'],
  reassign: ['owner'],
};

/** `3` and `#3` can only mean `task-3`. */
export function findTask(team: TeamSnapshot, given: string): TeamTask {
  const task = team.tasks.get(given.trim().replace(/^(?:#|task[-_ ]?)?(?=\d+$)/i, 'task-'));
  if (task) return task;
  const ids = [...team.tasks.keys()];
  throw new OrcaError(
    `There is no task ${given}. ${ids.length ? `The board has ${listed(ids)}.` : 'The board is empty.'}`,
  );
}

export function createTask(team: TeamSnapshot, fields: Fields & Pick<TeamTask, 'subject' | 'description'>): TeamTask {
  checkLimit('tasks', team.tasks.size + 1, (limit) => `The board holds ${limit} tasks. Delete completed ones first.`);
  const id = `task-${team.tasksCreated + 1}`;
  return {
    id,
    revision: 1,
    subject: fields.subject,
    description: fields.description,
    status: 'pending',
    blocked_by: blockers(team, id, fields.blocked_by ?? []),
    write_scopes: scopes(fields.write_scopes ?? []),
  };
}

export function updateTask(team: TeamSnapshot, by: string, update: TaskUpdate): TeamTask {
  const task = findTask(team, update.task_id);
  if (task.revision !== update.expected_revision) {
    throw new OrcaError(
      `Not changed: ${task.id} is at revision ${task.revision}, not ${update.expected_revision}, and is ${standing(task)}. ` +
        'Read it with team_task_get, and try again if your change still fits.',
    );
  }
  const next = { ...task, ...changeOf(team, by, task, update), revision: task.revision + 1 };
  for (const [action, fields] of Object.entries(TAKES)) {
    const lost = fields.find((field) => update[field]?.length && String(update[field]) !== String(next[field]));
    if (lost && action !== update.action)
      throw new OrcaError(`Not changed: ${update.action} does not set ${lost}. Leave it out, or use ${action}.`);
  }
  return next;
}

export function released(task: TeamTask): TeamTask {
  return { ...task, status: 'pending', owner: undefined, revision: task.revision + 1 };
}

function changeOf(team: TeamSnapshot, by: string, task: TeamTask, update: TaskUpdate): Partial<TeamTask> {
  const { action, subject, description, blocked_by, write_scopes, owner } = update;
  const requireStatus = (...wanted: TeamTask['status'][]): void => {
    if (wanted.includes(task.status)) return;
    const advice = task.status === 'pending' && action === 'complete' ? ' Claim it first.' : '';
    throw new OrcaError(`Cannot ${action} ${task.id}: it is ${standing(task)}.${advice}`);
  };
  const start = (name: string): Partial<TeamTask> => {
    const open = task.blocked_by.filter((id) => team.tasks.get(id)?.status !== 'completed');
    if (open.length > 0) throw new OrcaError(`Cannot ${action} ${task.id} until ${listed(open)} is completed.`);
    return { status: 'in_progress', owner: name };
  };
  if (action === 'reassign' && by !== LEAD) throw new OrcaError('Only the lead may reassign a task. Ask it to.');
  if (action !== 'claim' && by !== LEAD && by !== task.owner) {
    const advice = task.owner ? `Ask ${task.owner} or the lead.` : 'Claim it first.';
    throw new OrcaError(`Only its owner or the lead may ${action} ${task.id}. ${advice}`);
  }

  switch (action) {
    case 'claim':
      requireStatus('pending');
      return start(by);
    case 'release':
      requireStatus('in_progress');
      return released(task);
    case 'complete':
      requireStatus('in_progress');
      return { status: 'completed' };
    case 'reopen':
      requireStatus('completed');
      return released(task);
    case 'reassign':
      requireStatus('pending', 'in_progress');
      return owner?.trim() ? start(findMember(team, owner)) : released(task);
    case 'edit':
      if (!(subject || description || write_scopes))
        throw new OrcaError('edit needs a subject, a description or write_scopes.');
      return {
        subject: subject || task.subject,
        description: description || task.description,
        write_scopes: scopes(write_scopes ?? task.write_scopes),
      };
    case 'set_dependencies':
      if (!blocked_by) throw new OrcaError('set_dependencies needs blocked_by, the whole list. Use [] for none.');
      return { blocked_by: blockers(team, task.id, blocked_by) };
    case 'delete': {
      const after = [...team.tasks.values()].filter((each) => each.blocked_by.includes(task.id)).map(({ id }) => id);
      if (after.length > 0)
        throw new OrcaError(`Cannot delete ${task.id}: it blocks ${listed(after)}. Use set_dependencies there first.`);
      return { status: 'deleted' };
    }
  }
}

/** The name of the lead or of a teammate, as the team spells it. */
export function findMember(team: TeamSnapshot, given: string): string {
  const names = [LEAD, ...team.teammates.map(({ name }) => name)];
  const wanted = given
    .trim()
    .toLowerCase()
    .replace(/^@/, '')
    .replace(/[\s_]+/g, '-');
  if (names.includes(wanted)) return wanted;
  if (wanted === 'team-lead') return LEAD;
  throw new OrcaError(`The team has no member ${given}. Name one of: ${names.join(', ')}.`);
}

function standing({ status, owner }: TeamTask): string {
  return owner ? `${status}, owned by ${owner}` : status;
}

function blockers(team: TeamSnapshot, id: string, given: string[]): string[] {
  const ids = [...new Set(given.map((each) => findTask(team, each).id))];
  // Breadth first, so that the cycle that is named is a shortest one.
  const paths = new Map(ids.map((each) => [each, [id, each]]));
  for (const [last, path] of paths) {
    if (last === id) throw new OrcaError(`That would make a cycle: ${path.join(' waits for ')}.`);
    for (const next of team.tasks.get(last)?.blocked_by ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return ids;
}

function scopes(given: string[]): string[] {
  const paths = given.map((scope) => posix.normalize(scope.trim()).replace(/(?<=.)(?:\/\*{0,2})+$/, ''));
  const outside = paths.find((path) => /^(?:\/|\.\.(?:\/|$))/.test(path));
  if (outside)
    throw new OrcaError(`A write scope is a path inside the working folder, such as src/api, not ${outside}.`);
  return [...new Set(paths)];
}

function overlap(a: string, b: string): boolean {
  return a === '.' || b === '.' || `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}

/** A task as the tools show it, with the field names that the model was trained on. */
export function viewTask(team: TeamSnapshot, task: TeamTask): object {
  const { id, revision, subject, description, status, owner, blocked_by, write_scopes } = task;
  const overlapping = [...team.tasks.values()].filter(
    (other) =>
      other.id !== id &&
      other.status === 'in_progress' &&
      other.write_scopes.some((theirs) => write_scopes.some((ours) => overlap(ours, theirs))),
  );
  return {
    id,
    revision,
    subject,
    description,
    status,
    ownerName: owner,
    blockedBy: blocked_by,
    writeScopes: write_scopes,
    ready: team.isReady(task),
    writeScopeWarnings: overlapping.map((other) => `overlaps ${other.id}, which ${other.owner} is working on`),
  };
}
