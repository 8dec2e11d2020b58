// Decides where the dependencies of a room, or of a session, come from.
import { join, relative } from 'node:path';
import type { Environment } from '@orca/base';
import { treeOf } from '@orca/workspace/repository';
import { isInstalled, type Layer } from '@orca/workspace/view';
import type { Project } from '../project.ts';
import { checkoutOf, type Declaration, declarationOf, declarationsOf } from './declaration.ts';
import { install, type Part, partsOf } from './install.ts';
import { digestOf, inFolder } from './recipe.ts';
import { type Failure, failedOutside, type Step } from './steps.ts';
import { type Install, StoredInstall } from './store.ts';
import { holds } from './tree-files.ts';

/**
 * Where a room's dependencies may come from. `tree`: only an install. `user`: the user's own, if the commit declares
 * the same ones as their checkout. `any`: an install that is already there, and otherwise as `user`.
 */
export type DependencySource = 'tree' | 'user' | 'any';

export interface Supplied {
  kind: 'borrowed' | 'installed';
  /** Stands for what the commit declares. */
  key: string;
  layer: Layer;
  /** Builds the project's own packages. It runs in each room, before the verifier. */
  prepare?: Step;
}

export type Dependencies = { kind: 'none' } | Supplied | Failure;

/** One ruling asks for the same install several times in a row, and need not see it fail each time. */
const FAILURE_MS = 15_000;
const firstAsked = new WeakMap<Project, number>();

/** What a commit needs, beside what the user has. */
class Needs {
  readonly parts: Part[];
  readonly #stored: StoredInstall;

  private constructor(
    private readonly project: Project,
    private readonly commit: string,
    readonly ours: Declaration,
    readonly theirs: Declaration,
  ) {
    this.parts = partsOf(project, ours, theirs);
    const { store, terms, subfolder } = project;
    const recipes = this.parts.map(({ prepare, command, machine }) => [prepare, command, machine]);
    this.#stored = new StoredInstall(
      store,
      digestOf([ours.key, recipes, terms.view, this.parts.length > 1 && subfolder]),
    );
  }

  /** Undefined if the commit declares nothing. */
  static async of(project: Project, commit: string): Promise<Needs | undefined> {
    const both = await declarationsOf(project, commit);
    return both && new Needs(project, commit, both.ours, both.theirs);
  }

  get isUsers(): boolean {
    return this.ours.key === this.theirs.key;
  }

  /** Its tools put nothing in the project, and so have nothing to lend. */
  get onlyDownloads(): boolean {
    return !this.project.terms.install && this.parts.every(({ project }) => project.family === 'downloads');
  }

  /** Whether the user's install of the project where commands run is in this state. */
  usersInstallIs(state: 'missing' | 'stale'): boolean {
    const here = this.ours.projects.filter(({ folder }) => holds(folder, this.project.subfolder || '.'));
    return (state === 'stale' || here.length === 0 ? this.ours.projects : here).some(
      (each) => each.usersInstall(checkoutOf(this.project)) === state,
    );
  }

  existing(): Promise<Install | undefined> {
    return this.#stored.read();
  }

  async make(signal?: AbortSignal): Promise<Install | Failure> {
    const { project, commit, ours, parts } = this;
    if (!firstAsked.has(project)) firstAsked.set(project, Date.now());
    const since = Math.max(firstAsked.get(project) as number, Date.now() - FAILURE_MS);
    return this.#stored.readOrMake(await treeOf(project.repository.git, commit), { since, signal }, () =>
      install(project, commit, { ours, parts, folder: this.#stored.folder, signal }),
    );
  }

  installed({ layer, hosts, layouts, builds }: Install): Supplied {
    const custom = this.project.terms.install;
    const due = this.parts.filter(({ layout }, at) => layout === undefined || digestOf(layout) !== layouts[at]);
    // Only the user's command knows how it installed a Python project.
    const again = custom && (builds || due.some(({ virtualEnv, inEachRoom }) => virtualEnv && inEachRoom));
    const prepare = again ? { name: custom, command: custom, hosts } : this.#building(due, hosts);
    return { kind: 'installed', key: this.ours.key, layer, prepare };
  }

  /** `lenient`: no install can run, so a hook that fails may only lack a registry. */
  async borrowed({ lenient }: { lenient: boolean }): Promise<Supplied> {
    const { folder } = this.project.repository;
    const kept = this.parts.flatMap(({ keep, project }) => (project.family === 'node' ? keep : []));
    const isDependency = (path: string): boolean =>
      isInstalled(join(folder, path)) || kept.some((each) => holds(path, each) && /(?:^|\/)\.(?:yarn|pnp)/.test(path));
    const paths = (await this.project.usersFiles()).map(({ path }) => path).filter(isDependency);
    const hooks = this.#building(
      this.parts.filter(({ virtualEnv }) => !virtualEnv),
      [],
    );
    const prepare = hooks && lenient ? { ...hooks, command: `${hooks.command} || true` } : hooks;
    const variables = Object.assign({}, ...this.parts.map((part) => part.variables));
    return { kind: 'borrowed', key: this.ours.key, layer: { folder, paths, builtAt: folder, variables }, prepare };
  }

  #building(parts: Part[], hosts: string[]): Step | undefined {
    if (/ignore.scripts/.test(this.project.terms.install ?? '')) return undefined;
    const own = parts.filter(({ inEachRoom }) => inEachRoom);
    const command = own.map(({ folder, inEachRoom }) => `( ${inFolder(folder, inEachRoom as string)} )`).join(' && ');
    return command
      ? { command, name: own.map(({ folder, name }) => inFolder(folder, name)).join(' && '), hosts }
      : undefined;
  }
}

