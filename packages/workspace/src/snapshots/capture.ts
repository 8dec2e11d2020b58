import { constants, type Stats } from 'node:fs';
import { access, lstat, rm, statfs } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { readJson, writePrivate } from '@orca/base/files';
import * as z from 'zod';
import { codeOf } from '@orca/base';
import { batches, isWithin, joinNames, onDisk, toText } from '../git/names.ts';
import { YOUNG_MS } from './layers.ts';
import { indexStamp, trackedFiles } from './repository.ts';
import { LARGE_INDEX_BYTES, seedIndex } from './seed.ts';
import { misspelled } from './spelling.ts';
import { expectedMode, readSnapshot, type Store, saveSnapshot } from './store.ts';
import { openNested, type Survey, survey, writeIgnoreRules } from './survey.ts';
import { blockerOf, MAX_FILE_BYTES } from './version.ts';

const MAX_NEW_BYTES = 2 * 2 ** 30;
/** What is kept, smallest files first, of a scan that passes that limit. */
const OVERFLOW_KEEPS_BYTES = 64 * 2 ** 20;

/** Describes the index. It is absent while the index is being changed, so a crash leads to a fresh start. */
const latestSchema = z.object({
  id: z.string(),
  young: z.array(z.tuple([z.string(), z.number()])),
  nested: z.array(z.string()),
});

export type TrackedCache = Map<string, { stamp: string; names: string[] }>;

/** A snapshot of the whole workspace. Its names are relative to the store's root. */
export interface Scan {
  id: string;
  held: Set<string>;
  ignored: Set<string>;
  skipped: Set<string>;
  nested: string[];
}

/** Brings the index up to date. `kept` are files that were held since the last scan, and stay so even if ignored. */
export async function capture(store: Store, cache: TrackedCache, kept: Iterable<string>): Promise<Scan> {
  const startedAt = Date.now();
  const latestPath = join(store.folder, 'latest');
  const latest = await readJson(latestPath, latestSchema);
  const previous = latest && (await readSnapshot(store, latest.id));
  if (!latest) for (const name of ['index', 'index.lock']) await rm(join(store.folder, name), { force: true });
  const seeded = latest ? new Map<string, Stats>() : await seedIndex(store);
  const change = (): Promise<void> => rm(latestPath, { force: true });

  await writeIgnoreRules(store);
  let found = await survey(store);
  const opened = new Set<string>();
  while (found.nested.some((name) => !opened.has(name))) {
    await change();
    await openNested(store, found.nested);
    for (const name of found.nested) opened.add(name);
    found = await survey(store);
  }
  const nested = [...new Set([...(latest?.nested ?? []), ...opened])];
  for (const name of [...kept, ...(await trackedButIgnored(store, cache, found, nested))])
    if (!found.indexed.has(name) && !isWithin(store.excluded, name) && !blockerOf(store.root, name))
      found.touched.add(name);

  const gone = new Set(found.gone);
  if (!latest || [...found.touched].some((name) => !found.indexed.has(name))) {
    for (const name of misspelled(store.root, [...found.indexed, ...found.touched])) {
      found.touched.delete(name);
      if (found.indexed.has(name)) gone.add(name);
    }
  }
  const youngBefore = new Map(latest?.young.filter(([name]) => !gone.has(name)));
  const young: [string, number][] = [];
  const skipped: string[] = [];
  const added = new Map<string, Stats>();
  const overflowed = new Set(previous?.notes.overflow);
  for (const batch of batches([...new Set([...found.touched, ...youngBefore.keys()])], 64)) {
    const files = await Promise.all(batch.map(async (name) => ({ name, file: await inspect(store, name) })));
    for (const { name, file } of files) {
      if (file === 'skipped') skipped.push(name);
      if (typeof file === 'string') {
        if (found.indexed.has(name)) gone.add(name);
        continue;
      }
      // Git compares whole seconds, so it can miss a second change to a young file.
      if (file.ctimeMs > startedAt - YOUNG_MS) young.push([name, file.ctimeMs]);
      if (!found.touched.has(name) && youngBefore.get(name) === file.ctimeMs) continue;
      // Git believes that this entry is current, and reads the file again only if it is dropped first.
      if (!found.touched.has(name)) gone.add(name);
      added.set(name, file);
    }
  }
  const overflow = [...added.keys()].filter((name) => overflowed.has(name));
  for (const name of overflow) added.delete(name);
  const bytes = [...added.values()].reduce((sum, { size }) => sum + size, 0);
  if (bytes > OVERFLOW_KEEPS_BYTES && bytes > (await roomIn(store))) {
    // The rest of the workspace can still be undone.
    let kept = 0;
    for (const [name, { size }] of [...added].sort(([, a], [, b]) => a.size - b.size)) {
      if ((kept += size) <= OVERFLOW_KEEPS_BYTES) continue;
      overflow.push(name);
      added.delete(name);
      if (found.indexed.has(name)) gone.add(name);
    }
  }

  let tree = previous?.tree;
  if (!tree || gone.size > 0 || added.size > 0) {
    await change();
    tree = await writeTree(store, [...gone], [...added.keys()]);
  }
  const read = new Map([...[...seeded].filter(([name]) => !gone.has(name)), ...added]);
  const usualMode = previous?.notes.usualMode ?? commonestMode(read.values());
  const modes = new Map(previous?.notes.otherModes.filter(([name]) => !gone.has(name) && !added.has(name)));
  for (const [name, file] of read) {
    const mode = file.mode & 0o7777;
    if (file.isFile() && mode !== expectedMode(usualMode, (mode & 0o100) !== 0)) modes.set(name, mode);
  }
  const notes = {
    ignored: found.ignored.filter((name) => !added.has(name)).sort(),
    skipped: [...skipped, ...overflow].sort(),
    overflow: overflow.length > 0 ? overflow.sort() : undefined,
    usualMode,
    otherModes: [...modes].sort(([a], [b]) => (a < b ? -1 : 1)),
  };
  const id = await saveSnapshot(store, tree, notes, latest?.id);
  await writePrivate(latestPath, JSON.stringify({ id, young, nested }));
  const held = found.indexed;
  for (const name of gone) held.delete(name);
  for (const name of added.keys()) held.add(name);
  return { id, held, ignored: new Set(notes.ignored), skipped: new Set(notes.skipped), nested };
}

