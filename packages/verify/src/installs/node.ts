// What an npm, pnpm or Yarn project declares, and how it is installed.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { hookCommands, HOOKS, type Package } from './node-hooks.ts';
import {
  findProgram,
  identityOfProgram,
  lastChanged,
  type Subproject,
  pick,
  type Recipe,
  type UserCheckout,
} from './recipe.ts';
import { inquiries } from './registries.ts';
import { holds, idsOf, resolveInTree, type TreeFiles } from './tree-files.ts';

export type NodeManager = 'npm' | 'pnpm' | 'yarn' | 'berry' | 'bun';

const LOCKFILES: Record<NodeManager, string[]> = {
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  berry: ['yarn.lock'],
  npm: ['package-lock.json', 'npm-shrinkwrap.json'],
  bun: ['bun.lock', 'bun.lockb'],
};
/** The lockfile that a manager keeps of what it has installed, even in a project that wants none. */
const INSTALLED_LOCKFILES: Partial<Record<NodeManager, string>> = {
  npm: 'node_modules/.package-lock.json',
  pnpm: 'node_modules/.pnpm/lock.yaml',
};
/** Each manager rewrites one of these whenever it installs. */
const RECORDS = ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '../.yarn/install-state.gz'].map(
  (name) => `node_modules/${name}`,
);
/** An install may write the lockfile just after its record. */
const WRITING_MS = 500;
/** pnpm refuses to change a node_modules that names another store than its own. */
const REPOINT_STORE = `node -e 'const [file, store] = process.argv.slice(1), text = fs.readFileSync(file, "utf8");
fs.writeFileSync(file, text.replace(/(storeDir"?: ).*?(,?)$/m, (_, key, end) => key + JSON.stringify(store) + end))' \\
  node_modules/.modules.yaml "$(pnpm store path)"`;
const CONFIGS = ['.npmrc', '.yarnrc', '.yarnrc.yml', '.pnpmfile.cjs', '.yarn/plugins', '.yarn/releases'];
const PATCHES = ['patches', '.yarn/patches'];
const DEPENDENCIES = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];
const INSTALL_FIELDS = [
  ...DEPENDENCIES,
  'peerDependenciesMeta',
  'dependenciesMeta',
  'bundleDependencies',
  'bundledDependencies',
  'overrides',
  'resolutions',
  'workspaces',
  'pnpm',
  'packageManager',
  'installConfig',
  'allowScripts',
  'os',
  'cpu',
];
/** These matter in a package that others link to. */
const LINK_FIELDS = ['name', 'version', 'bin', 'directories'];
const PRISMA_SCHEMA = /\.prisma$/;
const LOCAL = /^(?:(file|link|portal):|(?=\.\.?\/))(.+)$/;
/** Where Plug'n'Play's packages go in place of Yarn's global cache, which no other room would have. */
const YARN_CACHE = '.yarn/installed';
const YARN_FILES = ['.pnp.cjs', '.pnp.js', '.pnp.loader.mjs', '.pnp.data.json', YARN_CACHE];
const YARN_STATE = ['.yarn/cache', '.yarn/unplugged', '.yarn/install-state.gz'];

const strings = z.record(z.string(), z.string().catch('')).catch({});
const globs = z.array(z.string()).catch([]);
const workspacesSchema = z.union([z.object({ packages: globs }).transform(({ packages }) => packages), globs]);

export const NODE_MANIFEST = /(?:^|\/)package\.json$/;

export function hasNodeInstall({ repository }: UserCheckout, folder: string): boolean {
  return ['node_modules', '.pnp.cjs', '.pnp.js'].some((name) => existsSync(join(repository, folder, name)));
}

/** A manifest that cannot be read is its own text, so that the package manager gets to say what is wrong with it. */
async function readObject(
  files: TreeFiles,
  path: string,
  parse: (text: string) => unknown,
): Promise<Record<string, unknown>> {
  const text = await files.text(path);
  try {
    return text === undefined ? {} : z.record(z.string(), z.unknown()).parse(parse(text) ?? {});
  } catch {
    return { unreadable: text };
  }
}

async function readPackage(files: TreeFiles, folder: string): Promise<Package> {
  const manifest = await readObject(files, posix.join(folder, 'package.json'), JSON.parse);
  const bins = typeof manifest.bin === 'string' ? [manifest.bin] : Object.values(strings.parse(manifest.bin));
  const programs = bins.flatMap((bin) => resolveInTree(folder, bin) ?? []);
  return {
    folder,
    manifest,
    scripts: strings.parse(manifest.scripts),
    needs: Object.assign({}, ...DEPENDENCIES.map((field) => strings.parse(manifest[field]))),
    native: files.id(posix.join(folder, 'binding.gyp')) !== undefined,
    unbuiltPrograms: programs.filter((path) => !files.id(path)),
    plainPrograms: programs.filter((path) => files.id(path) && !files.isExecutable(path)),
  };
}

