import { heldElsewhere, CatalogWatch, summaryOf } from '@orca/actors';
import { createQueue, type Environment, OrcaError } from '@orca/base';
import {
  diskStore,
  finishInterrupted,
  type Listing,
  listSessions,
  loadSettings,
  orcaHome,
  requireKey,
  resolveNearby,
  SessionHost,
  type SessionStore,
} from '@orca/runtime';
import { SessionWork } from '@orca/runtime/work';
import { existsSync, type FSWatcher, mkdirSync, watch } from 'node:fs';
import { EventEmitter } from 'eventemitter3';
import {
  type Attachment,
  type Command,
  type Flags,
  isBusy,
  type Reply,
  type Sender,
  type Summary,
  toMessage,
} from '@orca/protocol';
import type { DaemonStatus, Method, Params, Result, Started, Task } from '@orca/protocol/rpc';
import { daemonPath } from '../daemon/socket.ts';
import { isBatch } from '../batch/store.ts';
import { type Address, findBatch, findNamedTask, findTaskOf, type TaskAddress } from './addresses.ts';
import { BatchClient } from './batches.ts';
import { NO_ATTACHMENTS, Remote } from '../remote/remote.ts';
import { Follower, type FollowOptions } from './follow.ts';
import { connect, connectOrStart, DaemonStopping, type Link } from './link.ts';

export interface SpawnOptions {
  cwd: string;
  flags?: Flags;
  goal?: boolean;
  /** Default: true. */
  worktree?: boolean;
  /** On a pool's workers. */
  remote?: boolean;
  attachments?: Attachment[];
}

interface FindOptions {
  anywhere?: boolean;
  only?: 'batch';
}

interface WaitOptions {
  /** One session is enough. */
  any?: boolean;
  onChange?: (sessions: Summary[]) => void;
}

/** Steers sessions through the daemon, which starts on demand, and reads them from their journals. */
export class Client {
  readonly home: string;
  readonly store: SessionStore;
  readonly env: Environment;
  readonly work: SessionWork;
  readonly batches: BatchClient;
  readonly events = new EventEmitter<{ connection: [connected: boolean]; warning: [message: string] }>();
  private readonly remote: Remote;
  private link?: Link;
  private readonly linking = createQueue();
  private checked = false;
  private readonly followers = new Map<Follower, string>();
  private readonly cleanups = new Set<() => void>();
  private daemonWatch?: FSWatcher;
  private closed = false;

  constructor(env: Environment) {
    this.home = orcaHome(env);
    this.store = diskStore(this.home);
    // A relative home would mean another folder to the daemon.
    this.env = env.ORCA_HOME ? { ...env, ORCA_HOME: this.home } : env;
    this.remote = new Remote(this.env, (message) => void this.events.emit('warning', message));
    const release = async (id: string): Promise<void> => (await this.reach(false))?.request('release', { id });
    this.work = new SessionWork(new SessionHost(this.store), this.env, { release, remote: this.remote });
    this.batches = new BatchClient({
      home: this.home,
      env: this.env,
      sessions: { store: this.store, work: this.work },
      start: (params) => this.request('startBatch', params),
      tell: (id, command) => this.tell(id, command),
      release,
    });
  }

  /** The session or batch that an id, a unique prefix or `last` names. `BATCH/TASK` names that task's session. */
  async find(given: string, { anywhere, only }: FindOptions = {}): Promise<Address> {
    const id = await findBatch(this.stores, given, this.env);
    if (id) return { id, kind: 'batch' };
    if (only) throw new OrcaError(`No batch matches "${given}". \`orca ps\` lists batches and sessions.`);
    return { id: await this.resolve(given, { anywhere }), kind: 'session' };
  }

  /** The task that `BATCH/TASK` names. Undefined for any other kind of address. */
  namedTask(given: string): ReturnType<typeof findNamedTask> {
    return findNamedTask(this.stores, given, this.env);
  }

  /** The task that a session belongs to. */
  taskOf(id: string): Promise<TaskAddress | undefined> {
    return findTaskOf(this.stores, id);
  }

  /** In the order given, each once. */
  async findAll(given: string[], options?: FindOptions): Promise<Address[]> {
    const found = await Promise.all(given.map((each) => this.find(each, options)));
    return [...new Map(found.map((address) => [address.id, address])).values()];
  }

  /** What can be done with an actor's branch. */
  workOf({ kind }: Address): Pick<BatchClient | SessionWork, 'diff' | 'merge' | 'publish' | 'remove'> {
    return kind === 'batch' ? this.batches : this.work;
  }

