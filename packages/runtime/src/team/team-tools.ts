// The nine tools with which DeepSeek trained its model to lead a team. Their names, arguments and results are its.
import { OrcaError } from '@orca/base';
import { FROM_ORCA, FROM_USER, isAtWork, isChildName, LEAD, type TeamMember, type TeamTask } from '@orca/protocol';
import { type Envelope, success, type Tool } from '@orca/tools';
import * as z from 'zod';
import { nameOf, sendKey } from '../ledger/teamwork.ts';
import { ACTIONS, createTask, findMember, findTask, updateTask, viewTask } from './board.ts';
import { checkLimit } from './limits.ts';
import { type Caller, defineMemberTool } from './tool.ts';

const UNOWNED = 'unowned';
const RESERVED = [LEAD, 'team-lead', FROM_USER, FROM_ORCA, UNOWNED];

const words = (max?: number): z.ZodString => (max ? z.string().max(max) : z.string()).min(1);
const taskId = z.string().max(100).describe('As in task-1.');
const blockedBy = z.array(z.string().max(100)).max(256).optional();
const writeScopes = z.array(z.string().max(1000)).max(100).optional();

function result(message: string, value: unknown): Envelope {
  return success(message, JSON.stringify(value));
}

function requireLead({ ledger }: Caller, what: string): void {
  if (nameOf(ledger) !== LEAD) throw new OrcaError(`Only the lead may ${what}. Ask it with send_message.`);
}

function viewMember({ name, status, description, context, role, reason }: TeamMember): object {
  return { name, role: 'teammate', status, description, context, agent: role, diagnostics: reason ? [reason] : [] };
}

/** Makes a change to the team, which is on the disk when this resolves. */
async function durably<Value>({ journal, team }: Caller, change: () => Value): Promise<Value> {
  // If the call were lost in a crash and its effect were not, the model would make it twice.
  if (journal !== team.lead.journal) await journal.flush(true);
  const value = change();
  await team.lead.journal.flush();
  // A second flush, so that a receiver waits only for the write, and not for the disk.
  await team.lead.journal.flush(true);
  return value;
}

function putOnBoard(caller: Caller, action: string, make: (by: string) => TeamTask): Promise<Envelope> {
  const { team } = caller;
  const by = nameOf(caller.ledger);
  return durably(caller, () => {
    const task = make(by);
    team.lead.record('team.task', { by, action, task });
    return result(`${task.id} is ${task.status}, at revision ${task.revision}.`, viewTask(team.snapshot, task));
  });
}

const spawnTeammate = defineMemberTool({
  name: 'spawn_teammate',
  summary: 'start a named teammate (lead only)',
  description:
    'Starts a lasting teammate that works beside you in the same folder, and returns at once. Use for a large part ' +
    'of the work that can go on in parallel, not for small steps. Its final answer comes to you as a message.',
  schema: z.strictObject({
    name: words(64).describe('Unique, in lower-kebab-case.'),
    description: words(200).describe('What it is responsible for, in a line.'),
    prompt: words().describe('Its first task, complete in itself.'),
    context: z
      .enum(['fresh', 'fork'])
      .optional()
      .describe('fork gives it your completed turns, not this one. Default: fresh.'),
  }),
  example: { name: 'api-tests', description: 'Tests the API', prompt: 'Write tests for src/api, in test/api.' },
  run(caller, { name: given, description, prompt, context = 'fresh' }) {
    requireLead(caller, 'spawn a teammate');
    const { team, roster, ledger } = caller;
    const { members, teammates } = team.snapshot;
    const name = given
      .trim()
      .toLowerCase()
      .replace(/[\s_]+/g, '-');
    if (!/^[a-z\d]+(?:-[a-z\d]+)*$/.test(name) || RESERVED.includes(name) || isChildName(name))
      throw new OrcaError(`A teammate cannot be named ${given}. Use lower-case words with hyphens, as in api-tests.`);
    if (members.has(name)) throw new OrcaError(`${name} is already in the team. Give it work with send_message.`);
    checkLimit(
      'teammates',
      teammates.length + 1,
      (limit) => `A team may have ${limit} teammates. Give the work to one of them with send_message.`,
    );
    team.checkMessage(name, prompt);
    // A fork is for sharing the lead's prefix, which a role would change.
    const role = context === 'fresh' ? roster.own.find((agent) => agent.name.toLowerCase() === name)?.name : undefined;
    const isEmptyFork = context === 'fork' && ledger.transcript.completed.length === 0;
    return durably(caller, () => {
      team.join({ name, description, context, role });
      team.send(LEAD, name, prompt, sendKey(caller.id, ledger));
      const caveat = isEmptyFork ? ' You have no completed turn, so it knows only its prompt.' : '';
      return result(`Started ${name}.${caveat}`, { member: viewMember(members.get(name) as TeamMember) });
    });
  },
});

