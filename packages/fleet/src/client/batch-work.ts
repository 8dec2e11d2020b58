// Diffs, merges, publishes and removes a batch's branch. It needs no key, and runs in the caller's process.
import { Busy, readActor, reopen, summaryOf } from '@orca/actors';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import { type BatchSnapshot, type BatchTask, type Command, isUndone } from '@orca/protocol';
import type { SessionStore } from '@orca/runtime';
import {
  commitMessage,
  discardScratchSite,
  installAdvice,
  type MergeChoices,
  mergeVerifier,
} from '@orca/runtime/queued';
import type { PublishChoices, SessionWork } from '@orca/runtime/work';
import {
  type Evidence,
  type MergeResult,
  mergeWork,
  type Published,
  publishWork,
  StagingBranch,
  unmergedWork,
} from '@orca/workspace/merge';
import { discardWorktree, namesFor, removeFolder } from '@orca/workspace/repository';
import { ownCommands } from '../batch/judging.ts';
import type { OpenBatch } from '../batch/batch-actor.ts';
import { type BatchStore, backupFolder, batchFolder } from '../batch/store.ts';

/** All of a batch's work is in git. */
const NO_EVIDENCE: Evidence = {
  written: [],
  layers: async () => new Map(),
  lastSeen: async () => new Map(),
  spans: async () => [],
};

export interface BatchPlace {
  home: string;
  env: Environment;
  store: BatchStore;
  sessions: { store: SessionStore; work: SessionWork };
  /** Has the daemon, if there is one, let go of a batch at rest. */
  release(id: string): Promise<void>;
  tell: (id: string, command: Command) => Promise<unknown>;
}

interface Diff {
  bytes: Buffer;
  warning?: string;
}

export class BatchWork {
  constructor(
    private readonly place: BatchPlace,
    private readonly id: string,
  ) {}

  /** What has landed, and is not yet in the user's checkout. */
  async diff(options?: { binary?: boolean }): Promise<Diff> {
    const batch = await this.#read();
    const { bytes, large } = await (await this.#branch(batch)).patch(batch.known, options);
    return { bytes, warning: large };
  }

  /** One task's change, landed or not, and then that of each of its follow-ups. */
  async taskDiff(name: string, { binary = false } = {}): Promise<Diff> {
    const { sessions } = this.place;
    const batch = await this.#read();
    const task = batch.tasks.get(name);
    if (!task) throw new OrcaError(`Batch ${this.id} has no task named "${name}".`);
    const branch = await this.#branch(batch);
    const diffOf = async ({ parent, commit, takenOff, sessionId }: BatchTask): Promise<Diff> => {
      const work = parent && commit ? { start: parent, commit } : takenOff?.result.work;
      if (work) return { bytes: await branch.patchOf(work, binary) };
      const exists = sessionId && (await summaryOf(sessions.store, sessionId));
      return exists ? sessions.work.diff(sessionId, { binary }) : { bytes: Buffer.alloc(0) };
    };
    const followUps = task.amendments.filter(({ reverts, state }) => !reverts && state !== 'dropped');
    const diffs = await Promise.all([task, ...followUps].map(diffOf));
    const warnings = [...diffs.map(({ warning }) => warning), isUndone(task) && `${name} has been undone.`];
    return { bytes: Buffer.concat(diffs.map(({ bytes }) => bytes)), warning: warnings.filter(Boolean).join('\n') };
  }

  /** A batch that is at work goes on, and the merge takes what has landed by now. */
  async merge(choices: MergeChoices = {}): Promise<MergeResult> {
    const { store, tell } = this.place;
    const running = await this.#read();
    if (running.crashTransitions().length === 0 || !(await store.isHeld(this.id)))
      return this.#holding(async (batch, record) => {
        await (await this.#branch(batch)).read(batch.known);
        const result = await this.#merge(batch, choices);
        if (result.status === 'merged') record('batch.merged', { commit: result.commit, into: result.into });
        return result;
      });
    const tip = running.known;
    const result = await this.#merge(running, choices, tip);
    if (result.status !== 'merged') return result;
    // The merge has happened, and git shows that even if the batch cannot be told.
    await tell(this.id, { type: 'merged', commit: result.commit, into: result.into, tip }).catch(() => undefined);
    return result;
  }

