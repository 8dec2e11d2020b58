// A merge, a conflict's resolution and a removal run on the user's machine, which is the session's writer meanwhile.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { readJournal } from '@orca/actors';
import { type Environment, OrcaError } from '@orca/base';
import { type OrcaEvent, summarize } from '@orca/protocol';
import { diskStore, journalPath, readLedger, sessionKind } from '@orca/runtime';
import { packWork } from '@orca/workspace/repository';
import { needsWorker } from '../store/state.ts';
import type { Mirrors } from './mirrors.ts';

export function lend<Value>(mirrors: Mirrors, env: Environment, id: string, use: () => Promise<Value>): Promise<Value> {
  const path = journalPath(mirrors.home, id);
  return mirrors.holding(id, async (fetched, mirror, store) => {
    if (needsWorker(fetched))
      throw new OrcaError(`Session ${id} is in a turn. Wait for it, or run \`orca cancel ${id}\`.`, { cause: 'busy' });
    const lease = await store.claim(id, fetched);
    await mirrors.write(id, { ...mirror, lent: process.pid });

    async function giveBack(): Promise<void> {
      if (!existsSync(path)) {
        await lease.destroy();
        return store.forget(id);
      }
      const added: OrcaEvent[] = [];
      if ((await stat(path)).size > mirror.bytes)
        await readJournal(sessionKind, path, (event) => void added.push(event), {
          ...mirror.cursor,
          offset: mirror.bytes,
        });
      const { worktree } = mirror.place;
      const work = existsSync(worktree.path) ? await packWork(worktree, env) : undefined;
      const before = fetched.state.summary;
      const after = added.length > 0 ? summarize(id, await readLedger(diskStore(mirrors.home), id)) : undefined;
      lease.keep(added);
      await lease.release(after ? { ...after, diff: before?.diff ?? after.diff } : before, { work });
      await mirrors.write(id, { ...mirror, work: work?.commit ?? mirror.work });
      await mirrors.update(id, store);
    }
    try {
      return await use();
    } finally {
      await giveBack();
    }
  });
}
