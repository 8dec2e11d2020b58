import { hasIntent } from './intent.ts';
import { type Environment, OrcaError } from '@orca/base';
import { currentLedger, listSessions } from '../journal/catalog.ts';
import { type Payload, summarize, type Summary } from '@orca/protocol';
import { diskStore } from '../journal/disk-store.ts';
import { isRemote } from '../journal/mirror.ts';
import { SessionBusy, type SessionStore } from '../journal/store.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { reopenJournal } from './reopen.ts';
import type { RewindScope, Rewound } from './rewind.ts';
import type { Patch } from './diff.ts';
import type { MergeChoices, MergeResult, Published, Verification } from './merge.ts';
import { finishInterrupted, type Recovered, whileUndoing } from './finish-interrupted.ts';

/** Access to a session that runs on a pool's workers. */
export interface Lender {
  /** Makes this process its writer while `use` runs. */
  lend<Value>(id: string, use: () => Promise<Value>): Promise<Value>;
  fetchWork(id: string): Promise<void>;
}

export type { Published };

type Holder = Recorder & { flush: () => Promise<void> };

/** Diffs, merges, undoes and removes a session's work. It runs in the caller's process, with no key or daemon. */
export class Review {
  private readonly store: SessionStore;

  constructor(
    private readonly home: string,
    private readonly env: Environment,
    private readonly release: (id: string) => Promise<void>,
    private readonly remote?: Lender,
  ) {
    this.store = diskStore(home);
  }

  /** Finishes or takes back any merge, undo, removal or fork that was cut short. */
  recover(): Promise<Recovered> {
    return finishInterrupted(this.home, this.env);
  }

  /** The same sessions, with `merged` as git has it now. */
  async agreeWithGit(sessions: Summary[]): Promise<Summary[]> {
    if (!sessions.some(({ branch, status }) => branch && status)) return sessions;
    const { agreeWithGit } = await import('./merged-status.ts');
    return agreeWithGit(this.home, sessions, this.env);
  }

  /** The diff as bytes, with a warning if it is not quite the session's work. */
  async diff(id: string, options?: { binary?: boolean }): Promise<Patch> {
    const { sessionPatch } = await import('./diff.ts');
    await this.remote?.fetchWork(id);
    // What a step that was cut short changed is known only once it has been measured, which takes the lease.
    if (hasIntent(this.home, id) && !(await this.store.isHeld(id))) await this.holding(id, async () => undefined);
    return sessionPatch(this.home, id, await currentLedger(this.store, id), this.env, { ...options, cwd: here() });
  }

  /** The session's summary, with the cautions of its work as that is now. */
  reread(id: string): Promise<Summary> {
    return this.holding(id, async (recorder) => {
      await this.review(recorder, id);
      return summarize(id, recorder.ledger);
    });
  }

  async merge(id: string, choices?: MergeChoices): Promise<MergeResult> {
    const { mergeSession } = await import('./merge.ts');
    return this.holding(id, (recorder) => mergeSession(recorder, this.home, this.env, { cwd: here(), ...choices }));
  }

  /** Brings a conflict or a failed merge into the session's worktree, and returns the prompt to resolve it. */
  async startResolution(id: string, failure?: Verification): Promise<string> {
    const { startResolution } = await import('./merge.ts');
    return this.holding(id, (recorder) => startResolution(recorder, this.env, failure));
  }

  /** Commits the work on the session's branch, and pushes that to the user's remote. */
  async publish(id: string): Promise<Published> {
    const { publishSession } = await import('./merge.ts');
    return this.holding(id, ({ ledger }) => publishSession(ledger, this.home, this.env, here()));
  }

  /** The folders that pruning would remove. */
  async heldBy(id: string): Promise<string[]> {
    return (await import('./prune.ts')).heldBy(this.home, id);
  }

  /** Frees all but the journal. If that would lose work, it frees nothing and returns why. */
  async prune(id: string, { dryRun = false } = {}): Promise<string | undefined> {
    const { pruneSession, whyNotPrune } = await import('./prune.ts');
    const { home, env } = this;
    if (dryRun) return whyNotPrune(home, id, await currentLedger(this.store, id), env, here());
    return this.holding(id, async (recorder) => {
      const why = await whyNotPrune(home, id, recorder.ledger, env, here());
      if (!why) await pruneSession({ ...recorder, home, id, env });
      return why;
    });
  }

