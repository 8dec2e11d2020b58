// Chooses the sessions whose files are no longer needed, and clears away what belongs to none.
import { existsSync } from 'node:fs';
import { lstat, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing, messageOf } from '@orca/base';
import { isBusy, type Summary } from '@orca/protocol';
import { sessionFolder, statePath } from '@orca/runtime';
import { diskUsed } from '@orca/runtime/upkeep';
import { idleFolders } from '@orca/verify';
import { removeFolder } from '@orca/workspace/repository';
import { batchFolder } from '../batch/store.ts';
import type { Client } from './client.ts';

const DAY_MS = 86_400_000;
/** A draft may come a moment before its session does. */
const ORPHAN_MS = 3_600_000;

type Pruning = { session: Summary } & ({ bytes: number } | { kept: string } | { error: string });

/** Yields each session that is merged or has rested for `days`, once it has been freed or kept. */
export async function* prune(
  client: Client,
  { days, dryRun }: { days: number; dryRun?: boolean },
): AsyncGenerator<Pruning> {
  const { home, work, env } = client;
  const { sessions } = await client.list();
  const merged = await work.askGit(sessions);
  // A batch that is not over may yet send a task back, or resume it.
  const { batches } = await client.batches.list();
  const open = new Set(batches.filter(({ status }) => status !== 'success').map(({ id }) => id));
  const isDue = (session: Summary): boolean =>
    session.pruned ||
    (merged.get(session.id) ?? session.merged) ||
    (!open.has(session.batch ?? '') && Date.now() - session.updated_ms >= days * DAY_MS);

  async function free(session: Summary): Promise<Pruning | undefined> {
    if (merged.get(session.id) === false) return { session, kept: 'It has unmerged work.' };
    const held = await work.heldBy(session.id);
    if (held.length === 0 && (session.pruned || !session.branch)) return undefined;
    const bytes = (await diskUsed(held, env)) ?? 0;
    const kept = await work.prune(session.id, { dryRun });
    return kept ? { session, kept } : { session, bytes };
  }

  const freed = new Set<string | null>();
  for (const session of sessions.toReversed()) {
    // A child has only a scratch folder, which goes when its parent's files do.
    if (freed.has(session.parent_id))
      await free(session).then(
        () => freed.add(session.id),
        () => undefined,
      );
    if (session.parent_id || isBusy(session) || session.approval || !isDue(session)) continue;
    const result = await free(session).catch((error: unknown) => ({ session, error: messageOf(error) }));
    if (!result || 'bytes' in result) freed.add(session.id);
    if (result) yield result;
  }
  if (!dryRun) await removeOrphans(home);
}

/** Frees the clean rooms and build output that no verifier is using, and returns their size. */
export async function pruneRooms({ home, env }: Client, { dryRun }: { dryRun?: boolean }): Promise<number> {
  let bytes = 0;
  for await (const folder of idleFolders(home, 0)) {
    bytes += (await diskUsed([folder], env)) ?? 0;
    if (!dryRun) await removeFolder(folder);
  }
  return bytes;
}

async function removeOrphans(home: string): Promise<void> {
  const entries = async (name: string): Promise<string[]> =>
    (await readdir(statePath(home, name)).catch(ifMissing)) ?? [];
  const isOld = async (path: string): Promise<boolean> =>
    Date.now() - ((await lstat(path).catch(ifMissing))?.mtimeMs ?? Date.now()) > ORPHAN_MS;
  for (const id of await entries('drafts')) {
    const path = statePath(home, 'drafts', id);
    const owners = [sessionFolder(home, id), batchFolder(home, id), statePath(home, 'worktrees', id)];
    if (!owners.some((owner) => existsSync(owner)) && (await isOld(path))) await removeFolder(path);
  }
  for (const name of await entries('races')) {
    const path = join(statePath(home, 'races'), name);
    const attempts = (await readFile(path, 'utf8').catch(ifMissing))?.match(/(?<="session_id":")[^"]+/g);
    if (attempts?.every((id) => !existsSync(sessionFolder(home, id)))) await rm(path, { force: true });
  }
}
