// What a front end reads of batches, and does with their branches. Their messages go the way that sessions' do.
import { follow, listActors, readActor, CatalogWatch, summaryOf } from '@orca/actors';
import { OrcaError } from '@orca/base';
import {
  type Backlog,
  type BatchEvent,
  type BatchSnapshot,
  type BatchSummary,
  type BatchTask,
  type Flags,
  openParts,
  summarizeBatch,
} from '@orca/protocol';
import type { Params, Result } from '@orca/protocol/rpc';
import { type BatchStore, batchKind, batchStore } from '../batch/store.ts';
import type { BatchWork, BatchPlace } from './batch-work.ts';

export const DEFAULT_BATCH_COST_USD = 20;

interface Connection extends Omit<BatchPlace, 'store'> {
  start(params: Params<'startBatch'>): Promise<Result<'startBatch'>>;
}

export class BatchClient {
  readonly store: BatchStore;

  constructor(private readonly connection: Connection) {
    this.store = batchStore(connection.home);
  }

  async list(): Promise<{ batches: BatchSummary[]; problems: string[] }> {
    const { summaries, problems } = await listActors(this.store);
    return { batches: summaries, problems };
  }

  /** Calls `listener` with every batch that can be read, now and whenever one may have changed. Returns the way to stop. */
  watch(listener: (batches: BatchSummary[]) => void): () => void {
    // A batch that holds goes on by itself once one of its sessions has been answered.
    const isBusy = ({ status, tasks }: BatchSummary): boolean =>
      status === 'running' || tasks.some(({ state }) => state === 'running');
    const watch = new CatalogWatch({ store: this.store, isBusy }, listener);
    return () => watch.stop();
  }

  async summary(id: string): Promise<BatchSummary> {
    const summary = await summaryOf(this.store, id);
    if (!summary) throw new OrcaError(`Batch ${id} is gone.`);
    return summary;
  }

  /** One whose process has died is shown as holding, as the next writer will record it. */
  follow(id: string, signal?: AbortSignal): AsyncGenerator<{ state: BatchSnapshot; events: BatchEvent[] }, void> {
    return follow(this.store, id, batchKind, signal);
  }

  /** Resolves when it holds or has finished, or as it stands when `signal` aborts. */
  async wait(id: string, signal?: AbortSignal): Promise<BatchSummary> {
    for await (const { state } of this.follow(id, signal)) if (state.atRest) return summarizeBatch(state);
    return this.summary(id);
  }

  /** As the journal has it now. */
  async snapshot(id: string): Promise<BatchSnapshot> {
    const batch = (await readActor(this.store, id))?.state;
    if (!batch) throw new OrcaError(`Batch ${id} is gone.`);
    return batch;
  }

  /** Resolves when the task has come to an end or needs the user, when its batch is at rest, or when `signal` aborts. */
  async waitForTask(id: string, name: string, signal?: AbortSignal): Promise<void> {
    const isMoving = ({ state, asking, mail, droppedBy }: BatchTask): boolean =>
      state !== 'held' &&
      state !== 'failed' &&
      state !== 'skipped' &&
      (!asking || mail.length > 0 || Boolean(droppedBy));
    for await (const { state } of this.follow(id, signal)) {
      const task = state.tasks.get(name);
      if (state.atRest || !task || !openParts(task).some(isMoving)) return;
    }
  }

  async start(
    backlog: Backlog,
    {
      cwd,
      flags = {},
      goal,
      remote,
      maxCostUsd = DEFAULT_BATCH_COST_USD,
    }: { cwd: string; flags?: Flags; goal?: boolean; remote?: boolean; maxCostUsd?: number },
  ): Promise<Result<'startBatch'>> {
    const launch = { env: this.connection.env, flags };
    const agents = [flags, ...backlog.tasks].flatMap(({ agent }) => agent ?? []);
    if (agents.length > 0)
      await (await import('@orca/runtime/roles')).requireAgents(agents, cwd, launch.env, flags.agents);
    return this.connection.start({ launch, cwd, backlog, goal, remote, max_cost_usd: maxCostUsd });
  }

  async diff(id: string, options?: { binary?: boolean }): ReturnType<BatchWork['diff']> {
    return (await this.#work(id)).diff(options);
  }

  async taskDiff(id: string, task: string, options?: { binary?: boolean }): ReturnType<BatchWork['taskDiff']> {
    return (await this.#work(id)).taskDiff(task, options);
  }

  async catchUp(id: string, into: string): Promise<void> {
    await (await this.#work(id)).catchUp(into);
  }

  async merge(id: string, choices?: Parameters<BatchWork['merge']>[0]): ReturnType<BatchWork['merge']> {
    return (await this.#work(id)).merge(choices);
  }

  async publish(id: string, choices: Parameters<BatchWork['publish']>[0]): ReturnType<BatchWork['publish']> {
    return (await this.#work(id)).publish(choices);
  }

  /** With its branch and its sessions. */
  async remove(id: string, { force = false } = {}): Promise<void> {
    await (await this.#work(id)).remove(force);
  }

  async #work(id: string): Promise<BatchWork> {
    return new (await import('./batch-work.ts')).BatchWork({ ...this.connection, store: this.store }, id);
  }
}
