// `orca ps LEAD`: a team's members and its board.
import { readActor } from '@orca/actors';
import { OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import {
  describePlainState,
  describeTeamTask,
  formatCost,
  LEAD,
  type MemberStatus,
  type Summary,
  summarize,
  type TeamSnapshot,
  isBusy,
} from '@orca/protocol';
import { oneLine } from './narrator.ts';
import { table } from './table.ts';
import type { Line } from './terminal.ts';

interface Member {
  name: string;
  session_id: string;
  description: string;
  status: MemberStatus;
  /** Messages that it has not yet read. */
  unread: number;
  /** Null until its journal has begun. */
  session: Summary | null;
}

interface TeamReport {
  /** The lead first. */
  members: Member[];
  team: TeamSnapshot;
}

/** The team that session `id` leads or belongs to. */
export async function readTeam(client: Client, id: string): Promise<TeamReport> {
  const { state } = (await readActor(client.store, id)) ?? {};
  const { member, parent_id } = state?.header ?? {};
  if (member && parent_id) return readTeam(client, parent_id);
  if (!state || state.team.teammates.length + state.team.tasks.size === 0)
    throw new OrcaError(`Session ${id} has no team. \`orca ps\` lists batches and sessions.`);
  const { team } = state;
  const lead = summarize(id, state);
  const all = [
    { name: LEAD, session_id: id, description: lead.title, status: isBusy(lead) ? 'running' : 'idle' } as const,
    ...team.teammates,
  ];
  const members = all.map(async ({ name, session_id, description, status }) => {
    const session = name === LEAD ? lead : ((await client.summary(session_id)) ?? null);
    return { name, session_id, description, status, unread: team.waitingFor(name).length, session };
  });
  return { members: await Promise.all(members), team };
}

export function teamJson({ members, team }: TeamReport): object {
  const tasks = [...team.tasks.values()].map((task) => ({ ...task, ready: team.isReady(task) }));
  return { members, tasks, messages: team.messages.length };
}

export function teamTables({ members, team }: TeamReport, width?: number): Line[] {
  const people = members.map(({ name, session_id, description, status, unread, session }) => [
    name,
    session_id,
    session && (isBusy(session) || name === LEAD) ? describePlainState(session) : status,
    `${unread || '-'}`,
    formatCost(session?.cost_usd ?? 0),
    oneLine(team.members.get(name)?.reason ?? description),
  ]);
  const board = [...team.tasks.values()].map((task) => [
    task.id,
    describeTeamTask(team, task),
    task.owner ?? '-',
    oneLine(task.subject),
  ]);
  const headed = (rows: string[][]): Line[] => table(rows, width).map((text, at) => [text, at ? undefined : 'bold']);
  return [
    ...headed([['MEMBER', 'ID', 'STATE', 'UNREAD', 'COST', 'ABOUT'], ...people]),
    ...(board.length > 0 ? [[''] as Line, ...headed([['TASK', 'STATE', 'OWNER', 'SUBJECT'], ...board])] : []),
  ];
}
