// Keeps a batch in step with its backlog's file: `orca batch FILE --update`, and the warning that one is due.
import { listed, OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { type BacklogChanges, type BatchSummary, listedTasks } from '@orca/protocol';
import { hasChanged, readBacklog } from '../backlog-file.ts';
import { withClient } from '../client.ts';
import { flagsOf } from '../options.ts';
import { type Line, print, printJson, say, warn } from '../output/terminal.ts';
import type { BatchOptions } from './batch.ts';
import { setGoing } from './steer.ts';

const MAX_NAMED = 20;

export function updateBatch(
  file: string,
  given: string,
  options: BatchOptions & { dryRun?: boolean; json?: boolean },
): Promise<number> {
  return withClient(async (client) => {
    const { id } = await client.find(given, { only: 'batch' });
    const batch = await client.batches.snapshot(id);
    const before: Record<string, unknown> = batch.terms.flags;
    const isNew = ([name, value]: [string, unknown]): boolean =>
      value !== undefined && JSON.stringify(value) !== JSON.stringify(before[name]);
    const { maxBatchCostUsd: cap = batch.terms.max_cost_usd } = options;
    if (Object.entries(flagsOf(options)).some(isNew) || cap !== batch.terms.max_cost_usd)
      throw new OrcaError(`--update changes only the tasks. Give new settings to \`orca resume ${id}\`.`);
    const { backlog, warnings } = await readBacklog(file, listedTasks(batch));
    warnings.forEach(warn);
    const changes = options.dryRun
      ? (await import('@orca/fleet/update')).planUpdate(batch, backlog.tasks).changes
      : await setGoing(client, id, { type: 'update', backlog });
    if (options.json) printJson(changes);
    else print(options.dryRun ? process.stdout : process.stderr, changeLines(id, changes));
    if (!options.dryRun) say(id);
    return 0;
  });
}

function changeLines(id: string, { added, reworded, dropped, started }: BacklogChanges): Line[] {
  const lines = Object.entries({ Added: added, Reworded: reworded, Dropped: dropped })
    .filter(([, names]) => names.length > 0)
    .map(([what, names]): Line => [`${what}: ${listed(names, MAX_NAMED)}`]);
  const advice = `To change one: orca send ${id}/TASK TEXT, or orca cancel ${id}/TASK`;
  if (started.length > 0)
    lines.push([`Already started, and left alone: ${listed(started, MAX_NAMED)}. ${advice}`, 'yellow']);
  return lines.length > 0 ? lines : [['No task has changed.']];
}

/** Ticking off what has landed changes the file too, and is no reason to update. */
export async function warnIfBacklogChanged(client: Client, { id, file }: BatchSummary): Promise<void> {
  if (!file || !(await hasChanged(file))) return;
  const [batch, { planUpdate }] = await Promise.all([client.batches.snapshot(id), import('@orca/fleet/update')]);
  const differs = await readBacklog(file.path, listedTasks(batch))
    .then(({ backlog: { preamble, tasks } }) => {
      const names = Object.values(planUpdate(batch, tasks).changes).flat();
      return names.length > 0 || preamble !== batch.backlog.preamble;
    })
    .catch(() => batch.outcome?.status !== 'success');
  if (differs)
    warn(`The backlog has changed, and the batch has not. To update it: orca batch ${file.path} --update ${id}`);
}
