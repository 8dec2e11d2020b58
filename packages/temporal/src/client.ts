// What the user's machine does with sessions that run on workers.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createQueue, type Environment, messageOf, OrcaError } from '@orca/base';
import type { OpenSessions, RemoteSessions } from '@orca/fleet/remote';
import { checkAuthority, type Flags, isBusy, type Message, type Summary } from '@orca/protocol';
import { checkAnswer, checkPrompt, loadSettings, orcaHome, workingFolder } from '@orca/runtime';
import { requireAgents } from '@orca/runtime/roles';
import type { Diagnosis } from '@orca/runtime/upkeep';
import { redact } from '@orca/runtime/worker';
import { lend } from './client/lend.ts';
import { Mirrors } from './client/mirrors.ts';
import { describeProject, spawn } from './client/spawn.ts';
import { Server } from './server/server.ts';
import { type Pool, poolOf } from './server/settings.ts';
import { Fenced } from './store/lease.ts';
import { needsWorker, REMOTE_TYPES } from './store/state.ts';

const PARALLEL_SPAWNS = 4;
const CANCEL_POLL_MS = 300;

export const openSessions: OpenSessions = (env) => new Sessions(env);

class Sessions implements RemoteSessions {
  readonly #mirrors: Mirrors;
  readonly #spawns = createQueue(PARALLEL_SPAWNS);
  #server?: Promise<Server>;

  constructor(private readonly env: Environment) {
    this.#mirrors = new Mirrors(orcaHome(env), env);
  }

  spawn: RemoteSessions['spawn'] = async (tasks, options) => {
    const { env } = this;
    const cwd = await workingFolder(options.cwd);
    // A profile names one in the worker's config, which this machine may lack.
    const { settings, warnings } = await loadSettings({ cwd, env, flags: { ...options.flags, profile: undefined } });
    const pool = poolOf(settings, env);
    const { mode, budget } = settings;
    const verifier = mode === 'plan' ? undefined : settings.verifier;
    const flags = {
      ...budget,
      mode,
      verifier,
      ratchet: settings.ratchet,
      ...(settings.team && !options.flags?.agent && { team: true }),
      ...(settings.toolset === 'shell' && !options.flags?.agent && { toolset: settings.toolset }),
      ...travelling(options.flags),
    };
    // The role comes from the user's files, as it does here. The worker may lack it, or have another of that name.
    if (flags.agent)
      flags.agents = [...(flags.agents ?? []), ...(await requireAgents([flags.agent], cwd, env, flags.agents))];
    const project = await describeProject(cwd, env, settings);
    await settings.keys?.survey(cwd);
    const [mirrors, store] = [this.#mirrors, this.#mirrors.storeAt(pool.git)];
    await store.remote.list('HEAD');
    const server = await this.#connect(pool);
    const shared = [...warnings, ...(await unserved(server, pool))];
    const { goal, batch } = options;
    const context = { env, cwd, settings, flags, goal, batch, project, mirrors, store, server };
    return Promise.all(
      tasks.map((task) =>
        this.#spawns(() => spawn(context, task)).then(
          (started) => ({ ...started, warnings: [...shared, ...started.warnings] }),
          (error: unknown) => ({ error: messageOf(error) }),
        ),
      ),
    );
  };

