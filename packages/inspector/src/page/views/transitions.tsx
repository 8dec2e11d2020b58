import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import type { CallPoint } from '../../server/protocol.ts';
import { formatMs, formatNumbers, toneOf } from '../format.ts';
import { useNow } from '../hooks.ts';
import { actorOf, callsAt, isNotable, isSession, stepAt, type Transition, timeSpent } from '../replay/replay.ts';
import type { Cursor } from './cursor.ts';
import { Name } from './name.tsx';
import { Rows } from './rows.tsx';

export function Transitions({ replay, at, seekTo, running }: Cursor): VNode {
  const { transitions, steps } = replay;
  const isFleet = !isSession(replay);
  const row = (index: number): VNode => {
    const transition = transitions[index] as Transition;
    const { to, event, guard, numbers, at_ms } = transition;
    const step = steps[stepAt(replay, index)];
    const spent = timeSpent(replay, index);
    const lasting = running && !isFleet && index === transitions.length - 1;
    const calls = callsAt(replay, index);
    const hint = [formatNumbers(numbers), ...calls.map(({ label }) => inert(label))].join('\n').trim();
    return (
      <button
        type="button"
        class="columns"
        tabIndex={-1}
        data-notable={isNotable(replay, index)}
        onClick={() => seekTo(index)}
      >
        <span class="step">
          {isFleet ? <Name name={actorOf(transition)} /> : step?.transition === index && step.step}
        </span>
        <span class="event">{event}</span>
        <span class="guard" title={hint}>
          {!guard && calls.length === 0 && <small class="spare-event">{event}</small>}
          {guard} <small>{formatNumbers(numbers)}</small> {callLabels(calls)}
        </span>
        <span class="to">
          <i class="dot" data-tone={toneOf(to)} />
          <span class="within">{to.slice(0, to.lastIndexOf('.') + 1)}</span>
          {to.slice(to.lastIndexOf('.') + 1)}
        </span>
        <span class="time">{lasting ? <Elapsed since={at_ms} /> : spent !== undefined && formatMs(spent)}</span>
      </button>
    );
  };
  return (
    <section class="transitions" data-fleet={isFleet}>
      <header class="columns">
        <span class="step">{isFleet ? 'Of' : 'Step'}</span>
        <span class="event">Event</span>
        <span>{isFleet ? 'Guard' : 'Guard or calls'}</span>
        <span>Enters</span>
        <span class="time">For</span>
      </header>
      <Rows label="Transitions" count={transitions.length} rowHeight={24} current={at} row={row} onMove={seekTo} />
    </section>
  );
}

/** Marked calls come first, since a narrow row has room for few. */
function callLabels(calls: CallPoint[]): VNode[] {
  return calls
    .toSorted((a, b) => b.marks.length - a.marks.length)
    .map(({ label, marks }, at) => (
      <span key={at} class="row-call">
        {marks.map((mark) => (
          <mark key={mark} data-mood={mark === 'repaired' ? 'alert' : 'bad'}>
            {mark}
          </mark>
        ))}
        {inert(label)}
      </span>
    ));
}

function Elapsed({ since }: { since: number }): VNode {
  return <>{formatMs(Math.max(0, useNow(200) - since))}</>;
}
