// The checkouts that rooms are made in. Each serves one room at a time, and is kept for the next.
import { type FileHandle, mkdir, realpath, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { readJson, writePrivate } from '@orca/base/files';
import { takeLock } from '@orca/base/lock';
import { parseDiffRows } from '@orca/workspace/git';
import { type Git, removeFolder, ReusableCheckout } from '@orca/workspace/repository';
import * as z from 'zod';
import type { Project } from '../project.ts';

/** Past this many files with a time of Orca's choosing, reading them once is cheaper than git writing them each time. */
const MAX_REDATED = 200;
const LONG_AGO = new Date('2001-01-01');

/** Written only once a checkout has been cleared, so one that a crash left has none. */
const stateSchema = z.object({
  commit: z.string(),
  /** The files that may be newer than some build output. Null: all of them. */
  recent: z.array(z.string()).nullable(),
});

/** Undefined if git has since collected `from`. */
async function changesBetween(git: Git, from: string, to: string): Promise<Map<string, string> | undefined> {
  if (from === to) return new Map();
  const listing = await git(['diff-tree', '-r', '-z', '--name-status', from, to]).catch(() => undefined);
  return listing === undefined ? undefined : new Map(parseDiffRows(listing));
}

export class PooledCheckout {
  #recent: Set<string> | null = null;
  #untracked?: Promise<string[]>;

  private constructor(
    private readonly project: Project,
    private readonly folder: string,
    private readonly commit: string,
    readonly files: ReusableCheckout,
    private readonly lock: FileHandle,
  ) {}

  /** The first that is free, with the files of `commit` and no others. */
  static async take(project: Project, commit: string): Promise<PooledCheckout> {
    for (let number = 0; ; number++) {
      const lock = await takeLock(join(project.store, 'rooms', `${number}.lock`));
      if (!lock) continue;
      const folder = join(await realpath(project.store), 'rooms', String(number));
      return PooledCheckout.#fill(project, folder, commit, lock).catch(async (error: unknown) => {
        await removeFolder(folder).finally(() => lock.close());
        throw error;
      });
    }
  }

  static async #fill(project: Project, folder: string, commit: string, lock: FileHandle): Promise<PooledCheckout> {
    const { repository } = project;
    const stateFile = join(folder, 'state.json');
    const state = await readJson(stateFile, stateSchema);
    await rm(stateFile, { force: true });
    const changes = state && (await changesBetween(repository.git, state.commit, commit));
    // Attributes decide how every other file is written out.
    const reusable = changes && ![...changes.keys()].some((name) => basename(name) === '.gitattributes');
    if (!reusable) await removeFolder(folder);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    // Docker Compose and others name things after the project's folder.
    const path = join(folder, 'files', basename(repository.folder));
    const files = await ReusableCheckout.open(path, join(folder, 'index'), repository);
    try {
      await files.reset(commit);
    } catch (error) {
      if (reusable) return PooledCheckout.#fill(project, folder, commit, lock);
      throw error;
    }
    const checkout = new PooledCheckout(project, folder, commit, files, lock);
    if (reusable && state.recent) checkout.#recent = new Set([...state.recent, ...changes.keys()]);
    return checkout;
  }

  get path(): string {
    return this.files.path;
  }

  /** For all else that one room needs. It is removed when the checkout is given back. */
  get scratch(): string {
    return join(this.folder, 'run');
  }

  /**
   * Build tools redo what is older than its sources. This makes the files that differ from `builtFrom` newer than its
   * output, and the rest older. False if one was deleted or renamed, since its output would stand in for it.
   */
  async dateFrom(builtFrom: string): Promise<boolean> {
    const changes = await changesBetween(this.project.repository.git, builtFrom, this.commit);
    if (!changes || [...changes.values()].includes('D')) return false;
    const recent = this.#recent ?? new Set(await this.files.tracked());
    this.files.touch(recent, LONG_AGO);
    this.files.touch(changes.keys(), new Date());
    if (recent.size > MAX_REDATED) await this.files.refresh();
    this.#recent = new Set([...(recent.size > MAX_REDATED ? [] : recent), ...changes.keys()]);
    return true;
  }

  async dateNow(): Promise<void> {
    this.files.touch(await this.files.tracked(), new Date());
    await this.files.refresh();
    this.#recent = null;
  }

  /** Call it only once no command runs. */
  untracked(): Promise<string[]> {
    return (this.#untracked ??= this.files.untracked());
  }

  /** One that cannot be cleared gets no state, and so is made anew the next time. */
  async giveBack(): Promise<void> {
    const { folder, commit } = this;
    try {
      await Promise.all([
        removeFolder(this.scratch),
        this.untracked().then((names) => this.files.clear(commit, names)),
      ]);
      await writePrivate(
        join(folder, 'state.json'),
        JSON.stringify({ commit, recent: this.#recent && [...this.#recent] }),
      );
    } catch {
      await removeFolder(folder).catch(() => undefined);
    } finally {
      await this.lock.close();
    }
  }
}
