import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useSize } from '../hooks.ts';

const SPARE_ROWS = 3;
const KEY_STRIDES: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

interface RowsProps {
  label: string;
  /** What to say when there are none. */
  empty?: string;
  count: number;
  rowHeight: number;
  /** The first so many stay at the top as it scrolls, as far as they fit in half of it. */
  pinned?: number;
  current: number;
  /** The current row is scrolled into view whenever this changes. A list that reorders itself must not scroll for that. */
  currentKey?: unknown;
  /** Its links and buttons should have a `tabIndex` of -1. */
  row(this: void, at: number): VNode;
  /** Called for the arrow keys. */
  onMove(this: void, at: number): void;
  onEnter?(this: void, at: number): void;
}

/**
 * A list of any length, of which only the rows in view are in the document. Rows are reused as it scrolls or is
 * sorted again, so the list itself holds the focus, and is one stop for the Tab key.
 */
export function Rows(props: RowsProps): VNode {
  const { label, empty, count, rowHeight, current, currentKey = current, row, onMove, onEnter } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const pinned = Math.min(props.pinned ?? 0, Math.floor(height / rowHeight / 2));
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || height === 0) return;
    const [highest, lowest] = [(current - pinned - 1) * rowHeight, (current + 2) * rowHeight - height];
    element.scrollTop = Math.min(highest, Math.max(lowest, element.scrollTop));
    setTop(element.scrollTop);
  }, [currentKey, height, rowHeight]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter' && current >= 0) onEnter?.(current);
    const stride = KEY_STRIDES[event.key];
    if (!stride || count === 0) return;
    event.preventDefault();
    onMove(Math.max(0, Math.min(count - 1, current + stride)));
  };

  // A row that scrolls out of view gives its element to the one that scrolls in, so scrubbing creates no elements.
  const slots = Math.ceil(height / rowHeight) + 2 * SPARE_ROWS;
  const first = Math.max(pinned, Math.min(count - slots, Math.floor(top / rowHeight) - SPARE_ROWS));
  const end = Math.min(count, first + slots);
  const options = (from: number, to: number): VNode[] =>
    Array.from({ length: Math.max(0, to - from) }, (_, offset) => (
      <div
        key={(from + offset) % slots}
        id={`${label}-${from + offset}`}
        role="option"
        aria-selected={from + offset === current}
        style={{ height: `${rowHeight}px` }}
      >
        {row(from + offset)}
      </div>
    ));
  const isDrawn = current >= 0 && (current < pinned || (current >= first && current < end));
  return (
    <div
      class="rows"
      ref={scroller}
      role="listbox"
      aria-label={label}
      aria-activedescendant={isDrawn ? `${label}-${current}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onFocusIn={({ currentTarget }) => currentTarget.focus({ preventScroll: true })}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      {count === 0 && empty && <p class="hint">{empty}</p>}
      <div style={{ height: `${count * rowHeight}px` }}>
        <div class="pinned" data-covers={pinned > 0 && top > 0}>
          {options(0, pinned)}
        </div>
        <div style={{ paddingTop: `${(first - pinned) * rowHeight}px` }}>{options(first, end)}</div>
      </div>
    </div>
  );
}
