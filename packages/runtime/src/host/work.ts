import { Busy } from '@orca/actors';
import { type Environment, messageOf } from '@orca/base';
import { type Payload, type Summary, toMessage } from '@orca/protocol';
import { orcaHome } from '../config/home.ts';
import { currentFolder } from '../config/project.ts';
import { currentLedger, listSessions } from '../journal/catalog.ts';
import { readLedger } from '../journal/history.ts';
import { isRemote } from '../journal/mirror.ts';
import type { SessionRef, SessionStore } from '../journal/session-store.ts';
import type { OpenSession, StoredSession } from '../session/stored-session.ts';
import { hasPendingStep } from '../work/pending-step.ts';
import type { RewindScope, Rewound } from '../work/rewind.ts';
import type { Patch } from '../work/diff.ts';
import type { MergeChoices, MergeResult, PublishChoices, Published, Verification } from '../work/merge.ts';
import { finishInterrupted, type Recovered } from '../work/finish-interrupted.ts';
import type { SessionHost } from './host.ts';

/** Access to a session that runs on a pool's workers. */
export interface Lender {
  /** Makes this process its writer while `use` runs. */
  lend<Value>(id: string, use: () => Promise<Value>): Promise<Value>;
  fetchWork(id: string): Promise<void>;
}

export type { PublishChoices, Published, Verification };

/** Where a session may be, beside this process's own host. */
interface Elsewhere {
  /** Has the daemon let go of it. */
  release?(id: string): Promise<void>;
  remote?: Lender;
}

/** Diffs, merges, undoes and removes a session's work. It needs no key or daemon, and the user's git runs as theirs. */
export class SessionWork {
  private readonly home: string;
  private readonly store: SessionStore;
  private readonly remote?: Lender;

  constructor(
    private readonly host: SessionHost,
    private readonly env: Environment,
    private readonly elsewhere: Elsewhere = {},
  ) {
    this.home = orcaHome(env);
    this.store = host.store;
    this.remote = elsewhere.remote;
  }

  /** Finishes or takes back any spawn, merge, undo, removal or fork that was cut short. */
  recover(): Promise<Recovered> {
    return finishInterrupted(this.store, this.env);
  }

  /** The same sessions, with `merged` as git has it now. */
  async agreeWithGit(sessions: Summary[]): Promise<Summary[]> {
    if (!sessions.some(({ branch, status }) => branch && status)) return sessions;
    const { agreeWithGit } = await import('../work/merged-status.ts');
    return agreeWithGit(this.home, sessions, this.env);
  }

  /** Whether each session is merged, by its id. One is left out where git cannot tell. */
  async askGit(sessions: Summary[]): Promise<Map<string, boolean>> {
    return (await import('../work/merged-status.ts')).askGit(this.home, sessions, this.env);
  }

  /** The diff as bytes, with a warning if it is not quite the session's work. */
  async diff(id: string, options?: { binary?: boolean }): Promise<Patch> {
    const { sessionPatch } = await import('../work/diff.ts');
    await this.remote?.fetchWork(id);
    // What a step that was cut short changed is known only once it has been measured, which takes the lease.
    if (hasPendingStep(this.home, id) && !(await this.store.isHeld(id))) await this.holding(id, async () => undefined);
    return sessionPatch(await this.read(id), { ...options, cwd: currentFolder() });
  }

  /** The session's summary, with the cautions of its work as that is now. */
  async reread(id: string): Promise<Summary> {
    const { reviewStoredWork } = await import('../work/measure-cautions.ts');
    return this.withStored(id, async (session) => {
      if (!session.ledger.changes.pruned) await reviewStoredWork(session.open);
      return session.summary;
    });
  }

  merge(id: string, { squash, message, verify, ratchet, ...watcher }: MergeChoices = {}): Promise<MergeResult> {
    const merge = toMessage({ type: 'merge', squash, message, verify, ratchet });
    const merged = this.withStored(id, (session) => session.receive(merge, { cwd: currentFolder(), ...watcher }));
    return merged as Promise<MergeResult>;
  }

  /** Brings a conflict or a failed merge into the session's worktree, and returns the prompt to resolve it. */
  async startResolution(id: string, failure?: Verification): Promise<string> {
    const { startResolution } = await import('../work/merge.ts');
    return this.holding(id, (recorder) => startResolution(recorder, this.env, failure));
  }

  /** Commits the work on the session's branch, and pushes that to the user's remote. */
  async publish(id: string, choices: PublishChoices): Promise<Published & { prompt?: string }> {
    const { publishSession } = await import('../work/merge.ts');
    return this.holding(id, (session) => publishSession(session, choices, currentFolder()));
  }

