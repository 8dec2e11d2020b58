import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { shellQuote } from '@orca/base';
import { Refusal, systemCode } from '../refusal.ts';
import type { Launch, Location } from '../sandbox/sandbox.ts';

export interface Started {
  child: ChildProcess;
  group: number;
  /** Its stdout and stderr, in order. */
  stream: Socket;
  /** Where a command with a pipe lists the exit codes in its last one, as it ends. */
  stages?: Socket;
}

export interface Waiting {
  /** Undefined if the shell has ended meanwhile. */
  run(command: string): Started | undefined;
  dismiss(): void;
}

/** Becomes the shell that `spawnCommand` starts. It ends with its input, so it cannot outlive Orca. */
const WAIT = `next() { LC_ALL=C IFS= read -rd '' _orca || exit; }; next; [ "$_orca" ] || exec 3>&-; next; exec bash -c -- "$_orca" </dev/null`;
/** When memory runs out, Linux then kills a command before the daemon, which holds every session. */
const DIE_FIRST = 'echo 1000 >/proc/self/oom_score_adj';
const SEARCHES_PROCESSES = /\b(?:pkill|pgrep|ps)\s/;
/** Quoting can make a command four times as long, and Linux refuses an argument over 128 KiB. */
const MAX_REQUOTED_CHARS = 30_000;
const HAS_PIPE = /(?<!\|)\|(?!\|)/;
/** `npm test | tail` exits 0 whatever the tests did. This goes on the command's first line, to keep line numbers. */
const REPORT_STAGES = `exec 97>&3 3>&-; trap '{ echo "\${PIPESTATUS[*]}" >&97; } 2>/dev/null || :' EXIT; `;

/** What Node calls a pipe is a socket, and Linux cannot reopen one, so a script's `> /dev/stderr` would fail. */
async function openPipe(): Promise<{ reader: Socket; writer: number }> {
  const path = join(tmpdir(), `orca-pipe-${randomUUID()}`);
  await promisify(execFile)('mkfifo', ['-m', '600', path], { cwd: '/', env: { PATH: '/usr/bin:/bin' } });
  try {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const reader = new Socket({ fd, writable: false });
    return { reader, writer: openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY) };
  } finally {
    rmSync(path, { force: true });
  }
}

/** Goes before a program, to start it in a folder of a view. Entering one resets the working folder. */
export function enterFolder({ enter, cwd }: Pick<Location, 'enter' | 'cwd'>): string[] {
  return enter.length > 0 ? [...enter, '/bin/sh', '-c', 'cd -- "$0" && exec "$@"', cwd] : [];
}

function scriptOf(command: string): { piped: boolean; script: string } {
  const piped = HAS_PIPE.test(command);
  const script = piped ? REPORT_STAGES + command : command;
  if (!SEARCHES_PROCESSES.test(command) || command.length > MAX_REQUOTED_CHARS) return { piped, script };
  // `pkill -f app.js; node app.js` would find its own shell, whose arguments hold the whole command.
  return { piped, script: `ORCA_SCRIPT=${shellQuote(script)} exec bash -c 'eval "unset ORCA_SCRIPT; $ORCA_SCRIPT"'` };
}

export function spawnCommand(command: string, cwd: string, launch: Launch): Promise<Started> {
  const { piped, script } = scriptOf(command);
  return spawnBash(['-c', '--', script], cwd, launch, { input: false, stages: piped });
}

/** Does all of `spawnCommand` that needs no command. */
export async function spawnWaiting(cwd: string, launch: Launch): Promise<Waiting> {
  const started = await spawnBash(['--posix', '--norc', '-c', WAIT], cwd, launch, { input: true, stages: true });
  const { child, stream, stages } = started;
  const input = (child.stdin as Socket).on('error', () => {});
  return {
    run(command) {
      if (child.exitCode !== null || child.signalCode !== null || input.destroyed || stream.closed) return undefined;
      const { piped, script } = scriptOf(command);
      input.end(`${piped ? 'piped' : ''}\0${script}\0`);
      return started;
    },
    dismiss() {
      for (const socket of [input, stream, stages]) socket?.destroy();
    },
  };
}

/** The one place where a command becomes a process: its own session, no terminal, one output pipe. */
async function spawnBash(
  args: string[],
  cwd: string,
  { prefix, env }: Launch,
  { input, stages }: Record<'input' | 'stages', boolean>,
): Promise<Started> {
  const argv = ['-c', `${DIE_FIRST}; exec "$@" 2>&1`, 'bash', ...prefix, 'bash', ...args];
  // This first shell runs outside the sandbox, so for a confined command it must not come from PATH.
  const [program, flags] = prefix.length > 0 ? ['/bin/sh', []] : ['bash', ['--posix']];
  // A full temporary folder must not stop the command that would clear it.
  const pipe = process.platform === 'linux' ? await openPipe().catch(() => undefined) : undefined;
  try {
    const child = spawn(program, [...flags, ...argv], {
      cwd,
      env,
      detached: true,
      stdio: [input ? 'pipe' : 'ignore', pipe?.writer ?? 'pipe', 'ignore', stages ? 'pipe' : 'ignore'],
    });
    if (child.pid === undefined) await once(child, 'spawn');
    const stream = pipe?.reader ?? (child.stdout as Socket);
    return { child, group: child.pid as number, stream, stages: stages ? (child.stdio[3] as Socket) : undefined };
  } catch (error) {
    pipe?.reader.destroy();
    if (systemCode(error) !== 'ENOENT') throw error;
    throw new Refusal(`Cannot start bash: ${cwd} is gone, or bash is not on PATH. Tell the user.`);
  } finally {
    if (pipe) closeSync(pipe.writer);
  }
}
