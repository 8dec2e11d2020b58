// Keeps each remote session's folder in the user's home up to date, so that every reader of local sessions can read it.
import { existsSync } from 'node:fs';
import { appendFile, mkdir, rm, stat, truncate, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { writePrivate } from '@orca/base/files';
import { withLock } from '@orca/base/lock';
import { activeFolder } from '@orca/fleet/remote';
import { isAtRest, type Summary } from '@orca/protocol';
import { journalPath, type Mirror, mirrorPath, readMirror, sessionFolder, statePath } from '@orca/runtime';
import { findHome, unpackWork } from '@orca/workspace/repository';
import { GitStore } from '../store/git-store.ts';
import { localize } from '../store/localize.ts';
import { GitRemote, TRANSFER_MS } from '../store/remote.ts';
import { needsWorker, type RemoteSession } from '../store/state.ts';

export class Mirrors {
  readonly #stores = new Map<string, GitStore>();

  constructor(
    readonly home: string,
    private readonly env: Environment,
  ) {}

  storeAt(url: string): GitStore {
    const store =
      this.#stores.get(url) ?? new GitStore(new GitRemote(url, statePath(this.home, 'remote'), this.env), 'its user');
    this.#stores.set(url, store);
    return store;
  }

  read(id: string): Mirror {
    const mirror = readMirror(this.home, id);
    if (!mirror) throw new OrcaError(`Session ${id} is gone.`);
    return mirror;
  }

  async write(id: string, mirror: Mirror): Promise<void> {
    const { home } = this;
    const [path, active] = [mirrorPath(home, id), join(activeFolder(home), id)];
    const busy = !isAtRest(mirror.summary.state);
    if (busy) await this.expectNews(id);
    await rm(join(sessionFolder(home, id), 'summary.json'), { force: true });
    await writePrivate(path, JSON.stringify(mirror));
    if (!busy) await rm(active, { force: true });
    // This is what a watch on the folder of all sessions sees.
    await utimes(sessionFolder(home, id), new Date(), new Date());
  }

  async expectNews(id: string): Promise<void> {
    await mkdir(activeFolder(this.home), { recursive: true, mode: 0o700 });
    await writeFile(join(activeFolder(this.home), id), '');
  }

  /** Runs `use` with the mirror brought up to date, and keeps every other process from changing it meanwhile. */
  holding<Value>(
    id: string,
    use: (fetched: RemoteSession, mirror: Mirror, store: GitStore) => Promise<Value>,
    { work = false } = {},
  ): Promise<Value> {
    return withLock(join(sessionFolder(this.home, id), 'remote.lock'), { waitMs: TRANSFER_MS }, async () => {
      const store = this.storeAt(this.read(id).git);
      const fetched = await store.look(id);
      const mirror = await this.#copy(id, store, fetched, work);
      if (!fetched) throw new OrcaError(mirror.summary.activity);
      return use(fetched, mirror, store);
    });
  }

  /** One fetch for each remote finds those with news. */
  async sync(ids: readonly string[], work = false): Promise<void> {
    const byRemote = new Map<string, string[]>();
    for (const id of ids) {
      const { git } = readMirror(this.home, id) ?? {};
      if (git) byRemote.set(git, [...(byRemote.get(git) ?? []), id]);
      else if (!existsSync(sessionFolder(this.home, id))) await rm(join(activeFolder(this.home), id), { force: true });
    }
    const failures: unknown[] = [];
    for (const [url, group] of byRemote) {
      const found = await this.storeAt(url).lookAll(group);
      for (const id of group) {
        const fetched = found.get(id);
        const mirror = readMirror(this.home, id);
        if (!mirror || (!work && fetched && mirror.seen === stampOf(fetched) && needsWorker(fetched))) continue;
        // It is fetched again under its lock, or an older look could overwrite a newer one.
        await this.holding(id, async () => {}, { work }).catch((error: unknown) => failures.push(error));
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  /** After a push of this process's own. The caller holds the mirror. */
  async update(id: string, store: GitStore): Promise<void> {
    await this.#copy(id, store, await store.look(id), false);
  }

  async #copy(id: string, store: GitStore, fetched: RemoteSession | undefined, wantsWork: boolean): Promise<Mirror> {
    const mirror: Mirror = { ...this.read(id), lent: undefined };
    if (!fetched) {
      const activity = `Session ${id} is no longer on ${store.remote.shown}. \`orca rm ${id} --force\` removes this copy.`;
      mirror.summary = { ...mirror.summary, ...ended('failed', activity) };
      await this.write(id, mirror);
      return mirror;
    }
    const path = journalPath(this.home, id);
    let lines = '';
    const add = (event: Parameters<typeof localize>[0]): void => {
      lines += `${JSON.stringify(localize(event, mirror.place))}\n`;
    };
    const cursor = await store.replay(id, add, mirror.cursor);

    // The work comes first, so that whoever sees a turn end finds it there.
    const { work = mirror.work } = fetched.state;
    if (work !== mirror.work && (wantsWork || !needsWorker(fetched))) {
      const { worktree } = mirror.place;
      await store.remote.fetchInto((await findHome(worktree, this.env, process.cwd())).folder, work);
      await unpackWork(worktree, this.env, work);
      mirror.work = work;
    }
    // Anything beyond is from a process that died, or whose push failed.
    if ((await stat(path)).size > mirror.bytes) await truncate(path, mirror.bytes);
    if (lines) await appendFile(path, lines);
    const bytes = mirror.bytes + Buffer.byteLength(lines);
    const copied = { ...mirror, cursor, bytes, seen: stampOf(fetched), summary: summaryOf(fetched, mirror) };
    await this.write(id, copied);
    return copied;
  }
}

function stampOf({ tip, inbox }: RemoteSession): string {
  return [tip, ...inbox.map(({ ref }) => ref)].join(' ');
}

function ended(status: 'failed' | 'cancelled', activity: string): Partial<Summary> {
  const state = status === 'failed' ? 'blocked' : 'idle';
  return { state, status, activity, approval: null, hold: null, report: undefined, unwritten: true };
}

export function summaryOf(
  { state, inbox }: Omit<RemoteSession, 'tip'>,
  { place, summary: last }: Pick<Mirror, 'place' | 'summary'>,
): Summary {
  const { stopped, holder, worker = null } = state;
  const { branch, source } = place.worktree;
  const summary = { ...(state.summary ?? last), cwd: place.cwd, source, branch, worker };
  if (inbox.length === 0 && stopped) return { ...summary, ...ended(stopped.status, stopped.message) };
  if (inbox.length === 0 || (!isAtRest(summary.state) && !stopped)) return summary;
  const hold = { reason: holder ? ('setup' as const) : ('queued' as const) };
  const waiting = { state: 'waiting', status: null, approval: null, report: undefined, activity: '', hold };
  return { ...summary, ...waiting, worker: holder, prompted_ms: Math.max(summary.prompted_ms, last.prompted_ms) };
}
