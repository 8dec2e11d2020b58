// Renaming a session's folder is what removes it. All that follows can be repeated by the next command.
import { rename } from 'node:fs/promises';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import { beginIntent, endIntent } from '@orca/workspace/intents';
import { unmergedWork } from '@orca/workspace/merge';
import {
  discardWorktree,
  exists,
  keepReserve,
  namesFor,
  removeFolder,
  type Worktree,
} from '@orca/workspace/repository';
import { sessionFolder } from '../journal/paths.ts';
import type { SessionRef } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { keepReceipt, readSpending } from '../journal/spending.ts';
import { releaseVaults } from './project-history.ts';
import { evidenceOf } from './left-out.ts';

interface RemoveOptions {
  force?: boolean;
  cwd?: string;
  /** Runs once it is certain that the session is to go. */
  first?: () => Promise<void>;
}

/** Removes a session with its worktree and branch. `ledger` is undefined if the journal cannot be read. */
export async function removeSession(
  { home, store, id, ledger, env }: Omit<SessionRef, 'ledger'> & { ledger?: Ledger },
  { force, cwd, first }: RemoveOptions,
): Promise<void> {
  const refuse = (why: string): OrcaError =>
    new OrcaError(`Session ${id} was kept. ${why} \`orca rm ${id} --force\` discards it.`);
  if (!ledger && !force) throw refuse('Its journal cannot be read.');
  const worktree = ledger && ownWorktree(home, id, ledger);
  if (ledger && !force) {
    const why = await whyUnmerged({ home, store, id, ledger, env }, cwd);
    if (why === true)
      throw refuse(`It has unmerged work: \`orca diff ${id}\` shows it, \`orca merge ${id}\` takes it, and`);
    if (why) throw refuse(why);
  }
  await first?.();
  const spending = await readSpending(home, id);
  // On a full disk, the receipt has to wait for the room that removing makes.
  const postponed = await keepReceipt(home, id, spending).catch(() => true);
  const intent = { home, kind: 'removal', id } as const;
  // A full disk must not stop anyone from making room.
  const record = await beginIntent(intent).catch(() => undefined);
  try {
    await rename(sessionFolder(home, id), sessionFolder(home, `${id}.removing`));
    await clearAway(home, `${id}.removing`, env, worktree);
    await endIntent(intent);
  } finally {
    await record?.close();
  }
  if (postponed) await keepReceipt(home, id, spending);
  if (worktree) await keepReserve(home);
}

/** What is deleted follows from the id, so that a copied home never reaches into the original. */
export function ownWorktree(home: string, id: string, { header: { worktree } }: Ledger): Worktree | undefined {
  return worktree && { ...worktree, path: namesFor(home, id).path };
}

/** Why discarding the worktree would lose work: `true` if a merge would take it, or else a sentence. */
export async function whyUnmerged(session: SessionRef, cwd?: string): Promise<true | string | undefined> {
  const { home, id, ledger, env } = session;
  const worktree = ownWorktree(home, id, ledger);
  if (!worktree || ledger.changes.pruned) return undefined;
  return unmergedWork(worktree, env, evidenceOf(session, worktree), cwd).catch(
    (error: unknown) => `Orca could not check it for unmerged work: ${messageOf(error)}`,
  );
}

/** The worktree, and the copy of a merge that was killed while verifying. Without `worktree`, its notes find the repository. */
export async function discardPlaces(home: string, id: string, env: Environment, worktree?: Worktree): Promise<void> {
  const names = namesFor(home, id);
  if (await exists(`${names.path}-verify`))
    await (await import('../site/scratch-site.ts')).discardScratchSite(`${id}-verify`, env);
  await discardWorktree(worktree ?? { ...names, repository: names.path, source: names.path, base: '' }, env);
}

/** `name` is a session's id with a suffix. */
export async function clearAway(home: string, name: string, env: Environment, worktree?: Worktree): Promise<void> {
  await discardPlaces(home, name.replace(/\..*/, ''), env, worktree);
  await releaseVaults(home, name);
  await removeFolder(sessionFolder(home, name));
}