async function findManager(files: TreeFiles, root: Package, has: (name: string) => boolean): Promise<NodeManager> {
  const [, named, major] = /^(npm|pnpm|yarn|bun)@(\d+)/.exec(String(root.manifest.packageManager)) ?? [];
  const managers = Object.keys(LOCKFILES) as NodeManager[];
  const tracked = (name: string): boolean => files.id(posix.join(root.folder, name)) !== undefined;
  const found =
    (named as NodeManager | undefined) ??
    managers.find((each) => LOCKFILES[each].some(tracked)) ??
    managers.find((each) => LOCKFILES[each].some(has)) ??
    (['pnpm-workspace.yaml', 'node_modules/.pnpm'].some(has) ? 'pnpm' : has('.yarnrc.yml') ? 'yarn' : 'npm');
  if (found !== 'yarn') return found;
  const lock = await files.text(posix.join(root.folder, 'yarn.lock'));
  return (major ? major !== '1' : lock ? /^__metadata:/m.test(lock) : has('.yarnrc.yml')) ? 'berry' : 'yarn';
}

function findMembers(files: TreeFiles, folder: string, patterns: string[]): string[] {
  const clean = (pattern: string): string => posix.normalize(pattern).replace(/\/$/, '');
  const ignore = patterns.filter((each) => each.startsWith('!')).map((each) => clean(each.slice(1)));
  const wanted = patterns.filter((each) => each && !each.startsWith('!')).map(clean);
  if (wanted.length === 0) return [];
  const matches = picomatch(wanted, { ignore: [...ignore, '**/node_modules/**'] });
  return files
    .matching(NODE_MANIFEST)
    .filter((path) => holds(folder, path))
    .map((path) => posix.dirname(path))
    .filter((each) => each !== folder && matches(posix.relative(folder, each)));
}

export async function readNodeProject(files: TreeFiles, folder: string, user: UserCheckout): Promise<Subproject> {
  const at = (name: string): string => posix.join(folder, name);
  const root = await readPackage(files, folder);
  const has = (name: string): boolean => !!files.id(at(name)) || existsSync(join(user.repository, at(name)));
  const manager = await findManager(files, root, has);
  const pnpmWorkspace = await readObject(files, at('pnpm-workspace.yaml'), parseYaml);
  const patterns = workspacesSchema.parse(manager === 'pnpm' ? pnpmWorkspace : root.manifest.workspaces);
  const members = findMembers(files, folder, patterns);
  const packages = [root, ...(await Promise.all(members.map((member) => readPackage(files, member))))];

  // A package that is copied in counts with all its files, and one that is linked only with its manifest.
  const npmrc = (await files.text(at('.npmrc'))) ?? '';
  const copiesFolders = manager !== 'npm' || /^\s*install-links\s*=\s*true/m.test(npmrc);
  const injects = /inject-?workspace-?packages\W+true|"injected":true/i.test(
    npmrc + JSON.stringify([pnpmWorkspace, packages.map(({ manifest }) => manifest.dependenciesMeta)]),
  );
  const copied = new Set(injects ? members : []);
  const linked: string[] = [];
  for (const { folder: from, needs, manifest } of packages) {
    const forced = [manifest.overrides, manifest.resolutions].flatMap((each) => Object.values(strings.parse(each)));
    for (const spec of [...Object.values(needs), ...forced]) {
      const [, protocol = 'file', target] = LOCAL.exec(spec) ?? [];
      const path = target && resolveInTree(from, target);
      if (!path || !files.id(path)) continue;
      if (!files.id(posix.join(path, 'package.json')) || (protocol === 'file' && copiesFolders)) copied.add(path);
      else if (!packages.some((each) => each.folder === path)) {
        linked.push(path);
        packages.push(await readPackage(files, path));
      }
    }
  }

  // Prisma's own install script writes a client for the project's schema into node_modules.
  const schemas = packages.some(({ needs }) => needs['@prisma/client'])
    ? files.matching(PRISMA_SCHEMA).filter((path) => holds(folder, path))
    : [];
  const patched = [root.manifest.pnpm, pnpmWorkspace].flatMap((each) =>
    Object.values(z.object({ patchedDependencies: strings }).safeParse(each).data?.patchedDependencies ?? {}),
  );
  const lockfile = LOCKFILES[manager].find((name) => files.id(at(name)));
  const declared = {
    manager,
    pnpmWorkspace,
    files: idsOf(files, [
      ...[...LOCKFILES[manager], ...CONFIGS, ...PATCHES, ...patched].map(at),
      ...copied,
      ...schemas,
    ]),
    packages: packages.map((each) => ({
      folder: each.folder,
      ...pick(each.manifest, [...INSTALL_FIELDS, 'unreadable', ...(each === root ? [] : LINK_FIELDS)]),
      ...(each !== root && { unbuilt: each.unbuiltPrograms }),
      hooks: pick(each.scripts, HOOKS),
    })),
  };
  const hooks = hookCommands(manager, folder, packages);
  const program = manager === 'berry' ? 'yarn' : manager;
  const needsNothing = packages.length === 1 && Object.keys(root.needs).length === 0 && !root.manifest.unreadable;
  return {
    folder,
    family: 'node',
    manager,
    members,
    linked,
    declared,
    // Yarn 2 and later run no script before an install.
    empty: (needsNothing && !hooks && manager !== 'berry') || files.id(at('node_modules')) !== undefined,
    usersInstall(checkout) {
      if (!hasNodeInstall(checkout, folder)) return 'missing';
      const manifests = [...LOCKFILES[manager].map(at), ...packages.map((each) => `${each.folder}/package.json`)];
      const [declaredAt, installedAt] = [manifests, RECORDS.map(at)].map((paths) =>
        lastChanged(checkout.repository, paths),
      );
      return installedAt && (declaredAt as number) > installedAt + WRITING_MS ? 'stale' : 'current';
    },
    userCommand: () => `${program} install`,
    recipe(checkout): Recipe {
      const versions = lockfile ? undefined : usersVersions(checkout, folder, manager);
      const kept = [...(manager === 'berry' ? [...YARN_FILES, ...YARN_STATE] : []), ...(versions?.keep ?? [])];
      return {
        programs: [program],
        inquiry: program === 'yarn' ? inquiries.yarn : inquiries.npm(manager === 'pnpm' ? 'pnpm' : 'npm'),
        files: { ...withoutHooks(packages), ...versions?.files },
        command: installCommand(manager, lockfile !== undefined),
        name: manager === 'npm' && lockfile ? 'npm ci' : `${program} install`,
        keep: [...packages.map((each) => posix.join(each.folder, 'node_modules')), ...kept.map(at)],
        machine: [identityOfProgram(findProgram('node', checkout.env)), versions?.files, checkout.env.NODE_ENV],
        inEachRoom: hooks,
        inSession: manager === 'pnpm' ? REPOINT_STORE : undefined,
        // pnpm would otherwise take a new checkout's timestamps for a reason to install again.
        variables: manager === 'pnpm' ? { pnpm_config_verify_deps_before_run: 'false' } : {},
      };
    },
  };
}

