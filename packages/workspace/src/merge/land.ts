// Moves the user's checkout on to a finished commit. The intent is recorded first and the branch moves last, so a
// landing that is cut short at any moment has either happened, or can be taken back by the next command.
import { link, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { codeOf, type Environment, ifMissing, listed, messageOf, OrcaError } from '@orca/base';
import { readJson } from '@orca/base/files';
import { type output, object, string } from 'zod';
import { beginIntent, endIntent, type Intent, intentPath, listIntents } from '../intents/index.ts';
import { exists, idOf, intentOf, removeFolder, worktreePath } from '../repository/folders.ts';
import { updateRefs } from '../repository/refs.ts';
import { commitOf, withRepositoryLock, type Repository, repositoryAt } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';
import { changesBetween } from './changes.ts';
import { type Checkout, inTheWay, prepare, putBack, sparseNames } from './checkout.ts';

const landingSchema = object({ folder: string(), target: string(), commit: string() });
type Landing = output<typeof landingSchema>;
type Owner = Pick<Worktree, 'path'>;

function checkoutFor(owner: Owner, repository: Repository): Checkout {
  return { ...repository, scratch: join(repository.gitDir, `orca-landing-${idOf(owner)}`) };
}

/**
 * The caller holds the repository's turn. Unrelated changes of the user's stay as they are, staged or not.
 * `beforeChange` runs once nothing is in the way.
 */
export async function land(
  owner: Owner,
  repository: Repository,
  { target, commit }: Omit<Landing, 'folder'>,
  beforeChange?: () => void,
): Promise<void> {
  const { git, folder } = repository;
  const checkout = checkoutFor(owner, repository);
  const landing = { folder, target, commit };
  const changes = await changesBetween(git, target, commit);
  const record = await beginIntent(intentOf(owner, 'merge'), JSON.stringify(landing));
  try {
    await lockIndex(checkout);
    const sparse = await sparseNames(checkout, changes);
    const present = changes.filter(({ name }) => !sparse.has(name));
    const change = await prepare(checkout, commit, changes, sparse);
    const blocking = await inTheWay(checkout, present, target);
    if (blocking.length > 0)
      throw new OrcaError(
        `Your own uncommitted files in ${folder} are in the way: ${listed(blocking)}. ` +
          'Nothing there was changed. Commit, stash or move them, then merge again.',
      );
    beforeChange?.();
    await writeFile(begunPath(checkout), '');
    await change();
    await updateRefs(repository, `update ORIG_HEAD ${target}\nupdate HEAD ${commit} ${target}\n`, [
      '-m',
      `orca merge ${idOf(owner)}`,
    ]);
  } catch (error) {
    await settle(owner, repository, landing)
      .finally(() => record.close())
      .catch((second: unknown) => {
        throw new OrcaError(
          `The merge stopped half-way: ${messageOf(error)}\nIt could not be taken back either: ${messageOf(second)}\n` +
            'Fix that, and the next orca command takes it back.',
        );
      });
    if (error instanceof OrcaError && !error.cause) throw error;
    throw new OrcaError(`Cannot merge into ${folder}, which is as it was. ${messageOf(error)}`);
  }
  await forget(owner, checkout).finally(() => record.close());
}

/** Until this file exists, no file of the user's has changed. */
function begunPath({ scratch }: Checkout): string {
  return join(scratch, 'begun');
}

/** Git's own lock, which keeps the user's git out meanwhile. It appears with its owner's name already in it. */
async function lockIndex(checkout: Checkout): Promise<void> {
  const { gitDir, scratch } = checkout;
  await mkdir(scratch, { recursive: true });
  if (await ownsLock(checkout)) return;
  const [draft, lock] = [join(scratch, 'lock'), join(gitDir, 'index.lock')];
  await writeFile(draft, basename(scratch));
  await link(draft, lock)
    // Some filesystems have no hard links.
    .catch(() => writeFile(lock, basename(scratch), { flag: 'wx' }))
    .catch((error: unknown) => {
      if (codeOf(error) !== 'EEXIST') throw error;
      throw new OrcaError(`Another git command holds ${lock}. If none is running, remove that file, then try again.`);
    });
  await rm(draft);
}

async function ownsLock({ gitDir, scratch }: Checkout): Promise<boolean> {
  return (await readFile(join(gitDir, 'index.lock'), 'latin1').catch(ifMissing)) === basename(scratch);
}

async function forget(owner: Owner, checkout: Checkout): Promise<void> {
  await removeFolder(checkout.scratch);
  if (await ownsLock(checkout)) await rm(join(checkout.gitDir, 'index.lock'));
  await endIntent(intentOf(owner, 'merge'));
}

/** Takes back a landing whose branch has not moved, and says so. */
async function settle(owner: Owner, repository: Repository, { target, commit }: Landing): Promise<string | undefined> {
  const { git, folder } = repository;
  const checkout = checkoutFor(owner, repository);
  let note: string | undefined;
  if ((await exists(begunPath(checkout))) && (await commitOf(git, 'HEAD')) === target) {
    for (const name of await readdir(checkout.scratch))
      if (name !== basename(begunPath(checkout))) await removeFolder(join(checkout.scratch, name));
    await lockIndex(checkout);
    const edited = await putBack(checkout, target, await changesBetween(git, target, commit));
    note =
      `A merge into ${folder} was cut short, and has been taken back. \`orca merge ${idOf(owner)}\` does it again.` +
      (edited.length > 0 ? ` These have changed since, and were left alone: ${listed(edited)}.` : '');
  }
  await forget(owner, checkout);
  return note;
}

/** Settles a landing that was cut short, and adds to `notes` what the user should be told. False if it must wait. */
export async function takeBackLanding(home: string, id: string, env: Environment, notes: string[]): Promise<boolean> {
  const owner = { path: worktreePath(home, id) };
  const { folder } = (await readLanding(intentOf(owner, 'merge'))) ?? {};
  if (!folder) return true;
  // A checkout that is away, as on a disk that is not mounted, is settled when it is back.
  if (!(await exists(join(folder, '.git')))) return false;
  const repository = await repositoryAt(folder, env);
  await withRepositoryLock(owner, repository.common, async () => {
    const landing = await readLanding(intentOf(owner, 'merge'));
    const note = landing && (await settle(owner, repository, landing));
    if (note) notes.push(note);
  });
  return true;
}

function readLanding(intent: Intent): Promise<Landing | undefined> {
  return readJson(intentPath(intent), landingSchema);
}

/** Whether a landing in this checkout is unsettled, so that some of its files may be neither the user's nor merged. */
export async function hasUnsettledLanding(owner: Owner, { folder }: Repository): Promise<boolean> {
  for (const intent of await listIntents(intentOf(owner, 'merge').home))
    if (intent.kind === 'merge' && (await readLanding(intent))?.folder === folder) return true;
  return false;
}
