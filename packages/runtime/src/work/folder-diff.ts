// The diff of a session with no worktree, whose folder the user edits too.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { gitModeOf, joinNames, toText } from '@orca/workspace/git';
import type { Changes } from '../ledger/changes.ts';
import type { FileChange, Snapshots, Store } from '@orca/workspace/snapshots';
import type { Patch } from './diff.ts';
import { listed } from '@orca/base';

/** Each file goes from how the session first found it to how it last left it. `command` compares two trees. */
export async function folderDiff(snapshots: Snapshots, { steps, touched }: Changes, command: string[]): Promise<Patch> {
  const changes = new Map<string, FileChange>();
  const mixed = new Set<string>();
  for (const { before, after } of steps) {
    for (const change of await snapshots.compare(before, after)) {
      if (!touched.has(toText(change.name))) continue;
      const earlier = changes.get(change.name);
      if (earlier && !isDeepStrictEqual(earlier.to, change.from)) mixed.add(toText(change.name));
      changes.set(change.name, { ...change, from: (earlier ?? change).from });
    }
  }

  const stored = [...changes.values()].filter(({ from, to }) => from !== 'skipped' && to !== 'skipped');
  const draft = await mkdtemp(join(tmpdir(), 'orca-diff-'));
  try {
    const { stdout: bytes } = await snapshots.withStore(async (store) => {
      const trees = await Promise.all((['from', 'to'] as const).map((side) => treeOfSide(store, draft, stored, side)));
      return store.git([...command, ...trees], { variables: { GIT_INDEX_FILE: join(draft, 'to') } });
    }, stored);
    if (mixed.size === 0) return { bytes };
    return { bytes, warning: `This includes edits made between the session's own, to ${listed([...mixed])}.` };
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** In an index of its own, since a running session may be using the store's. */
async function treeOfSide(store: Store, draft: string, changes: FileChange[], side: 'from' | 'to'): Promise<string> {
  const entries = changes.flatMap(({ name, [side]: version }) =>
    typeof version === 'object' ? `${gitModeOf(version.mode)} ${version.blob}\t${name}` : [],
  );
  const variables = { GIT_INDEX_FILE: join(draft, side) };
  await store.git(['update-index', '-z', '--index-info'], { input: joinNames(entries), variables });
  return (await store.git(['write-tree'], { variables })).stdout.toString().trim();
}
