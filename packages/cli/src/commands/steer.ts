// Commands that send a message to a session or a batch. Each returns once the journal holds it.
import { OrcaError } from '@orca/base';
import { type Address, type Client, markReported, markUnreported } from '@orca/fleet/client';
import {
  type Command,
  isBusy,
  isEndpointHold,
  isUnfinished,
  type Reply,
  SHUT_DOWN,
  type Summary,
} from '@orca/protocol';
import { forEach, withClient, withSession } from '../client.ts';
import { readPrompt } from '../input.ts';
import { flagsOf, type SessionOptions } from '../options.ts';
import { notify, say } from '../output/terminal.ts';

/** Sends a message that sets the actor to work, and marks it for the next bare `orca wait` to report. */
export async function setGoing<Sent extends Command>(client: Client, id: string, command: Sent): Promise<Reply<Sent>> {
  const reply = await client.tell(id, command);
  await markUnreported(client.home, id);
  return reply;
}

export async function send(given: string, words: string[], options: SessionOptions & { to?: string }): Promise<void> {
  const text = await readPrompt(words);
  await withSession(given, async (client, id) => {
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

export function resume(
  given: string[],
  { all, maxBatchCostUsd, ...options }: SessionOptions & { all?: boolean; maxBatchCostUsd?: number },
): Promise<number> {
  if (Boolean(all) === given.length > 0) throw new OrcaError('Name the sessions to resume, or pass --all.');
  const flags = flagsOf(options);
  const changesNothing = Object.values(flags).every((value) => value === undefined);
  return withClient(async (client) => {
    const addresses = await (all
      ? stoppedShort(client)
      : client.findAll(given, { only: maxBatchCostUsd ? 'batch' : undefined }));
    if (addresses.length === 0) notify('No task has stopped short.');
    return forEach(addresses, given.length === 1, async ({ id, kind }) => {
      // After a crash people resume everything, and a task that is done would only be paid for again.
      const done = (await (kind === 'batch' ? client.batches : client).summary(id))?.status === 'success';
      if (done && kind === 'batch') return notify(`Every task of batch ${id} has landed.`);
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
    const { id, kind } = await client.find(given);
    if (!(await client.tell(id, { type: 'cancel' })))
      notify(kind === 'batch' ? `Batch ${id} had already finished.` : `Session ${id} was not in a turn.`);
    await markReported(client.home, id);
  });
}

export function approve(
  given: string,
  { always, request, task }: { always?: boolean; request?: string; task?: string[] },
): Promise<void> {
  return withClient(async (client) => {
    const { id, kind } = await client.find(given, { only: task && 'batch' });
    if (kind === 'batch') return approveTasks(client, id, task);
    const session = await client.summary(id);
    const batch =
      session?.batch && !session.approval
        ? await client.batches.summary(session.batch).catch(() => undefined)
        : undefined;
    const held = batch?.tasks.find(({ session_id, state }) => session_id === id && state === 'held');
    if (batch && held) return approveTasks(client, batch.id, [held.name]);
    await setGoing(client, id, { type: 'answer', answer: { id: request, decision: always ? 'always' : 'once' } });
  });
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
  return withSession(given, (client, id) => setGoing(client, id, { type: 'answer', answer }));
}
