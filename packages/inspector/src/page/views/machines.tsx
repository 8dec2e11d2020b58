import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Drawing } from '../../chart/drawing.ts';
import { type MachineName, type Route, routeName, shortName } from '../../chart/statechart.ts';
import type { Transition } from '../replay/replay.ts';
import { verdicts } from '../replay/verdicts.ts';
import { ARROWHEADS, Chart } from './chart.tsx';
import { Viewport } from './viewport.tsx';

const GAP = 36;
const TITLE_HEIGHT = 34;
/** Below this, a chart's names are under 9 pixels high. */
const READABLE_SCALE = 0.58;

export type Drawings = Record<MachineName, Drawing>;

/** One chart among those drawn side by side. */
interface Panel {
  drawing: Drawing;
  title?: string;
  /** The last that its machine took. */
  transition?: Transition;
  /** No actor runs it now, so its initial state is not lit. */
  vacant?: boolean;
}

interface Choice {
  panel: number;
  state: string;
}

/** The charts, over the guards of one state: the one under the pointer, the one clicked, or the one just left. */
export function Machines({ panels, current }: { panels: Panel[]; current?: Transition }): VNode {
  const [hovered, setHovered] = useState<Choice>();
  const [pointed, setPointed] = useState<Route>();
  const [pinned, setPinned] = useState<Choice>();
  useLayoutEffect(() => setPinned(undefined), [current]);
  const chosen = hovered ?? pinned;
  const moving = panels.findIndex(({ transition }) => transition === current);
  const followed = Math.max(0, moving);
  const shown = chosen?.panel ?? followed;
  const { drawing, transition } = panels[shown] as Panel;
  const state = chosen?.state ?? transition?.from ?? drawing.chart.initial;
  const routes = verdicts(drawing.chart, state, transition);
  const effect = drawing.chart.states.find(({ id }) => id === state)?.effect;
  const preview = (pointed ? [pointed] : chosen ? routes : []).map(({ to }) => ({ from: state, to }));

  const top = panels.some(({ title }) => title) ? TITLE_HEIGHT : 0;
  const leftOf = (at: number): number => panels.slice(0, at).reduce((x, each) => x + each.drawing.width + GAP, 0);
  const height = top + Math.max(...panels.map((each) => each.drawing.height));
  const { boxes, chart } = (panels[followed] as Panel).drawing;
  const box = boxes[current?.to ?? chart.initial];
  const focus = box && { ...box, x: leftOf(followed) + box.x, y: top + box.y };
  return (
    <>
      <Viewport
        label="Statechart"
        width={leftOf(panels.length) - GAP}
        height={height}
        readableScale={READABLE_SCALE}
        focus={focus}
      >
        {ARROWHEADS}
        {panels.map((each, panel) => (
          <g key={panel} data-machine={each.drawing.chart.id} transform={`translate(${leftOf(panel)} ${top})`}>
            {each.title && (
              <text class="panel-name" x={each.drawing.width / 2} y={10 - top} data-active={panel === moving}>
                {each.title}
              </text>
            )}
            <Chart
              drawing={each.drawing}
              active={each.transition?.to ?? (each.vacant ? '' : each.drawing.chart.initial)}
              transition={panel === moving ? current : undefined}
              preview={panel === shown ? preview : []}
              onHover={(id) => setHovered(id ? { panel, state: id } : undefined)}
              onPick={(id) =>
                setPinned(id === pinned?.state && panel === pinned.panel ? undefined : { panel, state: id })
              }
            />
          </g>
        ))}
      </Viewport>
      <ol class="guards" aria-label="Guards" onPointerLeave={() => setPointed(undefined)}>
        <li class="lead">
          <b>{state}</b>
          {effect ? ` runs ${effect}, then tries` : routes.length > 0 ? ' leaves on' : ' is final'}
        </li>
        {routes.map((route) => (
          <li
            key={`${route.event} ${route.guard}`}
            data-verdict={route.verdict}
            title={`${route.event}${route.guard ? ` [${route.guard}]` : ''} → ${route.to}`}
            onPointerEnter={() => setPointed(route)}
          >
            {routeName(route)}
            {route.verdict === 'taken' && ` → ${shortName(route.to)}`}
          </li>
        ))}
      </ol>
    </>
  );
}
