import { listed, plural } from '@orca/base';
import type { ParsedBacklog } from '@orca/fleet/backlog';
import type { TaskSpec } from '@orca/protocol';
import cliTruncate from 'cli-truncate';
import type { Line } from './terminal.ts';

const TITLE_COLUMNS = 100;
const NAME_COLUMNS = 28;

/** What Orca understood of a backlog: its tasks in the order in which they can start, and what is no task. */
export function backlogLines({ backlog, skipped, context }: ParsedBacklog, stages: Map<string, number>): Line[] {
  const stageOf = ({ name }: TaskSpec): number => stages.get(name) ?? 1;
  const tasks = backlog.tasks.toSorted((a, b) => stageOf(a) - stageOf(b));
  const last = Math.max(...stages.values());
  const width = Math.min(NAME_COLUMNS, Math.max(...tasks.map(({ name }) => name.length)));
  const rows = tasks.flatMap((task): Line[] => {
    const { name, prompt, after, verify, agent, allow } = task;
    const [title = ''] = prompt.slice(0, 4 * TITLE_COLUMNS).split('\n', 1);
    const stage = String(stageOf(task)).padStart(String(last).length);
    const terms = [
      after.length > 0 && `after: ${listed(after, 6)}`,
      verify && `verify: ${verify}`,
      agent && `agent: ${agent}`,
      allow && `allow: ${allow.join(', ')}`,
    ];
    const indent = ' '.repeat(stage.length + width + 6);
    return [
      [`  ${stage}  ${name.padEnd(width)}  ${title === name ? '' : cliTruncate(title, TITLE_COLUMNS)}`.trimEnd()],
      ...terms.flatMap((term): Line[] => (term ? [[indent + term, 'dim']] : [])),
    ];
  });
  const reasons = new Map<string, string[]>();
  for (const { name, why } of skipped) if (!reasons.get(why)?.push(name)) reasons.set(why, [name]);
  return [
    [`${backlog.title}: ${plural(tasks.length, 'task')}${last > 1 ? `, in ${last} stages` : ''}`, 'bold'],
    ...rows,
    ...[...reasons].map(([why, names]): Line => [`Skipped (${why}): ${listed(names, 12)}`, 'dim']),
    ...(context.length > 0 ? [[`Context for every task: ${listed(context, 12)}`, 'dim'] satisfies Line] : []),
  ];
}