  async post(id: string, given: Message): Promise<string[]> {
    const { settings } = await loadSettings({ cwd: '/', env: this.env, flags: { ...given.flags, profile: undefined } });
    const pool = poolOf(settings, this.env);
    const server = await this.#connect(pool);
    await this.#mirrors.holding(id, async (_, { summary }, store) => {
      // The project's own secrets are in files that no worker has, so only this machine can mask them.
      const cwd = summary.source && existsSync(summary.source) ? summary.source : '/';
      const { keys } = (await loadSettings({ cwd, env: this.env, flags: {} })).settings;
      if (cwd !== '/') await keys?.survey(id);
      const message = redact({ ...checked(given, summary), flags: travelling(given.flags) }, keys);
      await this.#mirrors.expectNews(id);
      const takeBack = await store.post(id, message);
      await server.wake(id).catch(async (error: unknown) => {
        await takeBack();
        throw error;
      });
      await this.#mirrors.update(id, store);
    });
    return unserved(server, pool);
  }

  async cancel(id: string, message: Message<'cancel'>): Promise<boolean> {
    const pool = await this.#pool();
    // Long enough for a dead worker to be replaced.
    const deadline = Date.now() + 3 * pool.takeover_seconds * 1000;
    let asked = false;
    for (let looks = 0; ; looks++) {
      const done = await this.#mirrors.holding(id, async (fetched, _, store) => {
        if (!needsWorker(fetched)) return true;
        if (fetched.state.holder && Date.now() < deadline) {
          if (!asked) await store.post(id, message);
          if (!asked) await (await this.#connect(pool)).wake(id);
          asked = true;
          return false;
        }
        // No worker has the session, or its worker is silent. The claim makes that worker's pushes fail.
        const unread = fetched.inbox.map((mail) => mail.message).filter(({ type }) => type !== 'cancel');
        const stopped = { status: 'cancelled' as const, message: 'Cancelled while no worker served it.', unread };
        try {
          await (await store.claim(id, fetched)).release(undefined, { state: { stopped }, read: fetched.inbox });
        } catch (error) {
          if (!(error instanceof Fenced)) throw error;
        }
        return false;
      });
      if (done) return looks > 0;
      await sleep(CANCEL_POLL_MS);
    }
  }

  sync(ids: readonly string[], { work = false } = {}): Promise<void> {
    return this.#mirrors.sync(ids, work);
  }

  lend<Value>(id: string, use: () => Promise<Value>): Promise<Value> {
    return lend(this.#mirrors, this.env, id, use);
  }

  async diagnose(): Promise<Diagnosis[]> {
    const pool = await this.#pool();
    const { remote } = this.#mirrors.storeAt(pool.git);
    const check = (name: string, work: Promise<unknown>, detail: string): Promise<Diagnosis> =>
      work.then(
        () => ({ name, status: 'ok', detail }),
        (error: unknown) => ({ name, status: 'failed', detail: messageOf(error) }),
      );
    const found = await Promise.all([
      check('temporal', this.#connect(pool), `${pool.temporal}, namespace ${pool.namespace}`),
      check('remote', remote.list('HEAD'), remote.shown),
    ]);
    if (found[0].status !== 'ok') return [...found, { name: 'workers', status: 'skipped', detail: 'needs the server' }];
    const names = await (await this.#connect(pool)).workers();
    const detail = names.length > 0 ? `${names.join(', ')} on the queue ${pool.queue}` : noWorker(pool);
    return [...found, { name: 'workers', status: names.length > 0 ? 'ok' : 'failed', detail }];
  }

  async close(): Promise<void> {
    await (await this.#server?.catch(() => undefined))?.close();
  }

  async #pool(): Promise<Pool> {
    return poolOf((await loadSettings({ cwd: '/', env: this.env, flags: {} })).settings, this.env);
  }

  #connect(pool: Pool): Promise<Server> {
    return (this.#server ??= Server.connect(pool, this.env).catch((error: unknown) => {
      this.#server = undefined;
      throw error;
    }));
  }
}

function noWorker({ queue }: Pool): string {
  return `No worker serves the queue ${queue}. Sessions wait until \`orca worker\` runs somewhere.`;
}

async function unserved(server: Server, pool: Pool): Promise<string[]> {
  return (await server.workers()).length > 0 ? [] : [noWorker(pool)];
}

function travelling({ base_url, ...flags }: Flags = {}): Flags {
  if (base_url)
    throw new OrcaError(
      'A worker sends its key only where its own config says. Name one of its profiles, not --base-url.',
    );
  return Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
}

/** A worker reads the message later, when nobody is there to be told that it is wrong. */
function checked(message: Message, summary: Summary): Message {
  const { id, approval } = summary;
  checkAuthority(message);
  if (!REMOTE_TYPES.includes(message.type))
    throw new OrcaError(`Session ${id} runs on workers, which do not take \`${message.type}\`.`);
  if (message.type === 'send' || message.type === 'send_to') checkPrompt(message.text);
  if (message.type === 'compact' && isBusy(summary))
    throw new OrcaError('A turn is under way. Compact once it has ended.');
  if (message.type !== 'answer') return message;
  return { ...message, answer: { ...message.answer, id: checkAnswer(id, approval, message.answer).id } };
}
