// Tells which of a session's ignored files are its work, and which are only built, installed or the user's.
import { lstat, readdir, readFile } from 'node:fs/promises';
import { isWithin, onDisk, parentsOf, toName, toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { exists } from '../repository/folders.ts';
import { type SessionCheckout, withIndex } from '../repository/session-checkout.ts';
import { ignoredAmong } from '../repository/repository.ts';
import { MAX_FILE_BYTES } from '../repository/stage.ts';
import type { Work } from '../repository/work.ts';

/** Milliseconds since the epoch. */
export interface Span {
  from: number;
  to: number;
}

interface Clues {
  /** Names that the model is known to have written. */
  written: string[];
  layers: Map<string, string>;
  spans: () => Promise<Span[]>;
}

interface IgnoredFiles {
  written: string[];
  /** Where those are on the disk. */
  folders: string[];
  /** Whatever else is new. */
  other: string[];
}

const CACHES = /(^|\/)(node_modules|__pycache__|\.\w+_cache|\.DS_Store)(\/|$)/;
/** Dependencies, built output and tools' state. A name that is missing here costs an `orca rm --force`, never a file. */
const GENERATED_FOLDER =
  /(?:^|\/)(?:node_modules|vendor|deps|Pods|site-packages|\.?venv|__pycache__|[^/]*\.(?:egg-info|dist-info)|dist|_?build|cmake-build-[^/]*|target|out|bin|obj|coverage|htmlcov|logs?|te?mp|test-results|playwright-report|\.?cache|\.[\w-]+[_-]cache|\.(?:git|build|dart_tool|eggs|gradle|hypothesis|kotlin|next|nox|nuxt|nx|nyc_output|output|pnpm-store|svelte-kit|tap|terraform|tox|turbo|vite|yarn))$/;
const GENERATED_FILE =
  /\.(?:log|pid|tmp|py[co]|[oad]|so|dylib|dll|exe|class|test|map|tsbuildinfo|lcov|prof\w*)$|(?:^|\/)(?:\.DS_Store|\.pnp\.[\w.]+|\.\w+cache|\.coverage[^/]*|cover(?:age)?\.\w+|junit[^/]*\.xml|package-lock\.json|\w+\.lock)$/;
const SOURCE = /\.(?:[cm]?[jt]sx?|vue|svelte|py|rb|php|go|rs|java|kts?|scala|swift|cs|exs?|[ch](?:pp)?|cc)$/;

/** Ignored files that the user does not have as the session does. */
export async function ignoredFiles(checkout: SessionCheckout, { tree }: Work, clues: Clues): Promise<IgnoredFiles> {
  const { path, repository } = checkout;
  const listing = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const entries = fields(await withIndex(checkout, tree, (git) => git(listing), { copy: false }));
  const ignored = new Set(entries.map((name) => name.replace(/\/$/, '')));
  const layers = new Map([...clues.layers].map(([top, folder]) => [toName(top), folder]));
  const place = (name: string): { folder: string; file: Buffer } => {
    const top = [...parentsOf(name), name].find((each) => layers.has(each));
    const folder = (top && layers.get(top)) || path;
    return { folder, file: onDisk(folder, top ? name.slice(top.length + 1) : name) };
  };
  const tops = new Set([...ignored, ...layers.keys()]);
  const known = new Set(clues.written.filter((name) => isWithin(tops, name)));
  const outermost = [...tops].filter((name) => !parentsOf(name).some((parent) => tops.has(parent)));
  const fileOf = (name: string): Buffer => place(name).file;
  const patched = await Promise.all([...layers.keys()].map((top) => patchedPackages(top, fileOf, repository.folder)));
  const changed = await changedDuring(clues.spans, [...outermost, ...patched.flat()], fileOf);
  for (const name of patched.flat()) if (changed.includes(name)) known.add(name);
  const names: string[] = [];
  for (const name of [...new Set([...known, ...changed])].sort())
    if (await isNewTo(place(name).file, onDisk(repository.folder, name))) names.push(name);

  // A folder that holds only ignored files is listed too, though no rule names it.
  const ruled = await ignoredAmong(checkout.git, entries);
  const holders = new Set(names.flatMap((name) => [name, ...parentsOf(name).map((parent) => `${parent}/`)]));
  const other: string[] = [];
  for (const name of ruled) {
    if (CACHES.test(name)) continue;
    if (!(await exists(onDisk(repository.folder, name)))) other.push(name);
  }
  return {
    written: names.map(toText),
    folders: [...new Set(names.map((name) => place(name).folder))],
    other: other.filter((name) => !holders.has(name)).map(toText),
  };
}

/** No snapshot holds an ignored file that a command wrote, but its change time, which no program can set, tells. */
async function changedDuring(
  readSpans: Clues['spans'],
  starts: string[],
  fileOf: (name: string) => Buffer,
): Promise<string[]> {
  const times = new Map<string, number>();
  async function visit(name: string): Promise<void> {
    const stats = await lstat(fileOf(name)).catch(() => undefined);
    if (stats?.isFile() && !GENERATED_FILE.test(name)) times.set(name, stats.ctimeMs);
    if (!stats?.isDirectory() || GENERATED_FOLDER.test(name)) return;
    const inner = await readdir(fileOf(name), 'latin1').catch((): string[] => []);
    if (!inner.includes('pyvenv.cfg') && !inner.includes('CACHEDIR.TAG'))
      await Promise.all(inner.map((each) => visit(`${name}/${each}`)));
  }
  await Promise.all(starts.map(visit));
  const spans = times.size > 0 ? await readSpans() : [];
  return [...times].flatMap(([name, time]) => (spans.some(({ from, to }) => from <= time && time < to) ? name : []));
}

/** Installed code of the user's that an overlay holds a version of, unless a package manager has been at work there. */
async function patchedPackages(top: string, fileOf: (name: string) => Buffer, checkout: string): Promise<string[]> {
  const names: string[] = [];
  const isInstalled = top.endsWith('node_modules') || (await exists(onDisk(checkout, `${top}/pyvenv.cfg`)));
  const pending = isInstalled ? [top] : [];
  for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
    for (const each of await readdir(fileOf(folder), 'latin1').catch(() => [])) {
      const name = `${folder}/${each}`;
      if (each === 'package.json' || each.endsWith('.dist-info')) return [];
      if (each.startsWith('.') || each === '__pycache__') continue;
      if (!SOURCE.test(each)) pending.push(name);
      else if (await exists(onDisk(checkout, name))) names.push(name);
    }
  }
  return names;
}

async function isNewTo(ours: Buffer, theirs: Buffer): Promise<boolean> {
  const [our, their] = await Promise.all([ours, theirs].map((file) => lstat(file).catch(() => undefined)));
  if (!our?.isFile()) return false;
  if (!their?.isFile() || our.size !== their.size || our.size > MAX_FILE_BYTES) return true;
  return !(await readFile(ours)).equals(await readFile(theirs));
}
