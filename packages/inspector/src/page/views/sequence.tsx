import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { shorten, toneOf } from '../format.ts';
import { type Exchange, type Lane, type TeamReplay, transitionAt } from '../replay/team.ts';
import type { Cursor } from './cursor.ts';
import { Rows } from './rows.tsx';

const LABEL_CHARACTERS = 140;

interface SequenceProps extends Pick<Cursor, 'at' | 'seekTo'> {
  team: TeamReplay;
  /** The member whose chart is drawn, and whether the user chose it. */
  shown: Lane;
  pinned: boolean;
  onPick(this: void, name: string): void;
}

/** Time runs down. A lifeline has the colour of its member's state, and each head names the state at the cursor. */
export function Sequence({ team, at, seekTo, shown, pinned, onPick }: SequenceProps): VNode {
  const { lanes, exchanges, replay } = team;
  const now = replay.transitions[at]?.at_ms ?? 0;
  const stateOf = (lane: Lane, position: number): string | undefined =>
    lane.replay.transitions[transitionAt(lane, position)]?.to;
  const column = (name: string): number => lanes.findIndex((lane) => lane.name === name);

  const row = (index: number): VNode => {
    const { kind, from, to, text, read_ms = Infinity, position } = exchanges[index] as Exchange;
    const [start, end] = [column(from), column(to)];
    const label = shorten(text.slice(0, 4 * LABEL_CHARACTERS).replace(/\s+/g, ' '), LABEL_CHARACTERS);
    return (
      <button
        type="button"
        class="exchange"
        tabIndex={-1}
        aria-label={`${kind}, ${inert(from === to ? from : `${from} to ${to}`)}: ${label}`}
        title={label}
        data-kind={kind}
        data-right={2 * start >= lanes.length}
        data-ahead={position > at}
        data-unread={kind === 'message' && position <= at && read_ms > now}
        style={{ '--left': Math.min(start, end), '--span': Math.abs(end - start) }}
        onClick={() => seekTo(position)}
      >
        {lanes.map((lane) => {
          const state = stateOf(lane, position);
          return <i key={lane.name} data-tone={state && toneOf(state)} data-unborn={Boolean(lane.id) && !state} />;
        })}
        {start !== end && <b data-leftward={end < start} />}
        <span>
          <span>{label}</span>
        </span>
      </button>
    );
  };

  return (
    <section class="sequence" style={{ '--lanes': lanes.length }}>
      <header>
        {lanes.map((lane) => {
          const state = stateOf(lane, at);
          return (
            <button
              key={lane.name}
              type="button"
              data-member={lane.name}
              data-tone={toneOf(state ?? '')}
              data-shown={lane === shown}
              aria-pressed={pinned && lane === shown}
              title={inert(lane.id ? `Keep the chart on ${lane.name}` : lane.name)}
              disabled={!lane.id}
              onClick={() => onPick(lane.name)}
            >
              <b>{inert(lane.name)}</b>
              <small>{state?.split('.').at(-1)}</small>
            </button>
          );
        })}
      </header>
      <Rows
        label="Messages"
        count={exchanges.length}
        rowHeight={28}
        current={exchanges.findLastIndex(({ position }) => position <= at)}
        row={row}
        onMove={(index) => seekTo(exchanges[index]?.position)}
      />
    </section>
  );
}
