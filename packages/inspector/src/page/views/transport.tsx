import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { formatNumber } from '../format.ts';
import { isNotable, type Replay, type Stride, seek } from '../replay/replay.ts';
import type { Cursor } from './cursor.ts';

const PLAY_MS = 450;
const MARK_COLUMNS = 400;

const ICONS = {
  notableBack: 'M11 4l4 4-4 4-4-4zM5 4l1 1-3 3 3 3-1 1-4-4z',
  notableForward: 'M5 4l4 4-4 4-4-4zM11 4l-1 1 3 3-3 3 1 1 4-4z',
  stepBack: 'M3 3h2v10H3zM13 3v10L6 8z',
  back: 'M10.5 3l1 1-4 4 4 4-1 1-5-5z',
  play: 'M4 2.5v11L13 8z',
  pause: 'M4 3h3v10H4zM9 3h3v10H9z',
  forward: 'M5.5 3l-1 1 4 4-4 4 1 1 5-5z',
  stepForward: 'M11 3h2v10h-2zM3 3v10l7-5z',
};

export function Transport({ replay, at, seekTo, following, running }: Cursor): VNode {
  const [playing, setPlaying] = useState(false);
  const last = replay.transitions.length - 1;
  const marks = useMemo(() => marksOf(replay), [replay]);
  const jump = (next: number | undefined): void => {
    setPlaying(false);
    if (last >= 0) seekTo(next);
  };
  const move = (stride: Stride, direction: 1 | -1) => (): void => jump(seek(replay, at, stride, direction));
  const toggle = (): void => {
    if (!playing && at === last) seekTo(0);
    setPlaying(!playing);
  };

  useEffect(() => {
    const timer = playing ? setTimeout(() => (at < last ? seekTo(at + 1) : jump(undefined)), PLAY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [playing, at, at < last]);

  useKeys({
    ArrowLeft: move('transition', -1),
    ArrowRight: move('transition', 1),
    'Shift+ArrowLeft': move('step', -1),
    'Shift+ArrowRight': move('step', 1),
    'Shift+n': move('notable', -1),
    n: move('notable', 1),
    Home: () => jump(0),
    End: () => jump(undefined),
    p: toggle,
  });

  const hasSteps = replay.steps.length > 0;
  const button = (label: string, key: string, icon: string, onClick: () => void): VNode => (
    <button type="button" aria-label={label} title={`${label} (${key})`} disabled={last < 0} onClick={onClick}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={icon} />
      </svg>
    </button>
  );
  return (
    <div class="transport">
      <div class="buttons">
        {hasSteps && button('Previous step', 'Shift ←', ICONS.stepBack, move('step', -1))}
        {button('Previous transition', '←', ICONS.back, move('transition', -1))}
        {button(playing ? 'Pause' : 'Play', 'P', playing ? ICONS.pause : ICONS.play, toggle)}
        {button('Next transition', '→', ICONS.forward, move('transition', 1))}
        {hasSteps && button('Next step', 'Shift →', ICONS.stepForward, move('step', 1))}
      </div>
      <div class="scrubber" title="Marks are points of interest: transitions off the usual path.">
        <svg viewBox={`0 0 ${MARK_COLUMNS} 1`} preserveAspectRatio="none" aria-hidden="true">
          <path d={marks} />
        </svg>
        <input
          type="range"
          aria-label="Transition"
          min={0}
          max={Math.max(0, last)}
          value={at}
          disabled={last < 0}
          onInput={({ currentTarget }) => jump(currentTarget.valueAsNumber)}
        />
      </div>
      <div class="buttons notable">
        {button('Previous point of interest', 'Shift N', ICONS.notableBack, move('notable', -1))}
        {button('Next point of interest', 'N', ICONS.notableForward, move('notable', 1))}
      </div>
      <output>
        {formatNumber(at + 1)} / {formatNumber(last + 1)}
      </output>
      <button
        type="button"
        class="follow"
        title="Follow the latest transition (End)"
        aria-pressed={following}
        onClick={() => jump(undefined)}
      >
        {running ? 'Live' : 'Latest'}
      </button>
    </div>
  );
}

function useKeys(keys: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      // Caps Lock changes a letter's case, as Shift does.
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      const action = keys[`${event.shiftKey ? 'Shift+' : ''}${key}`];
      const isTyping = event.target instanceof HTMLInputElement && event.target.type === 'search';
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
}

function marksOf(replay: Replay): string {
  const { transitions } = replay;
  const columns = new Set<number>();
  transitions.forEach((_, at) => {
    if (isNotable(replay, at)) columns.add(Math.round((at / (transitions.length - 1 || 1)) * MARK_COLUMNS));
  });
  return [...columns].map((x) => `M${x} 0v1`).join('');
}
