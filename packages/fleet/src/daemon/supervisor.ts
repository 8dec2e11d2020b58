import { existsSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { summaryOf } from '@orca/actors';
import { createQueue, type Environment, KeyedQueue, OrcaError } from '@orca/base';
import { findRepository } from '@orca/base/repository';
import { isTeammate, type Message, SHUT_DOWN, type Summary, toMessage, USER } from '@orca/protocol';
import {
  checkPrompt,
  discardSpawn,
  diskStore,
  finishInterrupted,
  type Launch,
  loadSettings,
  type Model,
  newSessionId,
  requireKey,
  type Session,
  sessionFolder,
  SessionHost,
  type StoredSession,
  workingFolder,
} from '@orca/runtime';
import { beginIntent, endIntent } from '@orca/workspace/intents';
import { createWorktree, type Worktree } from '@orca/workspace/repository';
import { movesEndpoint } from '../endpoint.ts';
import { Races } from '../race/races.ts';
import { Feed } from './feed.ts';
import type { Params, Started, Task } from '@orca/protocol/rpc';
import { Scheduler } from './scheduler.ts';

type ClientLaunch = Params<'spawn'>['launch'];

/** What a batch adds to a task: its id, and the commit to start from. */
interface Batched {
  batch?: string;
  base?: string;
  title?: string;
  /** The id of the message that carries the prompt. */
  messageId?: string;
  /** A note that the model gets with its prompt. */
  briefing?: string;
  /** Puts files into its worktree before it starts, and returns what to add to that note. */
  furnish?: (worktree: Worktree) => Promise<string>;
}

/** Each runs several git processes, and a whole backlog's at once would use up the file descriptors. */
const PARALLEL_CHECKOUTS = 4;
/** Half the cores, so that a backlog's first sessions can get to work while the rest are checked out. */
const PROJECT_CHECKOUTS = Math.ceil(availableParallelism() / 2);

/** The daemon's sessions: a host, with a scheduler, worktrees for new sessions, and a feed for attached clients. */
export class Supervisor {
  readonly feed = new Feed();
  readonly host: SessionHost;
  /** Once set, no turn may start. */
  stopping = false;
  private readonly scheduler = new Scheduler();
  /** The environment that each loaded session was opened with. */
  private readonly environments = new WeakMap<Session, ClientLaunch['env']>();
  /** Outcomes that a full disk kept out of their journals. */
  private readonly unwritten = new Map<string, Summary>();
  private readonly races: Races;
  private readonly checkouts = createQueue(PARALLEL_CHECKOUTS);
  private readonly projectCheckouts = new KeyedQueue(PROJECT_CHECKOUTS);
  private readonly spawning = new Set<string>();
  private tidied?: Promise<unknown>;

  constructor(
    readonly home: string,
    private readonly model?: Model,
  ) {
    // Staying loaded keeps a dev server alive between the turns of an attached user.
    const keeps = (session: StoredSession): boolean =>
      session.hasJobs && this.feed.events.listenerCount(session.id) > 0 && !session.summary.unwritten;
    this.host = new SessionHost(diskStore(home), keeps);
    this.races = new Races(home, this.host, console.error);
    this.host.events
      .on('loaded', (session) => {
        this.unwritten.delete(session.id);
        session.subscribe((event) => this.feed.publish(event));
      })
      .on('unloaded', ({ id, summary }) => {
        if (summary.unwritten) this.unwritten.set(id, summary);
      });
  }

  /** Whether stopping would cut short a turn, or a command that is about to start one. */
  get working(): boolean {
    return this.spawning.size > 0 || this.host.working;
  }

  /** Nothing is reported before its journal holds it, or has failed to. */
  async list(): Promise<Summary[]> {
    await this.tidy();
    for (const [id, { prompted_ms }] of this.unwritten) {
      const stored = await summaryOf(this.host.store, id).catch(() => undefined);
      if (!stored || stored.prompted_ms > prompted_ms) this.unwritten.delete(id);
    }
    const unwritten = [...this.unwritten.values()];
    const summaries = this.host.actors.map(async (session) => {
      const { summary } = session;
      return session.flush().then(
        () => summary,
        () => session.summary,
      );
    });
    return [...unwritten, ...(await Promise.all(summaries))];
  }

  async spawn(params: Omit<Params<'spawn'>, 'tasks'> & Task & Batched): Promise<Started> {
    const {
      id = newSessionId(),
      launch: client,
      prompt,
      title = prompt,
      goal,
      race,
      batch,
      base,
      furnish,
      briefing,
      messageId,
      ...where
    } = params;
    const { home } = this;
    const { env } = client;
    checkPrompt(prompt);
    if (this.spawning.has(id) || existsSync(sessionFolder(home, id)))
      throw new OrcaError(`Session ${id} already exists.`);
    const started: Started = { id, warnings: [] };
    const notes = [briefing];
    const intent = { home, kind: 'spawn', id } as const;
    let record: FileHandle | undefined;
    let copied = '';
    const prepare: Parameters<SessionHost['create']>[1] = async () => {
      await this.tidy();
      const source = await workingFolder(where.cwd);
      const { launch, warnings } = await this.launch(client, source);
      if (where.worktree) copied = source;
      record = await beginIntent(intent, copied);
      // A plain folder gets no checkout, and so need not queue for one.
      const place =
        where.worktree && findRepository(source)
          ? await this.projectCheckouts.run(source, () =>
              this.checkouts(() => createWorktree({ home, id, cwd: source, env, base })),
            )
          : undefined;
      const { worktree, cwd = source } = place ?? {};
      if (race && !worktree)
        throw new OrcaError(`Attempts need a worktree each, and ${source} is not in a git repository with a commit.`);
      if (worktree && furnish) notes.unshift(await furnish(worktree));
      Object.assign(started, { branch: worktree?.branch, warnings: [...warnings, ...(place?.warnings ?? [])] });
      return [launch, { cwd, title, worktree, race, batch, carried_over: furnish && true }];
    };
    this.spawning.add(id);
    try {
      await this.host.create(id, prepare, async (session) => {
        this.environments.set(session, env);
        const text = { text: prompt, briefing: notes.filter(Boolean).join('\n\n') || undefined };
        await session.receive(
          toMessage({ type: 'send', ...text, goal, attachments: params.attachments }, USER, messageId),
        );
      });
      await endIntent(intent);
      return started;
    } catch (error) {
      // Remove it here: the caller never gets its id, and so could not.
      await this.release(id, { force: true }).catch(console.error);
      // What cannot be removed now keeps its record, for the next command.
      const discard = (): Promise<void> => discardSpawn(home, id, copied, env).then(() => endIntent(intent));
      if (record) await this.checkouts(discard).catch(console.error);
      throw error;
    } finally {
      await record?.close();
      this.spawning.delete(id);
    }
  }

  /** Loads the session first, if it must. One at rest takes on the sender's environment and settings. */
  async deliver(id: string, env: Environment, message: Message): Promise<unknown> {
    const forLead = await this.host.admit(id, () => this.viaLead(id, message));
    if (forLead) return this.deliver(forLead.id, env, forLead.message);
    if (message.type === 'cancel') return this.host.cancel(id, message);

    const client = { env, flags: message.flags ?? {} };
    const isStale = (session: Session): boolean => {
      const moves = movesEndpoint(client.flags, session.ledger.setup.flags);
      if (session.busy && moves) throw new OrcaError(`Session ${id} is in a turn, so its endpoint cannot change now.`);
      return (
        !session.busy && (moves || !session.hasJobs || !isDeepStrictEqual(this.environments.get(session), client.env))
      );
    };
    const run = async (session: Session): Promise<unknown> => {
      if (!this.environments.has(session)) this.environments.set(session, client.env);
      // Flags are remembered, so a bad one that reached a loaded session would stop it from ever opening again.
      if (Object.keys(client.flags).length) await loadSettings({ cwd: '/', ...client });
      return session.receive(message);
    };
    return this.host.withSession(id, async () => (await this.launch(client)).launch, run, isStale);
  }

  /** What the user says to a teammate is journalled by its lead. So is an answer, once the lead's turn has ended. */
  private async viaLead(id: string, message: Message): Promise<{ id: string; message: Message } | undefined> {
    const loaded = this.host.get(id);
    if (message.type !== 'send' && (message.type !== 'answer' || loaded?.busy)) return undefined;
    const summary = loaded?.summary ?? (await summaryOf(this.host.store, id));
    if (!summary?.parent_id || !isTeammate(summary)) return undefined;
    const { parent_id, member: to = '' } = summary;
    if (message.type === 'answer') {
      const request = (await summaryOf(this.host.store, parent_id))?.approval;
      if (
        request?.teammate?.name !== to ||
        (message.answer.id ?? request.teammate.request_id) !== request.teammate.request_id
      )
        throw new OrcaError(`Session ${parent_id} has no such request from its teammate ${to}.`);
      return { id: parent_id, message: { ...message, answer: { ...message.answer, id: request.id } } };
    }
    if (message.goal || message.attachments?.length)
      throw new OrcaError(`A teammate takes only text. Give goals and attachments to its lead, ${parent_id}.`);
    return { id: parent_id, message: { ...message, type: 'send_to', to } };
  }

  async release(id: string, options?: { force?: boolean }): Promise<void> {
    await this.host.release(id, options);
    this.unwritten.delete(id);
  }

  async close(): Promise<void> {
    this.stopping = true;
    await this.host.close({ code: 'shutdown', message: SHUT_DOWN });
    await this.races.close();
  }

  /** Clears away what an earlier daemon left of sessions that never started. */
  private tidy(): Promise<unknown> {
    return (this.tidied ??= finishInterrupted(this.host.store, process.env, 'spawn'));
  }

  private async launch(client: ClientLaunch, cwd?: string): Promise<{ launch: Launch; warnings: string[] }> {
    const { env, flags } = client;
    // All projects share the daemon, so its size is the user's setting alone.
    const { settings } = await loadSettings({ cwd: '/', env, flags });
    const project = cwd ? await loadSettings({ cwd, env, flags }) : { settings, warnings: [] };
    const warnings: string[] = project.warnings;
    if (project.settings.max_parallel_sessions !== settings.max_parallel_sessions)
      warnings.push('A project file cannot set max_parallel_sessions, which all projects share; ignored.');
    // A session that is being reopened may remember a profile with another key, and asks for that itself.
    if (cwd) requireKey(settings, env);
    const gate = this.scheduler.gate();
    this.scheduler.setLimit(settings.max_parallel_sessions);
    return {
      launch: { env, flags, attended: true, model: this.model, gate },
      warnings,
    };
  }
}
