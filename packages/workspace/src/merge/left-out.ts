// A session's work that no diff shows and no merge takes.
import { lstat, readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { listed } from '@orca/base';
import { isWithin, onDisk, toName, toText } from '../git/names.ts';
import { parseTree } from '../git/output.ts';
import { exists, idOf } from '../repository/folders.ts';
import { parseRefs, readRef, readText } from '../repository/git-folder.ts';
import type { SessionCheckout } from '../repository/session-checkout.ts';
import { LENT_REFS } from '../repository/lend.ts';
import { commitOf, isAncestor, type Repository } from '../repository/repository.ts';
import { MAX_FILE_BYTES } from '../repository/stage.ts';
import type { Work } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { formatBytes } from './changes.ts';
import { ignoredFiles, type Span } from './ignored-work.ts';
import { inSubmodules } from './submodules.ts';

/** What only the session's journal and snapshots know. Paths are from the folder that the session works in. */
export interface Evidence {
  /** Files that the model is known to have written. */
  written: string[];
  /** When the model's calls were running, as opposed to the set-up, the verifier or the user. */
  spans: () => Promise<Span[]>;
  /** Folders that hold what the session has changed in the user's ignored folders, by each one's path from the top. */
  layers(): Promise<Map<string, string>>;
  /** For a folder that is gone: the blob that each changed file last had, or undefined if no snapshot tells. */
  lastSeen(): Promise<Map<string, string | undefined> | undefined>;
}

interface LeftOut {
  /** Work that would be lost with the session. Each says how to get it. */
  work: string[];
  /** What is probably not work, such as built files. */
  remarks: string[];
  /** Submodules whose files Orca cannot compare. */
  unchecked: string[];
  /** The ignored files that the session made, whether or not they are work. */
  ignored: string[];
}

export async function leftOut(
  worktree: Worktree,
  repository: Repository,
  work: Work,
  evidence: Evidence,
): Promise<LeftOut> {
  const { path, branch } = worktree;
  const { checkout, refs } = work;
  const found: LeftOut = { work: [], remarks: [], unchecked: [], ignored: [] };
  if (refs.tip && refs.checkpoint && ![refs.checkpoint, refs.head].includes(refs.tip))
    found.remarks.push(`You have moved the branch ${branch}. Its commits are not taken for the session's work.`);
  if (!checkout) {
    const why = await whatIsGone(worktree, repository, work, evidence);
    return { ...found, work: why ? [why] : [] };
  }

  const written = evidence.written.map((name) => fromRoot(worktree, name)).filter((name) => !/^(\.\.)?\//.test(name));
  const { files, unchecked } = await inSubmodules(path, repository, work.tree);
  const blind = new Set(unchecked.map(toName));
  files.push(...written.filter((name) => isWithin(blind, name)).map(toText));
  const ignored = await ignoredFiles(checkout, work, {
    written,
    layers: await evidence.layers(),
    spans: evidence.spans,
  });
  const sizes = await Promise.all(work.oversized.map((name) => lstat(onDisk(path, name))));
  const oversized = work.oversized.map((name, at) => `${toText(name)} (${formatBytes(sizes[at]?.size ?? 0)})`);
  const add = (to: string[], what: string, names: string[], cure = ` Copy them by hand from ${path}.`): unknown =>
    names.length > 0 && to.push(`${what}: ${listed(names)}.${cure}`);

  add(found.work, 'Files inside a submodule cannot be diffed or merged', files.sort());
  add(
    found.work,
    'The session wrote files that git ignores, so they are not diffed or merged',
    ignored.written,
    ` They are in ${listed(ignored.folders)}.`,
  );
  add(found.work, `Files over ${formatBytes(MAX_FILE_BYTES)} are not diffed or merged`, oversized);
  add(
    found.work,
    'The session has work in its own repository that is not merged',
    await strayRefs(checkout, worktree, work),
    ` See it with git in ${path}.`,
  );
  add(found.remarks, 'These are ignored by git, and stay with the session', ignored.other, '');
  return { ...found, unchecked, ignored: [...ignored.written, ...ignored.other] };
}

/** The journal and the snapshots name files from the session's folder, and git names them from the root. */
function fromRoot({ repository, source }: Worktree, path: string): string {
  return toName(join(relative(repository, source), path));
}

/** The session's stash, and those of its own branches that its commit does not hold. */
async function strayRefs(
  { gitDir, repository: { git } }: SessionCheckout,
  { branch }: Worktree,
  work: Work,
): Promise<string[]> {
  const loose = await readdir(join(gitDir, 'refs/heads'), { recursive: true }).catch(() => []);
  const packed = [...parseRefs(await readText(gitDir, 'packed-refs')).keys()];
  const lent = parseRefs(await readText(gitDir, LENT_REFS));
  const names = (await readRef(gitDir, 'refs/stash')) ? ['its stash'] : [];
  for (const name of new Set([
    ...loose.map((each) => `refs/heads/${each}`),
    ...packed.filter((each) => !lent.has(each)),
  ])) {
    const id = name.startsWith('refs/heads/') && name !== `refs/heads/${branch}` && (await readRef(gitDir, name));
    if (!id || id === lent.get(name)) continue;
    const heldBy = async (commit = work.head): Promise<boolean> => isAncestor(git, id, commit);
    if (!(await commitOf(git, id)) || !((await heldBy()) || (await heldBy(work.target))))
      names.push(`the branch ${name.slice('refs/heads/'.length)}`);
  }
  return names;
}

async function whatIsGone(
  worktree: Worktree,
  repository: Repository,
  work: Work,
  evidence: Evidence,
): Promise<string | undefined> {
  const { path } = worktree;
  const fork = `\`orca fork ${idOf(worktree)}\``;
  if (await exists(path))
    return (
      `${path} was emptied or is no longer the session's repository, so only its last checkpoint counts as work. ` +
      `${fork} adds the files that are there now, in a new session.`
    );
  const names = await notInGit(worktree, repository, work, evidence);
  if (!names) return `The worktree ${path} is gone, with any work since its last checkpoint.`;
  if (names.length === 0) return undefined;
  return `The worktree ${path} is gone, with uncommitted changes to ${listed(names)}. ${fork} recovers them in a new session.`;
}

/** The files whose last state is in neither the session's commit nor the user's. Undefined if no snapshot tells. */
export async function notInGit(
  worktree: Worktree,
  { git }: Repository,
  { head, target = head }: Work,
  evidence: Evidence,
): Promise<string[] | undefined> {
  const seen = await evidence.lastSeen();
  if (!seen) return undefined;
  const trees = await Promise.all([head, target].map((commit) => git(['ls-tree', '-r', '-z', commit]).then(parseTree)));
  return [...seen]
    .map(([path, blob]) => [fromRoot(worktree, path), blob] as const)
    .filter(([name, blob]) => trees.every((tree) => tree.get(name)?.id !== blob))
    .map(([name]) => toText(name));
}
