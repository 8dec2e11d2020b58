import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { takeLock } from '@orca/base/lock';
import { Batches } from './batches.ts';
import { serveClient } from './connection.ts';
import type { DaemonStatus } from '@orca/protocol/rpc';
import { daemonPath, withSocketPath } from './socket.ts';
import { Supervisor } from './supervisor.ts';

const STOP_MS = 30_000;

interface DaemonOptions {
  home: string;
  version: string;
  idleMs: number;
  /** Asks it to stop as `orca daemon stop --force` would. */
  signal: AbortSignal;
}

/** Serves until it is stopped or has been idle for long. Returns at once if this home already has a daemon. */
export async function serve({ home, version, idleMs, signal }: DaemonOptions): Promise<void> {
  // A daemon that is on its way out holds the lock until its sessions have ended.
  const lock = await takeLock(daemonPath(home, 'lock'), { waitMs: 10_000 });
  if (!lock) return;

  const supervisor = new Supervisor(home);
  const batches = new Batches(supervisor, home);
  const working = (): boolean => supervisor.working || batches.working;
  const clients = new Set<() => Promise<void>>();
  const stopping = new AbortController();
  let activeAt = Date.now();

  function hello(): DaemonStatus {
    const { actors: sessions } = supervisor.host;
    const busy = sessions.filter((session) => session.busy).length;
    return { pid: process.pid, version, loaded: sessions.length, busy, rss_bytes: process.memoryUsage.rss() };
  }

  function stop({ force }: { force: boolean }): boolean {
    const stops = force || !working();
    supervisor.stopping ||= stops;
    // After the answer has gone out.
    if (stops) setImmediate(() => stopping.abort());
    return stops;
  }

  const server = createServer((socket) => {
    const part = serveClient(socket, supervisor, batches, { hello, stop });
    clients.add(part);
    socket.on('close', () => clients.delete(part));
    activeAt = Date.now();
  });
  await rm(daemonPath(home, 'socket'), { force: true });
  await withSocketPath(home, (path) => once(server.listen({ path, backlog: 4096 }), 'listening'));
  await chmod(daemonPath(home, 'socket'), 0o600);

  const idleCheck = setInterval(
    () => {
      if (clients.size + supervisor.host.actors.length > 0 || working()) activeAt = Date.now();
      // With its home deleted, nobody could ever reach it again.
      if (Date.now() - activeAt > idleMs || !existsSync(daemonPath(home, 'socket'))) stopping.abort();
    },
    Math.min(idleMs, 30_000),
  );
  if (!signal.aborted) await Promise.race([once(stopping.signal, 'abort'), once(signal, 'abort')]);

  clearInterval(idleCheck);
  server.close();
  await rm(daemonPath(home, 'socket'), { force: true });
  supervisor.stopping = true;
  const closed = batches.close().then(() => supervisor.close());
  // What is still stuck ends with this process, and is recovered as after a crash. The lock is held until then.
  if (await Promise.race([closed, sleep(STOP_MS, true, { ref: false })]))
    throw new Error(`Work was still under way after ${STOP_MS / 1000} s, and is cut short.`);
  await lock.close();
  await Promise.all([...clients].map((part) => part()));
}
