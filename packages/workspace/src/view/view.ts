// What a session's commands and file tools see: its files at the project's own path, and private, warm tool caches.
import { existsSync, mkdirSync, opendirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { createQueue, type Environment, isInside, messageOf, OrcaError } from '@orca/base';
import { toName } from '../git/names.ts';
import { borrowedFolder, removeFolder } from '../repository/folders.ts';
import type { Worktree } from '../repository/worktree.ts';
import { blockerOf } from '../snapshots/version.ts';
import { type CacheOptions, cacheFolders, pointCaches } from './caches.ts';
import { linkPackages } from './host-links.ts';
import { isInstalled } from './ignored.ts';
import { variablesFor } from './lent-layer.ts';
import { layerName, type Mount } from './mount-table.ts';
import { type Namespace, openNamespace } from './namespace.ts';
import { type Layer, readPlan, type ViewPlan, writePlan } from './plan.ts';
import { pointPoetry } from './poetry.ts';
import { lenderOf, type ProvisionOptions, provision, replaceDependencies, whyNoView } from './provision.ts';
import { repointVariables } from './repoint.ts';
import { copyCaches, moveCaches, OWN_CACHES } from './shared-caches.ts';
import { sshConfigMounts } from './ssh-config.ts';
import { outdateBuilds } from './timestamps.ts';

interface ViewOptions extends Omit<ProvisionOptions, 'worktree' | 'signal'> {
  /** None for a session that works in place, which gets only the caches. */
  worktree?: Worktree;
  /** The session's working folder, as the host names it. */
  cwd: string;
  /** Folders that `keepCaches` has filled. What they hold is added to the user's caches. */
  sharedCaches?: string[];
}

/** A view that is ready for use. `root` and `enter` are empty where nothing is mounted. */
interface OpenView {
  root: string;
  enter: string[];
  /** Private to the session, so a command may write them in every mode. */
  caches: string[];
  variables: Environment;
}

export class View {
  readonly #options: ViewOptions;
  readonly #queue = createQueue();
  #plan?: ViewPlan;
  #namespace?: Namespace;
  #open?: OpenView;

  constructor(options: ViewOptions) {
    this.#options = options;
  }

  /** Whether the worktree would appear at the project's own path. */
  static async isPossible(options: Omit<ProvisionOptions, 'copy'>): Promise<boolean> {
    return options.view && !(await whyNoView(options));
  }

  /** Brings the ignored files over, unless that has been done. Undefined in place. */
  plan(signal?: AbortSignal): Promise<ViewPlan | undefined> {
    return this.#queue(async () => {
      const { worktree, folder } = this.#options;
      if (!worktree) return undefined;
      return (this.#plan ??= (await readPlan(folder)) ?? (await provision({ ...this.#options, worktree, signal })));
    });
  }

  /** Gives the worktree these dependencies, in place of any that it has. No command may be running. */
  async lend(dependencies: Layer, signal?: AbortSignal): Promise<void> {
    await this.close();
    return this.#queue(async () => {
      const { worktree, folder } = this.#options;
      if (!worktree) return;
      const options = { ...this.#options, worktree, dependencies, signal };
      const plan = this.#plan ?? (await readPlan(folder));
      // A shell that the user has open there still has the old mounts, and must not be joined.
      await removeFolder(join(folder, 'holders'));
      this.#plan = await (plan ? replaceDependencies(plan, options) : provision(options));
    });
  }

  /** The user's folders that are, or would be, under private overlays. */
  get overlaidCaches(): string[] {
    const { view, worktree, env } = this.#options;
    if (process.platform !== 'linux' || !(this.#plan?.view ?? view)) return [];
    const caches = cacheFolders(this.#cacheOptions);
    // In place, a package that was installed for the session alone would be missing from the user's own run.
    const environments = worktree ? [env.VIRTUAL_ENV, env.CONDA_PREFIX].filter((path) => path && existsSync(path)) : [];
    const apart = (path: string): boolean =>
      [...caches, ...this.#cacheOptions.spared].every((other) => !isInside(other, path) && !isInside(path, other));
    return [...caches, ...new Set(environments.map((path) => realpathSync(path as string)).filter(apart))];
  }

  async open(): Promise<OpenView> {
    const plan = await this.plan();
    return this.#queue(async () => {
      if (this.#open && this.#namespace?.isOpen() !== false) return this.#open;
      const { folder, cwd, worktree, env } = this.#options;
      const wanted = this.overlaidCaches;
      const namespace = await this.#mount(plan, wanted);
      this.#namespace = namespace;
      const overlaid = wanted.filter((path) => namespace?.mounted.has(path));
      const own = join(folder, 'caches');
      if (!namespace?.mounted.has(own)) await copyCaches(this.#shared(OWN_CACHES), own, env);
      const pointed = await pointCaches(this.#cacheOptions, { overlaid, own, cwd, worktree });
      const { root = '', enter = [] } = namespace ?? {};
      const variables = { ...(await this.#projectVariables(plan, own)), ...pointed };
      return (this.#open = { root, enter, caches: [...overlaid, own], variables });
    });
  }

  /** Moves what commands have added to their tools' caches into `shared`, for other views. Call it after `close`. */
  async keepCaches(shared: string): Promise<void> {
    const { folder } = this.#options;
    const own = join(folder, 'caches');
    for (const path of [...this.overlaidCaches, own]) {
      const name = path === own ? OWN_CACHES : layerName(path);
      await moveCaches(join(folder, layerName(path), 'upper'), join(shared, name));
    }
    await moveCaches(own, join(shared, OWN_CACHES));
  }

  /** What the sandbox must know of the session's copy. Undefined in place. */
  async describeCopy(): Promise<{ project: string; copy: string; view: boolean; borrowed: string[] } | undefined> {
    const { worktree } = this.#options;
    const plan = await this.plan();
    if (!worktree || !plan) return undefined;
    const folder = borrowedFolder(worktree);
    // In a view they are mounted in that folder. Otherwise its links lead to the user's repository.
    const links = plan.view ? [] : readdirSync(folder).map((name) => join(folder, name));
    const borrowed = [folder, ...links].filter((path) => existsSync(path)).map((path) => realpathSync(path));
    return { project: worktree.repository, copy: worktree.path, view: plan.view, borrowed };
  }

  /** Makes sure that a build which starts now does not take the user's newer output for the session's. */
  async beforeVerifying(): Promise<void> {
    const { worktree, env } = this.#options;
    const overlays = (await this.plan())?.overlays ?? [];
    if (worktree && overlays.some((path) => !isInstalled(join(worktree.repository, path)))) {
      await outdateBuilds(worktree, env);
    }
  }

  /**
   * `rm -rf target` empties an overlay and then fails, since a mount point cannot be removed from inside. This
   * removes such folders from outside, which also unmounts them, and returns their names.
   */
  removeEmptied(): Promise<string[]> {
    return this.#queue(async () => {
      const { worktree, folder } = this.#options;
      const [plan, namespace] = [this.#plan, this.#namespace];
      if (!worktree || !plan || !namespace?.isOpen()) return [];
      const emptied: string[] = [];
      for (const path of plan.overlays) {
        const own = join(worktree.path, path);
        if (!isEmpty(namespace.root + own) || blockerOf(worktree.path, toName(path))) continue;
        await removeFolder(own);
        emptied.push(path);
      }
      if (emptied.length === 0) return emptied;
      plan.overlays = plan.overlays.filter((path) => !emptied.includes(path));
      await writePlan(folder, plan);
      return emptied;
    });
  }

  close(): Promise<void> {
    return this.#queue(async () => {
      const { worktree, folder } = this.#options;
      const namespace = this.#namespace;
      this.#namespace = this.#open = undefined;
      await namespace?.close();
      for (const path of worktree && namespace && !this.#options.loans ? (this.#plan?.overlays ?? []) : []) {
        if (!worktree || blockerOf(worktree.path, toName(path))) continue;
        const upper = join(folder, layerName(join(worktree.path, path)), 'upper');
        linkPackages(lenderOf(this.#plan, path, worktree), worktree, path, upper);
      }
    });
  }

  /** What sends commands to the session's own files and dependencies, and not to the user's. */
  async #projectVariables(plan: ViewPlan | undefined, own: string): Promise<Environment> {
    const { worktree, env, userHome } = this.#options;
    if (!worktree || !plan) return {};
    const { view, dependencies } = plan;
    const moved = view ? {} : repointVariables(worktree, env, userHome);
    const poetry = view ? {} : await pointPoetry(worktree, { env, userHome }, own, !dependencies?.virtualEnvs?.length);
    const top = view ? worktree.repository : worktree.path;
    return { ...moved, ...poetry, ...(dependencies && variablesFor(dependencies, top, { ...env, ...moved })) };
  }

  #shared(name: string): string[] {
    const folders = [this.#plan?.dependencies?.caches ?? [], this.#options.sharedCaches ?? []].flat();
    return folders.map((folder) => join(folder, name)).filter((path) => existsSync(path));
  }

  get #cacheOptions(): CacheOptions {
    const { env, userHome, orcaHome, worktree, cwd, spared } = this.#options;
    return { env, userHome, spared: [...spared, orcaHome, worktree?.repository ?? cwd] };
  }

  async #mount(plan: ViewPlan | undefined, caches: string[]): Promise<Namespace | undefined> {
    const { folder, worktree } = this.#options;
    const overlay = (path: string, above: string[]): Mount => ({ kind: 'overlay', source: path, target: path, above });
    const overlays = caches.map((path) => overlay(path, this.#shared(layerName(path))));
    const [own, sharedOwn] = [join(folder, 'caches'), this.#shared(OWN_CACHES)];
    if (plan?.view && sharedOwn.length > 0) {
      mkdirSync(own, { recursive: true, mode: 0o700 });
      overlays.push(overlay(own, sharedOwn));
    }
    if (!worktree || !plan?.view) {
      // Caches are only a saving, and have private stand-ins.
      return overlays.length > 0 ? openNamespace(folder, overlays).catch(() => undefined) : undefined;
    }
    const failed = (why: string): OrcaError =>
      new OrcaError(`Cannot show the session's files at ${worktree.repository}: ${why}. \`orca doctor\` may say more.`);
    const mounts = [
      ...overlays,
      ...sshConfigMounts(join(folder, 'ssh')),
      ...(await projectMounts(worktree, plan, folder)),
    ];
    const namespace = await openNamespace(folder, mounts).catch((error: unknown) => {
      throw failed(messageOf(error));
    });
    // A command that ran on the user's files instead would give a false verdict, so this is checked and not assumed.
    const seen = statSync(namespace.root + worktree.repository, { throwIfNoEntry: false });
    const whole = plan.overlays.every((path) => namespace.mounted.has(join(worktree.path, path)));
    if (whole && seen?.ino === statSync(worktree.path).ino) {
      await dropRenamedCaches(namespace, worktree, plan, folder);
      return namespace;
    }
    await namespace.close();
    throw failed(namespace.errors || 'a folder is missing');
  }
}

/** An overlay cannot rename the user's folders, and Vite renames its cache. So the session makes one of its own. */
async function dropRenamedCaches(
  { root }: Namespace,
  worktree: Worktree,
  { overlays }: ViewPlan,
  folder: string,
): Promise<void> {
  for (const path of overlays.filter((each) => basename(each) === 'node_modules')) {
    const target = join(worktree.path, path);
    if (existsSync(join(folder, layerName(target), 'upper/.vite'))) continue;
    await rm(join(root + target, '.vite'), { recursive: true, force: true }).catch(() => undefined);
  }
}

function isEmpty(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return false;
  const folder = opendirSync(path, { bufferSize: 1 });
  try {
    return folder.readSync() === null;
  } finally {
    folder.closeSync();
  }
}

/** The session's folder covers the project last, since the rest are found beneath it. */
async function projectMounts(worktree: Worktree, plan: ViewPlan, folder: string): Promise<Mount[]> {
  const { repository, path } = worktree;
  const [borrowed, standIn] = [borrowedFolder(worktree), join(folder, 'borrowed')];
  const mounts: Mount[] = [];
  for (const name of readdirSync(borrowed).filter((each) => existsSync(join(borrowed, each)))) {
    mkdirSync(join(standIn, name), { recursive: true });
    mounts.push({ kind: 'read-only', source: realpathSync(join(borrowed, name)), target: join(standIn, name) });
  }
  mounts.push({ kind: 'bind', source: standIn, target: borrowed });
  for (const overlay of plan.overlays) {
    const target = join(path, overlay);
    // A link that the session left on the way would put the mount somewhere else.
    if (blockerOf(path, toName(`${overlay}/.`))) continue;
    mkdirSync(target, { recursive: true });
    mounts.push({ kind: 'overlay', source: join(lenderOf(plan, overlay, worktree), overlay), target });
  }
  return [...mounts, { kind: 'bind', source: path, target: repository }];
}
