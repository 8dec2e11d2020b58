import { resolve } from 'node:path';
import {
  byAttention,
  describePlainState,
  describeHold,
  describeTeam,
  formatCost,
  formatDiffSize,
  formatDuration,
  formatPlan,
  formatVerifier,
  isEndpointHold,
  listedTitle,
  type Summary,
  urgency,
} from '@orca/protocol';
import { plural } from '@orca/base';
import { type Client, projectFilter } from '@orca/fleet/client';
import { workingFolder } from '@orca/runtime';
import { withClient } from '../client.ts';
import { batchHeadline, taskTable } from '../output/batch-report.ts';
import { reportLines } from '../output/report.ts';
import { table } from '../output/table.ts';
import { readTeam, teamJson, teamTables } from '../output/team-report.ts';
import { type Line, notify, print, printJson, type Style, warn } from '../output/terminal.ts';

/** Finished sessions pile up. Those that need attention, or are at work, are always shown. */
const MAX_FINISHED = 20;
const MAX_FOOTNOTE_LINES = 6;
const STYLES: (Style | undefined)[] = ['yellow', 'red', 'green', undefined, 'dim'];

interface Options {
  json?: boolean;
  all?: boolean;
  /** True: the project of the current folder. */
  project?: string | true;
}

export async function ps(given: string | undefined, { json, all, project }: Options): Promise<void> {
  if (given !== undefined) return withClient((client) => showGroup(client, given, json));
  const folder = project && (await workingFolder(resolve(project === true ? '.' : project)));
  const wanted = folder ? projectFilter(folder, process.env) : () => true;
  const { sessions, batches, problems } = await withClient(async (client) => {
    const [listing, groups] = await Promise.all([client.list(), json ? undefined : client.batches.list()]);
    return {
      sessions: await client.work.agreeWithGit(inProject(listing.sessions, wanted)),
      batches: (groups?.batches ?? [])
        .filter(wanted)
        .filter(({ merged, status }) => all || !merged || status !== 'success'),
      problems: [...listing.problems, ...(groups?.problems ?? [])],
    };
  });
  problems.forEach(warn);
  const tree = byAttention(sessions);
  if (json) return printJson(tree.map(({ session }) => session));
  if (batches.length > 0) print(process.stdout, [['BATCHES', 'bold'], ...batches.map(batchHeadline), ['']]);
  if (tree.length === 0) return notify('No sessions yet. Start one with: orca spawn "your task"');

  let finished = 0;
  const shown = tree.filter(
    ({ session, depth }) => (depth === 0 && urgency(session) === 4 ? ++finished : finished) <= MAX_FINISHED || all,
  );
  const landed = new Set(
    batches
      .flatMap(({ merged, tasks }) => (merged ? [] : tasks))
      .flatMap(({ state, session_id }) => (state === 'landed' && session_id ? [session_id] : [])),
  );
  const remote = shown.some(({ session }) => session.worker !== undefined);
  const header = ['ID', 'STATE', 'PLAN', 'DIFF', 'VERIFIER', 'COST', 'AGE', ...(remote ? ['WORKER'] : []), 'TITLE'];
  const lines = table(
    [header, ...shown.map(({ session, depth }) => row(session, depth, remote, landed.has(session.id)))],
    process.stdout.columns,
  );
  print(
    process.stdout,
    lines.map((text, at): Line => [text, at ? STYLES[urgency(shown[at - 1]?.session as Summary)] : 'bold']),
  );
  print(
    process.stderr,
    shown.flatMap(({ session }) => footnote(session)),
  );
  const holds = new Map(sessions.flatMap(({ hold }) => (hold && isEndpointHold(hold) ? [[hold.reason, hold]] : [])));
  for (const hold of holds.values()) notify(`The queue is ${describeHold(hold)}`, 'yellow');
  if (shown.length < tree.length)
    notify(`${plural(tree.length - shown.length, 'older session')} hidden; --all shows every one.`, 'dim');
}

/** A batch's tasks, or a session's team. */
async function showGroup(client: Client, given: string, json?: boolean): Promise<void> {
  const { id, kind } = await client.find(given);
  if (kind === 'batch') {
    const batch = await client.batches.summary(id);
    return json ? printJson(batch) : print(process.stdout, taskTable(batch, process.stdout.columns));
  }
  const team = await readTeam(client, id);
  return json ? printJson(teamJson(team)) : print(process.stdout, teamTables(team, process.stdout.columns));
}

/** A child counts as in its root session's project, since its own folder may be the root's worktree. */
function inProject(sessions: Summary[], wanted: (session: Summary) => boolean): Summary[] {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const rootOf = (session: Summary): Summary => {
    const parent = byId.get(session.parent_id ?? '');
    return parent ? rootOf(parent) : session;
  };
  return sessions.filter((session) => wanted(rootOf(session)));
}

/** Unmerged work with cautions gets the end of its report, where those are. */
function footnote(session: Summary): Line[] {
  if (session.merged || !session.cautions?.length) return [];
  const lines = reportLines({ ...session, verifier_output: undefined, changed_tests: undefined });
  const more = lines.length > MAX_FOOTNOTE_LINES ? ` (orca wait ${session.id} shows more)` : '';
  return [[`${session.id}${more}`, 'bold'], ...lines.slice(-MAX_FOOTNOTE_LINES)];
}

/** `landed`: its work is on a batch's branch, which the user has yet to merge. */
function row(session: Summary, depth: number, withWorker: boolean, landed: boolean): string[] {
  return [
    session.id,
    describePlainState(session),
    formatPlan(session.plan) || '-',
    landed ? 'landed' : session.merged ? 'merged' : formatDiffSize(session.diff) || '-',
    formatVerifier(session) || '-',
    formatCost(session.cost_usd),
    formatDuration(Date.now() - session.created_ms),
    ...(withWorker ? [session.worker ?? '-'] : []),
    `${depth ? `${'  '.repeat(depth - 1)}└ ` : ''}${listedTitle(session)}${session.team ? ` (${describeTeam(session.team)})` : ''}`,
  ];
}
