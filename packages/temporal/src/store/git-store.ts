// Journals as refs on a git remote. Each is read through a file on this machine, which a fetch extends.
import { appendFile, mkdir, readFile, rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { type Cursor, readJournal } from '@orca/actors';
import { ifMissing, OrcaError, parseJson } from '@orca/base';
import { writePrivate } from '@orca/base/files';
import { withLock } from '@orca/base/lock';
import type { Message, OrcaEvent } from '@orca/protocol';
import { sessionKind } from '@orca/runtime';
import type * as z from 'zod';
import { GitLease, writeInboxEntry } from './lease.ts';
import { inboxRefs, journalRef, sessionRefs } from './refs.ts';
import { type GitRemote, TRANSFER_MS } from './remote.ts';
import { type RemoteSession, remoteMessageSchema, type State, stateSchema } from './state.ts';

export class GitStore {
  /** `name` is shown as the holder of this store's leases. */
  constructor(
    readonly remote: GitRemote,
    private readonly name: string,
  ) {}

  /** A lease on a new session, which exists from the first push. */
  draft(id: string): GitLease {
    return new GitLease(this.remote, id, undefined, { format: 1, holder: this.name });
  }

  /** Takes the lease from whoever has it, unless anything has been pushed since the session was fetched. */
  async claim(id: string, { tip, state }: RemoteSession, change: Partial<State> = {}): Promise<GitLease> {
    const lease = new GitLease(this.remote, id, tip, state);
    await lease.push({ state: { ...change, holder: this.name } });
    return lease;
  }

  /** Needs no lease. Returns a function that takes the message back. */
  async post(id: string, message: Message): Promise<() => Promise<void>> {
    const [ref, refspec] = await writeInboxEntry(this.remote, id, message);
    await this.remote.push([refspec], {});
    return () => this.remote.push([`:${ref}`], {});
  }

  /** Reads the journal as it was last fetched. */
  replay(id: string, visit: (event: OrcaEvent) => void, from?: Cursor): Promise<Cursor> {
    return readJournal(sessionKind, this.#file(id), visit, from);
  }

  async look(id: string): Promise<RemoteSession | undefined> {
    return (await this.lookAll([id])).get(id);
  }

  /** Fetches these sessions at once. One that is not on the remote is left out. */
  lookAll(ids: readonly string[]): Promise<Map<string, RemoteSession>> {
    const { remote } = this;
    return withLock(`${remote.folder}.lock`, { waitMs: TRANSFER_MS }, async () => {
      const prefixes = ids.map(sessionRefs);
      await remote.fetch(prefixes);
      const format = '--format=%(refname)%00%(objectname)%00%(contents)%00';
      const output = await remote.git(['for-each-ref', format, ...prefixes]);
      const refs = [...output.matchAll(/([^\0\n]+)\0(\w+)\0([^\0\n]*)[^\0]*\0/g)];
      const found = new Map<string, RemoteSession>();
      for (const id of ids) {
        const [, , tip, line = ''] = refs.find(([, ref]) => ref === journalRef(id)) ?? [];
        if (!tip) {
          await this.#dropFile(id);
          continue;
        }
        const inbox = refs
          .filter(([, ref]) => ref?.startsWith(inboxRefs(id)))
          .map(([, ref = '', , text = '']) => ({ ref, message: this.#parse(remoteMessageSchema, ref, text) }));
        found.set(id, { tip, state: this.#parse(stateSchema, journalRef(id), line), inbox });
        await this.#extendFile(id, tip);
      }
      return found;
    });
  }

  /** Drops this machine's copy. The remote keeps the session. */
  forget(id: string): Promise<void> {
    const { remote } = this;
    return withLock(`${remote.folder}.lock`, { waitMs: TRANSFER_MS }, async () => {
      await this.#dropFile(id);
      const input = await remote.git(['for-each-ref', '--format=delete %(refname)', sessionRefs(id)]);
      await remote.git(['update-ref', '--stdin'], { input });
    });
  }

  #file(id: string): string {
    return join(this.remote.folder, 'journals', `${id}.jsonl`);
  }

  async #dropFile(id: string): Promise<void> {
    for (const path of [`${this.#file(id)}.end`, this.#file(id)]) await rm(path, { force: true });
  }

  async #extendFile(id: string, tip: string): Promise<void> {
    const [file, note] = [this.#file(id), `${this.#file(id)}.end`];
    const [known, size = '0'] = (await readFile(note, 'utf8').catch(ifMissing))?.split(' ') ?? [];
    if (known === tip) return;
    const range = known ? `${known}..${tip}` : tip;
    const log = await this.remote.git(['log', '--reverse', '-z', '--encoding=UTF-8', '--format=%B', range, '--']);
    const records = log.split('\0').map((message) => message.slice(message.indexOf('\n') + 1));
    const bytes = Buffer.from(records.join(''));
    await mkdir(join(file, '..'), { recursive: true, mode: 0o700 });
    // A process that died here may have appended more than the `.end` file records.
    await truncate(file, Number(size)).catch(ifMissing);
    await appendFile(file, bytes, { mode: 0o600 });
    await writePrivate(note, `${tip} ${Number(size) + bytes.length}`);
  }

  #parse<Value>(schema: z.ZodType<Value>, ref: string, text: string): Value {
    const { success, data } = schema.safeParse(parseJson(text));
    if (success) return data;
    throw new OrcaError(`${ref} on ${this.remote.shown} is damaged, or is from a newer Orca.`);
  }
}