  /** Has the queue bring the user's branch, which is called `into`, onto the batch's. */
  async catchUp(into: string): Promise<void> {
    const target = await (await this.#branch(await this.#read())).target();
    await this.place.tell(this.id, { type: 'catch_up', into, ...target });
  }

  #merge(
    batch: BatchSnapshot,
    { message, squash, onTaking, ...choices }: MergeChoices,
    at?: string,
  ): Promise<MergeResult> {
    const { verifier, ratchet, flags } = batch.terms;
    const landed = batch.inState('landed');
    const names = landed.flatMap((task) => (task.amends || task.merges || isUndone(task) ? [] : `- ${task.name}`));
    return mergeWork(batch.header.worktree, {
      env: this.place.env,
      cwd: process.cwd(),
      at,
      onTaking,
      squash: squash || message !== undefined,
      message: (_, prefix) => message ?? `${commitMessage(batch.backlog.title, prefix)}\n\n${names.join('\n')}`,
      evidence: NO_EVIDENCE,
      prompts: 0,
      advise: installAdvice(this.place.env),
      verify: mergeVerifier({ ...flags, verifier, ratchet }, this.place.env, choices, ownCommands(batch, landed)),
    });
  }

  publish(choices: PublishChoices): Promise<Published> {
    return this.#holding(async (batch) => {
      const { worktree, backlog } = batch.header;
      const { env } = this.place;
      const { verifier, ratchet, flags } = batch.terms;
      await (await this.#branch(batch)).read(batch.known);
      return publishWork(worktree, {
        ...choices,
        env,
        cwd: process.cwd(),
        message: () => commitMessage(backlog.title),
        evidence: NO_EVIDENCE,
        verify: mergeVerifier(
          { ...flags, verifier, ratchet },
          env,
          choices,
          ownCommands(batch, batch.inState('landed')),
        ),
      });
    });
  }

  /** The journal goes last, so a removal that was cut short can be repeated. */
  async remove(force: boolean): Promise<void> {
    const { id } = this;
    const { home, env, sessions } = this.place;
    let opened = false;
    const discard = async (): Promise<void> => {
      const names = namesFor(home, id);
      // An earlier Orca verified in a site of this name, which a crash could leave.
      await discardScratchSite(`${id}-verify`, env);
      await discardWorktree({ ...names, repository: names.path, source: names.path, base: '' }, env);
      await removeFolder(batchFolder(home, id));
    };
    await this.#holding(async (batch) => {
      opened = true;
      const why = force ? undefined : await this.#unmerged(batch);
      if (why) throw new OrcaError(`Batch ${id} was kept. ${why} \`orca rm ${id} --force\` discards it.`);
      const present = new Set(await sessions.store.list());
      // Those that may be refused come first, so that a refusal leaves the rest as they are.
      const tasks = [...batch.tasks.values()].sort((a, b) => Number(isFreed(a)) - Number(isFreed(b)));
      for (const task of tasks) {
        if (!task.sessionId || !present.has(task.sessionId)) continue;
        await sessions.work.remove(task.sessionId, { force: force || isFreed(task) }).catch((error: unknown) => {
          throw new OrcaError(`Batch ${id} was kept, for its task ${task.name}. ${messageOf(error)}`);
        });
      }
      // What these did had landed, and went on to the task's next session.
      for (const earlier of tasks.flatMap(({ earlierSessions }) => earlierSessions))
        if (present.has(earlier)) await sessions.work.remove(earlier, { force });
      await discard();
      // A damaged journal can still be removed, by force. Its sessions are then left to `orca rm`.
    }).catch((error: unknown) => (force && !opened && !(error instanceof Busy) ? discard() : Promise.reject(error)));
  }

  async #unmerged(batch: BatchSnapshot): Promise<string | undefined> {
    const { id, place } = this;
    await (await this.#branch(batch)).read(batch.known);
    const why = await unmergedWork(batch.header.worktree, place.env, NO_EVIDENCE, process.cwd());
    return why === true
      ? `It has unmerged work: \`orca diff ${id}\` shows it, \`orca merge ${id}\` takes it, and`
      : why;
  }

  async #read(): Promise<BatchSnapshot> {
    const batch = (await readActor(this.place.store, this.id))?.state;
    if (!batch) throw new OrcaError(`Batch ${this.id} is gone.`);
    return batch;
  }

  #branch({ header }: BatchSnapshot): Promise<StagingBranch> {
    return StagingBranch.open(header.worktree, backupFolder(this.place.home, this.id), this.place.env, process.cwd());
  }

  /** Holding the journal's lock keeps the batch from being set going meanwhile. */
  async #holding<Value>(use: (batch: BatchSnapshot, record: OpenBatch['record']) => Promise<Value>): Promise<Value> {
    await this.place.release(this.id).catch((error: unknown) => Promise.reject(new Busy(messageOf(error))));
    const { journal, state, record } = await reopen(this.place.store, this.id);
    try {
      return await use(state, record);
    } finally {
      await journal.flush(true).finally(() => journal.close());
    }
  }
}

function isFreed({ freed }: { freed?: { kept?: string } }): boolean {
  return freed !== undefined && !freed.kept;
}
