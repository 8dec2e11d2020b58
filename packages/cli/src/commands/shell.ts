import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { enterSession } from '@orca/runtime';
import { OrcaError } from '@orca/base';
import { withSession } from '../client.ts';
import { notify } from '../output/terminal.ts';

export function shell(given: string, words: string[]): Promise<number> {
  return withSession(given, async ({ store }, id) => {
    const { prefix, cwd, env, close } = await enterSession(store, id, process.env);
    // As with ssh, one word is a command line.
    const command = words.length > 1 ? words : words.length ? ['bash', '-c', ...words] : [env.SHELL || 'bash'];
    if (words.length === 0) notify(`These are the files of session ${id}, with no sandbox. \`exit\` leaves.`, 'dim');
    // The terminal sends these to the command too, which decides what they mean.
    for (const signal of ['SIGINT', 'SIGQUIT']) process.on(signal, () => undefined);
    try {
      const [program = '', ...args] = [...prefix, ...command];
      const child = spawn(program, args, { cwd, env: { ...env, ORCA_SESSION: id }, stdio: 'inherit' });
      for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
      const [code, signal] = (await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
        throw error.code === 'ENOENT' ? new OrcaError(`${program} was not found.`) : error;
      })) as [number | null, NodeJS.Signals];
      return code ?? 128 + constants.signals[signal];
    } finally {
      await close();
    }
  });
}
