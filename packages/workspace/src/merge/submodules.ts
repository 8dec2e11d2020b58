// A submodule is a repository apart, so a merge takes only which commit it is at.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { toText } from '../git/names.ts';
import { submodulesOf } from '../repository/lend.ts';
import { commitOf, type Repository } from '../repository/repository.ts';
import { enterSubmodule } from '../repository/submodules.ts';
import { importCommit, readFiles, type Work } from '../repository/work.ts';
import type { Worktree } from '../repository/worktree.ts';
import { changesBetween, GITLINK } from './changes.ts';

interface InSubmodules {
  /** Files that are changed and not committed. */
  files: string[];
  /** Submodules that the session checked out by itself, where the user has no repository to check them with. */
  unchecked: string[];
}

export async function inSubmodules(path: string, repository: Repository, tree: string): Promise<InSubmodules> {
  const found: InSubmodules = { files: [], unchecked: [] };
  for (const { name } of await submodulesOf(repository.git, tree)) {
    const within = (names: string[]): string[] => names.map((each) => `${name}/${each}`);
    const checkout = await enterSubmodule(path, repository, name);
    const head = checkout && (await importCommit(checkout, 'HEAD', []));
    if (!checkout || !head) {
      const entries = (await readdir(join(path, name)).catch(ifMissing)) ?? [];
      if (entries.includes('.git')) found.unchecked.push(name);
      else found.files.push(...within(entries));
      continue;
    }
    const files = await readFiles(checkout, head, head);
    const changes = await changesBetween(checkout.repository.git, head, files.tree);
    const nested = await inSubmodules(checkout.path, checkout.repository, files.tree);
    found.files.push(...within([...changes.map((change) => change.name), ...files.oversized].map(toText)));
    found.files.push(...within(nested.files));
    found.unchecked.push(...within(nested.unchecked));
  }
  return found;
}

/** Gives the user's submodules the commits that the work points at, on a branch. Returns what to tell the user. */
export async function keepSubmoduleCommits(
  { path, branch }: Worktree,
  repository: Repository,
  { start, tree }: Pick<Work, 'start' | 'tree'>,
): Promise<string[]> {
  const notes: string[] = [];
  for (const { name: raw, to } of await changesBetween(repository.git, start, tree)) {
    if (to?.mode !== GITLINK) continue;
    const name = toText(raw);
    const checkout = await enterSubmodule(path, repository, name);
    if (checkout) await importCommit(checkout, 'HEAD', []);
    const moved = `The submodule ${name} is now recorded at ${to.id.slice(0, 7)}`;
    if (!checkout || !(await commitOf(checkout.repository.git, to.id))) {
      notes.push(`${moved}, which may exist only in ${join(path, name)}.`);
      continue;
    }
    await checkout.repository.git(['update-ref', `refs/heads/${branch}`, to.id]);
    notes.push(`${moved}, which is on its branch ${branch}. \`git submodule update\` checks it out.`);
  }
  return notes;
}
