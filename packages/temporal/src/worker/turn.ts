// Serves a session on a worker: claims it, delivers its inbox, pushes each step, and releases it.
import { once } from 'node:events';
import { createQueue, messageOf, OrcaError } from '@orca/base';
import type { Flags, Message, OrcaEvent, Summary } from '@orca/protocol';
import { diskStore, type Gate, type Launch, type Session, SessionHost, type SessionStore } from '@orca/runtime';
import { redact } from '@orca/runtime/worker';
import { packWork } from '@orca/workspace/repository';
import type { GitStore } from '../store/git-store.ts';
import { type RefUpdate, Fenced, type GitLease } from '../store/lease.ts';
import { localize, type Place } from '../store/localize.ts';
import { RemoteUnreachable } from '../store/remote.ts';
import { type InboxEntry, isInTurn, needsWorker, type Project, type RemoteSession } from '../store/state.ts';
import type { Contact } from './contact.ts';
import { OPEN_GATE } from './open-gate.ts';
import { discardCopy, keepCopy, layOut } from './copy.ts';
import type { WorkerHome } from './home.ts';
import { adjustFor, capped, noteFor } from './terms.ts';

/** A turn that has lost more workers than this is probably what crashes them. */
const MAX_TAKEOVERS = 10;

export interface WorkerContext {
  worker: WorkerHome;
  store: GitStore;
  /** Aborted when the worker is to hand its turns over. */
  stopping: AbortSignal;
  log: (line: string) => void;
}

/** Returns false if the turn was handed over unfinished. After a throw, another worker goes on from the last push. */
export async function serveTurn(context: WorkerContext, id: string, contact: Contact): Promise<boolean> {
  const { worker, store, log } = context;
  const fetched = await store.look(id);
  if (!fetched || !needsWorker(fetched)) return true;
  if (context.stopping.aborted) return false;
  // A worker that was frozen may get an attempt that has timed out, and must not take the turn from its successor.
  await contact.confirm();
  const { holder } = fetched.state;
  const takeovers = (fetched.state.takeovers ?? 0) + (holder ? 1 : 0);
  const records: OrcaEvent[] = [];
  const { seq } = await store.replay(id, (event) => void records.push(event));
  const lease = await store.claim(id, fetched, { worker: worker.name, takeovers });
  log(holder ? `${id} taken over from ${holder}` : `${id} claimed`);
  try {
    return await new ClaimedSession(context, id, contact, lease, fetched).run(records, seq);
  } finally {
    await store.forget(id);
  }
}

class ClaimedSession {
  /** Messages and pushes take turns, so that a push's summary, records and inbox agree. */
  readonly #inOrder = createQueue();
  /** A message that was refused, or had nothing to do, has no receipt, and must not be tried again later. */
  readonly #seen = new Set<string>();
  readonly #read: InboxEntry[] = [];
  /** Aborted with the reason why nothing more may be pushed. */
  readonly #over = new AbortController();
  #changed = false;
  #handingOver = false;
  #wake = (): void => {};
  #session!: Session;
  #place!: Place;
  #diff?: Summary['diff'];

  constructor(
    private readonly context: WorkerContext,
    private readonly id: string,
    private readonly contact: Contact,
    private readonly lease: GitLease,
    private readonly fetched: RemoteSession,
  ) {}

