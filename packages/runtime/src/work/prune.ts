// Frees all that a session holds on the disk, but for its journal. That is written first, and the rest can be repeated.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { draftsOf, namesFor, removeFolder } from '@orca/workspace/repository';
import { sessionFolder } from '../journal/paths.ts';
import type { SessionRef } from '../journal/session-store.ts';
import { releaseVaults } from './project-history.ts';
import type { HeldSession } from './queued.ts';
import { discardPlaces, ownWorktree, whyUnmerged } from './remove.ts';

const HELD = ['view', 'scratch', 'snapshots'];

/** The folders that pruning the session would remove. */
export function heldBy(home: string, id: string): string[] {
  const names = namesFor(home, id);
  const folders = [names.path, draftsOf(names), ...HELD.map((name) => join(sessionFolder(home, id), name))];
  return folders.filter((folder) => existsSync(folder));
}

/** Why pruning would lose work. Undefined if it would not. */
export async function whyNotPrune(session: SessionRef, cwd?: string): Promise<string | undefined> {
  const why = await whyUnmerged(session, cwd);
  return why === true ? 'It has unmerged work.' : why;
}

/** The caller has made sure that no work goes with it. */
export async function pruneSession({ home, id, env, ledger, record, journal }: HeldSession): Promise<void> {
  const { changes, header } = ledger;
  // The user may have merged it with git alone, and git cannot tell that once the session's refs are gone.
  const merged = changes.merged || (header.worktree !== undefined && changes.total.files > 0);
  if (!changes.pruned) record('worktree.pruned', { merged });
  // A full disk must not stop anyone from making room.
  await journal.flush(true).catch(() => undefined);
  if (ledger.header.worktree) await discardPlaces(home, id, env, ownWorktree(home, id, ledger));
  await releaseVaults(home, id);
  for (const folder of heldBy(home, id)) await removeFolder(folder);
}
