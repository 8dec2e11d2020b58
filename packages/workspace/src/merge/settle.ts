// Resolves the conflicts that need no judgement, and so no model: entries of a list, and lockfiles.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { exitCodeOf } from '../git/git.ts';
import { joinNames, toText } from '../git/names.ts';
import { makeCommit } from '../repository/commit.ts';
import { namesOf } from '../repository/hand-back.ts';
import type { Trial } from '../repository/history.ts';
import { type Git, onIndex, type Repository } from '../repository/repository.ts';
import { withScratch } from '../repository/session-checkout.ts';
import { isList, isManifest, joinFor } from './entries.ts';

/** Has the package manager bring `lockfile` up to date with the manifests of `commit`. Undefined if it cannot. */
export type Relock = (commit: string, path: string, lockfile: Buffer) => Promise<Buffer | undefined>;

/** The contents of a file that is in conflict, in Latin-1. */
interface Versions {
  base: string;
  ours: string;
  theirs: string;
}

/** A package manager writes these afresh, so a resolution rightly keeps neither side. */
export const LOCKFILE = /(?:\.lockb?|\.lockfile|-lock\.(?:json|yaml)|(?:^|\/)(?:go\.sum|npm-shrinkwrap\.json))$/;
/** What names one version of one package in any lockfile: a checksum, a commit or an archive. */
const PIN = /sha\d+-[\w+/]{20,}|\b[\da-f]{40,}\b|\b[\w.-]{1,200}\.tgz/g;
/** Longer than any line that underlines a heading. */
const MARKER_SIZE = 200;
const CONFLICT = new RegExp(
  ['<', '\\|', '=', '>'].map((sign) => `^${sign}{${MARKER_SIZE}}[^\\n]*\\n`).join('([^]*?)'),
  'gm',
);

function isMechanical(name: string): boolean {
  return isList(name) || LOCKFILE.test(name);
}

export function maySettle({ stages }: Trial): boolean {
  return namesOf(stages).every(isMechanical);
}

/** The same merge, without the conflicts that could be resolved. */
export async function settle(repository: Repository, trial: Trial, relock?: Relock): Promise<Trial> {
  const { git } = repository;
  const left = (): string[] => namesOf(trial.stages);
  if (!left().some(isMechanical)) return trial;
  return withScratch(repository, async (scratch) => {
    async function resolve(name: string, how: (versions: Versions) => Promise<string | undefined>): Promise<void> {
      const own = trial.stages.filter((entry) => entry.slice(entry.indexOf('\t') + 1) === name);
      const versions = await readVersions(git, own);
      const text = versions && (await how(versions));
      if (text === undefined) return;
      const blob = await git(['hash-object', '-w', '--no-filters', '--stdin'], { input: Buffer.from(text, 'latin1') });
      const indexed = onIndex(git, join(scratch, 'index'));
      await indexed(['read-tree', trial.tree]);
      const entry = `${own[0]?.split(' ', 1)[0]} ${blob.trim()}\t${name}`;
      await indexed(['update-index', '-z', '--index-info'], { input: joinNames([entry]) });
      const stages = trial.stages.filter((each) => !own.includes(each));
      trial = { tree: (await indexed(['write-tree'])).trim(), clean: stages.length === 0, stages };
    }
    for (const name of left().filter(isList))
      await resolve(name, (versions) => joinLists(git, scratch, name, versions));
    if (!relock || left().some(isManifest)) return trial;
    for (const name of left().filter((each) => LOCKFILE.test(each)))
      await resolve(name, (versions) => writeLockfile(git, trial.tree, name, versions, relock));
    return trial;
  });
}

/** Undefined unless it is a plain file that both sides changed. */
async function readVersions(git: Git, stages: string[]): Promise<Versions | undefined> {
  const entries = stages.map((entry) => entry.split(' ', 2));
  const modes = new Set(entries.map(([mode]) => mode));
  if (entries.length !== 3 || modes.size > 1 || !stages[0]?.startsWith('100')) return undefined;
  const [base = '', ours = '', theirs = ''] = await Promise.all(
    entries.map(([, id = '']) => git(['cat-file', 'blob', id])),
  );
  return { base, ours, theirs };
}

async function joinLists(git: Git, scratch: string, name: string, versions: Versions): Promise<string | undefined> {
  const { ours, base, theirs } = versions;
  const joinSides = joinFor(name, ours, theirs);
  if (!joinSides || `${ours}${base}${theirs}`.includes('\0')) return undefined;
  const files = ['ours', 'base', 'theirs'].map((side) => join(scratch, side));
  // To git, adding to a file whose last line is not ended would change that line.
  const newline = ours.includes('\r\n') ? '\r\n' : '\n';
  for (const [at, text] of [ours, base, theirs].entries())
    await writeFile(files[at] as string, text === '' || text.endsWith('\n') ? text : text + newline, 'latin1');
  // Its status is the number of conflicts, and it writes its result over the first file.
  await git(['merge-file', '--diff3', '--quiet', `--marker-size=${MARKER_SIZE}`, ...files]).catch(ifConflicts);

  let isJoined = true;
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n/g) ?? [];
  const marked = await readFile(files[0] as string, 'latin1');
  const joined = marked.replace(CONFLICT, (_, our: string, was: string, their: string) => {
    const lines = joinSides({ ours: linesOf(our), base: linesOf(was), theirs: linesOf(their) });
    isJoined &&= lines !== undefined;
    return lines?.join('') ?? '';
  });
  return isJoined ? joined : undefined;
}

function ifConflicts(error: unknown): void {
  if ((exitCodeOf(error) ?? Infinity) > 127) throw error;
}

/**
 * A lockfile also records choices, such as an upgrade within a manifest's range. So one that is written again counts
 * only if it has every version that a side added, or that both kept.
 */
async function writeLockfile(
  git: Git,
  tree: string,
  name: string,
  versions: Versions,
  relock: Relock,
): Promise<string | undefined> {
  // Poetry's hash is of the manifest.
  const pinsOf = (text: string): Set<string> => new Set(text.replace(/^content-hash = .*/m, '').match(PIN));
  const [ours, base, theirs] = [pinsOf(versions.ours), pinsOf(versions.base), pinsOf(versions.theirs)];
  const wanted = [...ours, ...theirs].filter((pin) => !base.has(pin) || (ours.has(pin) && theirs.has(pin)));
  const commit = await makeCommit(git, tree, [], 'Write a lockfile again');
  const path = toText(name);
  // npm, pnpm and Yarn can also read a lockfile with conflict markers, and take versions from both of its sides.
  const marked = await git(['cat-file', 'blob', `${tree}:${path}`]);
  for (const start of [versions.ours, versions.theirs, marked]) {
    const written = (await relock(commit, path, Buffer.from(start, 'latin1')))?.toString('latin1');
    if (written === undefined || /^<{7} /m.test(written)) return undefined;
    const pins = pinsOf(written);
    if (wanted.every((pin) => pins.has(pin))) return written;
  }
  return undefined;
}
