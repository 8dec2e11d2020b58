// A team as one replay: every member's transitions and the team's own records, in the order in which they happened.
import { FROM_ORCA, FROM_USER, LEAD, type OrcaEvent, TeamSnapshot } from '@orca/protocol';
import type { TeamUpdate } from '../../server/protocol.ts';
import { applyUpdate, EMPTY, type Replay, type Transition } from './replay.ts';

/** What the page has been sent of a team. */
export interface TeamRecords {
  events: OrcaEvent[];
  /** The teammates', by session id. */
  replays: Record<string, Replay>;
}

/** A lifeline of the diagram. The user and Orca have no session. */
export interface Lane {
  name: string;
  id?: string;
  replay: Replay;
  /** Where each of its transitions is in the team's replay. */
  positions: number[];
}

/** A row of the diagram: an arrow between two lanes, or a note on one. */
export interface Exchange {
  kind: 'message' | 'spawn' | 'task' | 'failure';
  from: string;
  to: string;
  text: string;
  at_ms: number;
  /** When a message entered its receiver's history. */
  read_ms?: number;
  /** Where it is in the team's replay. */
  position: number;
}

export interface TeamReplay {
  lanes: Lane[];
  exchanges: Exchange[];
  /** A transition's `task` is its member's name. An exchange is in it too, as a move that leaves the state as it was. */
  replay: Replay;
  events: OrcaEvent[];
}

export function applyTeamUpdate(team: TeamRecords | undefined, { from, events, indexes }: TeamUpdate): TeamRecords {
  const replays = { ...team?.replays };
  for (const [id, update] of Object.entries(indexes)) replays[id] = applyUpdate(replays[id] ?? EMPTY, update);
  return { events: (team?.events ?? []).slice(0, from).concat(events), replays };
}

/** Undefined unless the session has had a teammate. */
export function replayTeam(leadId: string, lead: Replay, { events, replays }: TeamRecords): TeamReplay | undefined {
  const team = teamAt(events, Infinity);
  if (team.teammates.length === 0) return undefined;
  const outsiders = [FROM_USER, FROM_ORCA].filter((name) => team.messages.some(({ from }) => from === name));
  const lanes = [
    ...outsiders.map((name) => ({ name, replay: EMPTY })),
    { name: LEAD, id: leadId, replay: lead },
    ...team.teammates.map(({ name, session_id: id }) => ({ name, id, replay: replays[id] ?? EMPTY })),
  ].map((lane): Lane => ({ ...lane, positions: [] }));
  const byName = new Map(lanes.map((lane) => [lane.name, lane]));
  const read = new Map(team.messages.map(({ id, deliveredAt }) => [id, deliveredAt]));
  const exchanges = events
    .flatMap((event) => exchangeOf(event, read) ?? [])
    .filter(({ from, to }) => byName.has(from) && byName.has(to));

  // Each journal keeps its own order, even if the clock was set back.
  const inOrder = <Item extends { at_ms: number }>(items: Item[]): { item: Item; time: number }[] => {
    let time = 0;
    return items.map((item) => ({ item, time: (time = Math.max(time, item.at_ms)) }));
  };
  const moments = [
    ...lanes.flatMap((lane) => inOrder(lane.replay.transitions).map((each) => ({ ...each, lane }))),
    ...inOrder(exchanges).map((each) => ({ ...each, lane: byName.get(each.item.from) as Lane })),
  ].sort((a, b) => a.time - b.time);
  const transitions = moments.map(({ item, lane }, position): Transition => {
    if ('event' in item) {
      lane.positions.push(position);
      return { ...item, task: lane.name };
    }
    item.position = position;
    const state = lane.replay.transitions[lane.positions.length - 1]?.to ?? '';
    return { from: state, to: state, event: item.kind, guard: null, at_ms: item.at_ms, task: lane.name };
  });
  return { lanes, exchanges, events, replay: { ...EMPTY, transitions } };
}

/** The team as it stood at a time. */
export function teamAt(events: OrcaEvent[], ms: number): TeamSnapshot {
  const team = new TeamSnapshot();
  for (const event of events) if (event.timestamp_ms <= ms) team.apply(event);
  return team;
}

/** The last of a member's own transitions at a position in the team's replay, or -1 before its first. */
export function transitionAt({ positions }: Lane, position: number): number {
  return positions.findLastIndex((each) => each <= position);
}

function exchangeOf(event: OrcaEvent, read: Map<string, number | undefined>): Exchange | undefined {
  const { type, payload, timestamp_ms: at_ms } = event;
  const row = (kind: Exchange['kind'], from: string, to: string, text: string): Exchange => ({
    kind,
    from,
    to,
    text,
    at_ms,
    position: 0,
  });
  if (type === 'team.sent')
    return { ...row('message', payload.from, payload.to, payload.text), read_ms: read.get(payload.id) };
  if (type === 'team.joined') return row('spawn', LEAD, payload.name, payload.description);
  if (type === 'team.task')
    return row('task', payload.by, payload.by, `${payload.action} ${payload.task.id}: ${payload.task.subject}`);
  if (type === 'team.status' && payload.status === 'failed')
    return row('failure', payload.name, payload.name, payload.reason ?? 'failed');
  return undefined;
}
