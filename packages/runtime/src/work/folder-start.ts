import { findRepository } from '@orca/base/repository';
import { commitCheckout, type EarlierFile } from '@orca/workspace/repository';
import type { SessionRef } from '../journal/session-store.ts';
import { snapshotsOf } from './session-snapshots.ts';

/**
 * A commit of the user's folder as a session with no worktree found it, their uncommitted changes included. Undefined
 * outside a repository, or if a snapshot lacks one of the files.
 */
export async function folderStart({
  home,
  id,
  cwd,
  env,
  ledger,
}: Omit<SessionRef, 'store'> & { cwd: string }): Promise<string | undefined> {
  const { steps, touched } = ledger.changes;
  if (!findRepository(cwd) || (touched.size > 0 && steps.length === 0)) return undefined;
  const snapshots = snapshotsOf(home, id, cwd, env);
  const changes = await snapshots.netChanges(steps);
  const contents = await snapshots.read(changes.map(({ from }) => from));
  const files: EarlierFile[] = [];
  for (const { name, from } of changes) {
    const bytes = typeof from === 'object' ? contents.get(from.blob) : undefined;
    if (from && !bytes) return undefined;
    files.push({ name, was: typeof from === 'object' && bytes ? { bytes, mode: from.mode } : undefined });
  }
  return commitCheckout(cwd, env, files);
}
