// The host of the daemon's batches. One stays in memory while it is under way, and otherwise lives only in its journal.
import { Host, readActor, reopen, start } from '@orca/actors';
import { type Environment, OrcaError } from '@orca/base';
import {
  type BatchSnapshot,
  type BatchTerms,
  checkAuthority,
  describeVerifier,
  type Flags,
  formatCost,
  judgesAlike,
  type Message,
} from '@orca/protocol';
import type { Params, Result } from '@orca/protocol/rpc';
import { loadSettings, newSessionId, requireKey, sendNotification, type Settings, workingFolder } from '@orca/runtime';
import { redact } from '@orca/runtime/queued';
import { StagingBranch } from '@orca/workspace/merge';
import { sourceOf } from '@orca/workspace/repository';
import { BatchActor, type OpenBatch, type StopReason } from '../batch/batch-actor.ts';
import { isHalting } from '../batch/standing.ts';
import { BATCH_FORMAT, type BatchStore, batchStore } from '../batch/store.ts';
import { openPorts } from './batch-ports.ts';
import { checkPool } from './remote-batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

const NEW_VERIFIER: StopReason = {
  status: 'blocked',
  reason: 'It was paused to check its branch with a new verifier.',
};
const SHUT_DOWN: StopReason = { status: 'blocked', reason: 'Orca was shut down in the middle of this batch.' };

export class Batches extends Host<BatchActor, BatchStore, StopReason> {
  constructor(
    private readonly supervisor: Supervisor,
    private readonly home: string,
    private readonly ports = openPorts,
  ) {
    super(batchStore(home));
  }

  async start({
    launch: { env, flags },
    cwd,
    backlog,
    goal,
    remote,
    max_cost_usd,
  }: Params<'startBatch'>): Promise<Result<'startBatch'>> {
    const id = newSessionId();
    const warnings: string[] = [];
    const open = async (): Promise<BatchActor> => {
      const source = await workingFolder(cwd);
      const { terms, settings, ...loaded } = await termsOf(env, flags, source, max_cost_usd);
      warnings.push(...loaded.warnings, ...(remote ? await checkPool(env) : []));
      if (!remote) requireKey(settings, env);
      const { worktree, unsaved } = await StagingBranch.create(this.home, id, source, env);
      if (unsaved)
        warnings.push(`The batch starts from commit ${worktree.base.slice(0, 7)}, without your uncommitted changes.`);
      await settings.keys?.survey(id);
      const header = { journal_format: BATCH_FORMAT, backlog, worktree, goal, remote, terms };
      return this.#run(await start(this.store, id, 'batch.started', redact(header, settings.keys)), env, settings);
    };
    const { header, terms } = await this.using(id, { open }, ({ batch }) => batch);
    return {
      id,
      branch: header.worktree.branch,
      verifier: terms.verifier && describeVerifier(terms.verifier),
      warnings,
    };
  }

  /** A batch at rest takes on the sender's environment. */
  async deliver(id: string, env: Environment, message: Message): Promise<unknown> {
    checkAuthority(message);
    const loaded = this.get(id);
    // A cancel does not wait its turn, since an earlier message may be waiting for just that.
    const interrupted = message.type === 'cancel' && loaded?.busy && !loaded.batch.received.has(message.id);
    if (interrupted) void loaded.stop();
    const { batch, terms, settings } = await this.admit(id, async () => {
      const state = this.get(id)?.batch ?? (await readActor(this.store, id))?.state;
      if (!state) throw new OrcaError(`Batch ${id} is gone.`);
      // A bad flag would otherwise fail the task, long after this command has returned.
      if (message.type === 'send') await loadSettings({ cwd: '/', env, flags: message.flags ?? {} });
      return { batch: state, ...(message.type === 'resume' ? await resumedTerms(state, env, message) : undefined) };
    });
    const fits = async (actor: BatchActor): Promise<boolean> => {
      if (message.type === 'cancel') return true;
      // Work under way is judged by the old terms, so it is paused until the branch has passed by the new.
      if (actor.busy && terms && !judgesAlike(terms, actor.batch.terms)) await actor.stop(NEW_VERIFIER);
      // One that has begun to stop its sessions is opened anew once it has.
      if (isHalting(actor.batch)) await actor.settled();
      return actor.busy;
    };
    const open = async (): Promise<BatchActor> => {
      const own =
        settings ??
        (await loadSettings({ cwd: await sourceOf(batch.header.worktree), env, flags: batch.terms.flags })).settings;
      await own.keys?.survey(id);
      return this.#run(await reopen(this.store, id), env, own);
    };
    const reply = await this.using(id, { open, fits }, (actor) => actor.receive(message, terms));
    return message.type === 'cancel' ? Boolean(interrupted || reply) : reply;
  }

  /** Call it before the sessions are closed, so that none of them looks like a failed task. */
  override close(): Promise<void> {
    return super.close(SHUT_DOWN);
  }

  async #run(open: OpenBatch, env: Environment, settings: Settings): Promise<BatchActor> {
    const { state: batch, journal } = open;
    try {
      await journal.flush(true);
      const record: OpenBatch['record'] = (type, payload) => open.record(type, redact(payload, settings.keys));
      const actor = new BatchActor({ ...open, record }, this.ports(this.supervisor, this.home, batch, env, settings));
      let told = batch.outcome;
      journal.events.on('event', () => {
        if (actor.busy || batch.outcome === told) return;
        told = batch.outcome;
        notifyUser(batch, settings, env).catch(console.error);
      });
      return actor;
    } catch (error) {
      await journal.close();
      throw error;
    }
  }
}

async function notifyUser(
  { id, outcome, header, backlog }: BatchSnapshot,
  settings: Settings,
  env: Environment,
): Promise<void> {
  if (!outcome || outcome.status === 'cancelled') return;
  const cwd = await sourceOf(header.worktree);
  const event = { version: '1', type: 'batch.completed', batch_id: id, timestamp_ms: Date.now(), payload: outcome };
  await sendNotification(settings, { ...event, title: backlog.title, cwd }, { cwd, env });
}

async function resumedTerms(
  batch: BatchSnapshot,
  env: Environment,
  message: Message<'resume'>,
): Promise<{ terms: BatchTerms; settings: Settings }> {
  const { id, header, terms: before, costUsd } = batch;
  const cwd = await sourceOf(header.worktree);
  const cap = message.max_cost_usd ?? before.max_cost_usd;
  if (costUsd >= cap)
    throw new OrcaError(
      `Batch ${id} has spent ${formatCost(costUsd)}, and its cap is ${formatCost(cap)}. Give a higher --max-batch-cost-usd.`,
    );
  const { terms, settings } = await termsOf(env, { ...before.flags, ...message.flags }, cwd, cap);
  if (!header.remote) requireKey(settings, env);
  // A verifier that has since left the settings still guards this branch.
  return { terms: { ...terms, verifier: terms.verifier ?? before.verifier }, settings };
}

async function termsOf(
  env: Environment,
  flags: Flags,
  cwd: string,
  max_cost_usd: number,
): Promise<{ terms: BatchTerms; settings: Settings; warnings: string[] }> {
  const { settings, warnings } = await loadSettings({ cwd, env, flags });
  // All projects share the daemon, so its size is the user's setting alone.
  const max_parallel = (await loadSettings({ cwd: '/', env, flags })).settings.max_parallel_sessions;
  const { verifier = settings.verifier, ratchet = settings.ratchet } = flags;
  return { terms: { flags, verifier, ratchet, max_cost_usd, max_parallel }, settings, warnings };
}