/** A large index is most of a store's size, and the next scan can make it again. */
export async function dropLargeIndex(store: Store): Promise<void> {
  const index = await lstat(join(store.folder, 'index')).catch(() => undefined);
  if (!index || index.size < LARGE_INDEX_BYTES || !indexStamp(store.cwd)) return;
  for (const name of ['latest', 'index']) await rm(join(store.folder, name), { force: true });
}

/** A command that has nearly filled the disk must not have its snapshot finish the job. */
async function roomIn(store: Store): Promise<number> {
  const { bavail, bsize } = await statfs(store.folder);
  return Math.min(MAX_NEW_BYTES, (bavail * bsize) / 2);
}

async function writeTree(store: Store, gone: string[], added: string[]): Promise<string> {
  if (gone.length > 0) await store.git(['update-index', '-z', '--force-remove', '--stdin'], { input: joinNames(gone) });
  if (added.length > 0)
    await store.git(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], { input: joinNames(added) });
  return (await store.git(['write-tree'])).stdout.toString().trim();
}

async function inspect(store: Store, name: string): Promise<Stats | 'absent' | 'skipped'> {
  const path = onDisk(store.root, name);
  try {
    const stats = await lstat(path);
    if (stats.isSymbolicLink()) return stats;
    if (stats.isDirectory()) return 'absent';
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return 'skipped';
    await access(path, constants.R_OK);
    return stats;
  } catch (error) {
    return /^(ENOENT|ENOTDIR)$/.test(codeOf(error) ?? '') ? 'absent' : 'skipped';
  }
}

async function trackedButIgnored(
  store: Store,
  cache: TrackedCache,
  found: Survey,
  nested: string[],
): Promise<string[]> {
  if (found.ignored.length === 0) return [];
  const ignored = new Set(found.ignored);
  const lists: string[][] = [];
  for (const prefix of [store.prefix, ...nested.map((name) => `${name}/`)]) {
    const folder = resolve(store.root, toText(prefix));
    const index = indexStamp(folder);
    if (!index) continue;
    const stamp = [index, ...found.ignored.filter((name) => name.startsWith(prefix))].join('\0');
    if (cache.get(prefix)?.stamp !== stamp) {
      const tracked = (await trackedFiles(folder, store.folder, store.env)).map((name) => prefix + name);
      cache.set(prefix, {
        stamp,
        names: tracked.filter((name) => isWithin(ignored, name)),
      });
    }
    lists.push(cache.get(prefix)?.names ?? []);
  }
  return lists.flat();
}

function commonestMode(files: Iterable<Stats>): number {
  const counts = new Map<number, number>();
  for (const file of files) if (file.isFile()) counts.set(file.mode & 0o666, (counts.get(file.mode & 0o666) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0] ?? 0o644;
}
