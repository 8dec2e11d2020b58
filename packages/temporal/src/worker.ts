// `orca worker`.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KeyedQueue, messageOf, OrcaError } from '@orca/base';
import type { RunWorker } from '@orca/fleet/remote';
import { loadSettings, requireKey, statePath } from '@orca/runtime';
import { ApplicationFailure } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { Server } from './server/server.ts';
import { connectionOf, poolOf } from './server/settings.ts';
import type { Activities } from './server/workflow.ts';
import { GitStore } from './store/git-store.ts';
import { GitRemote } from './store/remote.ts';
import { inContact } from './worker/contact.ts';
import { openWorkerHome } from './worker/home.ts';
import { type WorkerContext, serveTurn } from './worker/turn.ts';

export const runWorker: RunWorker = async ({ env, name, slots, stopping, log }) => {
  const { settings, warnings } = await loadSettings({ cwd: '/', env, flags: {} });
  warnings.forEach(log);
  const pool = poolOf(settings, env);
  requireKey(settings, env);
  const self = await openWorkerHome(env, settings, pool, name);
  const remote = new GitRemote(pool.git, statePath(self.home, 'remote'), env);
  await remote.list('HEAD');
  await remote.git(['gc', '--auto', '--quiet']);
  const server = await Server.connect(pool, env);
  const context: WorkerContext = { worker: self, store: new GitStore(remote, self.name), stopping, log };

  // An attempt that has lost contact may still be ending its commands when the next one comes.
  const attempts = new KeyedQueue();
  const activities: Activities = {
    serveTurn: async (id) => {
      if (!/^[\da-f]{10}$/.test(id)) throw ApplicationFailure.nonRetryable('That is not the id of a session.');
      try {
        return await inContact(server, id, (contact) => attempts.run(id, () => serveTurn(context, id, contact)));
      } catch (error) {
        log(`${id} dropped: ${messageOf(error)}`);
        // Temporal keeps a failure's text, and the real one could quote the session.
        throw ApplicationFailure.retryable(`Worker ${self.name} dropped the turn. Its log says why.`);
      }
    },
  };

  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('ERROR', ({ message }) => log(`Temporal: ${message}`)),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const connection = await NativeConnection.connect(connectionOf(pool, env)).catch((error: unknown) => {
    throw new OrcaError(`Cannot use the Temporal server at ${pool.temporal}. ${messageOf(error)}`);
  });
  const worker = await Worker.create({
    connection,
    namespace: pool.namespace,
    taskQueue: pool.queue,
    identity: self.name,
    activities,
    workflowBundle: { codePath: join(fileURLToPath(import.meta.url), '../workflow.js') },
    maxConcurrentActivityTaskExecutions: slots,
    // A frozen worker loses a task for each open poll, and a cached workflow would wait for its dead worker.
    maxConcurrentActivityTaskPolls: 1,
    maxConcurrentWorkflowTaskPolls: 2,
    maxCachedWorkflows: 0,
    maxHeartbeatThrottleInterval: '1 second',
    // A turn leaves by itself, at the end of its step.
    shutdownGraceTime: '20 days',
  });
  const running = worker.run();
  log(`Worker ${self.name} serves the queue ${pool.queue}, ${slots} at once, in ${settings.mode} mode at most.`);
  if (stopping.aborted) worker.shutdown();
  else stopping.addEventListener('abort', () => worker.shutdown());
  try {
    await running;
  } finally {
    await Promise.allSettled([connection.close(), server.close(), self.lock.close()]);
  }
};
