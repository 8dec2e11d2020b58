// The simplest team: a member that is given one task, and is waited for.
import { listed, OrcaError } from '@orca/base';
import { childName, isAtWork, type Outcome, type Role, toMessage } from '@orca/protocol';
import type { Tool } from '@orca/tools';
import * as z from 'zod';
import type { Ledger } from '../ledger/ledger.ts';
import { nameOf } from '../ledger/teamwork.ts';
import type { MemberSetup } from './member.ts';
import { reportOf } from './reports.ts';
import { type Caller, defineMemberTool } from './tool.ts';

export const MAX_DEPTH = 2;
/** In one turn, counted over the whole tree. */
const MAX_CHILDREN = 16;
/** What models trained on Claude Code call a child with no role. */
const NO_ROLE = /^(|general|general-purpose|default)$/i;

type Parent = Pick<Caller, 'id' | 'ledger' | 'children' | 'team'>;

interface ChildTask extends MemberSetup {
  prompt: string;
  /** An earlier child of this parent's, which goes on with its conversation. */
  name?: string;
}

interface Ended {
  id: string;
  name: string;
  ledger: Ledger;
  outcome: Outcome;
}

/** The child ends with `signal`. Undefined: that was before it started. */
export async function runChild(parent: Parent, task: ChildTask, signal: AbortSignal): Promise<Ended | undefined> {
  const { team } = parent;
  const { members, teammates } = team.snapshot;
  const { prompt, role, name = childName(members.size - teammates.length + 1) } = task;
  const description = prompt.trim().slice(0, 400).toWellFormed();
  if (!task.name)
    team.join({ name, description, context: 'fresh', role: role?.name, delegated_by: nameOf(parent.ledger) });
  team.lead.record('team.status', { name, status: 'running' });
  let ended: Ended | undefined;
  try {
    const child = await team.load(name, parent.children, task);
    const cancel = (): void => void child.stop();
    if (signal.aborted) return undefined;
    signal.addEventListener('abort', cancel);
    await child.receive(toMessage({ type: 'send', text: prompt }, { kind: 'agent', id: parent.id }));
    const outcome = (await child.settled()) as Outcome;
    signal.removeEventListener('abort', cancel);
    return (ended = { id: child.id, name, ledger: child.ledger, outcome });
  } finally {
    await team.unload(name);
    team.lead.record('team.status', {
      name,
      status: 'inactive',
      turn: ended?.ledger.turns ?? 0,
      reason: ended?.outcome.reason,
    });
  }
}

async function chooseChild({ team, ledger, roster }: Caller, agent: string): Promise<{ name?: string; role?: Role }> {
  const earlier = team.snapshot.members.get(agent);
  if (earlier?.delegated_by === nameOf(ledger)) {
    const role = earlier.role ? await roster.require(earlier.role) : undefined;
    return { name: agent, role };
  }
  const isOwn = roster.own.some(({ name }) => name.toLowerCase() === agent.toLowerCase());
  return { role: isOwn || !NO_ROLE.test(agent) ? await roster.require(agent) : undefined };
}

/** The files that this child and another have both changed since the user's prompt. */
function describeShared({ team: { snapshot } }: Caller, name: string): string[] {
  const byOther = new Map<string, string[]>();
  for (const [file, writers] of snapshot.writers) {
    if (!writers.has(name)) continue;
    for (const other of writers) {
      if (other !== name && snapshot.members.get(other)?.delegated_by)
        byOther.set(other, [...(byOther.get(other) ?? []), file]);
    }
  }
  return [...byOther].map(([other, files]) => `Both ${name} and ${other} changed ${listed(files)}. Check the result.`);
}

export const delegateTask: Tool = defineMemberTool({
  name: 'delegate_task',
  summary: 'hand a task to a child agent',
  description:
    'The child shares your files and budget, not this conversation. Use for large, independent searches or edits, ' +
    'not small steps. Calls in one reply run in parallel; never give two the same file.',
  schema: z.strictObject({
    task: z.string().min(1).max(100_000).describe('The task and what to report.'),
    agent: z.string().optional().describe('Read-only: explorer, planner, reviewer.'),
  }),
  example: { task: 'Find where sessions expire and report the files and lines.' },
  access: { kind: 'delegate' },
  async run(caller, { task, agent = '' }, { signal }) {
    if (!task.trim()) throw new OrcaError('The task is empty. Say what the child should do and report.');
    const chosen = await chooseChild(caller, agent);
    const { team, teamwork } = caller.team.lead.ledger;
    const earlier = team.members.get(chosen.name ?? '');
    if (earlier && isAtWork(earlier)) throw new OrcaError(`${agent} is at work. Give it one task at a time.`);
    if (!earlier && teamwork.childrenInTurn >= MAX_CHILDREN)
      throw new OrcaError(`This turn has started its ${MAX_CHILDREN} children. Do the task yourself.`);

    const ended = await runChild(caller, { prompt: task, ...chosen }, signal);
    if (!ended) throw new OrcaError('Cancelled before it started.');
    const { id, name, ledger, outcome } = ended;
    return {
      status: outcome.status === 'success' ? 'success' : 'error',
      message: `Child ${id} ended: ${outcome.status}. To answer it or follow up, delegate with agent "${name}".`,
      data: [reportOf(ledger), ...describeShared(caller, name)].join('\n'),
    };
  },
});
