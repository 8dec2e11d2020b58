// One run of a server, from its handshake to its end. Whatever goes wrong leaves here as a `ServerError`.
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { clip } from '../text/clip.ts';
import type { Arguments, JsonSchema } from '../tool.ts';
import { withFreshHeaders } from './headers-command.ts';
import { ProcessTransport } from './stdio.ts';
import { hasOwnToken, hideSecrets, loginHint, LoginNeeded, type Target } from './target.ts';
import { Overdue, within } from './wait.ts';

const MAX_LISTED_TOOLS = 5000;
const PING_MS = 2000;
const IDENTITY = { name: 'orca', version: '1' };
const WITHOUT_HANDSHAKE = '2026-07-28';
/** How an HTTP server of that version may answer `initialize`. */
const NO_HANDSHAKE = new Set([400, 404]);

/** Looser than the client package's own schemas, by which one bad tool or block would spoil all the others. */
const page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
const callResult = z.object({
  content: z.array(z.unknown()).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});
export type CallResult = z.output<typeof callResult>;

/** `forgotten`: an HTTP server no longer knows this connection or its token, and so did not take the request. */
type Kind = 'overdue' | 'forgotten' | 'failed';

export class ServerError extends Refusal {
  readonly kind: Kind;

  constructor(kind: Kind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export class Connection {
  /** Settles with the handshake. */
  readonly ready: Promise<void>;
  /** False from the moment that it is known to be ending. */
  open = true;
  started = false;
  #client = new Client(IDENTITY);
  readonly #target: Target;
  #transport?: Transport;

  constructor(target: Target, cwd: string) {
    this.#target = target;
    this.ready = within(target.start_timeout_seconds * 1000, this.#connect(cwd)).catch((error: unknown) => {
      void this.close();
      throw this.#explain(error, 'start_timeout_seconds');
    });
  }

  /** The handshake is tried first: an older server may hang or exit at any other opening, and a newer one refuses it. */
  async #connect(cwd: string): Promise<void> {
    try {
      await this.#open(cwd);
    } catch (error) {
      const refused =
        error instanceof ProtocolError || (error instanceof SdkHttpError && NO_HANDSHAKE.has(error.status));
      if (!refused) throw error;
      await this.#transport?.close();
      this.#client = new Client(IDENTITY, { versionNegotiation: { mode: { pin: WITHOUT_HANDSHAKE } } });
      await this.#open(cwd).catch((later: unknown) => {
        throw later instanceof LoginNeeded ? later : error;
      });
    }
    this.#client.onclose = () => (this.open = false);
    this.started = true;
  }

  async #open(cwd: string): Promise<void> {
    const target = await withFreshHeaders(this.#target, cwd);
    const http = target.url === undefined ? undefined : await import('./http.ts');
    if (!this.open) throw new Error('it was stopped');
    this.#transport = http ? new http.HttpTransport(target) : new ProcessTransport(target, cwd);
    await this.#client.connect(this.#transport, { timeout: target.start_timeout_seconds * 1000 });
  }

  async list(): Promise<unknown[]> {
    const deadline = Date.now() + this.#target.start_timeout_seconds * 1000;
    await this.ready;
    if (!this.#client.getServerCapabilities()?.tools) return [];
    let tools: unknown[] = [];
    const followed = new Set<string>();
    try {
      for (let cursor: string | undefined; ; ) {
        const timeout = Math.max(1, deadline - Date.now());
        const next = await this.#client.request({ method: 'tools/list', params: { cursor } }, page, { timeout });
        tools = tools.concat(next.tools);
        if (Math.max(tools.length, followed.size) > MAX_LISTED_TOOLS)
          throw new Error(`it lists over ${MAX_LISTED_TOOLS} tools or pages`);
        if (!next.nextCursor || followed.has(next.nextCursor)) return tools;
        cursor = next.nextCursor;
        followed.add(cursor);
      }
    } catch (error) {
      throw this.#explain(error, 'start_timeout_seconds');
    }
  }

  async call(name: string, args: Arguments, signal: AbortSignal, parameters?: JsonSchema): Promise<CallResult> {
    const options = { signal, timeout: this.#target.call_timeout_seconds * 1000 };
    try {
      if (this.#client.getProtocolEra() === 'modern') {
        // The schema says which arguments must be repeated as HTTP headers.
        const toolDefinition = { name, inputSchema: { ...parameters, type: 'object' as const } };
        return await this.#client.callTool({ name, arguments: args }, { ...options, toolDefinition });
      }
      return await this.#client.request(
        { method: 'tools/call', params: { name, arguments: args } },
        callResult,
        options,
      );
    } catch (error) {
      signal.throwIfAborted();
      throw this.#explain(error, 'call_timeout_seconds');
    }
  }

  /** Any answer to a ping counts, even an error. */
  responds(): Promise<boolean> {
    const options = { timeout: PING_MS };
    const modern = this.#client.getProtocolEra() === 'modern';
    return (modern ? this.#client.discover(options) : this.#client.ping(options)).then(
      () => true,
      (error: unknown) => !isOverdue(error),
    );
  }

  async close(): Promise<void> {
    this.open = false;
    await this.#transport?.close();
  }

  #explain(error: unknown, deadline: 'start_timeout_seconds' | 'call_timeout_seconds'): ServerError {
    const local = this.#transport instanceof ProcessTransport ? this.#transport : undefined;
    const words = local?.lastWords ? ` Its last output: ${local.lastWords}` : '';
    if (local?.fate) return new ServerError('failed', `${local.fate}.${words}`);
    if (isOverdue(error)) {
      return new ServerError('overdue', `it did not answer within ${this.#target[deadline]} s (${deadline}).${words}`);
    }
    const status = error instanceof SdkHttpError ? error.status : undefined;
    const detail = clip(hideSecrets(describe(error), this.#target), 1000)
      .replace(/\s+/g, ' ')
      .replace(/[. ]+$/, '');
    // The protocol says 404 for a session that has expired, and many servers say 400.
    const expired = (status === 404 || status === 400) && this.#transport?.sessionId !== undefined;
    const refused = status === 401 || status === 403;
    const canRenew = Boolean(this.#target.headers_command);
    const cure = canRenew || hasOwnToken(this.#target) ? 'Check the token in its headers' : loginHint(this.#target);
    const forgotten = expired || (refused && canRenew && this.started);
    return new ServerError(forgotten ? 'forgotten' : 'failed', `${detail}.${refused ? ` ${cure}.` : ''}`);
  }
}

function isOverdue(error: unknown): boolean {
  return error instanceof Overdue || (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout);
}

export function describe(error: unknown): string {
  if (error instanceof SdkHttpError)
    return `HTTP ${error.status}: ${error.message.replace('Error POSTing to endpoint: ', '')}`;
  if (!(error instanceof Error)) return String(error);
  if (error.cause) return `${error.message}: ${describe(error.cause)}`;
  return error.message || ('code' in error ? String(error.code) : error.name);
}
