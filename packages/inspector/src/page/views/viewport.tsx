import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Box } from '../../chart/drawing.ts';
import { closeUp, type Framing, fit, isInView } from '../geometry.ts';
import { useSize } from '../hooks.ts';

const MAX_SCALE = 5;
const CLOSE_UP_SCALE = 0.8;

interface ViewportProps {
  label: string;
  width: number;
  height: number;
  /** The most that fitting may enlarge it. */
  maxScale?: number;
  /** If the whole would be smaller than this, only the part around `focus` is shown at first. */
  readableScale: number;
  /** Brought into view whenever it changes. */
  focus?: Box;
  children: ComponentChildren;
}

/** Shows SVG content of the given size, fitted to the room it has, with pan and zoom. */
export function Viewport({ label, maxScale, readableScale, focus, children, ...content }: ViewportProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const svg = useRef<SVGSVGElement>(null);
  const room = useSize(frame);
  const [transform, setTransform] = useState(zoomIdentity);
  const behaviour = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>().on('zoom', (event: D3ZoomEvent<SVGSVGElement, unknown>) =>
        setTransform(event.transform),
      ),
    [],
  );

  const scaleBy = (factor: number): void => {
    if (svg.current) behaviour.scaleBy(select(svg.current), factor);
  };
  const whole = fit(content, room, maxScale);
  const show = ({ x, y, scale }: Framing): void => {
    if (!svg.current || !(whole.scale > 0)) return;
    behaviour.scaleExtent([whole.scale / 2, MAX_SCALE]);
    behaviour.transform(select(svg.current).call(behaviour), zoomIdentity.translate(x, y).scale(scale));
  };
  useLayoutEffect(() => {
    if (!focus || whole.scale >= readableScale) return show(whole);
    // A wide drawing is shown as large as its height allows.
    const { scale } = fit(content, { width: Number.POSITIVE_INFINITY, height: room.height }, CLOSE_UP_SCALE);
    show(closeUp(content, room, focus, Math.max(readableScale, scale)));
  }, [room.width, room.height, content.width, content.height]);
  useLayoutEffect(() => {
    const { x, y, k: scale } = svg.current ? zoomTransform(svg.current) : zoomIdentity;
    if (focus && !isInView(focus, room, { x, y, scale })) show(closeUp(content, room, focus, scale));
  }, [focus?.x, focus?.y]);

  return (
    <div class="viewport" ref={frame}>
      <svg ref={svg} role="group" aria-label={label}>
        {room.width > 0 && <g transform={transform.toString()}>{children}</g>}
      </svg>
      <div class="buttons">
        <button type="button" aria-label="Zoom out" onClick={() => scaleBy(1 / 1.3)}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => scaleBy(1.3)}>
          +
        </button>
        <button type="button" onClick={() => show(whole)}>
          Fit
        </button>
      </div>
    </div>
  );
}
