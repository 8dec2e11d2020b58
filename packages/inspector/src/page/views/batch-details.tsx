import type { VNode } from 'preact';
import { formatMs, formatUsd } from '../format.ts';
import { useBatchClock } from '../hooks.ts';
import { sortTasks } from '../tasks/query.ts';
import { Command } from './command.tsx';
import type { BatchPlace, Cursor } from './cursor.ts';
import { TaskLinks } from './task-details.tsx';
import { Text } from './text.tsx';
import { Facts, NoticeCard } from './transition.tsx';

/** A batch as it now stands, shown while no task or transition is chosen. */
export function BatchDetails({ id, batch, running, change }: Cursor & BatchPlace & { id: string }): VNode {
  const { overview, tasks, checks } = batch;
  const { status, reason, queue, remarks, branch, verifier, verifier_output, merged, max_cost_usd } = overview;
  const nowMs = useBatchClock(overview, running);
  const needy = sortTasks(
    tasks.filter(({ needs_user }) => needs_user),
    'state',
    nowMs,
  );
  return (
    <aside class="details" aria-label="Details" aria-busy={false}>
      <header class="bar">
        <h2>The batch</h2>
      </header>
      <Facts
        facts={{
          time: formatMs(nowMs),
          trials: String(checks.filter(({ kind }) => kind === 'trial').length),
          'cost cap': formatUsd(max_cost_usd),
          branch: merged ? `${branch}, merged` : branch,
        }}
      />
      <div class="scroll">
        {reason && (
          <NoticeCard
            title={status === 'success' ? 'Finished' : 'Why it stopped'}
            text={reason}
            mood={status === 'success' ? 'good' : 'alert'}
          />
        )}
        {queue && <NoticeCard title="The merge queue" text={queue} />}
        <TaskLinks heading="Needs you" names={needy.map(({ name }) => name)} change={change} />
        <Text label="Verifier" text={verifier ?? undefined} />
        <Text label="Its output" text={verifier_output} />
        <Text label="Remarks" text={remarks.join('\n')} prose />
        <p class="hint">Choose a task to see its evidence.</p>
      </div>
      {status === 'success' && !merged && (
        <footer>
          <Command text={`orca merge ${id}`} hint="Merge its branch into yours" />
        </footer>
      )}
    </aside>
  );
}
