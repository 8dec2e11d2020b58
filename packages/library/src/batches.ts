// Batches, which run in the daemon.
import { OrcaError } from '@orca/base';
import { type Backlog, type BatchSummary, type Command, listedTasks, type TaskSpec } from '@orca/protocol';
import { checkOptions, checkShape, checkString, TASKS } from './options.ts';
import type { WithClient } from './sessions/daemon-driver.ts';
import type { Batch, BatchInfo, Task } from './types.ts';
import { workOf } from './work.ts';

/** Takes a backlog's Markdown, or its tasks. */
export async function backlogOf(
  given: string | readonly Task[],
  earlier?: TaskSpec[],
): Promise<{ backlog: Backlog; warnings: string[] }> {
  const { checkTasks, parseBacklog } = await import('@orca/fleet/backlog');
  if (typeof given === 'string')
    return parseBacklog(given.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), 'Batch', earlier);
  if (!Array.isArray(given)) throw new OrcaError('startBatch takes a list of tasks, or the text of a backlog.');
  checkShape('startBatch', { tasks: TASKS }, { tasks: given });
  const tasks = (given as Task[]).map((task) => ({
    ...task,
    after: [...new Set(task.after)],
    allow: task.allow?.slice(),
  }));
  checkTasks(tasks);
  return { backlog: { title: 'Batch', preamble: '', tasks }, warnings: [] };
}

function infoOf({ id, status, reason, branch, cost_usd, tasks }: BatchSummary): BatchInfo {
  return {
    id,
    status,
    reason,
    branch,
    cost_usd,
    tasks: tasks.map(({ name, state, session_id, report }) => ({ name, state, session_id, report })),
  };
}

export function batchOf(id: string, withClient: WithClient): Batch {
  async function tellTask(command: Command<'send' | 'drop' | 'undo'>): Promise<void> {
    checkString("A task's name", command.task);
    await withClient((client) => client.tell(id, command));
  }
  return {
    id,
    ...workOf(id, (use) => withClient((client) => use(client.batches))),
    info: async () => infoOf(await withClient((client) => client.batches.summary(id))),
    async outcome(options = {}) {
      checkOptions('outcome', options);
      const summary = await withClient((client) => client.batches.wait(id, options.signal));
      options.signal?.throwIfAborted();
      return infoOf(summary);
    },
    async approve(tasks = []) {
      checkOptions('batch.approve', { tasks });
      await withClient((client) => client.tell(id, { type: 'approve', tasks: [...tasks] }));
    },
    async resume(options = {}) {
      checkOptions('batch.resume', options);
      await withClient((client) => client.tell(id, { type: 'resume', max_cost_usd: options.maxBatchCostUsd }));
    },
    async send(task, text) {
      checkString('A message', text);
      await tellTask({ type: 'send', task, text });
    },
    drop: (task) => tellTask({ type: 'drop', task }),
    undo: (task) => tellTask({ type: 'undo', task }),
    update: (given) =>
      withClient(async (client) => {
        const { backlog } = await backlogOf(given, listedTasks(await client.batches.snapshot(id)));
        return client.tell(id, { type: 'update', backlog });
      }),
    async cancel() {
      await withClient((client) => client.tell(id, { type: 'cancel' }));
    },
  };
}
