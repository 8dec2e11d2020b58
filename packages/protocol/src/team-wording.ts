// A team in words, for `orca ps`, the TUI and the inspector.
import { listed, plural } from '@orca/base';
import type { Summary } from './summary-schema.ts';
import type { TeamTask } from './team-events.ts';
import type { TeamSnapshot } from './team.ts';

/** As in "3 teammates, 2 at work, 1 of 4 tasks done". */
export function describeTeam({ teammates, at_work, tasks, open_tasks }: NonNullable<Summary['team']>): string {
  return [
    plural(teammates, 'teammate'),
    at_work > 0 && `${at_work} at work`,
    tasks > 0 && `${tasks - open_tasks} of ${plural(tasks, 'task')} done`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** A session's title in a list, where a member of a team goes by its name. */
export function listedTitle({ member, title }: Pick<Summary, 'member' | 'title'>): string {
  return member && !title.startsWith(member) ? `${member}: ${title}` : title;
}

/** Where a task on the board stands: `ready`, `in progress`, `completed`, or as in "after task-2". */
export function describeTeamTask(team: TeamSnapshot, task: TeamTask): string {
  if (task.status !== 'pending') return task.status.replace('_', ' ');
  const blockers = task.blocked_by.filter((id) => team.tasks.get(id)?.status !== 'completed');
  return blockers.length > 0 ? `after ${listed(blockers, 3)}` : 'ready';
}
