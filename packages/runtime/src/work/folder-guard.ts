import { join } from 'node:path';
import { Backup } from '@orca/workspace/backup';
import { toText } from '@orca/workspace/git';
import { type Vault, vaultsFor } from '@orca/workspace/history';
import type { Snapshots } from '@orca/workspace/snapshots';
import { keepFor, poolOf, vaultsIn } from './project-history.ts';

/** A vault adds about a millisecond to each command. Further repositories are read-only instead. */
const MAX_NESTED_VAULTS = 8;

/**
 * For one turn in the user's own folder, answers for all that snapshots do not hold. Each such thing is either kept,
 * in a backup or a vault, or is made read-only.
 */
export class FolderGuard {
  private constructor(
    private readonly place: { home: string; cwd: string },
    readonly backup: Backup,
  ) {}

  static async open(home: string, id: string, cwd: string, snapshots: Snapshots): Promise<FolderGuard> {
    const pool = poolOf(home, cwd);
    await keepFor(home, id, [pool]);
    return new FolderGuard({ home, cwd }, new Backup({ pool, session: id, snapshots }));
  }

  /** Decides how each nested repository is covered, and returns their vaults, with the real paths that have no copy. */
  async cover(): Promise<{ vaults: Vault[]; readOnly: string[] }> {
    const { home, cwd } = this.place;
    const [vaults, uncopied]: [Vault[], string[]] = [[], []];
    for (const name of this.backup.repositories) {
      const found = vaults.length < MAX_NESTED_VAULTS ? await vaultsFor(vaultsIn(home), join(cwd, toText(name))) : [];
      vaults.push(...found);
      if (found.length === 0) uncopied.push(`${name}/.git`);
      else if (!found.every((vault) => vault.canKeepPacks())) uncopied.push(`${name}/.git/objects/pack`);
    }
    return { vaults, readOnly: this.backup.readOnly(uncopied).map((name) => join(cwd, toText(name))) };
  }
}