export async function supplyDependencies(
  project: Project,
  commit: string,
  source: DependencySource,
  signal?: AbortSignal,
): Promise<Dependencies> {
  const needs = await Needs.of(project, commit);
  if (source === 'user') {
    // Uncommitted edits must not leave a project that cannot be installed with no way to be verified.
    const [ours, head] = await Promise.all([
      needs?.ours ?? declarationOf(project, commit),
      declarationOf(project, 'HEAD'),
    ]);
    const isUsers = needs?.isUsers || ours.key === head.key;
    if (isUsers && needs && !needs.onlyDownloads) return needs.borrowed({ lenient: true });
    const others = isUsers && (await undeclared(project));
    if (others) return others;
  }
  if (!needs) return { kind: 'none' };
  const existing = await needs.existing();
  if (existing) return needs.installed(existing);
  if (needs.onlyDownloads && !needs.parts.some(({ changed }) => changed)) return { kind: 'none' };
  // What the user's environment has compiled from their sources is in their checkout, and not in the room.
  const compiles = needs.parts.some(({ virtualEnv, inEachRoom, layout }) => virtualEnv && inEachRoom && !layout);
  if (source === 'any' && needs.isUsers && !compiles && !needs.usersInstallIs('missing'))
    return needs.borrowed({ lenient: false });
  const made = await needs.make(signal);
  if ('layer' in made) return needs.installed(made);
  if (made.outside) return made;
  // No tree is at fault for an install that has never worked.
  const head = await Needs.of(project, (await project.repository.git(['rev-parse', 'HEAD'])).trim());
  if (!head || head.ours.key === needs.ours.key || 'layer' in (await head.make(signal))) return made;
  return failedOutside(made.command, 'your own commit cannot be installed either', made.output);
}

/** What the user has installed, or activated, that no manifest accounts for. */
async function undeclared(project: Project): Promise<Supplied | undefined> {
  const { folder } = project.repository;
  const paths = (await project.usersFiles()).map(({ path }) => path).filter((path) => isInstalled(join(folder, path)));
  if (paths.length === 0 && !project.env.VIRTUAL_ENV) return undefined;
  return { kind: 'borrowed', key: '', layer: { folder, paths, builtAt: folder } };
}

/** For a room that borrows nothing: a fresh clone would not find the packages of the user's active environment. */
export function withoutActiveEnvironment({ VIRTUAL_ENV, PATH = '' }: Environment): Environment {
  if (!VIRTUAL_ENV) return {};
  const others = PATH.split(':').filter((folder) => relative(VIRTUAL_ENV, folder) !== 'bin');
  return { VIRTUAL_ENV: undefined, PATH: others.join(':') };
}

export interface SessionRequest {
  /** The commit whose dependencies the session has now. Default: it is new, and would get the user's. */
  replacing?: string;
  /** Whether to install for a user who has installed nothing. */
  evenIfUserHasNone: boolean;
  signal?: AbortSignal;
}

/** What a session whose files are those of `commit` must be lent. Undefined if what it has, or would get, will do. */
export async function dependenciesForSession(
  project: Project,
  commit: string,
  { replacing, evenIfUserHasNone, signal }: SessionRequest,
): Promise<Supplied | Failure | undefined> {
  const needs = await Needs.of(project, commit);
  if (!needs || (replacing && needs.ours.key === (await declarationOf(project, replacing)).key)) return undefined;
  const existing = await needs.existing();
  if (!replacing && needs.isUsers) {
    const missing = needs.usersInstallIs('missing');
    // After a merge, the user may not yet have installed or downloaded what it brought.
    const behind = existing && (missing || needs.onlyDownloads || needs.usersInstallIs('stale'));
    if (!behind && !(missing && evenIfUserHasNone)) return undefined;
  }
  const made = existing ?? (await needs.make(signal));
  if (!('layer' in made)) return made;
  const { layer, prepare, ...rest } = needs.installed(made);
  const fixes = needs.parts.flatMap(({ folder, inSession }) => (inSession ? [inFolder(folder, inSession)] : []));
  const command = [...fixes, ...(prepare ? [prepare.command] : [])].join(' && ');
  // A session is where dependencies get changed, so its package managers must go on syncing.
  const ignored = (paths: string[] = []): string[] => paths.filter((path) => !made.unignored.includes(path));
  const lent = { ...layer, variables: {}, paths: ignored(layer.paths), replaces: ignored(layer.replaces) };
  const name = prepare?.name ?? needs.parts[0]?.name ?? '';
  return { ...rest, layer: lent, prepare: command ? { command, name, hosts: made.hosts } : undefined };
}
