// The installs that a project's rooms and sessions share: one folder for each, made once and then only read.
import { readdir, rename, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '@orca/base';
import { readJson, writePrivate } from '@orca/base/files';
import { takeLock, withLock } from '@orca/base/lock';
import { removeFolder } from '@orca/workspace/repository';
import { isLent, layerSchema } from '@orca/workspace/view';
import * as z from 'zod';
import type { Failure } from './steps.ts';

/** Written last, so an install that a crash cut short has none. */
const installSchema = z.object({
  layer: layerSchema,
  /** The registries that it could reach. */
  hosts: z.array(z.string()),
  /** For each project, a hash of its recipe's `layout` in the tree that was installed. */
  layouts: z.array(z.string()),
  /** The user's `install` command also built something, so each room runs it again. */
  builds: z.boolean(),
  /** Those of the layer's paths that git would take for a session's work. */
  unignored: z.array(z.string()),
});
export type Install = z.output<typeof installSchema>;

const failureSchema = z.object({
  at: z.number(),
  tree: z.string(),
  failure: z.object({ kind: z.literal('failed'), command: z.string(), output: z.string(), outside: z.boolean() }),
});

/** Besides those that are lent out. */
const KEPT_INSTALLS = 3;
/** Long enough for whoever was just given an install to have mounted or copied it. */
const GRACE_MS = 10 * 60_000;

function installsIn(store: string): string {
  return join(store, 'installs');
}

function recordOf(folder: string): string {
  return join(folder, 'install.json');
}

export class StoredInstall {
  readonly folder: string;
  readonly #record: string;

  constructor(
    private readonly store: string,
    id: string,
  ) {
    this.folder = join(installsIn(store), id);
    this.#record = recordOf(this.folder);
  }

  async read(): Promise<Install | undefined> {
    const install = await readJson(this.#record, installSchema);
    if (install) await utimes(this.#record, new Date(), new Date()).catch(ifMissing);
    return install;
  }

  /** Of all who ask at once, in any process, one runs `make`. The others get its install, or its failure. */
  async readOrMake(
    tree: string,
    { since, signal }: { since: number; signal?: AbortSignal },
    make: () => Promise<Install | Failure>,
  ): Promise<Install | Failure> {
    const failureFile = `${this.folder}.failure`;
    return withLock(`${this.folder}.lock`, { signal }, async () => {
      const [there, failed] = await Promise.all([this.read(), readJson(failureFile, failureSchema)]);
      if (there) return there;
      // Another tree with the same dependencies may not have the source that broke this one's build.
      if (failed && failed.at >= since && (failed.failure.outside || failed.tree === tree)) return failed.failure;
      await Promise.all([removeFolder(this.folder), pruneInstalls(this.store)]);
      const made = await make();
      if ('layer' in made) await writePrivate(this.#record, JSON.stringify(made));
      else
        await writePrivate(failureFile, JSON.stringify({ at: Date.now(), tree, failure: made })).catch(() => undefined);
      return made;
    });
  }
}

/**
 * Yields the installs that no room or session shows and nobody has asked for in `idleMs`, but for the latest `kept`.
 * Each is held until the next is asked for.
 */
export async function* idleInstalls(store: string, idleMs: number, kept = 0): AsyncGenerator<string> {
  const entries = (await readdir(installsIn(store), { withFileTypes: true }).catch(ifMissing)) ?? [];
  const installs = await Promise.all(
    entries
      .filter((entry) => entry.isDirectory())
      .map(async ({ name }) => {
        const folder = join(installsIn(store), name);
        return { folder, usedAt: (await stat(recordOf(folder)).catch(ifMissing))?.mtimeMs ?? 0 };
      }),
  );
  for (const { folder, usedAt } of installs.sort((a, b) => b.usedAt - a.usedAt).slice(kept)) {
    const isIdle = Date.now() - usedAt >= Math.max(idleMs, GRACE_MS) && !(await isLent(join(folder, 'files')));
    const lock = isIdle && (await takeLock(`${folder}.lock`));
    if (!lock) continue;
    // With its record set aside, an install whose removal is cut short is not taken for a whole one.
    const aside = `${recordOf(folder)}.aside`;
    await rename(recordOf(folder), aside).catch(ifMissing);
    try {
      yield folder;
    } finally {
      await rename(aside, recordOf(folder)).catch(ifMissing);
      await lock.close();
    }
  }
}

async function pruneInstalls(store: string): Promise<void> {
  for await (const folder of idleInstalls(store, 0, KEPT_INSTALLS)) await removeFolder(folder);
}
