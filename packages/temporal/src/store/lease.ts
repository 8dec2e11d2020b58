// The one writer of a session on the remote. Temporal cannot stop a worker that it has given up on, so the push is
// the fence: each is leased on the writer's last one, and a successor's claim makes them all fail.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OrcaError } from '@orca/base';
import type { Message, OrcaEvent } from '@orca/protocol';
import type { WorkBundle } from '@orca/workspace/repository';
import { inboxRefs, journalRef, workRef } from './refs.ts';
import type { GitRemote } from './remote.ts';
import type { InboxEntry, State } from './state.ts';

const RETRY_MS = [200, 1000, 3000];

/** Someone else has claimed the session. */
export class Fenced extends OrcaError {}

export interface RefUpdate {
  state?: Partial<State>;
  work?: WorkBundle;
  /** The entries that leave the inbox, and a message that joins it. */
  read?: readonly InboxEntry[];
  post?: Message;
}

/** The ref and the refspec that put a message in a session's inbox. */
export async function writeInboxEntry(remote: GitRemote, id: string, message: Message): Promise<[string, string]> {
  const ref = `${inboxRefs(id)}${Date.now()}-${randomUUID().slice(0, 8)}`;
  return [ref, `${await remote.write(JSON.stringify(message))}:${ref}`];
}

export class GitLease {
  #unsent: OrcaEvent[] = [];
  #broken?: unknown;

  constructor(
    private readonly remote: GitRemote,
    private readonly id: string,
    private tip: string | undefined,
    public state: State,
  ) {}

  /** Holds records back for the next push. */
  keep(records: readonly OrcaEvent[]): void {
    this.#unsent = this.#unsent.concat(records);
    // The summary does not cover these records, so it must not be pushed with them.
    if (records.length > 0) this.state = { ...this.state, summary: undefined };
  }

  release(summary = this.state.summary, change: RefUpdate = {}): Promise<void> {
    return this.push({ ...change, state: { ...change.state, summary, holder: null } });
  }

  /** Sends the records kept so far together with `change`. After one failure, nothing more is ever sent. */
  async push({ state: changed, work, read = [], post }: RefUpdate = {}): Promise<void> {
    if (this.#broken) throw this.#broken;
    const { remote, id } = this;
    const state = { ...this.state, ...changed, ...(work && { work: work.commit }) };
    // Git takes a push of the commit that a ref already has for a success, so no two claims may be alike.
    const lines = [{ ...state, nonce: randomUUID() }, ...this.#unsent.splice(0)].map((each) => JSON.stringify(each));
    try {
      const commit = await remote.write(`${lines.join('\n')}\n`, this.tip);
      const refspecs = [
        ...(work ? [`+${work.commit}:${workRef(id)}`] : []),
        ...read.map(({ ref }) => `:${ref}`),
        ...(post ? [(await writeInboxEntry(remote, id, post))[1]] : []),
      ];
      await this.#advance(commit, refspecs, work?.objects);
      this.state = state;
    } catch (error) {
      throw (this.#broken = error);
    }
  }

  /** Takes the session off the remote. */
  async destroy(inbox: readonly InboxEntry[] = []): Promise<void> {
    const refs = [journalRef(this.id), workRef(this.id), ...inbox.map(({ ref }) => ref)];
    await this.remote.push(
      refs.map((ref) => `:${ref}`),
      { expect: [journalRef(this.id), this.tip ?? ''] },
    );
  }

  async #advance(commit: string, refspecs: string[], objects?: string): Promise<void> {
    const { remote, id, tip } = this;
    const ref = journalRef(id);
    for (let attempt = 0; this.tip !== commit; attempt++) {
      try {
        await remote.push([`${commit}:${ref}`, ...refspecs], { expect: [ref, tip ?? ''], objects });
      } catch (error) {
        // The ref tells a refusal from a lost answer, which git's wording does not.
        const found = await remote.list(ref).then(
          (refs) => refs.get(ref),
          () => tip,
        );
        if (found !== commit && found !== tip)
          throw new Fenced(`The remote refused a write to session ${id}, which someone else has claimed.`);
        if (found === tip) {
          if (attempt === RETRY_MS.length) throw error;
          await sleep(RETRY_MS[attempt]);
          continue;
        }
      }
      this.tip = commit;
    }
  }
}
