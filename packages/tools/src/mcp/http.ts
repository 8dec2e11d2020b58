import {
  type FetchLike,
  INTERNAL_ERROR,
  InsufficientScopeError,
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { isThisMachine, proxyFor, socksLogin } from '@orca/base';
import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit } from 'undici';
import { StoredLogin } from './oauth.ts';
import { hasOwnToken, MAX_MESSAGE_BYTES, type Target } from './target.ts';
import { within } from './wait.ts';

const FAREWELL_MS = 1000;

/** Node's own `fetch` ignores the session's proxy, and gives up after 300 seconds whatever the deadline. */
export function agentFor({ env, url = '' }: Target): Dispatcher {
  // A login may be on another host than the server, so the proxy is chosen for any host, and this one is excepted.
  const proxy = (scheme: string): string => proxyFor({ protocol: scheme, hostname: '' }, env) ?? '';
  const { hostname, protocol } = new URL(url);
  const bypass = env.no_proxy || env.NO_PROXY || '';
  return new EnvHttpProxyAgent({
    httpProxy: proxy('http:'),
    httpsProxy: proxy('https:'),
    noProxy: isThisMachine(hostname) && bypass !== '*' ? `${bypass},${hostname}` : bypass,
    proxyTunnel: false,
    ...socksLogin(proxy(protocol)),
  }).compose((dispatch) => (options, handler) => dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler));
}

export function fetchThrough(dispatcher: Dispatcher): FetchLike {
  return async (url, init) => {
    // The standing stream would bring only news that a session cannot use, and would keep Orca from exiting.
    const sent = new Headers(init?.headers);
    const opensStream = init?.method === 'GET' && sent.get('accept')?.includes('text/event-stream');
    if (opensStream && !sent.has('last-event-id')) return new Response(null, { status: 405 });
    const { body, status, statusText, headers } = await fetch(url, { ...(init as RequestInit), dispatcher });
    let size = 0;
    const capped = new TransformStream<Uint8Array, Uint8Array>({
      transform(bytes, stream) {
        size += bytes.length;
        if (size > MAX_MESSAGE_BYTES) throw new Error(`it sent a message of over ${MAX_MESSAGE_BYTES >> 20} MiB`);
        stream.enqueue(bytes);
      },
    });
    return new Response(body?.pipeThrough(capped) ?? null, { status, statusText, headers: [...headers] });
  };
}

/** Ties each request to its stream: a lost stream fails the request, and an answer or a cancel closes the stream. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #agent: Dispatcher;
  readonly #streams = new Map<unknown, AbortController>();
  readonly #login?: StoredLogin;
  #closing?: Promise<void>;

  constructor(target: Target) {
    const agent = agentFor(target);
    const send = fetchThrough(agent);
    const login = target.logins && !hasOwnToken(target) ? new StoredLogin(target, target.logins, send) : undefined;
    super(new URL(target.url ?? ''), { requestInit: { headers: target.headers }, fetch: send, authProvider: login });
    this.#login = login;
    this.#agent = agent;
    this.onmessage = (message) => {
      if ('method' in message) return;
      // A server may leave the stream open after its answer, which would keep Orca from exiting.
      this.#end(message.id);
    };
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.#end(message.params?.requestId);
      return super.send(message, { requestSignal: AbortSignal.timeout(FAREWELL_MS) });
    }
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const { id } = message;
    const stream = new AbortController();
    this.#streams.set(id, stream);
    // Since 2026-07-28, closing its stream is the only way to cancel a request.
    options?.requestSignal?.addEventListener('abort', () => this.#end(id), { once: true });
    const onRequestStreamEnd = (): void => {
      const error = { code: INTERNAL_ERROR, message: 'the connection was lost before it answered' };
      if (this.#streams.has(id)) this.onmessage?.({ jsonrpc: '2.0', id, error });
    };
    await super
      .send(message, { ...options, requestSignal: stream.signal, onRequestStreamEnd })
      .catch((error: unknown) => {
        this.#streams.delete(id);
        if (error instanceof InsufficientScopeError && this.#login) return this.#login.needs(error.requiredScope);
        throw error;
      });
  }

  #end(id: unknown): void {
    this.#streams.get(id)?.abort();
    this.#streams.delete(id);
  }

  override close(): Promise<void> {
    return (this.#closing ??= this.#stop());
  }

  async #stop(): Promise<void> {
    await within(FAREWELL_MS, this.terminateSession()).catch(() => {});
    await super.close();
    await this.#agent.destroy();
  }
}
