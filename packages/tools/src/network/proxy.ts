import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { pipeline } from 'node:stream/promises';
import { type Environment, messageOf } from '@orca/base';
import { type Destination, destinationOf, entryFor, parseDestination, withoutBrackets } from './hosts.ts';
import { connectTo, findRoute, type NetworkPolicy } from './route.ts';

/** Both ends of each connection count. */
const MAX_SOCKETS = 2048;
const CONNECT_TIMEOUT_MS = 30_000;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;

class Forbidden extends Error {}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function credentials(upstream?: URL): IncomingHttpHeaders {
  if (!upstream?.username) return {};
  const pair = Buffer.from(unescape(`${upstream.username}:${upstream.password}`));
  return { 'proxy-authorization': `Basic ${pair.toString('base64')}` };
}

async function connectUpstream({ hostname, port, protocol }: URL): Promise<Socket> {
  const host = withoutBrackets(hostname);
  if (protocol !== 'https:')
    return connect({ host, port: Number(port || (protocol === 'http:' ? 80 : 1080)), allowHalfOpen: true });
  const servername = isIP(host) ? undefined : host;
  return (await import('node:tls')).connect({ host, servername, port: Number(port || 443) });
}

/** Asks the user's proxy, at the other end of `socket`, for a tunnel. */
async function tunnelThrough(socket: Socket, upstream: URL, { host, port }: Destination): Promise<void> {
  const path = `${host}:${port}`;
  const headers = { host: path, ...credentials(upstream) };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = (await once(asking, 'connect')) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) throw new Error(`the user's own proxy answered ${statusCode}`);
  socket.unshift(head);
}

/** Once a SOCKS proxy has agreed, `socket` is as good as one to the destination. */
async function socksThrough(socket: Socket, upstream: URL, { host, port }: Destination): Promise<void> {
  const { SocksClient } = (await import('socks')).default;
  const login = { userId: unescape(upstream.username), password: unescape(upstream.password) };
  await SocksClient.createConnection({
    command: 'connect',
    proxy: { type: 5, host: withoutBrackets(upstream.hostname), port: Number(upstream.port || 1080), ...login },
    destination: { host: withoutBrackets(host), port },
    existing_socket: socket,
  });
}

function join(a: Socket, b: Socket): void {
  a.pipe(b).pipe(a);
  a.once('error', () => b.destroy());
  b.once('error', () => a.destroy());
}

function explain(error: unknown): [status: number, text: string] {
  return error instanceof Forbidden
    ? [403, `Orca's sandbox refused ${error.message}.\n`]
    : [502, `Orca's proxy could not connect: ${messageOf(error)}.\n`];
}

/** An HTTP proxy that reaches only what its policy allows. It is handed its connections, and listens nowhere. */
export class HostProxy {
  readonly #sockets = new Set<Socket>();
  // An upload may take any time.
  readonly #http = createServer({ requestTimeout: 0, requireHostHeader: false });
  #closed = false;

  constructor(
    private readonly policy: NetworkPolicy,
    private readonly env: Environment,
  ) {
    this.#http.on('request', (incoming, response) => {
      this.#relay(incoming, response).catch((error: unknown) => {
        if (response.headersSent) return void response.destroy();
        const [status, text] = explain(error);
        response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(text);
      });
    });
    this.#http.on('connect', ({ url = '' }, client: Socket, head) => {
      this.#tunnel(url, client, head).catch((error: unknown) => {
        const [status, text] = explain(error);
        const reason = status === 403 ? 'Forbidden' : 'Bad Gateway';
        client
          .resume()
          .end(`HTTP/1.1 ${status} ${reason}\r\ncontent-length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
      });
    });
  }

  /** Serves a connection that speaks HTTP to the proxy. */
  serve(client: Socket): void {
    if (this.#hold(client)) this.#http.emit('connection', client);
  }

  /** Passes a connection on as plain TCP. */
  forward(client: Socket, destination: Destination): void {
    if (!this.#hold(client)) return;
    this.#open(client, 'https', destination).then(
      ({ socket }) => join(client, socket),
      () => client.destroy(),
    );
  }

  close(): void {
    this.#closed = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  #hold(socket: Socket): boolean {
    socket.on('error', () => {});
    if (this.#closed || this.#sockets.size >= MAX_SOCKETS) {
      socket.destroy();
      return false;
    }
    // A client may stop sending and still wait for its answer.
    socket.allowHalfOpen = true;
    this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    return true;
  }

  /** The connection ends with `owner`. */
  async #open(
    owner: Socket | ServerResponse,
    scheme: 'http' | 'https',
    destination: Destination,
  ): Promise<{ socket: Socket; upstream?: URL }> {
    const route = await findRoute(this.policy, this.env, scheme, destination);
    if ('refused' in route) {
      if (!this.#closed) this.policy.onRefused(route.refused);
      const why = route.refused.denied ? "is denied by the user's rules" : 'is not in [sandbox] network';
      throw new Forbidden(`${entryFor(destination)}: ${route.refused.host} ${why}`);
    }
    const upstream = 'upstream' in route ? route.upstream : undefined;
    const socket =
      'upstream' in route ? await connectUpstream(route.upstream) : connectTo(destination, route.addresses);
    if (!this.#hold(socket) || owner.destroyed) {
      socket.destroy();
      throw new Error('too many connections are open');
    }
    owner.once('close', () => socket.destroySoon());
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    } catch (error) {
      socket.destroy();
      throw error instanceof AggregateError ? error.errors[0] : error;
    }
    if (upstream?.protocol !== 'socks5:') return { socket, upstream };
    await socksThrough(socket, upstream, destination);
    return { socket };
  }

  async #tunnel(authority: string, client: Socket, head: Buffer): Promise<void> {
    const destination = parseDestination(authority);
    if (!destination?.port) throw new Forbidden('a tunnel that names no host and port');
    // Some clients tunnel plain HTTP too.
    const { socket, upstream } = await this.#open(client, destination.port === 80 ? 'http' : 'https', destination);
    if (upstream) await tunnelThrough(socket, upstream, destination);
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    socket.write(head);
    join(client, socket);
  }

  /** Each request is judged alone, since one connection may carry requests for several hosts. */
  async #relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(incoming.url ?? '');
    const destination = url?.protocol === 'http:' && destinationOf(url);
    if (!url || !destination) throw new Forbidden('a request that names no http:// address; HTTPS needs CONNECT');
    const { socket, upstream } = await this.#open(response, 'http', destination);
    const outgoing = request({
      method: incoming.method,
      path: (upstream ? url.origin : '') + url.pathname + url.search,
      headers: { ...endToEnd(incoming.headers), host: url.host, ...credentials(upstream) },
      createConnection: () => socket,
    });
    incoming.pipe(outgoing.on('error', () => {}));
    const [answer] = (await once(outgoing, 'response')) as [IncomingMessage];
    const { 'transfer-encoding': _, ...headers } = endToEnd(answer.headers);
    await pipeline(answer, response.writeHead(answer.statusCode ?? 502, headers));
  }
}
