import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, sep } from 'node:path';
import { isInside } from '@orca/base';
import { type FileView, resolveRealPath } from '../files/paths.ts';
import { orNothing } from './look.ts';
import { controlsOf, repositoryAccess, type RepositoryAccess } from './repository.ts';

/** `network` is `workspace` plus the host's network. */
export type Confinement = 'read-only' | 'workspace' | 'network' | 'none';
export type Environment = Record<string, string | undefined>;

const CREDENTIALS_IN_HOME = [
  '.ssh',
  '.aws',
  '.azure',
  '.gnupg',
  '.kube',
  '.docker',
  '.netrc',
  '.git-credentials',
  '.pypirc',
  '.pgpass',
  '.vault-token',
  '.password-store',
  '.cargo/credentials.toml',
  '.terraform.d/credentials.tfrc.json',
  '.local/share/keyrings',
  'Library/Keychains',
];
/** No build needs these. People type passwords at a prompt, and other agents keep their logins in plain files. */
const PERSONAL_IN_HOME = [
  ...['bash', 'zsh', 'sh', 'ash', 'python', 'node_repl', 'irb', 'psql', 'mysql', 'mariadb', 'sqlite', 'rediscli'].map(
    (program) => `.${program}_history`,
  ),
  '.history',
  '.histfile',
  '.zhistory',
  '.bash_sessions',
  '.zsh_sessions',
  '.viminfo',
  '.mongodb',
  '.local/share/fish/fish_history',
  '.local/share/atuin',
  '.local/share/powershell/PSReadLine',
  '.claude/.credentials.json',
  '.claude/history.jsonl',
  '.claude.json',
  '.codex/auth.json',
  '.codex/history.jsonl',
];
const CREDENTIALS_IN_CONFIG = ['gh', 'glab-cli', 'gcloud', 'op', 'git/credentials'];
const PRIVATE_VARIABLES = [
  'XDG_RUNTIME_DIR',
  'SSH_AUTH_SOCK',
  'GNUPGHOME',
  'GH_CONFIG_DIR',
  'CLOUDSDK_CONFIG',
  'HISTFILE',
];
/** Other processes' environments, and the sockets of the host's services. */
const PRIVATE_ON_LINUX = ['/proc', '/run', '/var/run'];
const WINDOWS_HOMES = '/mnt/c/Users';

/** What a session may touch, as real paths. Where entries nest, the deepest one decides. */
export interface Boundary {
  workspace: string;
  /** Inside the scratch folder. Confined commands on Linux see it as /tmp. */
  temp: string;
  scratch: string;
  /** An entry may hold the workspace or scratch, so give a search `hiddenFromSearch(boundary, root)`. */
  hidden: string[];
  readable: string[];
  writable: string[];
  /** Those of them that the user listed. */
  configured?: string[];
  /** Commands may write here, so that they can commit. The file tools may not. */
  gitWritable: string[];
  /** Nothing may write or create these. Kept both as named and as resolved, since one may be a link. */
  protected: string[];
  /** Variables that confined commands do not get. */
  hiddenVariables?: string[];
  /** Under a view, commands find the session's copy at the project's path too. */
  alias?: FileView['alias'];
}

/** The real paths that the user's rules keep from commands. */
export interface Sealed {
  hidden: string[];
  readOnly: string[];
}

/** A session's own copy of a project, whose repository is the session's to change. */
export interface ProjectCopy {
  /** The top of the user's checkout, and of the copy. */
  project: string;
  copy: string;
  /** Whether the copy covers the project's path. */
  view: boolean;
  /** What its git reads of the user's repository. */
  borrowed: string[];
}

export interface BoundaryOptions {
  cwd: string;
  scratch: string;
  orcaHome: string;
  env: Environment;
  extraHidden?: string[];
  extraWritable?: string[];
  hiddenVariables?: string[];
  own?: ProjectCopy;
}

