// Frees what the judge keeps to save time. All of it can be made again, and nothing that is in use goes.
import { readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { takeLock } from '@orca/base/lock';
import { removeFolder } from '@orca/workspace/repository';
import { idleInstalls } from './installs/store.ts';
import { outputsIn } from './judge/build-output.ts';
import { memoryFolder, PASS_MS } from './judge/memory.ts';
import { storesIn } from './project.ts';

const DAY_MS = 86_400_000;

async function entriesOf(folder: string): Promise<string[]> {
  return ((await readdir(folder).catch(ifMissing)) ?? []).map((name) => join(folder, name));
}

async function isIdleFor(path: string, ms: number): Promise<boolean> {
  return Date.now() - ((await stat(path).catch(ifMissing))?.mtimeMs ?? 0) >= ms;
}

/** Yields each room, build output and install that has not changed for `idleMs`, and holds it until the next is asked for. */
export async function* idleFolders(orcaHome: string, idleMs: number): AsyncGenerator<string> {
  for (const store of await entriesOf(storesIn(orcaHome))) {
    const all = [...(await entriesOf(join(store, 'rooms'))), ...(await entriesOf(outputsIn(store)))];
    for (const folder of all.filter((path) => !path.endsWith('.lock'))) {
      const lock = (await isIdleFor(folder, idleMs)) && (await takeLock(`${folder}.lock`));
      if (!lock) continue;
      try {
        yield folder;
      } finally {
        await lock.close();
      }
    }
    yield* idleInstalls(store, idleMs);
  }
}

/** At most once a day, so that nothing piles up for a user who never prunes. */
export async function tidyIfDue(orcaHome: string): Promise<void> {
  const stamp = `${storesIn(orcaHome)}.tidied`;
  if (!(await isIdleFor(stamp, DAY_MS))) return;
  await writeFile(stamp, '');
  for await (const folder of idleFolders(orcaHome, PASS_MS)) await removeFolder(folder);
  for (const store of await entriesOf(storesIn(orcaHome)))
    for (const file of await entriesOf(memoryFolder(store)))
      if (await isIdleFor(file, PASS_MS)) await rm(file, { force: true });
}
