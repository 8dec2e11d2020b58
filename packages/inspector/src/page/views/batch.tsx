import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Point } from '../../chart/drawing.ts';
import { shorten, toneOf } from '../format.ts';
import { pathOf } from '../geometry.ts';
import { type BatchMoment, layOutTasks, momentAt, nextOfTask, TASK_BOX } from '../replay/batch.ts';
import type { Cursor } from './cursor.ts';
import { type Drawings, Machines } from './machines.tsx';
import { Viewport } from './viewport.tsx';

const NAME_CHARACTERS = 15;

/** The task graph, and the machines of the batch, the task that moved last, the merge queue and its trial. */
export function Batch({ drawings, ...cursor }: Cursor & { drawings: Drawings }): VNode {
  const { replay, at } = cursor;
  const moment = useMemo(() => momentAt(replay, at), [replay, at]);
  const task = moment.task?.task;
  const panels = [
    { drawing: drawings.batch, title: 'Batch', transition: moment.batch },
    { drawing: drawings.task, title: task ? `Task ${shorten(task, 24)}` : 'Task', transition: moment.task },
    { drawing: drawings.queue, title: 'Merge queue', transition: moment.queue },
    { drawing: drawings.trial, title: 'Trial', transition: moment.trial, vacant: moment.queue?.to !== 'verifying' },
  ];
  return (
    <>
      <TaskGraph {...cursor} moment={moment} initial={drawings.task.chart.initial} />
      <Machines panels={panels} current={replay.transitions[at]} />
    </>
  );
}

function TaskGraph({ replay, at, seekTo, moment, initial }: Cursor & { moment: BatchMoment; initial: string }): VNode {
  const { tasks } = replay;
  const { width, height, corners } = useMemo(() => layOutTasks(tasks), [tasks.length]);
  const cornerOf = (name: string): Point => corners.get(name) ?? { x: 0, y: 0 };
  const pick = (name: string): void => {
    const next = nextOfTask(replay, name, at);
    if (next >= 0) seekTo(next);
  };
  return (
    <section class="task-graph">
      <Viewport label="Task graph" width={width} height={height} maxScale={1}>
        {tasks.flatMap(({ name, after }) =>
          after.map((earlier) => (
            <path
              key={`${earlier} ${name}`}
              class="arrow plain"
              d={pathOf(curveBetween(cornerOf(earlier), cornerOf(name)))}
              marker-end="url(#plain)"
            />
          )),
        )}
        {tasks.map(({ name, after }) => {
          const { x, y } = cornerOf(name);
          const state = toneOf(moment.tasks.get(name)?.to ?? initial);
          return (
            <g
              key={name}
              class="task"
              transform={`translate(${x} ${y})`}
              data-task={name}
              data-tone={state === initial ? 'idle' : state}
              data-active={replay.transitions[at]?.task === name}
              onClick={() => pick(name)}
            >
              <title>{inert(after.length > 0 ? `${name}, after ${after.join(', ')}` : name)}</title>
              <rect {...TASK_BOX} rx={7} />
              <text x={9} y={12}>
                {shorten(name, NAME_CHARACTERS)}
              </text>
              <text class="task-state" x={9} y={27}>
                {state}
              </text>
            </g>
          );
        })}
      </Viewport>
    </section>
  );
}

/** From the right side of one box to the left side of another. */
function curveBetween(from: Point, to: Point): Point[] {
  const start = { x: from.x + TASK_BOX.width, y: from.y + TASK_BOX.height / 2 };
  const end = { x: to.x, y: to.y + TASK_BOX.height / 2 };
  const x = (start.x + end.x) / 2;
  return [start, { ...start, x }, { ...end, x }, end];
}
