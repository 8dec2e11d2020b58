import { proxyFor } from '@orca/base';
import type { Agent, IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { classifyNetworkError } from '../failures/classify.ts';
import { FailureError } from '../failures/failure.ts';
import type { Endpoint } from '../protocol.ts';
import { proxyDispatcher } from './proxy.ts';

interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
  signal: AbortSignal;
}

/** As much of a `Response` as the SDK and this package read. Making a real one loads all of Node's fetch. */
export interface Incoming {
  ok: boolean;
  status: number;
  headers: Map<string, string>;
  body: AsyncIterable<Buffer>;
  text(): Promise<string>;
}

type SdkRequest = Omit<Outgoing, 'headers'> & { headers: Iterable<[string, string]> };

interface RawResponse {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Buffer>;
}

// The longest reply, 393,216 tokens in a frame each, is about 120 MB on the wire.
const MAX_BODY_BYTES = 512 * 2 ** 20;
const MAX_ERROR_BYTES = 2 ** 20;
const KEPT_HEADERS = ['content-type', 'location', 'retry-after'];

const agents = new Map<string, Agent>();

/**
 * The SDK's `fetch`. Node's own gives up after 300 silent seconds, which DeepSeek's queue can exceed, and ignores
 * proxy variables. Rejects, as its body does, only with a `FailureError`.
 */
export function fetchFrom(endpoint: Endpoint): (url: string, request: SdkRequest) => Promise<Incoming> {
  return (url, { method, headers, body, signal }) =>
    transmit(endpoint, new URL(url), { method, headers: Object.fromEntries(headers), body, signal });
}

async function transmit(endpoint: Endpoint, url: URL, request: Outgoing): Promise<Incoming> {
  const proxy = proxyFor(url, endpoint.env);
  const explain = (error: unknown): FailureError => {
    if (error instanceof FailureError) return error;
    const failure = classifyNetworkError(error, endpoint, proxy !== undefined);
    return new FailureError(failure.kind, failure.message, failure);
  };

  async function* capped({ statusCode, body }: RawResponse): AsyncGenerator<Buffer> {
    let size = 0;
    try {
      for await (const bytes of body) {
        size += bytes.length;
        if (size > MAX_BODY_BYTES) throw tooLarge(`${MAX_BODY_BYTES / 2 ** 20} MiB`);
        yield bytes;
        if (statusCode >= 300 && size > MAX_ERROR_BYTES) return;
      }
    } catch (error) {
      throw explain(error);
    }
  }

  try {
    const incoming = await (proxy ? throughProxy(proxy, endpoint, url, request) : direct(url, request));
    const status = incoming.statusCode;
    const headers = new Map(
      KEPT_HEADERS.flatMap((name) => (incoming.headers[name] ? [[name, String(incoming.headers[name])]] : [])),
    );
    const body = capped(incoming);
    return { ok: status >= 200 && status < 300, status, headers, body, text: () => text(body) };
  } catch (error) {
    throw explain(error);
  }
}

export function tooLarge(limit: string): FailureError {
  const message = `The reply is larger than the limit of ${limit}, far more than a model writes. Check the base URL.`;
  return new FailureError('server', message, { retryable: false });
}

async function direct(url: URL, outgoing: Outgoing): Promise<RawResponse> {
  const { body, ...options } = outgoing;
  const http = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  // `timeout` closes only sockets that sit unused in the pool.
  const agent = agents.get(url.protocol) ?? new http.Agent({ keepAlive: true, maxFreeSockets: 2500, timeout: 55_000 });
  agents.set(url.protocol, agent);
  return new Promise((resolve, reject) => {
    let answered = false;
    const request = http.request(url, { ...options, agent }, (response) => {
      answered = true;
      resolve({ statusCode: response.statusCode ?? 0, headers: response.headers, body: response });
    });
    request.on('error', (error: NodeJS.ErrnoException) => {
      // llama.cpp closes a connection just after each stream, by when the next request may be on it.
      const stale = request.reusedSocket && !answered && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
      if (stale) resolve(direct(url, outgoing));
      else reject(error);
    });
    request.end(body);
  });
}

async function throughProxy(proxy: string, { env }: Endpoint, url: URL, request: Outgoing): Promise<RawResponse> {
  const dispatcher = await proxyDispatcher(proxy, env);
  const { signal } = request;
  signal.throwIfAborted();
  // undici does not notice an abort until the proxy has opened its tunnel.
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason), { once: true });
    dispatcher
      .request({ ...request, origin: url.origin, path: url.pathname + url.search, headersTimeout: 0, bodyTimeout: 0 })
      .then(resolve, reject);
  });
}
