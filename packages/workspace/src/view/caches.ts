// The user's tool caches. Programs outside the sandbox later run what is in them, so a session never writes the originals.
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { type Environment, isInside } from '@orca/base';
import type { Worktree } from '../repository/worktree.ts';
import { copyWhole, sizeOnDisk } from './copy.ts';
import { replaceFolder } from './paths.ts';

interface Cache {
  /** Names the folder. Without one, the cache can only be overlaid. */
  variable?: string;
  /** Where it is by default, from the home folder. */
  usual?: string;
  /** Where it is by default on macOS, if that differs. */
  onMac?: string;
  /** The part that tools write, where the rest holds the user's own programs or sources. */
  part?: string;
  /** Without overlays, it is copied for a project that has one of these files. */
  usedBy?: string[];
  /** It holds downloads, so the user's copy, read-only, is worth more than an empty one. */
  downloads?: boolean;
  /** What the tool installs in a project refers to it, so the user's own project must not be given a private one. */
  linked?: boolean;
  /** A file in an installed folder that names the cache. The tool refuses to work with any other. */
  namedIn?: string;
  /** Where a variable cannot simply name the folder. */
  point?: (folder: string, env: Environment) => Environment;
}

const GRADLE = ['build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'];
const MAX_COPY_BYTES = 2 ** 30;

function withOption(options: string | undefined, option: string): string {
  return options ? `${options} ${option}` : option;
}

const CACHES: Cache[] = [
  { variable: 'XDG_CACHE_HOME', usual: '.cache', downloads: true },
  { variable: 'PIP_CACHE_DIR', usual: '.cache/pip', onMac: 'Library/Caches/pip' },
  { variable: 'UV_CACHE_DIR', usual: '.cache/uv', usedBy: ['uv.lock'] },
  { variable: 'GOCACHE', usual: '.cache/go-build', onMac: 'Library/Caches/go-build', usedBy: ['go.mod'] },
  { variable: 'CCACHE_DIR', usual: '.cache/ccache', onMac: 'Library/Caches/ccache' },
  { variable: 'npm_package_config_node_gyp_devdir', usual: '.cache/node-gyp', onMac: 'Library/Caches/node-gyp' },
  { variable: 'npm_config_cache', usual: '.npm' },
  {
    variable: 'PNPM_HOME',
    usual: '.local/share/pnpm',
    onMac: 'Library/pnpm',
    part: 'store',
    usedBy: ['pnpm-lock.yaml'],
    linked: true,
    namedIn: '.modules.yaml',
  },
  {
    variable: 'YARN_GLOBAL_FOLDER',
    usual: '.yarn/berry',
    usedBy: ['.yarnrc.yml', '.pnp.cjs'],
    downloads: true,
    linked: true,
  },
  { variable: 'BUN_INSTALL_CACHE_DIR', usual: '.bun/install/cache' },
  { variable: 'CARGO_HOME', usual: '.cargo', usedBy: ['Cargo.toml'], downloads: true },
  { variable: 'CARGO_TARGET_DIR' },
  { variable: 'GOPATH', usual: 'go', part: 'pkg', usedBy: ['go.mod'], downloads: true },
  { variable: 'GOMODCACHE', usedBy: ['go.mod'], downloads: true },
  { variable: 'GRADLE_USER_HOME', usual: '.gradle', usedBy: GRADLE },
  { variable: 'NUGET_PACKAGES', usual: '.nuget/packages', downloads: true },
  { variable: 'PUB_CACHE', usual: '.pub-cache', usedBy: ['pubspec.yaml'], downloads: true },
  {
    usual: '.m2',
    part: 'repository',
    usedBy: ['pom.xml'],
    downloads: true,
    point: (folder, env) => ({ MAVEN_OPTS: withOption(env.MAVEN_OPTS, `-Dmaven.repo.local=${folder}/repository`) }),
  },
  ...['.ivy2', '.sbt', '.gem', '.bundle', '.hex', '.local/state/pnpm'].map((usual) => ({ usual })),
];