  async run(records: OrcaEvent[], seq: number): Promise<boolean> {
    const { context, id, contact, lease, fetched } = this;
    const { worker } = context;
    const { signal } = this.#over;
    contact.lost.throwIfAborted();
    contact.lost.addEventListener('abort', () => this.#over.abort(contact.lost.reason));
    signal.addEventListener('abort', () => this.#wake());
    const messages = fetched.inbox.map(({ message }) => message);
    const again = seq === 0 || messages.some(({ type }) => type === 'resume');
    const unread = (again && fetched.state.stopped?.unread) || [];
    const host = new SessionHost(this.#sessionStore(records, seq), () => true);
    let keep = false;
    try {
      try {
        this.#session = await this.#open(host, [...unread, ...messages], seq === 0);
      } catch (error) {
        if (signal.aborted || error instanceof RemoteUnreachable || error instanceof Fenced) throw error;
        const message = redact(`On worker ${worker.name}: ${messageOf(error)}`, worker.settings.keys);
        const stopped = { status: 'failed' as const, message, unread: [...unread, ...messages] };
        await lease.release(fetched.state.summary, { state: { stopped, takeovers: 0 }, read: fetched.inbox });
        context.log(`${id} failed: ${messageOf(error)}`);
        return true;
      }
      await this.#serve(unread);
      const finished = !this.#session.busy;
      // Closing ends background jobs, which may still be writing. In mid-turn it would cancel the turn.
      if (finished) await host.close();
      this.#changed = true;
      await this.#save({ holder: null, ...(finished && { takeovers: 0 }) });
      keep = finished && this.#session.ledger.approval !== undefined;
      context.log(`${id} ${finished ? (this.#session.summary.status ?? 'released') : 'handed over'}`);
      return finished;
    } finally {
      this.#over.abort(new OrcaError('The session has left this worker.'));
      await host.close();
      // An answer often comes soon, and what the session has installed or built is then still here.
      const tidy = keep
        ? keepCopy(worker, id, { work: lease.state.work, place: this.#place })
        : discardCopy(worker, id);
      await tidy.catch((error: unknown) => context.log(`${id} left files behind: ${messageOf(error)}`));
    }
  }

  async #open(host: SessionHost, messages: Message[], isNew: boolean): Promise<Session> {
    const { context, id, lease } = this;
    const { worker, store } = context;
    const { state } = this.fetched;
    if ((lease.state.takeovers ?? 0) > MAX_TAKEOVERS)
      throw new OrcaError(`This turn has lost its worker ${MAX_TAKEOVERS} times. Resume it to try again.`);
    const { place, fresh } = await layOut(worker, store.remote, id, state, this.#over.signal);
    this.#place = place;
    const project = state.project as Project;
    const asked: Flags = Object.assign({ mode: state.summary?.mode }, ...messages.map(({ flags }) => flags));
    const launch: Launch = {
      env: worker.env,
      flags: capped(asked, worker),
      // A request for the user then ends the turn, and so holds no worker.
      attended: false,
      gate: this.#gate(),
      remote: {
        save: () => this.#save(),
        adjust: adjustFor(worker, project, asked),
        note: noteFor(worker, project, fresh && !isNew),
        takeOver: isInTurn(state),
      },
    };
    const { title = '', batch } = state.summary ?? {};
    const opened = (session: Session): Session => session;
    if (isNew) return host.create(id, () => [launch, { ...place, title, batch }], opened);
    return host.withSession(id, () => launch, opened);
  }

  /** Resolves when the session is at rest, or is to be handed over. */
  async #serve(unread: Message[]): Promise<void> {
    const { context, id, contact } = this;
    const session = this.#session;
    let inbox = this.fetched.inbox;
    // The server may have had news while the session was being laid out.
    let news = true;
    contact.onWake = () => {
      news = true;
      this.#wake();
    };
    session.subscribe(({ type }) => type === 'state.changed' && !session.busy && this.#wake());
    await this.#inOrder(async () => {
      if (session.ledger.turn.open)
        await session.tell({ type: 'resume' }, { kind: 'machine', id: context.worker.name });
      for (const message of unread) await this.#deliver(message);
    });
    for (;;) {
      for (const entry of inbox.filter(({ ref }) => !this.#seen.has(ref))) await this.#take(entry);
      this.#over.signal.throwIfAborted();
      if (!session.busy || this.#handingOver) return;
      if (!news) await new Promise<void>((resolve) => (this.#wake = resolve));
      const looks = news && session.busy;
      news = false;
      inbox = (looks && (await context.store.look(id))?.inbox) || [];
    }
  }

  #take(entry: InboxEntry): Promise<unknown> {
    this.#seen.add(entry.ref);
    const take = (): Promise<unknown> => this.#deliver(entry.message).then(() => this.#read.push(entry));
    // A cancel waits for the step to end, which may itself be waiting for a push.
    return entry.message.type === 'cancel' ? take() : this.#inOrder(take);
  }

  async #deliver(given: Message): Promise<void> {
    const session = this.#session;
    const message = { ...given, flags: capped(given.flags ?? {}, this.context.worker) };
    // "Always" would add the host to this worker's own list.
    if (message.type === 'answer' && message.answer.decision === 'always' && session.ledger.approval?.hosts)
      message.answer = { ...message.answer, decision: 'once' };
    // The client has checked the message, so it is refused only after a race with another.
    await session
      .receive(message)
      .catch((error: unknown) => this.context.log(`${this.id} refused ${message.type}: ${messageOf(error)}`));
  }

  /** Pushes the journal and the files as one. If that fails, the turn's commands end at once. */
  #save(state: RefUpdate['state'] = {}): Promise<void> {
    const { lease, context } = this;
    return this.#inOrder(async () => {
      const session = this.#session;
      const { summary } = session;
      await session.flush();
      const changed = this.#changed;
      this.#changed = false;
      const work = changed ? await packWork(this.#place.worktree, context.worker.env) : undefined;
      this.#diff = work?.diff ?? this.#diff ?? this.fetched.state.summary?.diff ?? summary.diff;
      this.#over.signal.throwIfAborted();
      const change = { ...state, summary: { ...summary, diff: this.#diff }, stopped: undefined };
      await lease.push({ state: change, work, read: this.#read.splice(0) });
    }).catch((error: unknown) => {
      this.#over.abort(error);
      throw error;
    });
  }

  /** Every request passes the gate, so that is where a turn stops between two steps. */
  #gate(): Gate {
    return {
      ...OPEN_GATE,
      enter: () => (this.context.stopping.aborted ? 'queued' : null),
      wait: async (signal) => {
        this.#handingOver = true;
        this.#wake();
        if (!signal.aborted) await once(signal, 'abort');
      },
    };
  }

  /** The session's records wait in the lease for the next push. Its children's stay on this worker. */
  #sessionStore(records: OrcaEvent[], seq: number): SessionStore {
    const disk = diskStore(this.context.worker.home);
    const lease: Awaited<ReturnType<SessionStore['create']>> = {
      seq,
      append: async (added) => {
        this.#changed ||= added.some(mayChangeFiles);
        this.lease.keep(added);
      },
      release: async () => {},
    };
    return {
      ...disk,
      create: async (id) => (id === this.id ? lease : disk.create(id)),
      acquire: async (id, replay) => {
        if (id !== this.id) return disk.acquire(id, replay);
        for (const record of records.splice(0)) replay(localize(record, this.#place));
        return lease;
      },
    };
  }
}

/** A command can make a commit without changing a file, and a step's changes are recorded after its calls. */
function mayChangeFiles({ type, payload }: OrcaEvent): boolean {
  return (
    type === 'workspace.changed' ||
    (type === 'tool.call.completed' && Boolean(payload.details?.exit ?? payload.details?.diff))
  );
}