  /** A session's id. Takes a unique prefix, or `last`, which keeps to this project. With `anywhere`, it only prefers this one. */
  async resolve(given: string, { anywhere = false } = {}): Promise<string> {
    const { task, proposal } = (await this.namedTask(given)) ?? {};
    if (proposal) throw new OrcaError(`${proposal} is only proposed. To accept it: orca approve ${given}`);
    if (task && !task.session_id) throw new OrcaError(`${task.name} is ${task.state}, and has had no session.`);
    const id = await resolveNearby(this.store, task?.session_id ?? given, { env: this.env, anywhere }).catch(
      async (error: unknown) => {
        const batch = await findBatch(this.stores, given, this.env);
        if (!batch) throw error;
        throw new OrcaError(
          `${batch} is a batch. Name one of its tasks, as ${batch}/TASK: \`orca ps ${batch}\` lists them.`,
        );
      },
    );
    await this.remote.refresh([id]);
    return id;
  }

  async list(): Promise<Listing> {
    await this.remote.refresh();
    const { notes } = await finishInterrupted(this.store, this.env, 'spawn');
    const { sessions, problems } = await listSessions(this.store, () => this.hosted());
    return { sessions, problems: [...notes, ...problems] };
  }

  /** As the store has it. Undefined if the session is gone. */
  summary(id: string): Promise<Summary | undefined> {
    return summaryOf(this.store, id);
  }

  async spawn(prompt: string, options: SpawnOptions): Promise<Started> {
    const [result] = await this.spawnAll([{ prompt }], options);
    if (!result || 'error' in result) throw new OrcaError(result?.error);
    return result;
  }

  /** Each task starts or fails by itself. */
  spawnAll(
    tasks: Task[],
    { cwd, flags = {}, goal, worktree = true, remote, attachments }: SpawnOptions,
  ): Promise<Result<'spawn'>> {
    if (remote && attachments?.length) return Promise.reject(new OrcaError(NO_ATTACHMENTS));
    if (remote) return this.remote.use((sessions) => sessions.spawn(tasks, { cwd, flags, goal }));
    return this.request('spawn', { launch: { env: this.env, flags }, cwd, tasks, goal, worktree, attachments });
  }

  /** Sends a message, by default the user's, wherever its actor runs. Resolves once its journal or inbox holds it. */
  async tell<Sent extends Command>(id: string, command: Sent, sender?: Sender): Promise<Reply<Sent>> {
    const message = toMessage(command, sender);
    if (this.remote.has(id)) return this.remote.deliver(id, message) as Promise<Reply<Sent>>;
    // With no daemon, a session is either at rest or another process's.
    if (message.type === 'cancel' && !isBatch(this.home, id) && !(await this.reach(false))) {
      if (await this.store.isHeld(id)) throw heldElsewhere(this.store.kind, id);
      return false as Reply<Sent>;
    }
    await this.followMove(id);
    return this.request('deliver', { id, env: this.env, message }) as Promise<Reply<Sent>>;
  }

  /**
   * Delivers the backlog, the partial reply, then each event as it happens, whichever process hosts the session.
   * Resolves, with a function that ends it, once it has caught up.
   */
  async follow(id: string, options: FollowOptions): Promise<() => void> {
    const follower = new Follower(this.store, id, options);
    const link = await this.reach(false);
    const unwatchJournal = this.store.watch(() => void follower.update({ live: [], written: true }), id);
    this.followers.set(follower, id);
    this.watchForDaemon();
    // The catalog's watch notices when the process that hosts the session dies.
    const unwatch = this.watch(
      ([session]) => void (session && !isBusy(session) && follower.noticeInterruption()),
      [id],
    );
    const stop = this.cleanup(() => {
      follower.stop();
      unwatchJournal();
      unwatch();
      this.followers.delete(follower);
      if (![...this.followers.values()].includes(id))
        void this.link?.request('unsubscribe', { id }).catch(() => undefined);
    });
    await this.subscribe(link, follower, id);
    await follower.noticeInterruption();
    return stop;
  }

  /** Calls `listener` with every session, or with those named, now and whenever one may have changed. */
  watch(listener: (sessions: Summary[]) => void, ids?: readonly string[]): () => void {
    const hear = (sessions: Summary[]): void => {
      if (sessions.some((session) => session.worker !== undefined && isBusy(session))) this.remote.poll();
      listener(sessions);
    };
    const hosted = (): Promise<Summary[]> => this.hosted().catch(() => []);
    const watch = new CatalogWatch({ store: this.store, isBusy, hosted }, hear, ids && new Set(ids));
    return this.cleanup(() => watch.stop());
  }

