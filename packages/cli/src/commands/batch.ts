import { OrcaError, plural } from '@orca/base';
import { DEFAULT_BATCH_COST_USD, markUnreported } from '@orca/fleet/client';
import { type Flags, formatCost } from '@orca/protocol';
import { loadSettings } from '@orca/runtime';
import { readBacklog } from '../backlog-file.ts';
import { withClient } from '../client.ts';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { backlogLines } from '../output/backlog.ts';
import { notify, print, printJson, say, warn } from '../output/terminal.ts';

export interface BatchOptions extends SessionOptions {
  maxBatchCostUsd?: number;
  remote?: boolean;
}

export async function batch(
  file: string | undefined,
  options: BatchOptions & { plan?: string; dryRun?: boolean; json?: boolean; update?: string },
): Promise<number> {
  if (options.json && !options.dryRun) throw new OrcaError('--json goes with --dry-run.');
  if (options.plan !== undefined && options.dryRun)
    throw new OrcaError('--plan asks the model, so it has no dry run. Plan first, then give the file to --dry-run.');
  if (options.update !== undefined) {
    if (file === undefined || options.plan !== undefined) throw new OrcaError('--update needs a backlog file.');
    return (await import('./update-batch.ts')).updateBatch(file, options.update, options);
  }
  if (options.plan !== undefined) return (await import('./plan-batch.ts')).planBatch(options.plan, file, options);
  if (file === undefined) throw new OrcaError('Give a backlog file, or have one written: orca batch --plan "GOAL"');
  const { goal, remote, maxBatchCostUsd: maxCostUsd = DEFAULT_BATCH_COST_USD } = options;
  const { stagesOf } = await import('@orca/fleet/backlog');
  const parsed = await readBacklog(file);
  const { backlog, skipped, context, warnings } = parsed;
  const stages = stagesOf(backlog.tasks);
  if (options.json) {
    const tasks = backlog.tasks.map((task) => ({ ...task, stage: stages.get(task.name) }));
    printJson({ ...backlog, tasks, skipped, context, warnings });
  } else print(options.dryRun ? process.stdout : process.stderr, backlogLines(parsed, stages));
  warnings.forEach(warn);
  if (options.dryRun) return 0;
  const [cwd, flags] = [cwdOf(options), flagsOf(options)];
  if (!flags.verifier) await warnIfUnverified(cwd, flags);
  await withClient(async (client) => {
    const started = await client.batches.start(backlog, { cwd, flags, goal, remote, maxCostUsd });
    const { id, branch, verifier } = started;
    await markUnreported(client.home, id);
    say(id);
    started.warnings.forEach(warn);
    notify(
      `${plural(backlog.tasks.length, 'task')} will land on ${branch}${verifier ? `, verified by \`${verifier}\`` : ''}.`,
    );
    notify(`The batch may spend ${formatCost(maxCostUsd)} (--max-batch-cost-usd). Next: orca wait ${id}`);
  });
  return 0;
}

async function warnIfUnverified(cwd: string, flags: Flags): Promise<void> {
  if ((await loadSettings({ cwd, flags, env: process.env })).settings.verifier) return;
  const found = (await import('@orca/runtime/init')).missingVerifierWarning(cwd, process.env);
  warn(found ?? 'There is no verifier, so tasks land unchecked. Give --verifier.');
}
