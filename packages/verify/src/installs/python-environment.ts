// What the user has installed for a Python project. It is only read: a session may have written to it.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entriesIn } from '@orca/base/files';
import { poetryEnvironments } from '@orca/workspace/view';
import { findProgram, type UserCheckout } from './recipe.ts';

export interface UsersPython {
  /** The name of their environment's folder, if that is in the project. */
  folderName?: string;
  /** They have an environment for it, and do not use the machine's packages. */
  isolated: boolean;
  /** What their environment was made from. */
  interpreter?: string;
  madeByUv: boolean;
  seesSystemPackages: boolean;
  /** The folders that hold the packages. */
  sites: string[];
  /** By normalised name. */
  versions: Map<string, string>;
  /** The packages among those that were installed from a folder or a URL. */
  direct: Set<string>;
}

const FOLDER_NAMES = ['.venv', 'venv', 'env', '.env', '.virtualenv'];

export function normalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

function namesIn(folder: string): string[] {
  return entriesIn(folder).map(({ name }) => name);
}

/** The environment that belongs to this folder and no other. */
export function ownEnvironment({ repository, env, userHome }: UserCheckout, folder: string): string | undefined {
  const project = join(repository, folder);
  const candidates = [
    ...FOLDER_NAMES.map((name) => join(project, name)),
    ...poetryEnvironments(project, env, userHome),
  ];
  return candidates.find((path) => existsSync(join(path, 'pyvenv.cfg')));
}

export function readUsersPython(user: UserCheckout, folder: string): UsersPython {
  const { env, repository, userHome } = user;
  const active = env.VIRTUAL_ENV && existsSync(join(env.VIRTUAL_ENV, 'pyvenv.cfg')) ? env.VIRTUAL_ENV : undefined;
  const environment = ownEnvironment(user, folder) ?? active;
  const config = environment ? readFileSync(join(environment, 'pyvenv.cfg'), 'utf8') : '';
  const setting = (name: string): string | undefined => new RegExp(`^${name} *= *(.+?)\\s*$`, 'm').exec(config)?.[1];
  const onPath = findProgram('python3', env);
  const minor = /^\d+\.\d+/.exec(setting('version(?:_info)?') ?? '')?.[0];
  const bases = [setting('(?:base-)?executable'), setting('home') && `${setting('home')}/python${minor}`, onPath];

  const machine = onPath ? dirname(dirname(onPath)) : '/usr';
  const prefixes = environment ? [environment] : [machine, join(machine, 'local'), join(userHome, '.local')];
  const sites = prefixes.flatMap((prefix) =>
    namesIn(join(prefix, 'lib'))
      .filter((name) => /^(?:python|pypy)/.test(name))
      .flatMap((name) => ['site-packages', 'dist-packages'].map((site) => join(prefix, 'lib', name, site))),
  );
  const [versions, direct] = [new Map<string, string>(), new Set<string>()];
  for (const site of sites) {
    for (const entry of namesIn(site)) {
      const [, name, version] =
        /^([\w.]+)-(\d[\w.!+]*)\.dist-info$/.exec(entry) ?? /^(.+)\.egg-link$/.exec(entry) ?? [];
      if (!name) continue;
      versions.set(normalName(name), version ?? '');
      if (!version || existsSync(join(site, entry, 'direct_url.json'))) direct.add(normalName(name));
    }
  }
  return {
    folderName: FOLDER_NAMES.find((name) => join(repository, folder, name) === environment),
    isolated: environment !== undefined,
    interpreter: bases.find((path) => path && existsSync(path)),
    madeByUv: setting('uv') !== undefined,
    seesSystemPackages: setting('include-system-site-packages') === 'true',
    sites,
    versions,
    direct,
  };
}
