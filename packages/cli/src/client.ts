import { messageOf } from '@orca/base';
import { type Address, Client, type TaskAddress } from '@orca/fleet/client';
import { notify, warn } from './output/terminal.ts';

/** `removed` are the sessions whose removal had been cut short, and is now finished. */
export async function withClient<Value>(use: (client: Client, removed: string[]) => Promise<Value>): Promise<Value> {
  const client = new Client(process.env);
  client.events.on('warning', warn);
  try {
    const { notes, removed } = await client.work.recover();
    notes.forEach(warn);
    return await use(client, removed);
  } finally {
    client.close();
  }
}

/** `given` is an id, a unique prefix of one, or `last`. */
export function withSession<Value>(given: string, use: (client: Client, id: string) => Promise<Value>): Promise<Value> {
  return withClient(async (client) => use(client, await client.resolve(given)));
}

/** What `given` names: a task, as `BATCH/TASK`, or else a session, with the task that it belongs to. */
export async function findTarget(
  client: Client,
  given: string,
): Promise<{ id: string; task?: TaskAddress } | { id?: undefined; task: TaskAddress }> {
  const named = await client.namedTask(given);
  if (named && !named.proposal) return { task: named };
  const id = await client.resolve(given);
  return { id, task: await client.taskOf(id) };
}

/** One that fails does not stop the rest, unless it is `alone`. Resolves with the exit code. */
export async function forEach(
  addresses: Address[],
  alone: boolean,
  run: (address: Address) => Promise<void>,
): Promise<number> {
  let code = 0;
  for (const address of addresses) {
    await run(address).catch((error: unknown) => {
      if (alone) throw error;
      notify(`orca: ${address.id}: ${messageOf(error)}`);
      code = 1;
    });
  }
  return code;
}

export function nameOf({ kind, id }: Address): string {
  return `${kind === 'batch' ? 'Batch' : 'Session'} ${id}`;
}
