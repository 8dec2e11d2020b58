// A session's place with no session in it: its own repository, view and sandbox, which go when it closes.
import type { Environment } from '@orca/base';
import type { NetworkPolicy, Shell } from '@orca/tools';
import { createWorktree, discardWorktree, namesFor, removeFolder } from '@orca/workspace/repository';
import { orcaHome, statePath } from '../config/home.ts';
import { withoutKeys } from '../config/secrets.ts';
import type { Settings } from '../config/settings.ts';
import { Site } from './site.ts';

interface ScratchOptions {
  /** Names its folders and its branch, which must not be a session's. */
  id: string;
  /** In the user's checkout. */
  cwd: string;
  env: Environment;
  settings: Settings;
  network: NetworkPolicy;
}

export interface ScratchSite {
  site: Site;
  shell: Shell;
  warnings: string[];
  close(): Promise<void>;
}

export async function openScratchSite(options: ScratchOptions): Promise<ScratchSite> {
  const { id, settings, network } = options;
  const env = withoutKeys(options.env, settings);
  const home = orcaHome(env);
  const { cwd, worktree, warnings } = await createWorktree({ home, id, cwd: options.cwd, env });
  const site = new Site({ home, folder: statePath(home, 'scratch', id), cwd, worktree, env, settings });
  const shell = site.createShell({ network });
  const close = async (): Promise<void> => {
    await shell.close().finally(() => site.close());
    await discardScratchSite(id, env);
  };
  return { site, shell, warnings, close };
}

/** Also for one that a crash left behind. Safe to repeat. */
export async function discardScratchSite(id: string, env: Environment): Promise<void> {
  const home = orcaHome(env);
  const names = namesFor(home, id);
  // The notes beside the folder say where the repository is.
  await discardWorktree({ ...names, repository: names.path, source: names.path, base: '' }, env);
  await removeFolder(statePath(home, 'scratch', id));
}
