import { StringDecoder } from 'node:string_decoder';
import type { MaskStream } from '../masks.ts';
import type { Confinement } from '../sandbox/boundary.ts';
import { type Output, plainText } from './output.ts';
import type { Started } from './spawn.ts';

/** How long a child that outlives the command may hold its pipe before the call returns. */
const DRAIN_MS = 100;
const MAX_LIVE_BYTES = 1024 * 1024;
export const MAX_AWAITED_CHARS = 500;

export type Wake = 'ended' | 'timeout' | 'cancelled' | 'printed';

export interface WaitOptions {
  signal?: AbortSignal;
  timeoutSeconds: number;
  /** Gets plain text as it arrives, up to 1 MiB. */
  onOutput?: (text: string) => void;
  /** Wakes once the unread output holds any of these, in any letter case. */
  until?: string[];
}

interface JobOptions {
  command: string;
  confinement: Confinement;
  output: Output;
  /** Secrets go before the output is cut, shown or logged. */
  masks?: MaskStream;
  reap: () => Promise<void>;
  /** Runs once the shell has exited, before anyone is told. */
  settle: () => Promise<void>;
}

let closedPort: InstanceType<typeof MessageChannel>['port1'] | undefined;

/** The collector lets tens of megabytes of read buffers pile up. One sent to a closed port is freed at once. */
function free(chunk: Buffer): void {
  // A smaller chunk may share its memory with others.
  if (chunk.length <= Buffer.poolSize || chunk.length !== chunk.buffer.byteLength) return;
  if (!closedPort) (closedPort = new MessageChannel().port1).close();
  closedPort.postMessage(null, [chunk.buffer as ArrayBuffer]);
}

/** With a character for each byte, so that output in any encoding keeps its bytes. */
function masked(chunk: Buffer, masks: MaskStream): Buffer {
  const text = chunk.toString('latin1');
  const shown = masks.push(text);
  return shown === text ? chunk : Buffer.from(shown, 'latin1');
}

/** Takes output piece by piece. A text may be split between two pieces, or by escape sequences. */
function watchFor(texts: string[]): (piece: string) => boolean {
  const wanted = texts.map((text) => text.toLowerCase());
  let tail = '';
  return (piece) => {
    const plain = plainText(tail + piece).toLowerCase();
    tail = (tail + piece).slice(-MAX_AWAITED_CHARS * 4);
    return wanted.some((text) => plain.includes(text));
  };
}

/** One command, from its start until its shell has exited. */
export class Job {
  readonly command: string;
  readonly confinement: Confinement;
  readonly output: Output;
  readonly ended: Promise<void>;
  /** Undefined while it runs. Null: a signal ended it, or it was stopped. */
  code: number | null | undefined;
  killedBy?: string;
  /** The exit codes in its last pipe, if it ended with one. */
  stages?: number[];
  readonly #reap: () => Promise<void>;
  readonly #waiters = new Set<{ wake(reason: Wake): void; show(chunk: Buffer): void }>();
  readonly #handles: ({ unref(): unknown } | undefined)[];
  #stopping?: Promise<void>;

  constructor({ child, stream, stages }: Started, { command, confinement, output, masks, reap, settle }: JobOptions) {
    this.confinement = confinement;
    this.command = command;
    this.output = output;
    this.#reap = reap;
    this.#handles = [child, stages];
    const pass = (bytes: Buffer): void => {
      output.add(bytes);
      for (const waiter of this.#waiters) waiter.show(bytes);
    };
    // Reading goes on after the end, so that a child left in the background never blocks on a full pipe.
    stream.on('data', (chunk: Buffer) => {
      if (this.code === undefined) pass(masks ? masked(chunk, masks) : chunk);
      free(chunk);
    });
    stages?.once('data', (line: Buffer) => {
      const codes = /^\d{1,3}(?: \d{1,3}){1,200}(?=\n)/.exec(line.toString())?.[0];
      this.stages = codes?.split(' ').map(Number);
    });
    this.ended = new Promise<void>((resolve) => {
      child.once('exit', () => {
        if (stream.closed) return void setImmediate(resolve);
        // The immediate lets a busy event loop read what is already in the pipe.
        const drain = setTimeout(() => setImmediate(resolve), DRAIN_MS);
        stream.once('close', () => resolve(clearTimeout(drain)));
      });
    }).then(async () => {
      const rest = masks?.end();
      if (rest) pass(Buffer.from(rest, 'latin1'));
      await settle();
      stages?.destroy();
      if (!stream.destroyed) stream.unref();
      this.code = this.#stopping ? null : child.exitCode;
      this.killedBy = child.signalCode ?? undefined;
      for (const waiter of this.#waiters) waiter.wake('ended');
    });
  }

  /** Leaves the command running, whatever the reason for waking. */
  wait({ signal, timeoutSeconds, onOutput, until }: WaitOptions): Promise<Wake> {
    if (this.code !== undefined) return Promise.resolve('ended');
    if (signal?.aborted) return Promise.resolve('cancelled');
    const printed = until && watchFor(until);
    if (printed?.(this.output.peek())) return Promise.resolve('printed');
    return new Promise((resolve) => {
      const decoder = new StringDecoder();
      let shown = 0;
      const waiter = {
        wake: (reason: Wake): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', cancel);
          this.#waiters.delete(waiter);
          resolve(reason);
        },
        show(chunk: Buffer): void {
          if (shown >= MAX_LIVE_BYTES && !printed) return;
          const text = decoder.write(chunk);
          if (shown < MAX_LIVE_BYTES) onOutput?.(plainText(text));
          shown += chunk.length;
          if (printed?.(text)) waiter.wake('printed');
        },
      };
      const cancel = (): void => waiter.wake('cancelled');
      // Node fires a longer timer at once.
      const timer = setTimeout(() => waiter.wake('timeout'), Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
      signal?.addEventListener('abort', cancel);
      this.#waiters.add(waiter);
    });
  }

  /** Lets this process exit while the command runs on. */
  disown(): void {
    for (const handle of this.#handles) handle?.unref();
  }

  /** Ends the command and everything it started, and waits for them. */
  async stop(): Promise<void> {
    await (this.#stopping ??= this.#reap());
    await this.ended;
  }
}