/** The project's own install hooks build from its sources, so they are left out of the install that trees share. */
function withoutHooks(packages: Package[]): Record<string, string> {
  const hooked = packages.filter(({ scripts, native }) => native || HOOKS.some((hook) => hook in scripts));
  return Object.fromEntries(
    hooked.map(({ folder, manifest, scripts, native }) => {
      const rest = Object.fromEntries(Object.entries(scripts).filter(([name]) => !HOOKS.includes(name)));
      // With no install script, a binding.gyp is compiled unasked.
      const stripped = { ...manifest, scripts: { ...rest, ...(native && { install: 'true' }) } };
      return [posix.join(folder, 'package.json'), JSON.stringify(stripped, undefined, 2)];
    }),
  );
}

/** For a tree with no lockfile: the user's ignored one, or else the record of what they have installed. */
function usersVersions(
  { repository }: UserCheckout,
  folder: string,
  manager: NodeManager,
): { files: Record<string, string>; keep: string[] } | undefined {
  const lockfile = LOCKFILES[manager][0] as string;
  const isFile = (name?: string): boolean =>
    !!name && !!statSync(join(repository, folder, name), { throwIfNoEntry: false })?.isFile();
  const source = [lockfile, INSTALLED_LOCKFILES[manager]].find(isFile);
  const keep = manager === 'berry' ? [lockfile] : [];
  if (!source) return { files: {}, keep };
  return { files: { [posix.join(folder, lockfile)]: readFileSync(join(repository, folder, source), 'utf8') }, keep };
}

function installCommand(manager: NodeManager, locked: boolean): string {
  switch (manager) {
    case 'npm':
      return `npm ${locked ? 'ci' : 'install --package-lock'} --no-audit --no-fund`;
    case 'pnpm':
      return `pnpm install --${locked ? '' : 'no-'}frozen-lockfile`;
    case 'yarn':
      return `yarn install --non-interactive${locked ? ' --frozen-lockfile' : ''}`;
    case 'bun':
      return `bun install${locked ? ' --frozen-lockfile' : ''}`;
    case 'berry':
      return `if [ "$(yarn config get nodeLinker) $(yarn config get enableGlobalCache)" = 'pnp true' ]; then
  mkdir -p ${YARN_CACHE} && echo '*' >${YARN_CACHE}/.gitignore
  export YARN_ENABLE_GLOBAL_CACHE=false YARN_CACHE_FOLDER=$PWD/${YARN_CACHE}/cache
fi
YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_INLINE_BUILDS=1 YARN_ENABLE_IMMUTABLE_INSTALLS=${locked} yarn install`;
  }
}
