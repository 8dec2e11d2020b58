import type { Stats } from 'node:fs';
import { posix } from 'node:path';
import { onDisk, parentsOf } from '../git/names.ts';
import { stampOf, statIfThere } from '../snapshots/version.ts';
import { TreeWatch } from '../snapshots/watch.ts';
import type { Inventory } from './inventory.ts';

/** This many files are looked at sooner than their folders are watched. */
const MAX_POLLED = 64;

/** Tells when a large inventory still holds, so that a step need not look at each of its files. */
export class InventoryWatch {
  #tree?: TreeWatch;
  #names = new Set<string>();
  #folders = new Set<string>();
  /** The files that changed last. A database may write through memory, which raises no event. */
  #polled: [string, Stats][] = [];
  #quiet = false;
  #watchable = process.platform === 'linux';

  constructor(private readonly workspace: string) {}

  /** After false, take the inventory again and `follow` it. */
  async isQuiet(): Promise<boolean> {
    if (this.#tree && !(await this.#tree.catchUp())) await this.close();
    const quiet = this.#quiet;
    this.#quiet = !!this.#tree;
    const stampAt = (name: string): string | undefined => {
      const stats = statIfThere(onDisk(this.workspace, name));
      return stats && stampOf(stats);
    };
    return quiet && this.#polled.every(([name, stats]) => stampAt(name) === stampOf(stats));
  }

  async follow({ files, folders, uncopied }: Inventory): Promise<void> {
    const names = [...files.keys(), ...folders, ...uncopied];
    if (!this.#watchable || names.length <= MAX_POLLED) return this.close();
    // What happened to a name before it was followed may have gone unheard.
    if (names.some((name) => !this.#names.has(name))) this.#quiet = false;
    [this.#names, this.#folders] = [new Set(names), new Set(folders)];
    this.#polled = [...files].sort(([, a], [, b]) => b.ctimeMs - a.ctimeMs).slice(0, MAX_POLLED);
    const wanted = new Set([...folders, ...names.flatMap(parentsOf)]);
    if ([...wanted].every((folder) => this.#tree?.folders.has(folder)) && this.#tree) return;
    await this.close();
    const tree = new TreeWatch(this.workspace, (name, moved) => {
      // A folder that is made again under its name has no watch.
      const wasWatched = moved && tree.folders.delete(name);
      if (wasWatched || this.#names.has(name) || this.#folders.has(posix.dirname(name))) this.#quiet = false;
    });
    this.#tree = tree;
    this.#watchable = (await tree.cover((folder) => !wanted.has(folder))) !== undefined;
    if (!this.#watchable) await this.close();
  }

  async close(): Promise<void> {
    const tree = this.#tree;
    [this.#tree, this.#quiet] = [undefined, false];
    await tree?.close();
  }
}
