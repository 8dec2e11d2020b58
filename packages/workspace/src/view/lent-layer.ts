// Files that a view is lent from somewhere other than the user's checkout, such as a shared install.
import { mkdir, readdir, readlink, rm, symlink } from 'node:fs/promises';
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Environment, ifMissing } from '@orca/base';
import type { Ignored } from './ignored.ts';
import { layerName } from './mount-table.ts';
import { type Layer, readPlan } from './plan.ts';

export function loansOf(layer: Layer | undefined): Ignored[] {
  return (layer?.paths ?? []).map((path) => ({
    path,
    isFolder: lstatSync(join(layer?.folder ?? '', path), { throwIfNoEntry: false })?.isDirectory() ?? false,
    listed: false,
    uncommitted: false,
    lender: layer,
  }));
}

/** Whether `path` is, holds or lies in something that the layer stands in for. */
export function isReplaced(layer: Layer | undefined, path: string): boolean {
  const overlaps = (other: string): boolean => `${path}/`.startsWith(`${other}/`) || other.startsWith(`${path}/`);
  return [...(layer?.paths ?? []), ...(layer?.replaces ?? [])].some(overlaps);
}

/** What makes commands use the layer, when they see the project at `top`. */
export function variablesFor({ variables, virtualEnvs = [] }: Layer, top: string, env: Environment): Environment {
  const environments = virtualEnvs.map((path) => join(top, path));
  if (environments.length === 0) return { ...variables };
  // Poetry and uv would use an active environment for every project, so with several each finds its own.
  const only = environments.length === 1 ? environments[0] : undefined;
  return {
    ...variables,
    PATH: [...environments.map((folder) => join(folder, 'bin')), env.PATH].join(':'),
    VIRTUAL_ENV: only,
    UV_PROJECT_ENVIRONMENT: only,
    POETRY_VIRTUALENVS_IN_PROJECT: 'true',
    ...(!only && { CONDA_PREFIX: undefined }),
  };
}

function borrowersOf(folder: string): string {
  return `${folder}.borrowers`;
}

/** Notes beside the layer that the view in `viewFolder` shows it. */
export async function recordLoan({ folder }: Layer, viewFolder: string): Promise<void> {
  const link = join(borrowersOf(folder), basename(layerName(viewFolder)));
  await mkdir(dirname(link), { recursive: true, mode: 0o700 });
  await rm(link, { force: true });
  await symlink(viewFolder, link);
}

/** Whether a session or a room that still exists, running or not, shows the layer in `folder`. */
export async function isLent(folder: string): Promise<boolean> {
  for (const name of (await readdir(borrowersOf(folder)).catch(ifMissing)) ?? []) {
    const viewFolder = await readlink(join(borrowersOf(folder), name)).catch(ifMissing);
    if (viewFolder && (await readPlan(viewFolder))?.dependencies?.folder === folder) return true;
  }
  return false;
}
