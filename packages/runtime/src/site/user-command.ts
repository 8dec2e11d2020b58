import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '@orca/base';
import type { Payload } from '@orca/protocol';
import { joinEnds, plainText, signalGroup } from '@orca/tools';
import type { SessionStore } from '../journal/session-store.ts';
import { enterSession, type SessionEntry } from './enter.ts';

interface UserCommandOptions {
  store: SessionStore;
  /** It runs where this session's commands do. With no session, in `cwd`. */
  id?: string;
  cwd: string;
  env: Environment;
  signal: AbortSignal;
  /** Gets the end of the output so far. */
  onOutput(output: string): void;
}

const MAX_OUTPUT_BYTES = 50_000;
/** A process that it left in the background may hold the pipes open for good. */
const DRAIN_MS = 200;

/** Runs a command that the user typed: in the caller's process tree, with no sandbox, no terminal and no input. */
export async function runUserCommand(command: string, options: UserCommandOptions): Promise<Payload<'user.command'>> {
  const { id, signal } = options;
  const here: SessionEntry = { prefix: [], cwd: options.cwd, env: options.env, close: async () => undefined };
  const entry = id ? await enterSession(options.store, id, options.env) : here;
  let [head, tail, bytes] = ['', '', 0];
  try {
    if (signal.aborted) return { command, exit_code: null, output: '' };
    const [program, ...args] = [...entry.prefix, 'bash', '-c', `exec 2>&1\n${command}`];
    const { cwd, env } = entry;
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    const closed = new Promise((resolve) => child.once('close', resolve));
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        bytes += Buffer.byteLength(text);
        if (head.length < MAX_OUTPUT_BYTES) head += text;
        tail = (tail + text).slice(-MAX_OUTPUT_BYTES);
        options.onOutput(plainText(tail));
      });
    }
    const stop = (): void => {
      if (child.pid) signalGroup(child.pid, 'SIGKILL');
    };
    signal.addEventListener('abort', stop);
    const exited = once(child, 'exit').finally(() => signal.removeEventListener('abort', stop));
    const [code] = (await exited) as [number | null];
    await Promise.race([closed, sleep(DRAIN_MS)]);
    child.stdout.destroy();
    child.stderr.destroy();
    const output = bytes > MAX_OUTPUT_BYTES ? joinEnds(head, tail, bytes, MAX_OUTPUT_BYTES) : head;
    return { command, exit_code: code, output: plainText(output) };
  } finally {
    await entry.close();
  }
}
