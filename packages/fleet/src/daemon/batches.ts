// The daemon's batches. One stays in memory while it is under way, and otherwise lives only in its journal.
import { mkdir } from 'node:fs/promises';
import { type Environment, KeyedQueue, OrcaError } from '@orca/base';
import {
  type BatchEvent,
  type BatchSnapshot,
  type BatchTerms,
  describeVerifier,
  formatCost,
  judgesAlike,
  type Status,
} from '@orca/protocol';
import type { Params, Result } from '@orca/protocol/rpc';
import { loadSettings, newSessionId, requireKey, sendNotification, type Settings, workingFolder } from '@orca/runtime';
import { redact } from '@orca/runtime/queued';
import { StagingBranch } from '@orca/workspace/merge';
import { BatchRun } from '../batch/run.ts';
import { BATCH_FORMAT, batchFolder, batchReader, foldEvents, readBatch } from '../batch/store.ts';
import { FileJournal } from '../machine/journal.ts';
import { openPorts } from './batch-ports.ts';
import { checkPool } from './remote-batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

type Launch = Params<'resume'>['launch'];

const CANCELLED = 'Cancelled by the user.';
const NEW_VERIFIER = 'It was paused to check its branch with a new verifier.';
const SHUT_DOWN = 'Orca was shut down in the middle of this batch.';

export class Batches {
  readonly #runs = new Map<string, BatchRun>();
  readonly #commands = new KeyedQueue();

  constructor(
    private readonly supervisor: Supervisor,
    private readonly home: string,
    private readonly ports = openPorts,
  ) {}

  get working(): boolean {
    return this.#runs.size + this.#commands.keys.length > 0;
  }