export async function findBoundary(options: BoundaryOptions): Promise<Boundary> {
  const { cwd, env, own, extraHidden = [], extraWritable = [] } = options;
  const alias = own && { project: own.project, copy: own.copy };
  const real = (path: string): Promise<string> => resolveRealPath(cwd, path);
  // A configured path in the user's checkout means that path in the copy.
  const configured = (paths: string[]): Promise<string[]> =>
    Promise.all(paths.map((path) => resolveRealPath(cwd, path, alias && { root: '', enter: [], alias })));
  const allReal = async (paths: string[]): Promise<string[]> => [...new Set(await Promise.all(paths.map(real)))];
  const [workspace, scratch, home] = await Promise.all([real('.'), real(options.scratch), real(env.HOME || homedir())]);
  const configs = [join(home, '.config'), ...(env.XDG_CONFIG_HOME ? [env.XDG_CONFIG_HOME] : [])];
  const configuredHidden = await configured(extraHidden);
  const [repository, extra, hidden] = await Promise.all([
    own ? ownRepository(own) : repositoryAccess(workspace, home),
    configured(extraWritable),
    allReal([
      options.orcaHome,
      ...extraHidden,
      ...configuredHidden,
      ...[...CREDENTIALS_IN_HOME, ...PERSONAL_IN_HOME].map((name) => join(home, name)),
      ...configs.flatMap((config) => CREDENTIALS_IN_CONFIG.map((name) => join(config, name))),
      ...PRIVATE_VARIABLES.map((name) => env[name] ?? '').filter((path) => isAbsolute(path) && path !== '/dev/null'),
      ...(process.platform === 'linux' ? PRIVATE_ON_LINUX : []),
      ...privateOnWindows(),
    ]),
  ]);
  const controls = [
    ...[workspace, ...extra].map((folder) => join(folder, '.orca')),
    ...(own ? extra : [workspace, ...extra]).flatMap((folder) => controlsOf(join(folder, '.git'))),
    ...(repository?.controls ?? []),
    join(home, '.gitconfig'),
    // Orca runs its hooks with no trust.
    join(env.CLAUDE_CONFIG_DIR || join(home, '.claude'), 'settings.json'),
    ...configs.map((config) => join(config, 'git')),
  ];
  // Whatever still names the user's checkout must fail there, and not test the wrong code.
  const original = own && !own.view && !isInside(own.project, home) ? [own.project] : [];
  return {
    workspace,
    scratch,
    temp: join(scratch, 'tmp'),
    hidden: [...hidden, ...original],
    readable: [home, ...(repository?.readable ?? [])],
    writable: [workspace, scratch, ...extra],
    configured: extra,
    hiddenVariables: options.hiddenVariables,
    gitWritable: repository?.writable ?? [],
    protected: [...new Set([...controls, ...(await allReal(controls))])],
    ...(own?.view && { alias }),
  };
}

/** WSL mounts the Windows users' homes. Only what exists is listed, since each look at that disk is slow. */
function privateOnWindows(): string[] {
  const homes = orNothing(() => readdirSync(WINDOWS_HOMES)) ?? [];
  const names = [...CREDENTIALS_IN_HOME, ...PERSONAL_IN_HOME, 'AppData', '.config', '_netrc', '.npmrc'];
  return homes.flatMap((home) => names.map((name) => join(WINDOWS_HOMES, home, name))).filter(existsSync);
}

/** The boundary with these paths read-only too. The workspace itself may be one. */
export function withReadOnly(boundary: Boundary, paths: string[]): Boundary {
  return {
    ...boundary,
    readable: [...boundary.readable, ...boundary.writable.filter((path) => paths.includes(path))],
    writable: boundary.writable.filter((path) => !paths.includes(path)),
    protected: [...boundary.protected, ...paths.filter((path) => !boundary.writable.includes(path))],
  };
}

function ownRepository({ copy, borrowed }: ProjectCopy): RepositoryAccess {
  return { readable: [copy, ...borrowed], writable: [join(copy, '.git')], controls: [] };
}

/** The length of the deepest entry that holds `path`, or -1. */
function depth(entries: string[], path: string): number {
  return Math.max(-1, ...entries.filter((entry) => isInside(entry, path)).map((entry) => entry.length));
}

/** How the file tools must treat a real path. `outside` may be read, and written with approval. */
export function classifyPath(boundary: Boundary, path: string): 'hidden' | 'protected' | 'writable' | 'outside' {
  // Letter case is ignored where it denies, since the file system may ignore it.
  const denied = (entries: string[]): number =>
    depth(
      entries.map((entry) => entry.toLowerCase()),
      path.toLowerCase(),
    );
  const [hidden, writable] = [denied(boundary.hidden), depth(boundary.writable, path)];
  if (hidden >= 0 && hidden >= Math.max(writable, depth(boundary.readable, path))) return 'hidden';
  const names = relative(path.slice(0, Math.max(1, writable)), path)
    .toLowerCase()
    .split(sep);
  if (names.includes('.git') || (writable >= 0 && names.includes('.orca'))) return 'protected';
  if (denied([...boundary.protected, ...boundary.gitWritable]) > writable) return 'protected';
  return writable > hidden ? 'writable' : 'outside';
}

/** The value of `ToolContext.hidden` for a search that starts at the real path `root`. */
export function hiddenFromSearch(boundary: Boundary, root: string): string[] {
  return classifyPath(boundary, root) === 'hidden' ? [root] : boundary.hidden.filter((path) => isInside(root, path));
}
