import { plural } from '@orca/base';
import { describeEvidence, inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { TaskRow } from '../../server/protocol.ts';
import { formatMs, formatUsd, toneOfTask } from '../format.ts';
import { useBatchClock } from '../hooks.ts';
import { type Column, ORDERS, parseSort, sortTasks, timeAtWork } from '../tasks/query.ts';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Name } from './name.tsx';
import { Rows } from './rows.tsx';

export function TaskTable({ found, ...props }: Cursor & BatchPlace & { found: TaskRow[] }): VNode {
  const { batch, address, task, running, change, showDetails } = props;
  const nowMs = useBatchClock(batch.overview, running);
  const tasks = useMemo(() => sortTasks(found, address.sort, nowMs), [found, address.sort, nowMs]);
  const { column: sorted, reversed } = parseSort(address.sort);
  const choose = (at: number): void => change({ task: tasks[at]?.name });
  const open = (at: number): void => {
    choose(at);
    showDetails();
  };
  return (
    <section class="task-table">
      <header class="cells">
        {(Object.keys(ORDERS) as Column[]).map((column) => (
          <button
            key={column}
            type="button"
            data-column={column}
            data-reversed={column === sorted && reversed}
            aria-pressed={column === sorted}
            aria-label={`Sort by ${column}`}
            onClick={() => change({ sort: column === sorted && !reversed ? `-${column}` : column })}
          >
            {column}
          </button>
        ))}
      </header>
      <Rows
        // A new order starts from its top.
        key={`${address.sort} ${address.filter} ${address.only}`}
        label="Tasks"
        empty="No task matches."
        count={tasks.length}
        rowHeight={44}
        current={tasks.findIndex(({ name }) => name === task?.name)}
        currentKey={task?.name}
        row={(at) => <Row task={tasks[at] as TaskRow} nowMs={nowMs} onClick={() => open(at)} />}
        onMove={choose}
        onEnter={open}
      />
    </section>
  );
}

function Row({ task, nowMs, onClick }: { task: TaskRow; nowMs: number; onClick(this: void): void }): VNode {
  const { name, title, status, activity, needs_user, size, proof, doubts, cost_usd, spans } = task;
  const note = inert(activity || title);
  return (
    <button type="button" class="cells" tabIndex={-1} data-task={name} onClick={onClick}>
      <span data-column="task">
        <Name name={name} />
        <small title={note} data-needs-user={needs_user}>
          {note}
        </small>
      </span>
      <span data-column="state">
        <span class="pill" data-tone={toneOfTask(status)}>
          {status}
        </span>
      </span>
      <span data-column="evidence">
        <span>
          <span data-proof={proof}>{proof}</span>
          {doubts > 0 && <mark>{plural(doubts, 'doubt')}</mark>}
        </span>
        <small>{describeEvidence({ size, proof: null })}</small>
      </span>
      <span data-column="time">{spans.length > 0 && formatMs(timeAtWork(task, nowMs))}</span>
      <span data-column="cost">{spans.length > 0 && formatUsd(cost_usd)}</span>
    </button>
  );
}
