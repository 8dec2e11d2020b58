// The team that the session on screen leads or belongs to, as rows for its sidebar and for the team's own screen.
import {
  describePlainState,
  describeTeam,
  isAtWork,
  isBusy,
  LEAD,
  type Summary,
  teamAtAGlance,
  type TeamSnapshot,
  type TeamTask,
} from '@orca/protocol';
import { type Mark, sessionMark, spinner } from '../app/chrome.ts';
import { clip, type Line, span, spread, windowOf } from '../text/line.ts';

export interface Team {
  leadId: string;
  snapshot: TeamSnapshot;
}

export interface MemberRow extends Mark {
  name: string;
  id: string;
  state: string;
  /** Why it failed, or what it was spawned for. */
  about: string;
  unread: number;
  session?: Summary;
}

export interface TeamView {
  snapshot: TeamSnapshot;
  /** The lead first. */
  members: MemberRow[];
}

export function teamView({ leadId, snapshot }: Team, sessions: readonly Summary[] = []): TeamView {
  const row = (name: string, id: string): MemberRow => {
    const session = sessions.find((each) => each.id === id);
    const member = snapshot.members.get(name);
    const about = member?.reason ?? member?.description ?? session?.title ?? '';
    const facts = { name, id, about, session, unread: snapshot.waitingFor(name).length };
    // A session at work says more than its status in the team does.
    if (session && (isBusy(session) || !member))
      return { ...facts, state: describePlainState(session), ...sessionMark(session) };
    if (!member || isAtWork(member)) return { ...facts, state: member?.status ?? '', tone: 'accent' };
    if (member.status === 'failed') return { ...facts, state: 'failed', mark: '✗', tone: 'bad' };
    return { ...facts, state: member.paused ? 'paused' : member.status, mark: '○', tone: 'muted' };
  };
  return {
    snapshot,
    members: [row(LEAD, leadId), ...snapshot.teammates.map((each) => row(each.name, each.session_id))],
  };
}

export function taskMark(snapshot: TeamSnapshot, task: TeamTask): Required<Mark> {
  if (task.status === 'completed') return { mark: '✓', tone: 'good' };
  if (task.status === 'in_progress') return { mark: '●', tone: 'accent' };
  return { mark: snapshot.isReady(task) ? '○' : '·', tone: 'muted' };
}

export function teamSummary({ snapshot }: TeamView): string {
  const glance = teamAtAGlance(snapshot);
  return glance ? describeTeam(glance) : 'no teammates';
}

/** `shown` is the id of the session on screen. The board gets the rows that the members leave. */
export function teamSidebar(
  team: TeamView,
  shown: string | undefined,
  width: number,
  height: number,
  now: number,
): Line[] {
  const { snapshot, members } = team;
  const people = members.map(({ id, name, state, tone, mark = spinner(now) }) =>
    spread([span(`${mark} `, tone), id === shown ? span(name, 'bold') : span(name)], [span(state, tone)], width),
  );
  const tasks = [...snapshot.tasks.values()];
  const firstOpen = tasks.findIndex(({ status }) => status !== 'completed');
  const room = height - people.length - 3;
  const board = windowOf(tasks, Math.max(0, firstOpen), room).map((task) => {
    const { mark, tone } = taskMark(snapshot, task);
    const subject = span(task.subject.slice(0, 200), ...(task.status === 'completed' ? (['muted'] as const) : []));
    return clip([span(`${mark} `, tone), subject], width);
  });
  const done = span(` ${tasks.length - snapshot.openTasks.length}/${tasks.length}`, 'muted');
  return [
    spread([span('Team', 'bold')], [span('ctrl+t', 'muted')], width),
    ...people,
    ...(board.length > 0 ? [[], [span('Board', 'bold'), done], ...board] : []),
  ];
}
