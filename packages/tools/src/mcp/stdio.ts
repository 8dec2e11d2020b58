import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { systemCode } from '../refusal.ts';
import { type Reaper, startReaper } from '../shell/reaper.ts';
import { hideSecrets, MAX_MESSAGE_BYTES, type Target } from './target.ts';
import { within } from './wait.ts';

const GRACE_MS = 250;
const KEPT_STDERR_CHARS = 16_000;

/**
 * A server as a child process. The client package's own transport inherits this process's environment, ends only
 * the first process (`npx`, and not the server under it), and misses an exit while a grandchild holds the pipes.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why it ended by itself. */
  fate?: string;
  readonly #target: Target;
  readonly #cwd: string;
  #reaper?: Promise<Reaper>;
  #child?: ChildProcessWithoutNullStreams;
  #drained?: Promise<unknown>;
  #closing?: Promise<void>;
  #stderr = '';

  constructor(target: Target, cwd: string) {
    this.#target = target;
    this.#cwd = cwd;
  }

  /** The end of what it wrote to stderr. */
  get lastWords(): string {
    const lines = hideSecrets(this.#stderr, this.#target).split('\n');
    // Stack frames would crowd out the error above them.
    return lines
      .filter((line) => !/^\s+at /.test(line))
      .join(' ')
      .replace(/\s+/g, ' ')
      .trim()
      .slice(-500);
  }

  async start(): Promise<void> {
    const { command = '', args, cwd = this.#cwd, env } = this.#target;
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new Error('its cwd is not a folder');
    const tag = `ORCA_MCP_${randomUUID().replaceAll('-', '')}`;
    const reaper = await (this.#reaper = startReaper(tag, env.PATH));
    if (this.#closing) throw new Error('it was stopped');
    const child = spawn(command, args, { cwd, env: { ...env, [tag]: '1' }, detached: true });
    if (child.pid === undefined) {
      const [error] = await once(child, 'error');
      if (systemCode(error) !== 'ENOENT') throw error;
      throw new Error(`${command} was not found${/\s/.test(command) ? '; its arguments belong in args' : ''}`);
    }
    reaper.watch([child.pid]);
    this.#child = child;
    this.#drained = new Promise((resolve) => child.once('close', resolve));

    // An idle server must not keep Orca running. A request does, by its deadline's timer.
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref().on('error', () => {});
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    child.stdout.on('data', (bytes: Buffer) => this.#read(buffer, bytes));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_CHARS);
    });
    child.once('exit', (code, signal) =>
      this.#end(signal ? `it was killed by ${signal}` : `it exited with code ${code}`),
    );
  }

  #read(buffer: ReadBuffer, bytes: Buffer): void {
    try {
      buffer.append(bytes);
    } catch {
      return this.#end(`it sent a message of over ${MAX_MESSAGE_BYTES >> 20} MiB, and was stopped`);
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // A line of JSON that is no message: many servers log to stdout.
      }
    }
  }

  #end(fate: string): void {
    if (!this.#closing) this.fate = fate;
    void this.close();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  /** Closes its input, as the protocol asks, and then ends whatever is left of it. */
  close(): Promise<void> {
    return (this.#closing ??= this.#stop());
  }

  async #stop(): Promise<void> {
    this.#child?.stdin.end();
    await within(GRACE_MS, Promise.resolve(this.#drained)).catch(() => {});
    this.onclose?.();
    await (await this.#reaper?.catch(() => undefined))?.reap();
    for (const pipe of this.#child?.stdio ?? []) pipe?.destroy();
  }
}
