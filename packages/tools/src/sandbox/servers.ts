// Lets the user reach the servers in a session's private network, from any process of theirs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import * as z from 'zod';
import { orNothing, processStat, readProcess } from './look.ts';
import { joinNetwork } from './namespaces.ts';
import { systemProgram } from './programs.ts';

const published = z.object({ pid: z.int(), started: z.number(), ownPorts: z.array(z.int()) });
/** In /proc/net/tcp, the local port of a socket in the state LISTEN. */
const LISTENING = /^ *\d+: [\dA-F]+:([\dA-F]{4}) \S+ 0A /gm;

/** Runs inside the network, and is handed each connection that was made outside. */
const RELAY = `
const port = Number(process.argv[1]);
const lookup = (_, __, found) => found(null, [{ address: '127.0.0.1', family: 4 }, { address: '::1', family: 6 }]);
process.on('disconnect', () => process.exit()).on('message', (_, outside) => {
  if (!outside) return;
  const inside = require('net').connect({ host: 'localhost', port, lookup, autoSelectFamily: true, allowHalfOpen: true });
  outside.allowHalfOpen = true;
  for (const [from, to] of [[outside, inside], [inside, outside]]) from.on('error', () => to.destroy()).pipe(to);
});`;

export interface Servers {
  /** In rising order, and never empty. */
  ports: number[];
  /** Goes before a program to run it in their network. */
  enter: string[];
}

export interface Forward {
  /** On the host's loopback. */
  port: number;
  close(): void;
}

/** A full disk costs the note, not the command. */
export function publishNetwork(file: string, pid: number, ownPorts: number[]): void {
  orNothing(() => writeFileSync(file, JSON.stringify({ pid, started: processStat(pid)?.started, ownPorts })));
}

/** Undefined unless the network that `file` names is still open, and a command listens in it. */
export function findServers(file: string, path?: string): Servers | undefined {
  const network = orNothing(() => published.parse(JSON.parse(readFileSync(file, 'utf8'))));
  if (!network || processStat(network.pid)?.started !== network.started) return undefined;
  const { pid, ownPorts } = network;
  const sockets = (readProcess(pid, 'net/tcp') + readProcess(pid, 'net/tcp6')).matchAll(LISTENING);
  const listening = new Set([...sockets].map(([, port = '']) => Number.parseInt(port, 16)));
  const ports = [...listening].filter((port) => !ownPorts.includes(port)).sort((a, b) => a - b);
  if (ports.length === 0) return undefined;
  return { ports, enter: [systemProgram('nsenter', 'util-linux', path), ...joinNetwork(pid)] };
}

async function listenOn(port: number): Promise<Server> {
  const server = createServer({ pauseOnConnect: true }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

/** Serves one of those ports on the host's loopback: under the same number, if that is free. */
export async function forwardPort({ enter }: Servers, port: number): Promise<Forward> {
  const server = await listenOn(port).catch(() => listenOn(0));
  const [program, ...args] = [...enter, process.execPath, '-e', RELAY, String(port)];
  const relay = spawn(program, args, {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  await once(relay, 'spawn');
  server.on('connection', (socket) => relay.send('socket', socket, (error) => error && socket.destroy()));
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      relay.kill();
    },
  };
}
