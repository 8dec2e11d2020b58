// The user can merge or unmerge with git alone, which no journal records.
import { closeSync, openSync, readSync } from 'node:fs';
import type { Environment } from '@orca/base';
import type { Header, Summary } from '@orca/protocol';
import { mergedByGit } from '@orca/workspace/merge';
import { journalPath } from '../journal/paths.ts';

/** Whether each session is merged, by its id, as git has it. One is left out where git cannot tell. */
export function askGit(home: string, sessions: Summary[], env: Environment): Promise<Map<string, boolean>> {
  const listed = sessions.flatMap(({ id, branch, status, merged, pruned }) => {
    // A turn that died with its process made no checkpoint, so git knows only of the work before it.
    if (!branch || !status || pruned || (status === 'blocked' && !merged)) return [];
    const worktree = headerOf(journalPath(home, id))?.worktree;
    return worktree ? [{ worktree, recorded: merged }] : [];
  });
  return mergedByGit(listed, env);
}

/** The same sessions, with `merged` as git has it. Where git cannot tell, the journal's value is kept. */
export async function agreeWithGit(home: string, sessions: Summary[], env: Environment): Promise<Summary[]> {
  const merged = await askGit(home, sessions, env);
  return sessions.map((session) => ({ ...session, merged: merged.get(session.id) ?? session.merged }));
}

let buffer = Buffer.alloc(1 << 15);

/** The journal was validated when it was summarized. Thousands are read several times faster without the thread pool. */
function headerOf(journal: string): Header | undefined {
  let file: number | undefined;
  try {
    file = openSync(journal, 'r');
    for (; ; buffer = Buffer.alloc(2 * buffer.length)) {
      const length = readSync(file, buffer, { position: 0 });
      const end = buffer.subarray(0, length).indexOf('\n');
      if (end >= 0 || length < buffer.length) return JSON.parse(buffer.toString('utf8', 0, end)).payload;
    }
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
