// Commands that send a message to a session or a batch. Each returns once the journal holds it.
import { OrcaError } from '@orca/base';
import { type Address, type Client, markReported, markUnreported, type TaskAddress } from '@orca/fleet/client';
import {
  type Command,
  type Flags,
  isBusy,
  isEndpointHold,
  isUnfinished,
  type Reply,
  type Sender,
  SHUT_DOWN,
  type Summary,
} from '@orca/protocol';
import { findTarget, forEach, withClient } from '../client.ts';
import { readPrompt } from '../input.ts';
import { flagsOf, type SessionOptions } from '../options.ts';
import { notify, say } from '../output/terminal.ts';
import { addressOf } from '../task-address.ts';

/** Sends a message that sets the actor to work, and marks it for the next bare `orca wait` to report. */
export async function setGoing<Sent extends Command>(
  client: Client,
  id: string,
  command: Sent,
  sender?: Sender,
): Promise<Reply<Sent>> {
  const reply = await client.tell(id, command, sender);
  await markUnreported(client.home, id);
  return reply;
}

export async function send(given: string, words: string[], options: SessionOptions & { to?: string }): Promise<void> {
  const text = await readPrompt(words);
  await withClient(async (client) => {
    const { id, task } = options.to ? { id: await client.resolve(given) } : await findTarget(client, given);
    // The session of a task that has landed has no files left, so its batch goes on with the conversation.
    if (id === undefined) return sendToTask(client, task, text, flagsOf(options));
    if (task && (await client.summary(id))?.pruned) return sendToTask(client, task, text, flagsOf(options));
    const before = await client.summary(id);
    const flags = flagsOf(options);
    if (options.to && options.goal) throw new OrcaError('A goal is for the lead. Leave out --to or --goal.');
    if (options.to) return setGoing(client, id, { type: 'send_to', to: options.to, text, flags });
    await client.tell(id, { type: 'send', text, flags, goal: options.goal });
    await markUnreported(client.home, before?.parent_id ?? id);
    if (before?.approval?.kind === 'approval' && isBusy(before))
      notify(`That is queued, and does not answer the open request: orca approve ${id}, or orca deny ${id} REASON`);
  });
}

async function sendToTask(client: Client, { batch, task }: TaskAddress, text: string, flags?: Flags): Promise<void> {
  await setGoing(client, batch, { type: 'send', task: task.name, text, flags });
  notify(`${task.name} has your message, and its work lands through the queue. Next: orca wait ${batch}`, 'dim');
}

async function dropTask(client: Client, address: TaskAddress): Promise<void> {
  const { batch, task } = address;
  await setGoing(client, batch, { type: 'drop', task: task.name });
  await client.batches.waitForTask(batch, task.name);
  if (task.commit) notify(`Dropped the change to ${task.name}. What had landed stays.`);
  else notify(`Dropped ${task.name}. To put it back: orca resume ${addressOf(address)}`);
}

export function resume(
  given: string[],
  { all, maxBatchCostUsd, ...options }: SessionOptions & { all?: boolean; maxBatchCostUsd?: number },
): Promise<number> {
  if (Boolean(all) === given.length > 0) throw new OrcaError('Name the sessions to resume, or pass --all.');
  const flags = flagsOf(options);
  const changesNothing = Object.values(flags).every((value) => value === undefined);
  return withClient(async (client) => {
    const named = await Promise.all(given.map((each) => client.namedTask(each)));
    const others = given.filter((_, at) => !named[at] || named[at].proposal);
    const addresses = await (all
      ? stoppedShort(client)
      : client.findAll(others, { only: maxBatchCostUsd ? 'batch' : undefined }));
    if (all && addresses.length === 0) notify('No task has stopped short.');
    for (const { batch, task } of named.filter((each) => each !== undefined))
      await setGoing(client, batch, { type: 'resume', task: task.name, flags, max_cost_usd: maxBatchCostUsd });
    return forEach(addresses, given.length === 1, async ({ id, kind }) => {
      // After a crash people resume everything, and a task that is done would only be paid for again.
      const done = (await (kind === 'batch' ? client.batches : client).summary(id))?.status === 'success';
      if (done && kind === 'batch') return notify(`Batch ${id} has nothing left to land.`);
      if (done && changesNothing)
        return notify(`Session ${id} has finished its task. Give it another with \`orca send ${id} TEXT\`.`);
      await setGoing(client, id, { type: 'resume', flags, max_cost_usd: maxBatchCostUsd });
      if (all) say(id);
    });
  });
}

