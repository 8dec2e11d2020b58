// Where a session's commands run and its file tools work. Nothing is loaded or mounted until the first of them.
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { type Environment, listed } from '@orca/base';
import {
  type Boundary,
  type Confinement,
  type FileView,
  findBoundary,
  type Location,
  resolveRealPath,
  Shell,
  type ShellOptions,
} from '@orca/tools';
import type { Place } from '@orca/verify';
import { sharedCachesOf, storeOf } from '@orca/verify/project';
import type { Worktree } from '@orca/workspace/repository';
import type { Layer, View, ViewPlan } from '@orca/workspace/view';
import { userHome } from '../config/home.ts';
import type { Settings } from '../config/settings.ts';
import { configuredPaths, copyPatterns } from './configured.ts';

interface SiteOptions {
  home: string;
  /** Private to whoever works here. It keeps the scratch folder, the view's layers and the caches. */
  folder: string;
  /** The working folder, as the host names it. */
  cwd: string;
  /** None in place. */
  worktree?: Worktree;
  env: Environment;
  settings: Settings;
}

const CONTAINER_SOCKETS = ['/var/run/docker.sock', '/run/podman/podman.sock'];

/** Beside the scratch folder, where no command can write. */
export const networkFileIn = (folder: string): string => join(folder, 'network.json');

export class Site {
  readonly scratch: string;
  /** How many mounted folders have been removed after a command failed to. */
  #removedMounts = 0;
  readonly #options: SiteOptions;
  readonly #parent?: Site;
  #view?: Promise<View>;
  #boundary?: Promise<Boundary>;

  /** A child sees its parent's files and caches, and has a scratch folder of its own. */
  constructor(options: SiteOptions, parent?: Site) {
    this.#options = { ...options, worktree: parent?.worktree ?? options.worktree };
    this.#parent = parent;
    this.scratch = join(options.folder, 'scratch');
  }

  get worktree(): Worktree | undefined {
    return this.#options.worktree;
  }

  /** Brings the project's ignored files to the worktree, unless they are there. Undefined in place. */
  async provision(signal?: AbortSignal): Promise<ViewPlan | undefined> {
    return this.worktree && (await this.#loadView()).plan(signal);
  }

  /** Gives the worktree these dependencies, in place of the user's or any that it has. No command may be running. */
  async lend(dependencies: Layer, signal?: AbortSignal): Promise<void> {
    await (await this.#loadView()).lend(dependencies, signal);
    this.#boundary = undefined;
  }

  /** The working folder as commands see it. */
  async commandFolder(): Promise<string> {
    return (await this.provision())?.view ? (this.worktree as Worktree).source : this.#options.cwd;
  }

  createShell(options?: Omit<ShellOptions, 'cwd' | 'env' | 'scratch'>): Shell {
    const { cwd, env, folder } = this.#options;
    return new Shell({
      cwd,
      env,
      scratch: this.scratch,
      networkFile: networkFileIn(folder),
      boundary: () => this.boundary(),
      locate: (confinement) => this.locate(confinement),
      explainFailure: () => this.#removeEmptiedMounts(),
      ...options,
    });
  }

  async locate(confinement: Confinement): Promise<Location> {
    const { cwd, env } = this.#options;
    if (confinement === 'none' && !this.worktree) return { cwd, enter: [], caches: [], variables: {} };
    const { enter, caches, variables } = await (await this.#loadView()).open();
    // A container engine lives outside the view, so to it `-v $PWD:/src` would mean the user's files.
    const reachesEngine =
      confinement === 'none' && (env.DOCKER_HOST || CONTAINER_SOCKETS.some((path) => existsSync(path)));
    return { cwd: reachesEngine ? cwd : await this.commandFolder(), enter, caches, variables };
  }

  /** How a file tool reaches `path` as commands see it. Undefined where that is as the host does. */
  async fileView(path: string, confined: boolean): Promise<FileView | undefined> {
    const { worktree, cwd } = this.#options;
    if (worktree) {
      const { root, enter } = await (await this.#loadView()).open();
      return { root, enter, alias: { project: worktree.repository, copy: worktree.path } };
    }
    const real = await resolveRealPath(cwd, path);
    const within = (folder: string): boolean => `${real}/`.startsWith(`${folder}/`);
    if (!confined || !this.#root.#view || within(cwd)) return undefined;
    const view = await this.#loadView();
    return view.overlaidCaches.some(within) ? view.open() : undefined;
  }

  boundary(): Promise<Boundary> {
    return (this.#boundary ??= this.#findBoundary());
  }

  /** For a verifier that runs here, and not in a clean room. */
  async verifierPlace(shell: Shell): Promise<Place> {
    const { cwd, env, worktree } = this.#options;
    const view = worktree && (await this.#loadView());
    await view?.beforeVerifying();
    let removed = this.#removedMounts;
    return {
      shell,
      env,
      scratch: this.scratch,
      readableFolder: async () => ((await view?.open())?.root ?? '') + cwd,
      removeEmptiedMounts: async () => removed < (removed = this.#removedMounts),
    };
  }

  async close(): Promise<void> {
    await (await this.#view?.catch(() => undefined))?.close();
  }

  get #root(): Site {
    return this.#parent ? this.#parent.#root : this;
  }

  #configured(kind: 'writable' | 'hidden'): string[] {
    const { cwd, env, settings } = this.#options;
    return configuredPaths(settings.sandbox[kind], cwd, env);
  }

  #loadView(): Promise<View> {
    if (this.#parent) return this.#parent.#loadView();
    const { home, folder, cwd, worktree, env, settings } = this.#options;
    return (this.#view ??= import('@orca/workspace/view').then(({ View }) => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return new View({
        folder: join(realpathSync(folder), 'view'),
        cwd,
        worktree,
        env,
        orcaHome: realpathSync(home),
        userHome: userHome(env),
        view: settings.worktree.view === 'auto',
        copy: worktree ? copyPatterns(worktree.repository, settings) : [],
        sharedCaches: worktree && [sharedCachesOf(storeOf(realpathSync(home), worktree.repository))],
        spared: this.#configured('writable'),
      });
    }));
  }

  async #findBoundary(): Promise<Boundary> {
    const { cwd, home, env, worktree } = this.#options;
    const plan = await this.provision();
    // Built output at the top of the repository is the session's too, when it works in a subfolder.
    const brought = [...(plan?.overlays ?? []), ...(plan?.copiedFolders ?? [])].map((path) =>
      join(worktree?.path ?? '', path),
    );
    const boundary = await findBoundary({
      cwd,
      env,
      scratch: this.scratch,
      orcaHome: home,
      hiddenVariables: this.#options.settings.hiddenVariables,
      extraHidden: this.#configured('hidden'),
      extraWritable: [
        ...this.#configured('writable'),
        ...brought.filter((path) => relative(cwd, path).startsWith('..')),
      ],
      own: worktree && (await (await this.#loadView()).describeCopy()),
    });
    // Only what exists can be mounted. One that cannot be made stays read-only, which a command then reports.
    for (const path of boundary.writable.filter((each) => !existsSync(each))) {
      await mkdir(path, { recursive: true, mode: 0o700 }).catch(() => undefined);
    }
    return boundary;
  }

  async #removeEmptiedMounts(): Promise<string | undefined> {
    const removed = this.worktree ? await (await this.#loadView()).removeEmptied() : [];
    this.#removedMounts += removed.length;
    if (removed.length === 0) return undefined;
    return `${listed(removed)} could be emptied but not removed, being a mount. It is gone now, so run the command again.`;
  }
}
