// Tells whether a conflict that was handed to a session has been resolved.
import { toText } from '../git/names.ts';
import { fields, splitPatches } from '../git/output.ts';
import { readRef } from '../repository/git-folder.ts';
import { namesOf } from '../repository/hand-back.ts';
import { withIndex } from '../repository/session-checkout.ts';
import type { Git } from '../repository/repository.ts';
import type { Work } from '../repository/work.ts';

/** Files in which the session's work adds a conflict marker, and conflicts that nobody has touched. */
export async function unresolved(git: Git, { checkout, head, start, tree }: Work): Promise<string[]> {
  const marked = ['diff-tree', '-r', '-M', '--no-ext-diff', '--no-textconv', '-G^(<{7,}|>{7,})( |$)', start, tree];
  const candidates = fields(await git([...marked, '-z', '--name-only']));
  const files: string[] = [];
  if (candidates.length > 0) {
    const adds = splitPatches(await git([...marked, '-U0'])).map((patch) => /\n\+(<{7,}|>{7,})[ \n]/.test(patch));
    files.push(...candidates.filter((_, at) => adds[at]));
  }
  const listing = checkout && withIndex(checkout, head, (own) => own(['ls-files', '-z', '--unmerged'])).catch(() => '');
  const unmerged = namesOf(fields((await listing) ?? ''));
  if (checkout && unmerged.length > 0) {
    const compare = (since: string): Promise<string> =>
      git(['diff-tree', '-r', '-z', '--name-only', since, tree, '--']);
    // Only a merge that Orca began has left its result in the user's repository.
    const edited = new Set(
      fields(await compare((await readRef(checkout.gitDir, 'AUTO_MERGE')) ?? head).catch(() => compare(head))),
    );
    files.push(...unmerged.filter((name) => !edited.has(name)));
  }
  return [...new Set(files)].sort().map(toText);
}
