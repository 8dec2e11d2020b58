import { listed } from '@orca/base';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatNumber, shorten, toneOfTask } from '../format.ts';
import { momentAt } from '../replay/batch.ts';
import { countByStatus, filterTasks } from '../tasks/query.ts';
import { BatchTimeline } from './batch-timeline.tsx';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Filter } from './filter.tsx';
import { type Drawings, Machines } from './machines.tsx';
import { Tabs } from './tabs.tsx';
import { TaskGraph } from './task-graph.tsx';
import { TaskTable } from './task-table.tsx';
import { Transitions } from './transitions.tsx';
import { Transport } from './transport.tsx';

const VIEWS = ['Tasks', 'Graph', 'Timeline', 'Machines'] as const;
/** A larger batch cannot be taken in as a graph, and opens on its table. */
const SMALL_BATCH = 15;

export function viewOf({ address, batch: { tasks } }: BatchPlace): (typeof VIEWS)[number] {
  const isSmallGraph = tasks.length <= SMALL_BATCH && tasks.some(({ after }) => after.length > 0);
  return VIEWS.find((name) => name.toLowerCase() === address.view) ?? (isSmallGraph ? 'Graph' : 'Tasks');
}

/** The table and the timeline show a batch as it now stands. The graph and the machines replay it. */
export function Batch({ drawings, ...props }: Cursor & BatchPlace & { drawings: Drawings }): VNode {
  const { batch, address, change } = props;
  const { filter = '', only } = address;
  const view = viewOf(props);
  const found = useMemo(() => filterTasks(batch.tasks, { filter, only }), [batch.tasks, filter, only]);
  return (
    <>
      <div class="toolbar">
        <Tabs label="Views" names={VIEWS} chosen={view} onChoose={(name) => change({ view: name.toLowerCase() })} />
        {view !== 'Machines' && (
          <>
            <Filter label="Filter tasks" value={filter} onChange={(words) => change({ filter: words })} />
            <StatusCounts {...props} />
          </>
        )}
      </div>
      {view === 'Tasks' && <TaskTable {...props} found={found} />}
      {view === 'Graph' && <TaskGraph {...props} found={found} />}
      {view === 'Timeline' && <BatchTimeline {...props} found={found} />}
      {view === 'Machines' && <BatchMachines {...props} drawings={drawings} />}
      {(view === 'Graph' || view === 'Machines') && <Transport {...props} />}
      {view === 'Machines' && <Transitions {...props} />}
    </>
  );
}

/** Each count is also the button that narrows the tasks to those. */
function StatusCounts({ batch, address: { only }, change }: BatchPlace): VNode {
  const counts = countByStatus(batch.tasks);
  if (only && !counts.some(([status]) => status === only)) counts.push([only, 0]);
  return (
    <div class="counts" role="group" aria-label="States">
      {counts.map(([status, count]) => (
        <button
          key={status}
          type="button"
          data-tone={toneOfTask(status)}
          aria-pressed={status === only}
          onClick={() => change({ only: status === only ? undefined : status })}
        >
          <b>{formatNumber(count)}</b> {shorten(status, 12)}
        </button>
      ))}
    </div>
  );
}

/** The machines of the batch, the task that moved last, the merge queue, and its trials. */
function BatchMachines({ drawings, replay, at }: Cursor & { drawings: Drawings }): VNode {
  const moment = useMemo(() => momentAt(replay, at), [replay, at]);
  const task = moment.task?.task;
  const current = replay.transitions[at];
  const ended = current?.machine === 'trial' ? current : undefined;
  const numbers = (ended ? [ended] : moment.judging).flatMap(({ trial }) => trial ?? []);
  const trials = `${numbers.length > 1 ? 'Trials' : 'Trial'} ${listed(numbers.map(String), 4)}`;
  const panels = [
    { drawing: drawings.batch, title: 'Batch', transition: moment.batch },
    { drawing: drawings.task, title: task ? `Task ${shorten(task, 24)}` : 'Task', transition: moment.task },
    { drawing: drawings.queue, title: 'Merge queue', transition: moment.queue },
    { drawing: drawings.trial, title: trials, transition: ended, vacant: moment.judging.length === 0 },
  ];
  return <Machines panels={panels} current={current} />;
}
