import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { enterSession } from '@orca/runtime';
import { serversOf } from '@orca/runtime/servers';
import { listed, messageOf, OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { withSession } from '../client.ts';
import { notify, warn } from '../output/terminal.ts';

export function shell(given: string, words: string[], options: { hostNetwork?: boolean }): Promise<number> {
  return withSession(given, async (client, id) => {
    const { pruned, batch } = (await client.summary(id)) ?? {};
    if (!pruned || !batch) return enter(client, id, words, options);
    // A task's copy is freed when it lands, so a fork stands in for it, and stays only if it was changed.
    const { id: fork } = await client.work.fork(id);
    try {
      return await enter(client, fork, words, options);
    } finally {
      await client.work.remove(fork).catch((error: unknown) => warn(messageOf(error)));
    }
  });
}

async function enter(
  { store }: Client,
  id: string,
  words: string[],
  options: { hostNetwork?: boolean },
): Promise<number> {
  const { prefix, cwd, env, close } = await enterSession(store, id, process.env);
  // The session's network leads nowhere else, so it is joined only when there is something in it to reach.
  const servers = options.hostNetwork ? undefined : serversOf(store.home, id, env);
  // As with ssh, one word is a command line.
  const command = words.length > 1 ? words : words.length ? ['bash', '-c', ...words] : [env.SHELL || 'bash'];
  if (words.length === 0) notify(`These are the files of session ${id}, with no sandbox. \`exit\` leaves.`, 'dim');
  if (servers) {
    const ports = listed(servers.ports.map((port) => `localhost:${port}`));
    notify(`This is the session's network, with ${ports} and nothing outside. --host-network keeps yours.`, 'dim');
  }
  // The terminal sends these to the command too, which decides what they mean.
  for (const signal of ['SIGINT', 'SIGQUIT']) process.on(signal, () => undefined);
  try {
    const [program = '', ...args] = [...prefix, ...(servers?.enter ?? []), ...command];
    const child = spawn(program, args, { cwd, env: { ...env, ORCA_SESSION: id }, stdio: 'inherit' });
    for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
    const [code, signal] = (await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? new OrcaError(`${program} was not found.`) : error;
    })) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  } finally {
    await close();
  }
}
