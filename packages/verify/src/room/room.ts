// A clean room: one commit's files, what it is lent, and a sandbox with its own /tmp, processes and ports.
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Environment } from '@orca/base';
import { type Boundary, type Confinement, findBoundary, type NetworkPolicy, Shell } from '@orca/tools';
import { toText } from '@orca/workspace/git';
import { removeFolder, type Worktree } from '@orca/workspace/repository';
import { type Ignored, type Layer, loansOf, View } from '@orca/workspace/view';
import { type Project, sharedCachesOf } from '../project.ts';
import { PooledCheckout } from './pooled-checkout.ts';

export interface RoomOptions {
  commit: string;
  /** Ignored files of the user's checkout. */
  usersFiles?: Ignored[];
  /** Some of those may be build output. */
  hasUsersOutput?: boolean;
  dependencies?: Layer;
  /** What a build of the commit `builtFrom` left. */
  output?: Layer & { builtFrom: string };
  /** Runs commands at the room's own path and not the project's, so that a container engine can mount it. */
  atRealPath?: boolean;
  variables?: Environment;
  /** Default: the project's. */
  network?: NetworkPolicy;
  signal?: AbortSignal;
}

/** Where a command is run and its reports are read. */
export interface Place {
  shell: Shell;
  env: Environment;
  /** Commands may write here. */
  scratch: string;
  /** The working folder, as Orca's own process can read it. */
  readableFolder(): Promise<string>;
  /** Removes mounted folders that a command emptied and then failed to remove, and says whether there were any. */
  removeEmptiedMounts(): Promise<boolean>;
}

export function isExposed(confinement: Confinement): boolean {
  return confinement === 'network' || confinement === 'none';
}

/** Whatever `use` leaves in the room is thrown away, unless it calls `keep`. */
export async function withRoom<Result>(
  project: Project,
  options: RoomOptions,
  use: (room: Room) => Promise<Result>,
): Promise<Result> {
  const checkout = await PooledCheckout.take(project, options.commit);
  try {
    const room = await Room.open(project, checkout, options);
    return await use(room).finally(() => room.close());
  } finally {
    await checkout.giveBack();
  }
}

export class Room implements Place {
  readonly shell: Shell;
  readonly scratch: string;
  #boundary?: Promise<Boundary>;

  private constructor(
    private readonly project: Project,
    private readonly checkout: PooledCheckout,
    private readonly view: View,
    readonly env: Environment,
    /** The top of the project, as commands see it. */
    readonly seenAt: string,
    /** Whether it was given build output. */
    readonly isWarm: boolean,
    network: NetworkPolicy,
  ) {
    this.scratch = join(checkout.scratch, 'scratch');
    this.shell = this.createShell({ network });
  }

  static async open(project: Project, checkout: PooledCheckout, options: RoomOptions): Promise<Room> {
    const { repository, subfolder, store, terms, orcaHome, userHome } = project;
    const { commit, usersFiles = [], dependencies, atRealPath, variables, network, signal } = options;
    const { path } = checkout;
    const source = join(repository.folder, subfolder);
    const worktree: Worktree = { repository: repository.folder, source, path, branch: '', base: commit };
    // Cargo would otherwise build on whatever the user has left in a target folder outside the project.
    const env = { ...project.env, CARGO_TARGET_DIR: undefined, ...variables };
    const folder = join(checkout.scratch, 'view');
    const cwd = join(path, subfolder);
    await mkdir(cwd, { recursive: true });

    const viewOptions = { folder, cwd, worktree, env, orcaHome, userHome, view: terms.view, spared: terms.writable };
    const hasView = await View.isPossible(viewOptions);
    const seenAt = hasView && !atRealPath ? repository.folder : path;
    // An overlay cannot be repointed, and output that names another room would test that room's files.
    const output = !hasView || options.output?.builtAt === seenAt ? options.output : undefined;
    // Nobody knows what the user's own output was built from, so every source must be newer.
    if (options.hasUsersOutput) await checkout.dateNow();
    const isWarm = !options.hasUsersOutput && output !== undefined && (await checkout.dateFrom(output.builtFrom));
    const view = new View({
      ...viewOptions,
      copy: [],
      dependencies,
      loans: [...usersFiles, ...loansOf(isWarm ? output : undefined)],
      sharedCaches: [sharedCachesOf(store)],
    });
    await view.plan(signal);
    await mkdir(join(checkout.scratch, 'scratch'), { recursive: true, mode: 0o700 });
    return new Room(project, checkout, view, env, seenAt, isWarm, network ?? project.network);
  }

  /** The top of the project, as the host names it. */
  get folder(): string {
    return this.checkout.path;
  }

  /** One more, for commands that may reach other hosts. The caller closes it. */
  createShell({ network }: { network: NetworkPolicy }): Shell {
    return new Shell({
      cwd: this.#cwd,
      env: this.env,
      scratch: this.scratch,
      network: { ...network, denies: this.project.network.denies },
      masks: this.project.masks,
      boundary: () => (this.#boundary ??= this.#findBoundary()),
      locate: async () => ({ ...(await this.view.open()), cwd: join(this.seenAt, this.project.subfolder) }),
    });
  }

  get #cwd(): string {
    return join(this.checkout.path, this.project.subfolder);
  }

  async readableFolder(): Promise<string> {
    return (await this.view.open()).root + this.#cwd;
  }

  async removeEmptiedMounts(): Promise<boolean> {
    return (await this.view.removeEmptied()).length > 0;
  }

  /** Ends the room's commands, and lists the outermost paths that the commit lacks, lent ones included. */
  async leftovers(): Promise<{ path: string; ignored: boolean }[]> {
    await this.close();
    const names = await this.checkout.untracked();
    const ignored = new Set(await this.checkout.files.ignored(names));
    return names.map((name) => ({ path: toText(name).replace(/\/$/, ''), ignored: ignored.has(name) }));
  }

  /** Moves `paths` into `folder`, and what the tools' caches gained into `caches`. It ends the room's commands. */
  async keep(paths: string[], folder: string, caches?: string): Promise<Layer> {
    await this.close();
    await removeFolder(folder);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const path of paths) {
      await mkdir(dirname(join(folder, path)), { recursive: true, mode: 0o700 });
      await rename(join(this.checkout.path, path), join(folder, path));
    }
    if (caches) await this.keepCaches(caches);
    return { folder, paths, builtAt: this.seenAt, caches };
  }

  async keepCaches(folder: string): Promise<void> {
    await this.close();
    await this.view.keepCaches(folder);
  }

  async close(): Promise<void> {
    await this.shell.close().finally(() => this.view.close());
  }

  async #findBoundary(): Promise<Boundary> {
    const { orcaHome, terms, subfolder } = this.project;
    const boundary = await findBoundary({
      cwd: this.#cwd,
      env: this.env,
      scratch: this.scratch,
      orcaHome,
      hiddenVariables: terms.hiddenVariables,
      extraHidden: terms.hidden,
      // Nothing in a room is kept, so a command in a subfolder may build at the top too.
      extraWritable: [...terms.writable, ...(subfolder ? [this.checkout.path] : [])],
      own: await this.view.describeCopy(),
    });
    // Only what exists can be mounted. One that cannot be made stays read-only, which a command then reports.
    for (const path of boundary.writable.filter((each) => !existsSync(each)))
      await mkdir(path, { recursive: true, mode: 0o700 }).catch(() => undefined);
    return boundary;
  }
}
