// What a session's confined commands share on Linux: a process space, and a network with nothing but loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import { Refusal } from '../refusal.ts';
import { SHARED_PROC } from './bubblewrap.ts';
import { namespaceCure } from './cure.ts';
import { orNothing, processStat } from './look.ts';
import { systemProgram } from './programs.ts';

/**
 * As process 1, it takes no signal from a command. It prints its id on the host, and has the kernel reap the orphans
 * that it adopts. It ends with its input, as when Orca dies, and the kernel then kills all that is left.
 */
const HOLD = 'read -r pid _ </proc/self/stat; echo $pid; trap "" CHLD; exec "$0"';
/** Process 1 cannot finish while the host leaves a zombie unreaped, as a container with no init does. */
const CLOSE_MS = 1000;

export interface Namespaces {
  /** The host's id for their first process. */
  pid: number;
  /** That process's group on the host. */
  group: number;
  /** nsenter's arguments for a command, with the private network or the host's. */
  join(network: boolean): string[];
  isEmpty(): boolean;
  /** How many processes have outlived their parents. */
  orphans(): number;
  isOpen(): boolean;
  close(): Promise<void>;
}

function joining(pid: number, ...namespaces: string[]): string[] {
  return ['--target', String(pid), '--user', ...namespaces, '--preserve-credentials', '--'];
}

/** nsenter's arguments for a program that needs only the network of the process `pid`. */
export function joinNetwork(pid: number): string[] {
  return joining(pid, '--net');
}

/** `enter` leads into a view. */
export async function openNamespaces(bwrap: string, path?: string, enter: string[] = []): Promise<Namespaces> {
  const holder = [systemProgram('bash', 'bash', path), '--norc', '-c', HOLD, systemProgram('cat', 'coreutils', path)];
  const unshare = ['--unshare-user', '--unshare-net', '--unshare-pid', '--as-pid-1'];
  const [program, ...args] = [...enter, bwrap, ...unshare, '--dev-bind', '/', '/', '--proc', SHARED_PROC];
  const child = spawn(program, [...args, ...holder], { cwd: '/', env: {}, detached: true });
  if (child.pid === undefined) await once(child, 'spawn');
  let errors = '';
  child.stderr.on('data', (chunk: Buffer) => (errors += chunk.toString()));
  child.stdin.on('error', () => {});
  const closed = new Promise<undefined>((resolve) => child.once('close', () => resolve(undefined)));
  const ready = await Promise.race([once(child.stdout, 'data'), closed]);
  if (!ready) throw new Refusal(`The sandbox cannot start (${errors.trim()}). ${namespaceCure()}`);
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])];
  for (const handle of handles) handle.unref();

  const pid = Number(String(ready[0]));
  const proc = `/proc/${pid}/root${SHARED_PROC}`;
  const others = (): number[] => (orNothing(() => readdirSync(proc)) ?? []).map(Number).filter((id) => id > 1);
  return {
    pid,
    group: child.pid as number,
    // With --no-fork, bwrap stays outside and only its child is inside, so `ps` and `pkill -f` never meet bwrap.
    join: (network) => joining(pid, '--mount', '--pid', '--no-fork', ...(network ? ['--net'] : [])),
    isEmpty: () => others().length === 0,
    orphans: () => others().filter((id) => processStat(id, proc)?.parent === 1).length,
    isOpen: () => child.exitCode === null && child.signalCode === null,
    async close() {
      for (const handle of handles) handle.ref();
      child.stdin.end();
      const giveUp = setTimeout(() => child.kill('SIGKILL'), CLOSE_MS);
      await closed;
      clearTimeout(giveUp);
    },
  };
}
