import { setTimeout as sleep } from 'node:timers/promises';
import { listActors, summaryOf } from './catalog.ts';
import { Tail } from './follow.ts';
import type { JournalRecord } from './kind.ts';
import type { Store } from './store.ts';

const POLL_MS = 400;

interface Source<Event extends JournalRecord, State, Summary> {
  store: Store<Event, State, Summary>;
  /** A busy actor is polled, since most of its records wake no watch, and nor does the death of its process. */
  isBusy(this: void, summary: Summary): boolean;
  /** The summaries that the daemon has in memory. */
  hosted?(this: void): Promise<Summary[]>;
}

/** Keeps a list of one kind's actors current. While none is at work it only waits on one folder, and uses no CPU. */
export class CatalogWatch<Event extends JournalRecord, State, Summary extends { id: string; prompted_ms: number }> {
  private readonly summaries = new Map<string, Summary>();
  /** Actors that other processes host, read a little further each time. */
  private readonly tails = new Map<string, { state?: State; tail: Tail<Event> }>();
  private readonly stale = new Set<string>();
  private readonly unwatch: () => void;
  private timer?: NodeJS.Timeout;
  private work: Promise<void>;
  private busy = 0;
  private queued = false;
  private stopped = false;

  constructor(
    private readonly source: Source<Event, State, Summary>,
    private readonly listener: (summaries: Summary[]) => void,
    private readonly only?: ReadonlySet<string>,
  ) {
    this.unwatch = source.store.watch((id) => {
      if (only?.has(id) ?? true) this.schedule(id);
    });
    this.work = this.load();
  }

  stop(): void {
    this.stopped = true;
    this.unwatch();
    clearTimeout(this.timer);
  }

  private async load(): Promise<void> {
    for (const id of this.only ?? []) this.stale.add(id);
    const listing = this.only ? undefined : await listActors(this.source.store, this.source.hosted);
    for (const summary of listing?.summaries ?? []) this.summaries.set(summary.id, summary);
    await this.refresh();
  }

  private schedule(id?: string): void {
    if (id) this.stale.add(id);
    if (this.queued) return;
    this.queued = true;
    this.work = this.work.then(async () => {
      // Each poll makes the daemon summarize every session, so poll less often as their number grows.
      await sleep(Math.min(this.busy, 2 * POLL_MS));
      this.queued = false;
      return this.refresh();
    });
  }

  private async refresh(): Promise<void> {
    if (this.stopped) return;
    const { isBusy, hosted } = this.source;
    const ids = new Set([...this.stale, ...[...this.summaries.values()].filter(isBusy).map(({ id }) => id)]);
    this.stale.clear();
    for (const summary of (await hosted?.()) ?? []) {
      if (this.only?.has(summary.id) ?? true) this.summaries.set(summary.id, summary);
      ids.delete(summary.id);
    }
    for (const id of ids) {
      const summary = await this.read(id).catch(() => undefined);
      if (summary) this.summaries.set(id, summary);
      else this.summaries.delete(id);
      if (!summary || !isBusy(summary)) this.tails.delete(id);
    }
    if (this.stopped) return;
    const summaries = [...this.summaries.values()];
    clearTimeout(this.timer);
    this.busy = summaries.filter(isBusy).length;
    if (this.busy) this.timer = setTimeout(() => this.schedule(), POLL_MS);
    this.listener(summaries);
  }

  private async read(id: string): Promise<Summary | undefined> {
    const { store } = this.source;
    const kept = await store.lastSummary(id);
    if (kept) return kept;
    if (!(await store.isHeld(id))) return summaryOf(store, id);
    const followed: { state?: State; tail: Tail<Event> } = this.tails.get(id) ?? {
      tail: new Tail(store, id, (event) => (followed.state = store.kind.fold(followed.state, event, id))),
    };
    this.tails.set(id, followed);
    await followed.tail.read();
    return followed.state && store.kind.summarize(followed.state, id);
  }
}