const sendMessage = defineMemberTool({
  name: 'send_message',
  summary: 'write to the lead or a teammate',
  description:
    'A member at work reads it at its next step, and an idle one starts a turn. It is never lost, so do not send it ' +
    'twice. Use for a task, a question or a finding, not to acknowledge or to thank.',
  schema: z.strictObject({
    target: words(100).describe("A teammate's name, or lead."),
    message: words().describe('Complete in itself, up to 64 KiB.'),
  }),
  example: { target: 'lead', message: 'parse() now throws on empty input. Callers in src/cli must catch it.' },
  run: (caller, { target, message }) =>
    durably(caller, () => {
      const { id, to } = caller.team.send(nameOf(caller.ledger), target, message, sendKey(caller.id, caller.ledger));
      return result(`Sent to ${to}.`, { messageId: id, status: 'accepted' });
    }),
});

const listAgents = defineMemberTool({
  name: 'list_agents',
  summary: "list the team's members",
  description: "Gives each member's name, role and status. Use to see who is at work, not to poll: wait_agent waits.",
  schema: z.strictObject({}),
  example: {},
  run({ team, ledger }) {
    const lead = { name: LEAD, role: 'lead', status: 'running', diagnostics: [] };
    return result(`You are ${nameOf(ledger)}.`, [lead, ...team.snapshot.teammates.map(viewMember)]);
  },
});

const waitAgent = defineMemberTool({
  name: 'wait_agent',
  summary: 'wait for a message or a change in the team',
  description:
    "Returns at your next message, or the next change of a member's status or of the board. Use when you need " +
    "another's work to go on. It does not wake anyone, and returns at once if nobody else is at work.",
  schema: z.strictObject({
    timeout_ms: z
      .int()
      .min(10_000)
      .max(3_600_000)
      .optional()
      .describe('Milliseconds, 10000 to 3600000. Default: 30000.'),
  }),
  example: { timeout_ms: 600_000 },
  async run({ team, ledger }, { timeout_ms = 30_000 }, { signal }) {
    const why = await team.wait(ledger, signal, timeout_ms);
    signal.throwIfAborted();
    const name = nameOf(ledger);
    const { teammates } = team.snapshot;
    const others = teammates.filter((member) => isAtWork(member) && member.name !== name).map((member) => member.name);
    const atWork = others.length > 0 ? `At work: ${others.join(', ')}.` : 'No other teammate is at work.';
    if (why === 'timeout') return result(`Nothing has happened. ${atWork}`, { timedOut: true });
    if (why !== 'stalled')
      return result(why === 'mail' ? 'A message follows.' : `The team has moved on. ${atWork}`, { timedOut: false });
    const waiting = others.length + (name === LEAD ? 1 : 2);
    const message = waiting > 1 ? 'Everyone is waiting, so nothing can happen.' : 'Nobody else is at work.';
    team.raise(name, { guard: 'everyoneWaiting', numbers: { waiting }, message: `${message} The wait was ended.` });
    const advice = 'Send a message to whoever should act, do the work yourself, or give your answer.';
    return result(message, { timedOut: false, noProgress: { reason: 'no-active-peer', message: advice } });
  },
});

const interruptAgent = defineMemberTool({
  name: 'interrupt_agent',
  summary: "end a teammate's turn (lead only)",
  description:
    'Ends what a teammate is doing now. It keeps its history, tasks and unread messages. Use when its work is wrong ' +
    'or no longer needed, not to correct a detail: send_message does that.',
  schema: z.strictObject({ target: words(100).describe("A teammate's name.") }),
  example: { target: 'api-tests' },
  async run(caller, { target }) {
    requireLead(caller, 'interrupt a teammate');
    const { team } = caller;
    const name = findMember(team.snapshot, target);
    const previousStatus = team.snapshot.members.get(name)?.status;
    if (!previousStatus) throw new OrcaError('You are the lead. Name a teammate.');
    await team.interrupt(name);
    return result(`${name} is not at work now.`, { previousStatus });
  },
});

