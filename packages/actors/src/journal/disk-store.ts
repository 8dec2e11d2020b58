// Journals as files. A journal's lock is its lease, and beside it may lie a summary that can be deleted.
import { appendFileSync, mkdirSync, readFileSync, statSync, watch } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, ifMissing, messageOf, OrcaError } from '@orca/base';
import { isLocked, lockFile } from '@orca/base/lock';
import type { ActorKind, JournalRecord } from './kind.ts';
import { readJournal, START } from './reader.ts';
import { heldElsewhere, type Lease, type Store } from './store.ts';

const LOCK_AFTER_MS = 25;
const MAX_INLINE_BYTES = 64 << 10;

/** Where each actor's journal lies in a store's folder. */
export interface Layout {
  /** The name of an actor's entry in the folder. Its first group is the id. */
  entry: RegExp;
  journalOf(id: string): string;
}

const FOLDER_EACH: Layout = { entry: /^([\da-f]{10})$/, journalOf: (id) => join(id, 'journal.jsonl') };

export function diskStore<Event extends JournalRecord, State, Summary>(
  kind: ActorKind<Event, State, Summary>,
  folder: string,
  layout = FOLDER_EACH,
): Store<Event, State, Summary> {
  const { summaryCache } = kind;
  const pathOf = (id: string): string => join(folder, layout.journalOf(id));
  const cachePath = (id: string): string => join(dirname(pathOf(id)), 'summary.json');

  async function lock(id: string, file: FileHandle): Promise<void> {
    // Wait briefly, since a reader takes the lock for a moment to see whether the writer is alive.
    if (!(await lockFile(file, { waitMs: 2000 }))) throw heldElsewhere(kind, id);
  }

  function leaseOn(
    id: string,
    file: FileHandle,
    { seq, offset }: typeof START,
    locked?: Promise<void>,
  ): Lease<Event, Summary> {
    let bytes = offset;
    locked?.catch(() => undefined);
    /** This is what a watch on the store's folder sees. */
    const touch = (): Promise<void> => utimes(dirname(pathOf(id)), new Date(), new Date()).catch(() => undefined);
    return {
      seq,
      async append(records, durable) {
        const lines = Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
        try {
          await locked;
          // A small write only reaches the page cache, which takes less time than handing it to another thread.
          if (lines.length > MAX_INLINE_BYTES) await file.appendFile(lines);
          else if (lines.length) appendFileSync(file.fd, lines);
          if (durable) await file.datasync();
          bytes += lines.length;
        } catch (error) {
          const cause = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') ? 'the disk is full' : messageOf(error);
          throw new OrcaError(
            `Cannot write the journal ${pathOf(id)}: ${cause}. Fix that, then resume the ${kind.noun.toLowerCase()}.`,
          );
        } finally {
          if (records.some(({ type }) => kind.weightOf?.(type))) void touch();
        }
      },
      async release(summary) {
        await locked?.catch(() => undefined);
        const cache = summary && summaryCache && JSON.stringify({ version: summaryCache.version, bytes, summary });
        if (cache) await writeFile(cachePath(id), cache, { mode: 0o600 }).catch(() => undefined);
        await file.close();
        await touch();
      },
    };
  }

  return {
    kind,

    list: async () =>
      ((await readdir(folder).catch(ifMissing)) ?? []).flatMap((name) => layout.entry.exec(name)?.[1] ?? []),

    read: (id, visit, from) => readJournal(kind, pathOf(id), visit, from),

    watch(listener, id) {
      if (!id) mkdirSync(folder, { recursive: true, mode: 0o700 });
      // One watch on the store's folder: chokidar would stat, or watch, each of thousands.
      const watcher = id
        ? watch(pathOf(id), () => listener(id))
        : watch(folder, (_, name) => {
            if (name) listener(layout.entry.exec(name)?.[1] ?? name);
          });
      watcher.on('error', () => undefined);
      return () => watcher.close();
    },

    isHeld: (id) => isLocked(pathOf(id)),

    async lastSummary(id) {
      const schema = await summaryCache?.loadSchema();
      try {
        const { version, bytes, summary } = JSON.parse(readFileSync(cachePath(id), 'utf8'));
        const current = version === summaryCache?.version && bytes === statSync(pathOf(id)).size && summary.id === id;
        return current ? schema?.parse(summary) : undefined;
      } catch {
        return undefined;
      }
    },

    async create(id) {
      await mkdir(dirname(pathOf(id)), { recursive: true, mode: 0o700 });
      const file = await open(pathOf(id), 'ax', 0o600);
      // Readers pass over an empty journal, and the first request need not wait 10 ms for the lock's native module.
      return leaseOn(
        id,
        file,
        START,
        sleep(LOCK_AFTER_MS).then(() => lock(id, file)),
      );
    },

    async acquire(id, replay) {
      const file = await open(pathOf(id), 'a', 0o600);
      try {
        await lock(id, file);
        const end = await readJournal(kind, pathOf(id), replay);
        // A torn last line would fuse with the next.
        await file.truncate(end.offset);
        return leaseOn(id, file, end);
      } catch (error) {
        await file.close();
        throw error;
      }
    },
  };
}
