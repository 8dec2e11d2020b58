// Which sessions use each project's kept history. A session's list lies in its snapshot store, so a fork inherits it.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { appendFile, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ifMissing } from '@orca/base';
import { sha256 } from '@orca/base/files';
import { withLock } from '@orca/base/lock';
import { type Vault, vaultsFor } from '@orca/workspace/history';
import { removeFolder } from '@orca/workspace/repository';
import { statePath } from '../config/home.ts';
import { sessionFolder } from '../journal/paths.ts';

export function vaultsIn(home: string): string {
  return statePath(home, 'history');
}

function listPath(home: string, session: string): string {
  return join(sessionFolder(home, session), 'snapshots', 'vaults');
}

function usedBy(home: string, session: string): string[] {
  const path = listPath(home, session);
  return existsSync(path) ? (readFileSync(path, 'utf8').match(/^[\da-f]{16}$/gm) ?? []) : [];
}

/** The vaults of the repository that holds `cwd`, which then last as long as the session does. */
export async function useVaults(home: string, session: string, cwd: string): Promise<Vault[]> {
  const vaults = await vaultsFor(vaultsIn(home), cwd);
  await keepFor(
    home,
    session,
    vaults.map(({ folder }) => folder),
  );
  return vaults;
}

/** Where the copies of a working folder's ignored and large files are. It comes and goes as a vault does. */
export function poolOf(home: string, cwd: string): string {
  return join(vaultsIn(home), sha256(`files ${cwd}`, 16));
}

/** Makes these vaults last as long as the session does. */
export async function keepFor(home: string, session: string, folders: string[]): Promise<void> {
  const used = usedBy(home, session);
  const fresh = folders.map((folder) => basename(folder)).filter((name) => !used.includes(name));
  if (fresh.length > 0) {
    const path = listPath(home, session);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    await locked(home, () => appendFile(path, `\n${fresh.join('\n')}\n`, { mode: 0o600 }));
  }
}

/** Removes the vaults that only this session uses. `session` is its folder's name. Safe to repeat. */
export async function releaseVaults(home: string, session: string): Promise<void> {
  for (const name of usedBy(home, session)) {
    const folder = join(vaultsIn(home), name);
    await removeFolder(`${folder}.removing`);
    await locked(home, async () => {
      const others = readdirSync(statePath(home, 'sessions')).filter((each) => !each.endsWith('.removing'));
      if (!others.some((other) => other !== session && usedBy(home, other).includes(name)))
        await rename(folder, `${folder}.removing`).catch(ifMissing);
    });
    await removeFolder(`${folder}.removing`);
  }
}

function locked(home: string, work: () => Promise<void>): Promise<void> {
  return withLock(join(vaultsIn(home), 'lock'), { waitMs: 60_000 }, work);
}
