import type { Socket } from 'node:net';
import type { Environment } from '@orca/base';
import { refusalNote } from './denial.ts';
import { findSystemProgram } from './programs.ts';
import { OFFLINE, proxyVariables } from '../network/environment.ts';
import { type Destination, loopbackPorts } from '../network/hosts.ts';
import { type Listener, listenHere, listenInside } from '../network/listen.ts';
import type { HostProxy } from '../network/proxy.ts';
import type { NetworkPolicy, RefusedHost } from '../network/route.ts';

/** For one command. More are refused just the same, without a word. */
const MAX_NOTES = 20;
const ANY_PORT = { host: '127.0.0.1', port: 0 };

/** A session's way out of its sandbox: the proxy, and the loopback ports that are forwarded. */
export class Gateway {
  readonly #listeners = new Map<string, Promise<Listener>>();
  readonly #notes = new Set<string>();
  #proxy?: Promise<HostProxy>;
  #closed = false;

  /** `env` is the user's, and names their own proxy. */
  constructor(
    private readonly policy: NetworkPolicy,
    private readonly env: Environment,
  ) {}

  /** Whether the proxy would let a command reach any host. */
  get leadsOut(): boolean {
    return this.policy.allowed().length > 0;
  }

  /**
   * Listens where a command will run, and returns the variables to add to its `env`. `enter` is the command that joins
   * its network namespace. Without one it shares the host's loopback, as on macOS, and no port needs forwarding.
   */
  async open(env: Environment, enter?: string[]): Promise<Environment> {
    // These come first, or the proxy might be given one of their ports.
    for (const destination of enter ? loopbackPorts(this.policy.allowed()) : []) {
      if (this.policy.denies?.(destination.host)) continue;
      await this.#listen(enter, destination, (proxy, socket) => proxy.forward(socket, destination));
    }
    const { port } = await this.#listen(enter, ANY_PORT, (proxy, socket) => proxy.serve(socket));
    return { ...(this.policy.allowed().length === 0 && OFFLINE), ...(port ? proxyVariables(port, env) : {}) };
  }

  /** The ports that Orca itself listens on, where commands run. */
  async ports(): Promise<number[]> {
    return (await Promise.all(this.#listeners.values())).map(({ port }) => port);
  }

  /** What was refused since the last call, as lines for a command's output. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const listener of this.#listeners.values()) (await listener).close();
    (await this.#proxy)?.close();
  }

  #listen(
    enter: string[] | undefined,
    at: Destination,
    handle: (proxy: HostProxy, socket: Socket) => void,
  ): Promise<Listener> {
    const key = JSON.stringify([enter, at.host.replace('localhost', '127.0.0.1'), at.port]);
    const accept = (socket: Socket): void => {
      if (this.#closed) return void socket.destroy();
      Object.assign(socket, { allowHalfOpen: true }).on('error', () => {});
      void this.#load().then((proxy) => handle(proxy, socket));
    };
    const start = async (): Promise<Listener> => {
      const perl = enter && findSystemProgram('perl', this.env.PATH);
      const starting = enter ? listenInside(enter, perl, at, accept) : listenHere(accept);
      // A command that needs no network must still run.
      const listener = await starting.catch(() => ({ port: 0, close() {} }));
      if (!listener.port && at.port) {
        this.#notes.add(`${at.host}:${at.port} is not forwarded: the port is in use in the sandbox, or below 1024.`);
      } else if (!listener.port) this.#notes.add('The proxy did not start, so no host can be reached.');
      return listener;
    };
    const listener = this.#listeners.get(key) ?? start();
    this.#listeners.set(key, listener);
    return listener;
  }

  #load(): Promise<HostProxy> {
    const onRefused = (refused: RefusedHost): void => {
      const note = refusalNote(refused);
      if (this.#notes.has(note) || this.#notes.size >= MAX_NOTES) return;
      this.#notes.add(note);
      if (!refused.denied) this.policy.onRefused(refused);
    };
    this.#proxy ??= import('../network/proxy.ts').then(
      ({ HostProxy }) => new HostProxy({ ...this.policy, onRefused }, this.env),
    );
    return this.#proxy;
  }
}
