import { describeTeamTask, inert, LEAD } from '@orca/protocol';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionRow } from '../../server/protocol.ts';
import { formatMs } from '../format.ts';
import { formatAddress } from '../replay/address.ts';
import { type Exchange, type Lane, teamAt, type TeamReplay, transitionAt } from '../replay/team.ts';
import type { Cursor } from './cursor.ts';
import { Details } from './details.tsx';
import { type Drawings, Machines } from './machines.tsx';
import { Sequence } from './sequence.tsx';
import { NoticeCard } from './transition.tsx';
import { Transport } from './transport.tsx';

/** The member that waits for the user now. */
function askingAt({ lanes, replay }: TeamReplay, at: number): Lane | undefined {
  if (at < replay.transitions.length - 1) return undefined;
  return lanes.find((lane) => lane.replay.transitions.at(-1)?.to === 'toolCalling.awaitingUser');
}

/** The member that asks, or else that moved or spoke last. For the user and Orca, the member spoken to. */
function movedAt(team: TeamReplay, at: number): Lane {
  const { lanes, replay, exchanges } = team;
  const names = [
    askingAt(team, at)?.name,
    replay.transitions[at]?.task,
    exchanges.find(({ position }) => position === at)?.to,
    LEAD,
  ];
  return names.flatMap((name) => lanes.filter((lane) => lane.id && lane.name === name))[0] as Lane;
}

/** The team's cursor as the lead's own plots see it. */
export function leadCursor({ lanes }: TeamReplay, cursor: Cursor): Cursor {
  const lead = lanes.find(({ name }) => name === LEAD) as Lane;
  return {
    ...cursor,
    replay: lead.replay,
    at: transitionAt(lead, cursor.at),
    seekTo: (own) => cursor.seekTo(own === undefined ? own : lead.positions[own]),
  };
}

/** The messages, over the chart of the member that moved last, or of the one that was clicked. */
export function Team({ drawings, ...props }: Cursor & { team: TeamReplay; drawings: Drawings }): VNode {
  const { team, at } = props;
  const [pinned, setPinned] = useState<string>();
  const shown = team.lanes.find(({ name }) => name === pinned) ?? movedAt(team, at);
  const transition = shown.replay.transitions[transitionAt(shown, at)];
  const onPick = (name: string): void => setPinned(name === pinned ? undefined : name);
  return (
    <>
      <Sequence {...props} shown={shown} pinned={shown.name === pinned} onPick={onPick} />
      <Machines panels={[{ drawing: drawings.session, transition, vacant: !transition }]} current={transition} />
      <Transport {...props} />
    </>
  );
}

/** An exchange with the board as it then stood, or the details of a member's own transition. */
export function TeamDetails({ team, at, sessions }: { team: TeamReplay; at: number; sessions: SessionRow[] }): VNode {
  const exchange = team.exchanges.find(({ position }) => position === at);
  const lane = movedAt(team, at);
  if (!exchange || askingAt(team, at))
    return (
      <Details key={lane.id} id={lane.id ?? ''} replay={lane.replay} at={transitionAt(lane, at)} sessions={sessions} />
    );
  const { from, to, kind, text, at_ms } = exchange;
  const snapshot = teamAt(team.events, at_ms);
  const ends = team.lanes.filter(({ id, name }) => id && (name === from || name === to));
  return (
    <aside class="details" aria-label="Details" aria-busy={false}>
      <header class="bar">
        <h2>{inert(from === to ? from : `${from} → ${to}`)}</h2>
        <time class="facts" title={new Date(at_ms).toString()}>
          {new Date(at_ms).toTimeString().slice(0, 8)}
        </time>
      </header>
      <div class="scroll">
        <NoticeCard title={titleOf(exchange)} text={text} mood={kind === 'failure' ? 'bad' : undefined} />
        {ends.map((each) => (
          <a key={each.name} href={formatAddress({ id: each.id, transition: Math.max(0, transitionAt(each, at)) })}>
            Open {inert(each.name)} at this point
          </a>
        ))}
        {snapshot.tasks.size > 0 && <h4>The board then</h4>}
        <ol class="board" aria-label="Board">
          {[...snapshot.tasks.values()].map((task) => (
            <li key={task.id} data-status={task.status} title={inert(task.description)}>
              <i class="dot" />
              <span>{inert(task.subject)}</span>
              <small>
                {inert([task.id, describeTeamTask(snapshot, task), task.owner].filter(Boolean).join(' · '))}
              </small>
            </li>
          ))}
        </ol>
      </div>
    </aside>
  );
}

function titleOf({ kind, at_ms, read_ms }: Exchange): string {
  if (kind !== 'message') return { spawn: 'Spawned', task: 'Changed the board', failure: 'Failed' }[kind];
  return read_ms === undefined ? 'Not read' : `Read ${formatMs(read_ms - at_ms)} later`;
}