export interface CacheOptions {
  env: Environment;
  userHome: string;
  /** A cache that holds one of these, or lies inside one, is left as it is. */
  spared: string[];
}

interface Found extends Cache {
  folder: string;
  /** The real path of what tools write. */
  path: string;
}

function locate({ env, userHome, spared }: CacheOptions): Found[] {
  return CACHES.flatMap((cache) => {
    const named = cache.variable && env[cache.variable]?.split(':')[0];
    const usual = ((process.platform === 'darwin' && cache.onMac) || cache.usual)?.replace(
      /^\.cache(?=\/)/,
      () => env.XDG_CACHE_HOME || '.cache',
    );
    const folder = named || (usual && (isAbsolute(usual) ? usual : join(userHome, usual)));
    if (!folder || !isAbsolute(folder)) return [];
    const written = join(folder, cache.part ?? '');
    const path = existsSync(written) ? realpathSync(written) : written;
    return spared.some((each) => isInside(each, path) || isInside(path, each)) ? [] : [{ ...cache, folder, path }];
  });
}

/** The caches that exist, none inside another. */
export function cacheFolders(options: CacheOptions): string[] {
  const paths = [...new Set(locate(options).map(({ path }) => path))].filter((path) => existsSync(path));
  return paths.filter((path) => !paths.some((other) => other !== path && isInside(other, path)));
}

/** Without overlays, the copy of an installed folder must name the cache that `pointCaches` will make in `own`. */
export async function repointCaches(copy: string, options: CacheOptions, own: string): Promise<void> {
  if (!lstatSync(copy).isDirectory()) return;
  for (const { namedIn, variable, folder } of locate(options)) {
    const file = namedIn && join(copy, namedIn);
    if (!file || !variable || !lstatSync(file, { throwIfNoEntry: false })?.isFile()) continue;
    await writeFile(file, replaceFolder(await readFile(file, 'utf8'), folder, join(own, variable)));
  }
}

/** The variables that send each tool to its overlaid cache, or else to one in `own`. In place there is no `worktree`. */
export async function pointCaches(
  options: CacheOptions,
  { overlaid, own, cwd, worktree }: { overlaid: readonly string[]; own: string; cwd: string; worktree?: Worktree },
): Promise<Environment> {
  const variables: Environment = {};
  const project = [cwd, worktree?.path ?? cwd];
  await mkdir(own, { recursive: true, mode: 0o700 });
  for (const cache of locate(options)) {
    const { variable, point, usedBy = [], path, part = '' } = cache;
    if (overlaid.some((each) => isInside(each, path))) {
      // A config file may name another folder, which would be read-only.
      if (variable && !options.env[variable]) variables[variable] = cache.folder;
      continue;
    }
    if ((!variable && !point) || (!worktree && cache.linked && existsSync(path))) continue;
    const folder = join(own, variable ?? (cache.usual as string));
    const used = usedBy.some((name) => project.some((each) => existsSync(join(each, name))));
    if (existsSync(path) && !existsSync(join(folder, part))) {
      if (used && (await sizeOnDisk(path, options.env)) <= MAX_COPY_BYTES) {
        const finish = {
          drafts: join(own, '..', 'drafts'),
          env: options.env,
          omit: ['credentials.toml', 'credentials'],
        };
        await copyWhole(path, join(folder, part), finish);
      } else if (cache.downloads) continue;
    }
    Object.assign(variables, point ? point(folder, options.env) : { [variable as string]: folder });
  }
  // One of the user's Gradle daemons would build the user's files, since it lives outside the view.
  const registry = `-Dorg.gradle.daemon.registry.base=${join(own, 'gradle-daemons')}`;
  return {
    ...variables,
    GRADLE_OPTS: withOption(options.env.GRADLE_OPTS, /\s/.test(registry) ? `"${registry}"` : registry),
  };
}
