// Lists the sessions and batches, and asks git whether each session's work is merged and how far behind it is.
import type { Client } from '@orca/fleet/client';
import { type BatchSummary, isBusy, type Summary } from '@orca/protocol';

export type ListedSession = Summary & { behind?: number };

/** Counting how far a session is behind starts a git process. */
const MAX_BEHIND_CHECKS = 50;
const FRESH_MS = 3000;

export class Listing {
  /** Undefined until the first listing arrives. */
  sessions: readonly ListedSession[] | undefined;
  /** Empty until the first `refresh`, since listing batches reads their whole journals. */
  batches: readonly BatchSummary[] = [];
  private journalled: Summary[] = [];
  private fromGit = new Map<string, ListedSession>();
  private checked = { at: -Infinity, sessions: undefined as string | undefined };
  private checking = false;
  private readonly unwatch: () => void;
  private unwatchBatches?: () => void;

  constructor(
    private readonly client: Client,
    private readonly onChange: () => void,
  ) {
    this.unwatch = client.watch((sessions) => {
      this.journalled = sessions;
      this.publish();
    });
  }

  /**
   * Asks git again. `changed`: only if the sessions have changed. `stale`: also if the last
   * check is older than `FRESH_MS`. `now`: always.
   */
  refresh(when: 'changed' | 'stale' | 'now'): void {
    if (when === 'now') this.checked.sessions = undefined;
    this.unwatchBatches ??= this.client.batches.watch((batches) => {
      this.batches = batches;
      this.onChange();
    });
    const own = this.journalled.filter((each) => !isBusy(each) && !each.batch);
    const sessions = own.map(({ id, updated_ms }) => id + updated_ms).join();
    const stale = when === 'stale' && Date.now() - this.checked.at > FRESH_MS;
    if (this.checking || (!stale && sessions === this.checked.sessions)) return;
    this.checked = { at: Date.now(), sessions };
    this.checking = true;
    // If git fails, keep what the journals say.
    void Promise.allSettled([this.askGit(own)]).then(() => {
      this.checking = false;
      this.publish();
    });
  }

  close(): void {
    this.unwatch();
    this.unwatchBatches?.();
  }

  private async askGit(resting: Summary[]): Promise<void> {
    const { work } = this.client;
    const sessions: ListedSession[] = await work.agreeWithGit(resting);
    const found = new Map(sessions.map((session) => [session.id, session]));
    const unmerged = sessions.filter(({ branch, merged, diff }) => branch && !merged && diff.files > 0);
    for (const session of unmerged.sort((a, b) => b.prompted_ms - a.prompted_ms).slice(0, MAX_BEHIND_CHECKS))
      found.set(session.id, { ...session, behind: await work.commitsBehind(session) });
    this.fromGit = found;
  }

  private publish(): void {
    this.sessions = this.journalled.map((session) => {
      const { updated_ms, merged = false, behind } = this.fromGit.get(session.id) ?? {};
      return updated_ms === session.updated_ms ? { ...session, merged, behind } : session;
    });
    this.onChange();
  }
}