const taskCreate = defineMemberTool({
  name: 'team_task_create',
  summary: "add a task to the team's board",
  description:
    'Adds a pending task with no owner. Use to divide and order work among members, not for your own steps. It wakes ' +
    'nobody: send_message does.',
  schema: z.strictObject({
    subject: words(200).describe('A title, up to 200 characters.'),
    description: words(16_384).describe('What to do, and how to tell that it is done.'),
    blocked_by: blockedBy.describe('Ids of the tasks that must be completed first. Default: none.'),
    write_scopes: writeScopes.describe('Path prefixes that it will change. Only advice. Default: none.'),
  }),
  example: { subject: 'Test the API', description: 'Cover every route.', write_scopes: ['test/api'] },
  run: (caller, fields) => putOnBoard(caller, 'create', () => createTask(caller.team.snapshot, fields)),
});

const taskList = defineMemberTool({
  name: 'team_task_list',
  summary: "list the board's tasks",
  description:
    'Gives tasks with their revision, owner, blockers, readiness and overlapping scopes. Use to find work, not to poll.',
  schema: z.strictObject({
    status: z.enum(['pending', 'in_progress', 'completed']).optional().describe('Default: any.'),
    owner: z.string().max(100).optional().describe("A member's name, or unowned. Default: any."),
    ready: z.boolean().optional().describe('Whether it can be claimed now. Default: either.'),
    cursor: z.int().min(0).optional().describe('How many to skip: the last nextCursor. Default: 0.'),
    limit: z.int().min(1).max(100).optional().describe('1 to 100. Default: 50.'),
  }),
  example: { ready: true },
  run({ team: { snapshot } }, { status, owner, ready, cursor = 0, limit = 50 }, { maxBytes }) {
    const wanted = owner && owner !== UNOWNED ? findMember(snapshot, owner) : owner;
    const found = [...snapshot.tasks.values()].filter(
      (task) =>
        (!status || task.status === status) &&
        (!wanted || (task.owner ?? UNOWNED) === wanted) &&
        (ready === undefined || snapshot.isReady(task) === ready),
    );
    // A page ends early rather than be cut, which would break its JSON.
    let room = maxBytes - 50;
    const tasks = found
      .slice(cursor, cursor + limit)
      .map((task) => viewTask(snapshot, task))
      .filter((view, at) => (room -= Buffer.byteLength(JSON.stringify(view)) + 1) >= 0 || at === 0);
    const next = cursor + tasks.length;
    return result(`${tasks.length} of ${found.length}.`, { tasks, nextCursor: next < found.length ? next : undefined });
  },
});

const taskGet = defineMemberTool({
  name: 'team_task_get',
  summary: 'read one task',
  description: 'Gives one task as it stands. Use for its revision before you change it, not after your own change.',
  schema: z.strictObject({ task_id: taskId }),
  example: { task_id: 'task-1' },
  run({ team: { snapshot } }, { task_id }) {
    const task = findTask(snapshot, task_id);
    return result(`${task.id} is ${task.status}.`, viewTask(snapshot, task));
  },
});

const taskUpdate = defineMemberTool({
  name: 'team_task_update',
  summary: 'claim, complete or change a task',
  description:
    'Use to claim a ready task before you work on it, and to complete it when it is done. Only its owner and the ' +
    'lead may change it, and only the lead may reassign. A revision that is not the latest is refused.',
  schema: z.strictObject({
    task_id: taskId,
    expected_revision: z.int().describe('The revision that you last saw.'),
    action: z.enum(ACTIONS).describe('What to do.'),
    subject: z.string().max(200).optional().describe('For edit. Default: as it is.'),
    description: z.string().max(16_384).optional().describe('For edit. Default: as it is.'),
    blocked_by: blockedBy.describe('For set_dependencies: the whole list.'),
    write_scopes: writeScopes.describe('For edit: the whole list. Default: as it is.'),
    owner: z.string().max(100).optional().describe("For reassign: a member's name. Default: nobody."),
  }),
  example: { task_id: 'task-1', expected_revision: 1, action: 'claim' },
  run: (caller, update) => putOnBoard(caller, update.action, (by) => updateTask(caller.team.snapshot, by, update)),
});

export const teamTools: Tool[] = [
  spawnTeammate,
  sendMessage,
  listAgents,
  waitAgent,
  interruptAgent,
  taskCreate,
  taskList,
  taskGet,
  taskUpdate,
];