  /** Resolves when each session has an outcome or needs the user, or as they stand when `signal` aborts. */
  wait(ids: readonly string[], signal?: AbortSignal, { any, onChange }: WaitOptions = {}): Promise<Summary[]> {
    return new Promise((resolve, reject) => {
      let latest: Summary[] | undefined;
      const finish = (): void => {
        if (!latest) return;
        stop();
        const byId = new Map(latest.map((session) => [session.id, session]));
        const gone = ids.find((id) => !byId.has(id));
        if (gone) reject(new OrcaError(`Session ${gone} is gone, or its journal cannot be read.`));
        else resolve(ids.map((id) => byId.get(id) as Summary));
      };
      const stop = this.watch((sessions) => {
        latest = sessions;
        onChange?.(sessions);
        const busy = sessions.filter((session) => isBusy(session) && !session.approval).length;
        if (signal?.aborted || busy === 0 || (any && busy < ids.length)) finish();
      }, ids);
      signal?.addEventListener('abort', finish, { once: true });
    });
  }

  /** Undefined when no daemon is running and `start` is not set. */
  async daemon({ start = false } = {}): Promise<DaemonStatus | undefined> {
    return (await this.reach(start))?.request('hello', {});
  }

  /** False: sessions are in a turn. With `force`, they are cancelled. */
  async stopDaemon({ force = false } = {}): Promise<boolean> {
    const link = await this.reach(false);
    if (link && !(await link.request('stop', { force }).catch(() => true))) return false;
    await link?.closed;
    return true;
  }

  /** Ends this client's watches and connection. No session is affected. */
  close(): void {
    this.closed = true;
    this.link?.close();
    this.daemonWatch?.close();
    this.remote.close().catch(() => undefined);
    for (const cleanup of this.cleanups) cleanup();
  }

  /** The daemon does not know where the user is, so it cannot find a repository that they have moved here. */
  private async followMove(id: string): Promise<void> {
    const batch = isBatch(this.home, id) ? await this.batches.summary(id) : undefined;
    const source = batch?.cwd ?? (await this.store.lastSummary(id))?.source;
    if (source && !existsSync(source)) await (await import('./moved.ts')).followMoves(this, id);
  }

  private get stores(): Parameters<typeof findBatch>[0] {
    return { sessions: this.store, batches: this.batches.store };
  }

  private cleanup(work: () => void): () => void {
    const once = (): void => {
      if (this.cleanups.delete(once)) work();
    };
    this.cleanups.add(once);
    return once;
  }

  private async hosted(): Promise<Summary[]> {
    return (await (await this.reach(false))?.request('list', {}).catch(() => undefined)) ?? [];
  }

  private async request<Name extends Method>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    // Check the key first, so that no daemon is started just to refuse the request.
    if (!(await this.reach(false))) {
      const { settings } = await loadSettings({ cwd: '/', env: this.env, flags: {} });
      // A batch on a pool needs no key here.
      if (!settings.remote.git && !settings.keys?.apiKeys.length && Object.keys(settings.profiles).length === 0)
        requireKey(settings, this.env);
    }
    const link = await this.reach(true);
    if (!link) throw new OrcaError('The client is closed.');
    return link.request(method, params).catch(async (error: unknown) => {
      if (!(error instanceof DaemonStopping)) throw error;
      await link.closed;
      return this.request(method, params);
    });
  }

  /** Reading never starts or replaces a daemon. Only a command does. */
  private reach(start: boolean): Promise<Link | undefined> {
    return this.linking(async () => {
      if (this.closed || (this.link && (this.checked || !start))) return this.link;
      const warn = (message: string): void => void this.events.emit('warning', message);
      const link = start ? await connectOrStart(this.home, this.env, warn, this.link) : await connect(this.home);
      this.checked = start;
      if (link && link !== this.link) this.adopt(link);
      return this.link;
    });
  }

  private adopt(link: Link): void {
    if (this.closed) return link.close();
    const earlier = this.link;
    this.link = link;
    earlier?.close();
    link.onUpdate((update) => {
      for (const [follower, id] of this.followers)
        if (id === update.id && this.link === link) void follower.update(update);
    });
    void link.closed.then(() => {
      if (this.link !== link) return;
      this.link = undefined;
      if (this.closed) return;
      this.events.emit('connection', false);
      // It may only have dropped this client for being slow.
      if (this.followers.size) void this.reach(false).catch(() => undefined);
    });
    for (const [follower, id] of this.followers) void this.subscribe(link, follower, id);
    this.events.emit('connection', true);
  }

  private async subscribe(link: Link | undefined, follower: Follower, id: string): Promise<void> {
    follower.expectPartial();
    await follower.begin((await link?.request('subscribe', { id }).catch(() => undefined)) ?? []);
  }

  /** A follower also gets live events from a daemon that someone else starts later. */
  private watchForDaemon(): void {
    mkdirSync(daemonPath(this.home), { recursive: true, mode: 0o700 });
    this.daemonWatch ??= watch(daemonPath(this.home), () => void this.reach(false).catch(() => undefined))
      .on('error', () => undefined)
      .unref();
  }
}
