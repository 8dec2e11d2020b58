// Sessions that run in the daemon.
import { type Flags, isBusy, type Summary } from '@orca/protocol';
import { diskStore, orcaHome } from '@orca/runtime';
import { resolve } from 'node:path';
import type { Environment } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { backlogOf, batchOf } from '../batches.ts';
import { checkOptions, checkString, environmentOf, flagsOf, repeatable } from '../options.ts';
import type { Connection, Daemon, SessionInfo, TurnOptions } from '../types.ts';
import { DaemonDriver, type WithClient } from './daemon-driver.ts';
import { checkText, handleOf } from './handle.ts';

/** Reaches the daemon, which starts when a session first needs it. The socket is open only while a call is under way. */
export function connect(options: Connection & { onWarning?: ((message: string) => void) | undefined } = {}): Daemon {
  checkOptions('connect', options);
  const env = environmentOf(options);
  const home = orcaHome(env);
  const { onWarning = (message: string) => process.emitWarning(message, 'OrcaWarning') } = options;
  const withClient = sharedClient(env, onWarning);
  const driverOf = (id: string, flags: Flags, onApproval: TurnOptions['onApproval']): DaemonDriver =>
    new DaemonDriver(diskStore(home), id, withClient, flags, onApproval);

  return {
    async startSession(prompt, given = {}) {
      checkText(prompt);
      checkOptions('daemon.startSession', given);
      const { cwd = '.', goal, worktree, onApproval } = given;
      const flags = flagsOf(given);
      const { id, warnings } = await withClient((client) =>
        client.spawn(prompt, { cwd: resolve(cwd), flags, goal, worktree }),
      );
      for (const warning of warnings) onWarning(warning);
      return handleOf(id, driverOf(id, repeatable(flags), onApproval), given.outputSchema);
    },
    async openSession(given, turn = {}) {
      checkString("A session's id", given);
      checkOptions('daemon.openSession', turn);
      const id = await withClient((client) => client.resolve(given, { anywhere: true }));
      return handleOf(id, driverOf(id, flagsOf(turn), turn.onApproval));
    },
    async startBatch(tasks, given = {}) {
      checkOptions('daemon.startBatch', given);
      const { backlog, warnings } = await backlogOf(tasks);
      const { cwd = '.', goal, maxBatchCostUsd: maxCostUsd } = given;
      const terms = { cwd: resolve(cwd), flags: flagsOf(given), goal, maxCostUsd };
      const started = await withClient((client) => client.batches.start(backlog, terms));
      for (const warning of [...warnings, ...started.warnings]) onWarning(warning);
      return batchOf(started.id, withClient);
    },
    async openBatch(given) {
      checkString("A batch's id", given);
      const { id } = await withClient((client) => client.find(given, { only: 'batch' }));
      return batchOf(id, withClient);
    },
    async list() {
      const { sessions, problems } = await withClient((client) => client.list());
      for (const problem of problems) onWarning(problem);
      return sessions.map(infoOf);
    },
  };
}

function infoOf(session: Summary): SessionInfo {
  const { id, title, status, approval, cwd, branch, parent_id, cost_usd } = session;
  const atWork = approval ? 'waiting' : 'running';
  return { id, title, status: isBusy(session) ? atWork : (status ?? 'new'), cwd, branch, parent_id, cost_usd };
}

/** One connection for all the calls in flight, closed after the last so that it never keeps a script alive. */
function sharedClient(env: Environment, onWarning: (message: string) => void): WithClient {
  let client: Client | undefined;
  let users = 0;
  return async (work) => {
    const { Client } = await import('@orca/fleet/client');
    if (!client) {
      client = new Client(env);
      client.events.on('warning', onWarning);
    }
    users++;
    try {
      return await work(client);
    } finally {
      if (--users === 0) {
        client.close();
        client = undefined;
      }
    }
  };
}
