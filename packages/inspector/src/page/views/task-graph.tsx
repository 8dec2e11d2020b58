import { messageOf } from '@orca/base';
import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Box } from '../../chart/drawing.ts';
import type { TaskRow } from '../../server/protocol.ts';
import { toneOfTask } from '../format.ts';
import { roundedPathOf } from '../geometry.ts';
import { momentAt, statusAt } from '../replay/batch.ts';
import {
  type Arrow,
  canLayOut,
  type Dependent,
  type GraphLayout,
  layOutTasks,
  neighboursOf,
} from '../tasks/graph-layout.ts';
import { startElk } from '../tasks/graph-worker.ts';
import { sortTasks } from '../tasks/query.ts';
import { LINE_HEIGHT, linesOf, PADDING, sizeOf } from '../tasks/task-box.ts';
import { ARROWHEADS } from './chart.tsx';
import type { BatchPlace, Cursor } from './cursor.ts';
import { Viewport } from './viewport.tsx';

/** Below this, names are under 10 pixels high. */
const READABLE_SCALE = 0.8;

/** Each task with the state that it had at the cursor, and an arrow from each that it is after. */
export function TaskGraph({ found, ...props }: Cursor & BatchPlace & { found: TaskRow[] }): VNode {
  const { batch, address, task: chosen, replay, at, following, change, showDetails } = props;
  const { tasks } = batch;
  const [pointed, setPointed] = useState<string>();
  const [focused, setFocused] = useState<string>();
  // The view starts on the task that most needs the user, and does not follow as others come to.
  const leading = useMemo(() => sortTasks(found, 'state', 0)[0], [address.filter, address.only]);
  const centre = chosen ?? leading ?? (tasks[0] as TaskRow);
  const shape = useMemo(() => JSON.stringify(tasks.map(({ name, after }) => [name, after])), [tasks]);
  const isWhole = useMemo(() => canLayOut(tasks), [shape]);
  const drawn = useMemo(() => (isWhole ? tasks : neighboursOf(tasks, centre)), [shape, isWhole || centre.name]);
  const { layout, error } = useLayout(drawn);

  const moment = useMemo(() => (following ? undefined : momentAt(replay, at)), [following, replay, at]);
  const part = moment && replay.transitions[at]?.task;
  const moved = tasks.find(({ parts }) => part && parts.includes(part))?.name;
  const lit = pointed ?? focused ?? chosen?.name;
  const wires = useMemo(() => layout?.arrows.map((arrow, key) => wire(arrow, 'plain', key)), [layout]);
  const labels = useMemo(() => new Map(drawn.map(({ name }) => [name, linesOf(name)])), [drawn]);
  if (!layout) return <p class="hint vacant">{error ?? 'Laying out the graph…'}</p>;

  const matching = new Set(found);
  const box = (task: TaskRow, { x, y, ...size }: Box): VNode => {
    const { name } = task;
    const status = moment ? statusAt(moment, task) : task.status;
    const lines = labels.get(name) ?? [];
    const open = (): void => {
      change({ task: name });
      showDetails();
    };
    return (
      <g
        key={name}
        class="task"
        transform={`translate(${x} ${y})`}
        role="button"
        tabindex={0}
        aria-label={inert(`${name}, ${status}`)}
        aria-pressed={task === chosen}
        data-task={name}
        data-tone={toneOfTask(status)}
        data-active={name === moved}
        data-found={matching.has(task)}
        onClick={open}
        onKeyDown={({ key }) => (key === 'Enter' || key === ' ') && open()}
        onPointerEnter={() => setPointed(name)}
        onPointerLeave={() => setPointed(undefined)}
        onFocus={() => setFocused(name)}
        onBlur={() => setFocused(undefined)}
      >
        <rect {...size} rx={7} />
        {[...lines, status].map((line, row) => (
          <text
            key={row}
            class={row === lines.length ? 'task-state' : undefined}
            x={PADDING}
            y={12 + row * LINE_HEIGHT}
          >
            {line}
          </text>
        ))}
      </g>
    );
  };
  return (
    <section class="task-graph">
      {!isWhole && <p class="hint">There are too many arrows to draw. This is one task, with those next to it.</p>}
      <Viewport
        label="Task graph"
        width={layout.width}
        height={layout.height}
        maxScale={1.15}
        readableScale={READABLE_SCALE}
        focus={layout.boxes.get(focused ?? chosen?.name ?? moved ?? centre.name)}
      >
        {ARROWHEADS}
        <g>{wires}</g>
        <g>
          {layout.arrows.map(
            (arrow, key) => lit && (arrow.from.includes(lit) || arrow.to.includes(lit)) && wire(arrow, 'preview', key),
          )}
        </g>
        {layout.junctions.map((junction, key) => (
          <rect key={key} class="junction" {...junction} rx={3} />
        ))}
        {tasks.map((task) => layout.boxes.has(task.name) && box(task, layout.boxes.get(task.name) as Box))}
      </Viewport>
    </section>
  );
}

function wire({ points, endsAtJunction }: Arrow, kind: string, key: number): VNode {
  const head = endsAtJunction ? undefined : `url(#${kind})`;
  return <path key={key} class={`arrow ${kind}`} d={roundedPathOf(points)} marker-end={head} />;
}

/** The last layout stays until the next is ready. */
function useLayout(tasks: Dependent[]): { layout?: GraphLayout; error?: string } {
  const [result, setResult] = useState<ReturnType<typeof useLayout>>({});
  useEffect(() => {
    const elk = startElk();
    layOutTasks(elk, tasks, sizeOf).then(
      (layout) => setResult({ layout }),
      (error: unknown) => setResult({ error: `The graph cannot be drawn: ${messageOf(error)}` }),
    );
    return () => elk.terminateWorker();
  }, [tasks]);
  return result;
}
