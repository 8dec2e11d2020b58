// The submodules that a session has from the user. Each borrows from the user's checkout of it, as the project does.
import { join } from 'node:path';
import { exists } from './folders.ts';
import { openSessionCheckout, type SessionCheckout } from './session-checkout.ts';
import { openSubmodule, setState, submodulesOf } from './lend.ts';
import { updateRefs } from './refs.ts';
import type { Repository } from './repository.ts';
import { importCommit, readFiles } from './work.ts';

export async function enterSubmodule(
  path: string,
  repository: Repository,
  name: string,
): Promise<SessionCheckout | undefined> {
  const theirs = await openSubmodule(repository, name);
  return theirs && openSessionCheckout({ path: join(path, name) }, theirs);
}

/** Every submodule beneath `parent`, outermost first, with its commit brought into the user's checkout of it. */
async function* walk(
  parent: SessionCheckout,
  tree: string,
): AsyncGenerator<{ checkout: SessionCheckout; head: string }> {
  if (!(await exists(join(parent.path, '.gitmodules')))) return;
  for (const { name } of await submodulesOf(parent.repository.git, tree)) {
    const checkout = await enterSubmodule(parent.path, parent.repository, name);
    const head = checkout && (await importCommit(checkout, 'HEAD', []));
    if (!checkout || !head) continue;
    yield { checkout, head };
    yield* walk(checkout, head);
  }
}

/** Keeps each submodule's commit from `git gc`, and from being lost with the session's folder. */
export async function pinSubmodules(id: string, top: SessionCheckout, tree: string): Promise<void> {
  for await (const { checkout, head } of walk(top, tree))
    await updateRefs(checkout.repository, `update refs/orca/${id}/head ${head}\n`);
}

export async function unpinSubmodules(id: string, repository: Repository): Promise<void> {
  if (!(await exists(join(repository.folder, '.gitmodules')))) return;
  for (const { name } of await submodulesOf(repository.git, 'HEAD').catch(() => [])) {
    const theirs = await openSubmodule(repository, name);
    if (!theirs) continue;
    await updateRefs(theirs, `delete refs/orca/${id}/head\n`);
    await unpinSubmodules(id, theirs);
  }
}

/** Gives the submodules of `to` the commits and files that they have in `from`. */
export async function copySubmodules(from: SessionCheckout, to: SessionCheckout, tree: string): Promise<void> {
  for await (const { checkout, head } of walk(from, tree)) {
    const copy = await openSessionCheckout(
      { path: to.path + checkout.path.slice(from.path.length) },
      checkout.repository,
    );
    if (copy) await setState(copy, head, (await readFiles(checkout, head, head)).tree);
  }
}
