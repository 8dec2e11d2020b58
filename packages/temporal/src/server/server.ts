// All that Orca asks of the Temporal server.
import { type Environment, isThisMachine, messageOf, OrcaError } from '@orca/base';
import type { Client, Connection } from '@temporalio/client';
import { connectionOf, type Pool } from './settings.ts';

const CALL_MS = 20_000;
const WORKFLOW_QUEUE = 1;

export class Server {
  private constructor(
    private readonly pool: Pool,
    private readonly client: Client,
    private readonly connection: Connection,
  ) {}

  static async connect(pool: Pool, env: Environment): Promise<Server> {
    // gRPC would send even a loopback address to `https_proxy`.
    const isLocal = isThisMachine(URL.parse(`http://${pool.temporal}`)?.hostname ?? '');
    const options = { ...connectionOf(pool, env), channelArgs: { 'grpc.enable_http_proxy': isLocal ? 0 : 1 } };
    const { Client, Connection } = await import('@temporalio/client');
    const { namespace } = pool;
    const connection = Connection.lazy({ ...options, metadata: { 'temporal-namespace': namespace } });
    const server = new Server(pool, new Client({ connection, namespace }), connection);
    // With no retries, a refused connection is reported at once.
    const probe = Connection.lazy({ ...options, metadata: { 'temporal-namespace': namespace }, interceptors: [] });
    try {
      await server.#call(() => probe.workflowService.describeNamespace({ namespace }), probe);
    } finally {
      await probe.close();
    }
    return server;
  }

  /** Has a worker read the session's inbox: the one that serves it, or else any. */
  async wake(id: string): Promise<void> {
    const { queue, takeover_seconds } = this.pool;
    const options = { workflowId: id, taskQueue: queue, args: [id, takeover_seconds], signal: 'wake' };
    await this.#call(() => this.client.workflow.signalWithStart('orcaSession', options));
  }

  /** Grows with each `wake`. An activity gets no signals, and this costs no worker anything, as a query would. */
  async historyLength(id: string): Promise<number> {
    return (await this.#call(() => this.client.workflow.getHandle(id).describe())).historyLength;
  }

  /** Throws if the server has given this attempt up. */
  confirm(taskToken: Uint8Array): Promise<void> {
    return this.#call(() => this.client.activity.heartbeat(taskToken));
  }

  /** Those that have asked for work in the last few minutes. One whose slots are full still asks for workflow tasks. */
  async workers(): Promise<string[]> {
    const { namespace, queue } = this.pool;
    const request = { namespace, taskQueue: { name: queue }, taskQueueType: WORKFLOW_QUEUE };
    const { pollers } = await this.#call(() => this.connection.workflowService.describeTaskQueue(request));
    return pollers.map(({ identity }) => identity ?? '');
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  #call<Value>(call: () => Promise<Value>, connection = this.connection): Promise<Value> {
    return connection.withDeadline(Date.now() + CALL_MS, call).catch((error: Error) => {
      const why = messageOf(error.cause ?? error).replace(/\s*Resolution note:\s*$/, '');
      throw new OrcaError(
        `Cannot use the Temporal server at ${this.pool.temporal}, which is remote.temporal in the config. ${why}`,
      );
    });
  }
}
