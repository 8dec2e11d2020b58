// The way to sessions that run on workers. While none is at work, nothing is loaded and nothing is fetched.
import { existsSync, readdirSync } from 'node:fs';
import { Busy } from '@orca/actors';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import type { Message } from '@orca/protocol';
import { loadSettings, mirrorPath, orcaHome, statePath } from '@orca/runtime';
import type { Lender } from '@orca/runtime/work';
import type { Diagnosis } from '@orca/runtime/upkeep';
import { loadAddOn, type RemoteSessions } from './add-on.ts';

export * from './add-on.ts';

const POLL_MS = 700;
export const NO_ATTACHMENTS =
  'An attachment cannot go to a remote session. Commit the file, and name it in the prompt.';

/** Holds an empty file for each remote session that may have news. */
export function activeFolder(home: string): string {
  return statePath(home, 'remote', 'active');
}

export class Remote implements Lender {
  readonly #home: string;
  #sessions?: RemoteSessions;
  #polling = false;
  #problem?: string;
  #closed = false;

  constructor(
    private readonly env: Environment,
    private readonly warn: (message: string) => void,
  ) {
    this.#home = orcaHome(env);
  }

  has(id: string): boolean {
    return existsSync(mirrorPath(this.#home, id));
  }

  async use<Value>(work: (sessions: RemoteSessions) => Promise<Value>): Promise<Value> {
    try {
      return await work((this.#sessions ??= loadAddOn('client').openSessions(this.env)));
    } catch (error) {
      // The add-on is a bundle of its own, with its own copies of these classes.
      const foreign = error instanceof Error && error.name === 'OrcaError' && !(error instanceof OrcaError);
      if (!foreign) throw error;
      throw new (error.cause === 'busy' ? Busy : OrcaError)(error.message);
    }
  }

  /** A worker reads it later, so only a cancel has a reply. */
  async deliver(id: string, message: Message): Promise<boolean | undefined> {
    if (message.type === 'cancel') return this.use((sessions) => sessions.cancel(id, message));
    if ('attachments' in message && message.attachments?.length) throw new OrcaError(NO_ATTACHMENTS);
    if (message.type === 'withdraw') throw new OrcaError('What was sent to a remote session cannot be taken back.');
    for (const warning of await this.use((sessions) => sessions.post(id, message))) this.warn(warning);
    return undefined;
  }

  lend<Value>(id: string, use: () => Promise<Value>): Promise<Value> {
    return this.use((sessions) => sessions.lend(id, use));
  }

  fetchWork(id: string): Promise<void> {
    return this.refresh([id], { work: true });
  }

  /** Brings up to date those that are at work. A failure is only a warning, since the mirrors can still be read. */
  async refresh(only?: readonly string[], options?: { work: boolean }): Promise<void> {
    const folder = activeFolder(this.#home);
    const ids = existsSync(folder) ? readdirSync(folder).filter((id) => only?.includes(id) ?? true) : [];
    if (ids.length === 0 || this.#closed) return;
    let problem: string | undefined;
    await this.use((sessions) => sessions.sync(ids, options)).catch((error: unknown) => (problem = messageOf(error)));
    if (problem && problem !== this.#problem) this.warn(`Remote sessions are shown as last seen. ${problem}`);
    this.#problem = problem;
  }

  /** Refreshes shortly, unless that is already planned. */
  poll(): void {
    if (this.#polling) return;
    this.#polling = true;
    void new Promise((resolve) => setTimeout(resolve, POLL_MS).unref())
      .then(() => this.refresh())
      .finally(() => (this.#polling = false));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#sessions?.close();
  }
}

/** Nothing, unless a pool is set up. */
export async function diagnoseRemote(env: Environment): Promise<Diagnosis[]> {
  const pool = (await loadSettings({ cwd: '/', env, flags: {} }).catch(() => undefined))?.settings.remote;
  if (!pool?.temporal && !pool?.git) return [];
  const remote = new Remote(env, () => {});
  try {
    return await remote.use((sessions) => sessions.diagnose());
  } catch (error) {
    return [{ name: 'temporal', status: 'failed', detail: messageOf(error) }];
  } finally {
    await remote.close();
  }
}