  /** The folders that pruning would remove. */
  async heldBy(id: string): Promise<string[]> {
    return (await import('../work/prune.ts')).heldBy(this.home, id);
  }

  /** Frees all but the journal. If that would lose work, it frees nothing and returns why. */
  async prune(id: string, { dryRun = false } = {}): Promise<string | undefined> {
    const { pruneSession, whyNotPrune } = await import('../work/prune.ts');
    if (dryRun) return whyNotPrune(await this.read(id), currentFolder());
    return this.holding(id, async (recorder) => {
      const why = await whyNotPrune(recorder, currentFolder());
      if (!why) await pruneSession(recorder);
      return why;
    });
  }

  /** Undoes the last task's changes or, with `from`, those of every step from that one on. */
  undo(id: string, from?: number): Promise<Payload<'workspace.undone'>> {
    const undone = this.withStored(id, (session) => session.receive(toMessage({ type: 'undo', from })));
    return undone as Promise<Payload<'workspace.undone'>>;
  }

  async fork(id: string, step?: number): Promise<{ id: string; warnings: string[] }> {
    const { forkSession } = await import('../work/fork.ts');
    const { stepToRecover } = await import('../work/left-out.ts');
    const lost = await stepToRecover(
      { ...this.placeOf(id), ledger: await readLedger(this.store, id) },
      currentFolder(),
    );
    return forkSession(this.store, id, step ?? lost, this.env);
  }

  /** Goes back to before a turn. The conversation is rewound in a fork, so this session keeps what is abandoned. */
  async rewind(id: string, turn: number, what: RewindScope): Promise<Rewound> {
    const { findTurn, noteKeptFiles } = await import('../work/rewind.ts');
    const { forkSession } = await import('../work/fork.ts');
    const { prompt, from, changed } = await this.holding(id, () => findTurn(this.store, id, turn));
    const now =
      what === 'files' ? { id, warnings: [] } : await forkSession(this.store, id, { beforeTurn: turn }, this.env);
    if (changed.length === 0) return { ...now, prompt };
    if (what !== 'conversation') return { ...now, prompt, undone: await this.undo(now.id, from) };
    await this.holding(now.id, async (recorder) => noteKeptFiles(recorder, changed));
    return { ...now, prompt };
  }

  /** How many commits the user's checkout has that the session's work lacks. 0 if git cannot tell. */
  async commitsBehind(session: Summary): Promise<number> {
    return (await import('../work/behind.ts')).commitsBehind(session, this.env);
  }

  /** Removes a session with its worktree, its branch and its children. */
  async remove(id: string, { force = false } = {}): Promise<void> {
    if (!this.remote || !isRemote(this.home, id)) return this.removeHere(id, force);
    await this.remote
      .lend(id, () => this.removeHere(id, force))
      .catch(async (error: unknown) => {
        // By force, the copy can go even if the remote is out of reach or has lost the session.
        if (!force || error instanceof Busy || !isRemote(this.home, id)) throw error;
        await (await import('../work/remove.ts')).removeSession(this.placeOf(id), { force });
      });
  }

  private async removeHere(id: string, force: boolean): Promise<void> {
    const { removeSession } = await import('../work/remove.ts');
    const first = async (): Promise<void> => {
      const { sessions } = await listSessions(this.store);
      for (const child of sessions) if (child.parent_id === id) await this.remove(child.id, { force });
    };
    let opened = false;
    await this.holding(id, (session) => {
      opened = true;
      return removeSession(session, { force, first, cwd: currentFolder() });
    }).catch((error: unknown) => {
      // A damaged journal can still be removed, by force.
      if (opened || !force || error instanceof Busy) throw error;
      return removeSession(this.placeOf(id), { force, first });
    });
  }

  /** No turn can start while `use` runs. */
  holding<Value>(id: string, use: (session: OpenSession) => Promise<Value>): Promise<Value> {
    return this.withStored(id, async (session) => {
      const value = await use(session.open);
      await session.flush(true);
      return value;
    });
  }

  private placeOf(id: string): Omit<SessionRef, 'ledger'> {
    return { id, home: this.home, store: this.store, env: this.env };
  }

  /** Takes no lease, so the session may be running. */
  private async read(id: string): Promise<SessionRef> {
    return { ...this.placeOf(id), ledger: await currentLedger(this.store, id) };
  }

  private async withStored<Value>(id: string, use: (session: StoredSession) => Promise<Value>): Promise<Value> {
    if (this.remote && isRemote(this.home, id)) return this.remote.lend(id, () => this.withStored(id, use));
    await this.elsewhere.release?.(id).catch((error: unknown) => Promise.reject(new Busy(messageOf(error))));
    await (await import('@orca/workspace/repository')).spendReserveIfFull(this.home);
    await this.recover();
    return this.host.withStored(id, this.env, use);
  }
}