  start({ launch, cwd, backlog, goal, remote, max_cost_usd }: Params<'startBatch'>): Promise<Result<'startBatch'>> {
    const id = newSessionId();
    return this.#commands.run(id, async () => {
      const source = await workingFolder(cwd);
      const { terms, settings, warnings } = await termsOf(launch, source, max_cost_usd);
      if (remote) warnings.push(...(await checkPool(launch.env)));
      else requireKey(settings, launch.env);
      const { worktree, unsaved } = await StagingBranch.create(this.home, id, source, launch.env);
      if (unsaved)
        warnings.push(`The batch starts from commit ${worktree.base.slice(0, 7)}, without your uncommitted changes.`);
      await mkdir(batchFolder(this.home, id), { recursive: true, mode: 0o700 });
      const { journal } = await FileJournal.open(await batchReader(this.home, id));
      await settings.keys?.survey(id);
      const header = { journal_format: BATCH_FORMAT, backlog, worktree, goal, remote, terms };
      await this.#run(
        journal,
        id,
        [journal.append('batch.started', redact(header, settings.keys))],
        launch.env,
        settings,
      );
      return { id, branch: worktree.branch, verifier: terms.verifier && describeVerifier(terms.verifier), warnings };
    });
  }

  resume({ id, launch, max_cost_usd }: Params<'resumeBatch'>): Promise<void> {
    return this.#commands.run(id, async () => {
      const batch = await this.#settled(id);
      const cap = max_cost_usd ?? batch.terms.max_cost_usd;
      if (batch.costUsd >= cap)
        throw new OrcaError(
          `Batch ${id} has spent ${formatCost(batch.costUsd)}, and its cap is ${formatCost(cap)}. Give a higher --max-batch-cost-usd.`,
        );
      const flags = { ...batch.terms.flags, ...launch.flags };
      const { terms, settings } = await termsOf({ ...launch, flags }, batch.header.worktree.source, cap);
      if (!batch.header.remote) requireKey(settings, launch.env);
      // A verifier that has since left the settings still guards this branch.
      terms.verifier ??= batch.terms.verifier;
      // Work under way is judged by the old terms, so it is paused until the branch has passed by the new.
      if (!judgesAlike(terms, batch.terms) && this.#interrupt(id, 'blocked', NEW_VERIFIER)) await this.#unload(id);
      (this.#runs.get(id) ?? (await this.#reopen(id, launch.env, settings))).resume(terms);
    });
  }

  approve({ id, launch: { env }, tasks }: Params<'approveBatch'>): Promise<string[]> {
    return this.#commands.run(id, async () => (await this.#load(id, env)).approve(tasks));
  }

  /** Resolves once its sessions' processes have ended. False: it had already finished. */
  cancel({ id, launch: { env } }: Params<'cancelBatch'>): Promise<boolean> {
    const wasAtWork = this.#interrupt(id, 'cancelled', CANCELLED);
    return this.#commands.run(id, async () => {
      const run = this.#runs.get(id) ?? (await this.#load(id, env));
      const finished = !wasAtWork && run.batch.state === 'finished';
      run.stop('cancelled', CANCELLED);
      await this.#unload(id);
      return !finished;
    });
  }

  /** Lets go of a batch at rest, so that the caller can take its journal. */
  release(id: string): Promise<void> {
    return this.#commands.run(id, async () => {
      if (this.#runs.get(id)?.idle === false)
        throw new OrcaError(`Batch ${id} is at work. Run \`orca wait ${id}\`, or \`orca cancel ${id}\`.`);
      await this.#unload(id);
    });
  }

  /** Before the sessions are closed, so that none of them looks like a failed task. */
  async close(): Promise<void> {
    const stop = (id: string): Promise<void> => {
      this.#interrupt(id, 'blocked', SHUT_DOWN);
      return this.#commands.run(id, () => {
        this.#interrupt(id, 'blocked', SHUT_DOWN);
        return this.#unload(id);
      });
    };
    await Promise.allSettled([...new Set([...this.#runs.keys(), ...this.#commands.keys])].map(stop));
  }

  /** Stops a batch that is at work. It need not wait its turn, since an earlier command may be waiting for just that. */
  #interrupt(id: string, status: Status, reason: string): boolean {
    const run = this.#runs.get(id);
    if (!run || run.idle) return false;
    run.stop(status, reason);
    return true;
  }

  /** Unloads a run that cannot be set going again, or that may as well take on the caller's environment. */
  async #settled(id: string): Promise<BatchSnapshot> {
    const run = this.#runs.get(id);
    if (run?.idle || run?.ending) await this.#unload(id);
    return run?.batch ?? (await readBatch(this.home, id)).snapshot;
  }

  async #load(id: string, env: Environment): Promise<BatchRun> {
    const { header, terms } = await this.#settled(id);
    const { settings } = await loadSettings({ cwd: header.worktree.source, env, flags: terms.flags });
    return this.#runs.get(id) ?? this.#reopen(id, env, settings);
  }

  async #reopen(id: string, env: Environment, settings: Settings): Promise<BatchRun> {
    const { journal, events } = await FileJournal.open(await batchReader(this.home, id));
    return this.#run(journal, id, events, env, settings);
  }

  async #run(
    journal: FileJournal<BatchEvent>,
    id: string,
    events: BatchEvent[],
    env: Environment,
    settings: Settings,
  ): Promise<BatchRun> {
    try {
      const batch = foldEvents(id, events);
      await journal.flush();
      let told = batch.outcome;
      const run = new BatchRun({
        batch,
        journal,
        ...this.ports(this.supervisor, this.home, batch, env, settings),
        redact: (payload) => redact(payload, settings.keys),
        reopened: events.length > 1,
        onIdle: () => {
          if (batch.outcome !== told) notifyUser(batch, settings, env);
          told = batch.outcome;
          void this.#commands
            .run(id, () => (this.#runs.get(id)?.idle ? this.#unload(id) : undefined))
            .catch(console.error);
        },
      });
      this.#runs.set(id, run);
      return run;
    } catch (error) {
      await journal.close();
      throw error;
    }
  }

  async #unload(id: string): Promise<void> {
    await this.#runs
      .get(id)
      ?.close()
      .finally(() => this.#runs.delete(id));
  }
}

function notifyUser({ id, outcome, header }: BatchSnapshot, settings: Settings, env: Environment): void {
  if (!outcome || outcome.status === 'cancelled') return;
  const cwd = header.worktree.source;
  const event = { version: '1', type: 'batch.completed', batch_id: id, timestamp_ms: Date.now(), payload: outcome };
  void sendNotification(settings, { ...event, title: header.backlog.title, cwd }, { cwd, env });
}

async function termsOf(
  { env, flags }: Launch,
  cwd: string,
  max_cost_usd: number,
): Promise<{ terms: BatchTerms; settings: Settings; warnings: string[] }> {
  const { settings, warnings } = await loadSettings({ cwd, env, flags });
  // All projects share the daemon, so its size is the user's setting alone.
  const max_parallel = (await loadSettings({ cwd: '/', env, flags })).settings.max_parallel_sessions;
  const { verifier = settings.verifier, ratchet = settings.ratchet } = flags;
  return { terms: { flags, verifier, ratchet, max_cost_usd, max_parallel }, settings, warnings: [...warnings] };
}