/** What `resume --all` resumes, oldest first. A session that waits for an answer is left out: it would ask again. */
async function stoppedShort(client: Client): Promise<Address[]> {
  const [{ sessions }, { batches }] = await Promise.all([client.list(), client.batches.list()]);
  const won = racesWon(sessions);
  return [
    ...batches.filter(({ status }) => status === 'blocked').map(({ id }): Address => ({ id, kind: 'batch' })),
    ...sessions
      .filter(
        ({ parent_id, batch, approval, merged, pruned, race }) =>
          !(parent_id || batch || approval || merged || pruned || (race && won.has(race))),
      )
      .filter(({ status, activity, hold }) => isUnfinished(status) || activity === SHUT_DOWN || isEndpointHold(hold))
      .map(({ id }): Address => ({ id, kind: 'session' })),
  ].reverse();
}

export function racesWon(sessions: Summary[]): Set<string | undefined> {
  return new Set(sessions.filter(({ status }) => status === 'success').map(({ race }) => race));
}

export function cancel(given: string): Promise<void> {
  return withClient(async (client) => {
    const named = await client.namedTask(given);
    if (named && !named.proposal) return dropTask(client, named);
    const { id, kind } = await client.find(given);
    if (!(await client.tell(id, { type: 'cancel' })))
      notify(kind === 'batch' ? `Batch ${id} had already finished.` : `Session ${id} was not in a turn.`);
    await markReported(client.home, id);
  });
}

export function approve(
  given: string,
  { always, request, task, followUps }: { always?: boolean; request?: string; task?: string[]; followUps?: boolean },
): Promise<void> {
  return withClient(async (client) => {
    const named = await client.namedTask(given);
    if (named?.proposal) return acceptProposals(client, named.batch, [named.proposal]);
    if (named?.task.state === 'held') return approveTasks(client, named.batch, [named.task.name]);
    const { id, kind } = await client.find(given, { only: task || followUps ? 'batch' : undefined });
    if (kind === 'batch') return (followUps ? acceptProposals : approveTasks)(client, id, task);
    const held = await heldTask(client, id);
    if (held) return approveTasks(client, held.batch, [held.task.name]);
    await setGoing(client, id, { type: 'answer', answer: { id: request, decision: always ? 'always' : 'once' } });
  });
}

/** The task that is held for this session's work, unless the session itself asks something. */
async function heldTask(client: Client, id: string): Promise<TaskAddress | undefined> {
  const found = (await client.summary(id))?.approval ? undefined : await client.taskOf(id);
  return found?.task.state === 'held' && found.task.session_id === id ? found : undefined;
}

async function acceptProposals(client: Client, id: string, proposals: string[] = []): Promise<void> {
  for (const name of await setGoing(client, id, { type: 'accept', proposals })) notify(`Added ${name}.`);
}

async function approveTasks(client: Client, id: string, names: string[] = []): Promise<void> {
  const { tasks } = await client.batches.summary(id);
  const asking = tasks.find(({ state, needs_user }) => state === 'running' && needs_user);
  if (asking && !tasks.some(({ state }) => state === 'held'))
    throw new OrcaError(`No task is held. A session's request takes its own id: orca approve ${asking.session_id}`);
  for (const name of await setGoing(client, id, { type: 'approve', tasks: names }))
    notify(`Approved ${name}: ${tasks.find((each) => each.name === name)?.activity ?? ''}`);
}

export function deny(given: string, reason: string[], { request }: { request?: string }): Promise<void> {
  const answer = { id: request, decision: 'deny', text: reason.join(' ') || undefined } as const;
  return withClient(async (client) => {
    const named = await client.namedTask(given);
    const held = named?.task.state === 'held' ? named : await heldTask(client, await client.resolve(given));
    if (!held) return setGoing(client, await client.resolve(given), { type: 'answer', answer });
    if (!answer.text) return dropTask(client, held);
    return sendToTask(
      client,
      held,
      `Your work was held for the user: ${held.task.activity}\n\nThey refused it: ${answer.text}`,
    );
  });
}
