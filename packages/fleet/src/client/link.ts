// One connection to the daemon, and the starting of a daemon when there is none.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open, readFile } from 'node:fs/promises';
import { createConnection, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node';
import { codeOf, type Environment, messageOf, OrcaError } from '@orca/base';
import type { DaemonStatus, Method, Params, Result, Update } from '@orca/protocol/rpc';
import { rpcOver, STOPPING } from '../daemon/rpc.ts';
import { daemonPath, withSocketPath } from '../daemon/socket.ts';
import { takeLock } from '@orca/base/lock';

const START_MS = 30_000;
/**
 * With many sessions, V8's default young generation is too small, and the collector copies live objects over and over.
 */
const YOUNG_HEAP = '--max-semi-space-size=32';
const HELLO_MS = 15_000;
/** All that a daemon inherits. It outlives this shell, and must not carry one project's variables to another. */
const INHERITED = ['PATH', 'HOME', 'TMPDIR', 'TZ', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'];
const OUTDATED =
  'The daemon is from an Orca that does not know this command. Let its work end, or run `orca daemon stop --force` and then `orca resume --all`.';

export interface Link {
  status: DaemonStatus;
  closed: Promise<void>;
  request<Name extends Method>(method: Name, params: Params<Name>): Promise<Result<Name>>;
  onUpdate(listener: (update: Update) => void): void;
  close(): void;
}

/** The daemon turned a request away untouched, because it is stopping. */
export class DaemonStopping extends OrcaError {}

async function dial(home: string): Promise<Socket | undefined> {
  try {
    return await withSocketPath(home, async (path) => {
      const socket = createConnection(path);
      await once(socket, 'connect');
      return socket;
    });
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes(codeOf(error) ?? '')) return undefined;
    throw new OrcaError(`Cannot reach the daemon at ${daemonPath(home, 'socket')}: ${messageOf(error)}`);
  }
}

/** Undefined when no daemon is running. */
export async function connect(home: string): Promise<Link | undefined> {
  const socket = await dial(home);
  if (!socket) return undefined;
  const closed = new Promise<void>((resolve) =>
    socket.on('error', () => socket.destroy()).on('close', () => resolve()),
  );
  const connection = rpcOver(socket);
  void closed.then(() => connection.dispose());
  let parted = false;
  let onUpdate: ((update: Update) => void) | undefined;
  // Registered now, since a connection that has closed by the time its user is ready would refuse it.
  connection.onNotification('update', (update: Update) => onUpdate?.(update));
  connection.onNotification('goodbye', () => {
    parted = true;
    socket.destroy();
  });
  connection.listen();

  const request: Link['request'] = async (method, params) => {
    const unsent = socket.destroyed;
    try {
      return await connection.sendRequest(method, params);
    } catch (error) {
      const refused = error instanceof ResponseError && error.code === STOPPING;
      if (refused || unsent || parted) throw new DaemonStopping('The daemon is stopping.');
      if (error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound) throw new OrcaError(OUTDATED);
      const lost = 'The daemon stopped before it answered. `orca ps` shows where the sessions stand.';
      throw new OrcaError(socket.destroyed || !socket.writable ? lost : messageOf(error));
    }
  };
  let silent = false;
  const timer = setTimeout(() => {
    silent = true;
    socket.destroy();
  }, HELLO_MS);
  const status = await request('hello', {}).catch(() => undefined);
  clearTimeout(timer);
  if (silent)
    throw new OrcaError(`The daemon does not answer. Its log, with its process id, is ${daemonPath(home, 'log')}.`);
  return (
    status && {
      status,
      closed,
      request,
      onUpdate: (listener) => void (onUpdate = listener),
      close: () => void socket.destroy(),
    }
  );
}

/** The build puts the daemon, and a hash of it, beside this file. */
function built(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}

export function builtVersion(): Promise<string> {
  return readFile(built('daemon.version'), 'utf8');
}

/** Connects to a daemon of this build, starting or replacing one as needed. */
export async function connectOrStart(
  home: string,
  env: Environment,
  warn: (message: string) => void,
  known?: Link,
): Promise<Link> {
  const version = await builtVersion();
  const running = known ?? (await connect(home));
  if (running?.status.version === version) return running;
  if (running && !(await running.request('stop', { force: false }).catch(() => true))) {
    warn('The daemon is from another version of Orca. It will be replaced once none of its sessions is in a turn.');
    return running;
  }
  await running?.closed;

  // Of the commands that race here, the first starts the daemon and the others find it running.
  const lock = await takeLock(daemonPath(home, 'start.lock'), { waitMs: START_MS });
  try {
    return (await connect(home)) ?? (await start(home, env, version));
  } finally {
    await lock?.close();
  }
}

async function start(home: string, env: Environment, version: string, deadline = Date.now() + START_MS): Promise<Link> {
  const log = await open(daemonPath(home, 'log'), 'a', 0o600);
  const child = spawn(process.execPath, [YOUNG_HEAP, built('daemon.js'), home, version], {
    cwd: '/',
    env: Object.fromEntries(INHERITED.map((name) => [name, env[name]])),
    detached: true,
    stdio: ['ignore', log.fd, log.fd],
  });
  child.on('error', () => undefined).unref();
  await log.close();
  while (Date.now() < deadline && child.exitCode === null && !child.signalCode) {
    const link = await connect(home);
    if (link) return link;
    await sleep(10);
  }
  // Someone else stopped it before this command could reach it.
  if (child.exitCode === 0 && Date.now() < deadline) return start(home, env, version, deadline);
  throw new OrcaError(`The daemon did not start. See ${daemonPath(home, 'log')}.`);
}
