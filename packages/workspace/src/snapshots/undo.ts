import * as fs from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf, ifMissing, OrcaError } from '@orca/base';
import { replaceFile } from '@orca/base/files';
import { batches, onDisk, parentsOf, toText } from '../git/names.ts';
import type { Snapshots, Step } from './snapshots.ts';
import { spellingOf } from './spelling.ts';
import { blockerOf, type FileChange, readVersion, same, type Version } from './version.ts';

/** Always the same, so that a second try clears what a crash left. */
const DRAFT = '.orca-undo-draft';

/** A step itself, so undoing it redoes the turn. */
interface Undone extends Step {
  restored: string[];
  refused: { path: string; why: string }[];
}

interface UndoOptions {
  /** Gets the snapshot of the files as they are, before any is changed. */
  begin?: (before: string) => Promise<void>;
  /** What `begin` got in an undo that was cut short, and that this one finishes. */
  resume?: string;
}

/** Put `original` back if the file is still as the turn `left` it. `undefined` is no file. */
interface Reversal {
  name: string;
  original: Version | undefined;
  left: Version | undefined;
}

/** Puts back what the steps changed, given in the order in which they ran, and nothing else. */
export async function undoSteps(
  snapshots: Snapshots,
  steps: readonly Step[],
  { begin, resume }: UndoOptions = {},
): Promise<Undone> {
  const { reversals, refusals, onlyCopies } = await plan(snapshots, steps);
  const names = reversals.map(({ name }) => name);
  const before = resume ?? (await snapshots.takeFiles(names, steps.at(-1)?.after));
  await begin?.(before);
  // Removals come first, since they make room where a file and a folder have changed places.
  const ordered = reversals.toSorted((a, b) => Number(!!a.original) - Number(!!b.original));
  for (const batch of batches(ordered, 24)) {
    const blobs = await snapshots.read(batch.map(({ original }) => original));
    for (const reversal of batch) {
      await reverse(snapshots.workspace, reversal, blobs).catch((error: unknown) => {
        const code = codeOf(error);
        // Refusing would end the undo halfway, and the next one would be its redo.
        if (code === 'ENOSPC' || code === 'EDQUOT') throw new OrcaError('The disk is full.');
        if (!(error instanceof OrcaError) && !code) throw error;
        refusals.set(reversal.name, error instanceof OrcaError ? error.message : `it could not be written (${code})`);
      });
    }
  }
  for (const [name, version] of onlyCopies) {
    const path = refusals.has(name) && (await snapshots.setAside(name, version));
    if (path) refusals.set(name, `${refusals.get(name)}, so its earlier content is in ${path}`);
  }
  const reversed = names.filter((name) => !refusals.has(name));
  const after = await snapshots.takeFiles(reversed, before);
  return {
    restored: (await snapshots.changes(before, after)).files,
    refused: [...refusals].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, why]) => ({ path: toText(name), why })),
    before,
    after,
  };
}

/** `onlyCopies` are the originals that a backup kept, which the user's repository cannot give back. */
async function plan(
  snapshots: Snapshots,
  steps: readonly Step[],
): Promise<{ reversals: Reversal[]; refusals: Map<string, string>; onlyCopies: Map<string, Version> }> {
  const reversals = new Map<string, Reversal>();
  const refusals = new Map<string, string>();
  const onlyCopies = new Map<string, Version>();
  const changes: FileChange[][] = [];
  for (const { before, after } of steps) changes.push(await snapshots.compare(before, after));
  for (const [at, { backup }] of steps.entries()) {
    const backedUp = new Set(steps[at + 1]?.backup && !backup ? changes[at + 1]?.map(({ name }) => name) : []);
    for (const { name, from, to } of changes[at] ?? []) {
      if ((from === 'skipped' || to === 'skipped') && backedUp.has(name)) continue;
      const earlier = reversals.get(name);
      if (backup && !earlier && !onlyCopies.has(name) && typeof from === 'object') onlyCopies.set(name, from);
      if (from === 'skipped' || to === 'skipped') refusals.set(name, 'it was too large to keep, or unreadable');
      else if (earlier && !same(earlier.left, from)) refusals.set(name, 'it was edited between two steps of the turn');
      else reversals.set(name, { name, original: earlier ? earlier.original : from, left: to });
    }
  }
  const needed = [...reversals.values()].filter(
    ({ name, original, left }) => !refusals.has(name) && !same(original, left),
  );
  return { reversals: needed, refusals, onlyCopies };
}

/** Doing it twice is the same as doing it once. */
async function reverse(cwd: string, { name, original, left }: Reversal, blobs: Map<string, Buffer>): Promise<void> {
  const blocker = blockerOf(cwd, name);
  // Nothing can be inside a file, as when a first try has already put one back in this folder's place.
  if (blocker && !original && (await fs.lstat(onDisk(cwd, blocker))).isFile()) return;
  if (blocker) throw new OrcaError(`${toText(blocker)} is no longer a folder`);
  const path = onDisk(cwd, name);
  const folder = posix.dirname(name);
  const draft = onDisk(cwd, `${folder}/${DRAFT}`);
  if (original) await fs.unlink(draft).catch(ifMissing);
  // Read from the disk rather than from a snapshot: no stat cache decides whether work is overwritten.
  const found = readVersion(path);
  const current = typeof found === 'object' ? found.version : found;
  // The file that opens under this name is then another one, such as that which a first try has put back.
  if (!original && current && spellingOf(cwd, name) !== name) return;
  if (same(current, original)) return;
  if (!same(current, left)) throw new OrcaError('it has changed since');

  if (!original) {
    await fs.unlink(path);
    // rmdir refuses a folder that holds anything.
    const parents = name.startsWith('../') ? [] : parentsOf(name).reverse();
    for (const parent of parents) await fs.rmdir(onDisk(cwd, parent)).catch(() => {});
    return;
  }
  const bytes = blobs.get(original.blob);
  if (!bytes) throw new OrcaError('its earlier content is missing from the store');
  const existing = await fs.lstat(path).catch(ifMissing);
  if (existing?.isDirectory()) await removeEmptyFolders(path);
  await fs.mkdir(onDisk(cwd, folder), { recursive: true });
  // A folder whose letter case the turn changed is still there if it holds anything else.
  for (const parent of name.startsWith('../') ? [] : parentsOf(name)) {
    const spelling = spellingOf(cwd, parent);
    if (spelling !== parent) await fs.rename(onDisk(cwd, spelling), onDisk(cwd, parent));
  }
  // A rename never leaves half a file, and never writes through a link of either kind.
  await replaceFile(path, draft, async () => {
    if (original.mode === 'symlink') await fs.symlink(bytes, draft);
    else await fs.writeFile(draft, bytes, { flag: 'wx', mode: 0o600 });
    // Only root may give a file away, and only root needs to.
    if (existing) await fs.lchown(draft, existing.uid, existing.gid).catch(() => {});
    if (original.mode !== 'symlink') await fs.chmod(draft, original.mode);
  });
}

async function removeEmptyFolders(path: Buffer): Promise<void> {
  if (!(await fs.lstat(path)).isDirectory()) throw new OrcaError('a folder with other files is in its place');
  for (const name of await fs.readdir(path, 'buffer'))
    await removeEmptyFolders(Buffer.concat([path, Buffer.from('/'), name]));
  await fs.rmdir(path);
}
