// What a run on one of the user's own commits built. Quick runs borrow it, so that a long build is made once.
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isInside } from '@orca/base';
import { readJson, writePrivate } from '@orca/base/files';
import { takeLock } from '@orca/base/lock';
import * as z from 'zod';
import { hashOf, type Project, sharedCachesOf } from '../project.ts';
import type { Room, RoomOptions } from '../room/room.ts';

/** What test runs leave that saves no time. A run that borrowed it would only stop being cold. */
const LITTER =
  /^(?:__pycache__|\.pytest_cache|\.hypothesis|\.nyc_output|coverage|htmlcov|test-results|logs?|te?mp|\.coverage.*|.*\.(?:log|xml|pid|pyc|db|sqlite3?))$/;

const outputSchema = z.object({
  folder: z.string(),
  paths: z.array(z.string()),
  builtAt: z.string(),
  builtFrom: z.string(),
  dependencies: z.string(),
});

export function outputsIn(store: string): string {
  return join(store, 'output');
}

/** One for each command, which the next of the user's commits replaces. */
export class BuildOutput {
  readonly #folder: string;

  /** `dependencies` stands for what the commit declares, since output that was built on others may not hold. */
  constructor(
    private readonly project: Project,
    command: string,
    private readonly dependencies: string,
  ) {
    const { store, subfolder, terms } = project;
    this.#folder = join(outputsIn(store), hashOf([command, subfolder, terms.view, terms.setup]));
  }

  /** Nothing replaces the output while `use` runs. It gets none if there is none that fits. */
  async borrow<Result>(use: (output: RoomOptions['output']) => Promise<Result>): Promise<Result> {
    const lock = await takeLock(`${this.#folder}.lock`, { shared: true });
    try {
      const output = lock && (await readJson(join(this.#folder, 'output.json'), outputSchema));
      return await use(output?.dependencies === this.dependencies && output.paths.length > 0 ? output : undefined);
    } finally {
      await lock?.close();
    }
  }

  /** The ignored paths that the room's commands made. `lent` are those that it started with. */
  static async madeIn(room: Room, lent: string[]): Promise<string[]> {
    const isLent = (path: string): boolean => lent.some((each) => isInside(each, path) || isInside(path, each));
    return (await room.leftovers())
      .filter(({ path, ignored }) => ignored && !isLent(path) && !LITTER.test(basename(path)))
      .map(({ path }) => path);
  }

  /** While another run has the last output, that stays, and only the tools' caches are kept. */
  async keep(room: Room, paths: string[], builtFrom: string): Promise<void> {
    const caches = sharedCachesOf(this.project.store);
    const lock = await takeLock(`${this.#folder}.lock`);
    if (!lock) return room.keepCaches(caches);
    try {
      const file = join(this.#folder, 'output.json');
      await rm(file, { force: true });
      const layer = await room.keep(paths, join(this.#folder, 'files'), caches);
      await writePrivate(file, JSON.stringify({ ...layer, builtFrom, dependencies: this.dependencies }));
    } finally {
      await lock.close();
    }
  }
}