  /** Undoes the last task's changes or, with `from`, those of every step from that one on. */
  async undo(id: string, from?: number): Promise<Payload<'workspace.undone'>> {
    const { undo } = await import('./undo.ts');
    const { findHome } = await import('@orca/workspace/repository');
    const { checkpointSession } = await import('./checkpoint.ts');
    return this.holding(id, async (recorder) => {
      const { worktree } = recorder.ledger.header;
      if (recorder.ledger.changes.pruned)
        throw new OrcaError(`Session ${id} has been pruned, so it has no snapshots to go back to.`);
      // This converts a worktree that an earlier version stored. An undo can do without the user's repository.
      if (worktree) await findHome(worktree, this.env, here()).catch(() => undefined);
      const undone = await whileUndoing(this.home, id, () => undo(recorder, this.home, id, this.env, from));
      await checkpointSession(recorder, this.env);
      await this.review(recorder, id);
      return undone;
    });
  }

  async fork(id: string, step?: number): Promise<{ id: string; warnings: string[] }> {
    const { forkSession } = await import('./fork.ts');
    const { stepToRecover } = await import('./left-out.ts');
    const lost = await stepToRecover(this.home, id, this.env, here());
    return forkSession(this.home, id, step ?? lost, this.env);
  }

  /** Goes back to before a turn. The conversation is rewound in a fork, so this session keeps what is abandoned. */
  async rewind(id: string, turn: number, what: RewindScope): Promise<Rewound> {
    const { findTurn, noteKeptFiles } = await import('./rewind.ts');
    const { forkSession } = await import('./fork.ts');
    const { prompt, from, changed } = await this.holding(id, () => findTurn(this.store, id, turn));
    const now =
      what === 'files' ? { id, warnings: [] } : await forkSession(this.home, id, { beforeTurn: turn }, this.env);
    if (changed.length === 0) return { ...now, prompt };
    if (what !== 'conversation') return { ...now, prompt, undone: await this.undo(now.id, from) };
    await this.holding(now.id, async (recorder) => noteKeptFiles(recorder, changed));
    return { ...now, prompt };
  }

  /** How many commits the user's checkout has that the session's work lacks. 0 if git cannot tell. */
  async commitsBehind(session: Summary): Promise<number> {
    return (await import('./behind.ts')).commitsBehind(session, this.env);
  }

  /** Removes a session with its worktree, its branch and its children. */
  async remove(id: string, { force = false } = {}): Promise<void> {
    if (!this.remote || !isRemote(this.home, id)) return this.removeHere(id, force);
    await this.remote
      .lend(id, () => this.removeHere(id, force))
      .catch(async (error: unknown) => {
        // By force, the copy can go even if the remote is out of reach or has lost the session.
        if (!force || error instanceof SessionBusy || !isRemote(this.home, id)) throw error;
        await (await import('./remove.ts')).removeSession(this.home, id, undefined, this.env, { force });
      });
  }

  private async removeHere(id: string, force: boolean): Promise<void> {
    const { removeSession } = await import('./remove.ts');
    const first = async (): Promise<void> => {
      const { sessions } = await listSessions(this.store);
      for (const child of sessions) if (child.parent_id === id) await this.remove(child.id, { force });
    };
    let opened = false;
    await this.holding(id, ({ ledger }) => {
      opened = true;
      return removeSession(this.home, id, ledger, this.env, { force, first, cwd: here() });
    }).catch((error: unknown) => {
      // A damaged journal can still be removed, by force.
      if (opened || !force || error instanceof SessionBusy) throw error;
      return removeSession(this.home, id, undefined, this.env, { force, first });
    });
  }

  private async review(recorder: Recorder, id: string): Promise<void> {
    if (recorder.ledger.changes.pruned) return;
    const { reviewStoredWork } = await import('./measure-cautions.ts');
    await reviewStoredWork(recorder, this.home, id, this.env);
  }

  /** Holding the journal's lock keeps any turn from starting meanwhile. */
  async holding<Value>(id: string, use: (recorder: Holder) => Promise<Value>): Promise<Value> {
    if (this.remote && isRemote(this.home, id)) return this.remote.lend(id, () => this.holding(id, use));
    await this.release(id).catch((error: Error) => Promise.reject(new SessionBusy(error.message)));
    await (await import('@orca/workspace/repository')).spendReserveIfFull(this.home);
    await this.recover();
    const { journal, ...recorder } = await reopenJournal(this.store, id, this.env, this.home);
    try {
      const value = await use({ ...recorder, flush: () => journal.flush(true) });
      await journal.flush(true);
      return value;
    } finally {
      await journal.close(summarize(id, recorder.ledger));
    }
  }
}

/** Where a project that has moved is looked for. The current folder may have been removed. */
function here(): string | undefined {
  try {
    return process.cwd();
  } catch {
    return undefined;
  }
}
