import { OrcaError } from '@orca/base';
import { isWithin, parentsOf } from '../git/names.ts';
import { gitModeOf, parseRawDiff, type TreeEntry } from '../git/output.ts';
import type { Layered } from './layers.ts';
import { expectedMode, type Notes, readSnapshot, type Store } from './store.ts';
import { byName, type FileChange, type FileState, same } from './version.ts';

const TREE_ENTRY = /(\d+) ([^\0]+)\0([^]{20})/gy;

/** Only a scan needs the store. A file of which either side knows nothing counts as unchanged. */
export async function compare(open: () => Promise<Store>, old: Layered, now: Layered): Promise<FileChange[]> {
  const scanned =
    old.scan && now.scan && old.scan !== now.scan ? await diffScans(await open(), old.scan, now.scan) : [];
  const changes = new Map(scanned.map((change) => [change.name, change]));
  const named = [...new Set([...old.files.keys(), ...now.files.keys()])];

  async function entriesOf({ scan, files }: Layered, side: 'from' | 'to'): Promise<Map<string, FileState>> {
    const wanted = named.filter((name) => !files.has(name) && !changes.has(name) && !name.startsWith('../'));
    const found = scan && wanted.length > 0 ? await lookUp(await open(), scan, wanted, side === 'to') : [];
    return new Map([...found, ...scanned.map((change) => [change.name, change[side]] as const), ...files]);
  }
  const [from, to] = [await entriesOf(old, 'from'), await entriesOf(now, 'to')];
  for (const name of named) {
    const change = { name, from: from.get(name), to: to.get(name) };
    if (from.has(name) && to.has(name) && !same(change.from, change.to)) changes.set(name, change);
    else changes.delete(name);
  }
  return [...changes.values()].sort(byName);
}

/** A file that the scan ignored may have been there, so it is left out unless `assumeAbsent`. */
async function lookUp(
  store: Store,
  scan: string,
  names: string[],
  assumeAbsent: boolean,
): Promise<Map<string, FileState>> {
  const { tree, notes } = await readSnapshot(store, scan);
  const [entryOf, ignored] = [entriesIn(notes), new Set(notes.ignored)];
  const wanted = new Set(names.map((name) => store.prefix + name));
  const found = new Map<string, FileState>();
  const note = (name: string, entry?: TreeEntry): void =>
    void found.set(name.slice(store.prefix.length), entryOf(name, entry));
  for (const name of wanted) if (assumeAbsent || !isWithin(ignored, name)) note(name);
  const folders = new Set([...wanted].flatMap(parentsOf));
  const trees = new Map([['', tree]]);
  for (const [prefix, id] of trees) {
    const entries = (await store.objects.read(id))?.toString('latin1');
    if (entries === undefined) throw new OrcaError(`The snapshot ${scan} is not whole in ${store.folder}.`);
    for (const [, mode = '', base, hash = ''] of entries.matchAll(TREE_ENTRY)) {
      const name = prefix + base;
      if (!(mode === '40000' ? folders : wanted).has(name)) continue;
      const object = Buffer.from(hash, 'latin1').toString('hex');
      if (mode === '40000') trees.set(`${name}/`, object);
      else note(name, { mode, id: object });
    }
  }
  return found;
}

async function diffScans(store: Store, before: string, after: string): Promise<FileChange[]> {
  const [old, now] = [await readSnapshot(store, before), await readSnapshot(store, after)];
  const [from, to] = [entriesIn(old.notes), entriesIn(now.notes)];
  const changes = new Map<string, FileChange>();
  const note = (name: string, a: FileState, b: FileState): void =>
    void changes.set(name, { name: name.slice(store.prefix.length), from: a, to: b });

  const ignored = new Set(old.notes.ignored);
  const skipped = new Set(old.notes.skipped);
  for (const name of now.notes.overflow ?? []) if (!skipped.has(name)) note(name, undefined, 'skipped');
  const raw = old.tree === now.tree ? '' : (await store.git(['diff-tree', '-r', '-z', old.tree, now.tree])).stdout;
  for (const { name, ...change } of parseRawDiff(raw)) {
    const was = from(name, change.from);
    // A file that was ignored may have been there all along.
    if (was || !isWithin(ignored, name)) note(name, was, to(name, change.to));
  }

  const [oldModes, newModes] = [new Map(old.notes.otherModes), new Map(now.notes.otherModes)];
  const chmodded = [...new Set([...oldModes.keys(), ...newModes.keys()])]
    .filter((name) => oldModes.get(name) !== newModes.get(name) && !changes.has(name))
    .map((name) => name.slice(store.prefix.length));
  for (const [short, was] of chmodded.length > 0 ? await lookUp(store, before, chmodded, false) : []) {
    if (typeof was !== 'object' || was.mode === 'symlink') continue;
    const name = store.prefix + short;
    note(name, was, to(name, { mode: gitModeOf(was.mode), id: was.blob }));
  }
  return [...changes.values()];
}

function entriesIn(notes: Notes): (name: string, entry?: TreeEntry) => FileState {
  const modes = new Map(notes.otherModes);
  const skipped = new Set(notes.skipped);
  return (name, entry) => {
    if (!entry) return skipped.has(name) ? 'skipped' : undefined;
    if (entry.mode === '120000') return { blob: entry.id, mode: 'symlink' };
    return { blob: entry.id, mode: modes.get(name) ?? expectedMode(notes.usualMode, entry.mode === '100755') };
  };
}
