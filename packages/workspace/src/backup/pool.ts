// The copies of one folder's files, which all of its sessions share. Each is a loose git object, so that a session
// which needs one for undo only has to link it into its own store.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { parseJson } from '@orca/base';
import { readPlainFile, writePrivateSync } from '@orca/base/files';
import * as z from 'zod';
import { YOUNG_MS } from '../snapshots/layers.ts';
import { blobHeader, readVersion, stampOf, statIfThere, TICK_MS } from '../snapshots/version.ts';

/** Compressing a larger file takes several times as long as copying it. */
const MAX_COMPRESSED_BYTES = 8192;
/** A copy that no list names may be one that another session has only just made. */
const ORPHAN_MS = 10 * 60_000;

const copySchema = z.object({
  blob: z.string().regex(/^[\da-f]{40}$/),
  mode: z.union([z.number(), z.literal('symlink')]),
  size: z.number(),
  /** The file's, when it was copied. Absent if it could have changed again under the same stamp. */
  stamp: z.string().optional(),
});
const listSchema = z.object({
  takenAt: z.number(),
  copies: z.array(z.tuple([z.string(), copySchema])),
  uncopied: z.array(z.string()),
  guarded: z.array(z.string()),
});
export type Copy = z.output<typeof copySchema>;

/** What a backup held at one moment, and what it could not. */
export interface List {
  takenAt: number;
  copies: ReadonlyMap<string, Copy>;
  uncopied: readonly string[];
  /** Those of `uncopied` that were there before the turn. */
  guarded: readonly string[];
}

export class Pool {
  constructor(private readonly folder: string) {}

  pathOf(blob: string): string {
    return join(this.folder, 'copies', blob);
  }

  /** Undefined if there is no such file any more. */
  copy(path: Buffer): Copy | undefined {
    const [readAt, stats] = [Date.now(), statIfThere(path)];
    const found = readVersion(path);
    if (!stats || typeof found !== 'object') return undefined;
    const { version, bytes } = found;
    if (!existsSync(this.pathOf(version.blob))) {
      const options =
        bytes.length > MAX_COMPRESSED_BYTES
          ? { level: 0, chunkSize: Math.ceil(bytes.length * 1.01) + 64 }
          : { level: 1 };
      writePrivateSync(this.pathOf(version.blob), deflateSync(Buffer.concat([blobHeader(bytes), bytes]), options));
    }
    const tickMs = stats.ctimeMs % 1000 === 0 ? YOUNG_MS : 2 * TICK_MS;
    return { ...version, size: bytes.length, stamp: stats.ctimeMs < readAt - tickMs ? stampOf(stats) : undefined };
  }

  /** A list keeps its copies in the pool until it is replaced or dropped. */
  writeList(owner: string, list: List): void {
    writePrivateSync(this.#listPath(owner), JSON.stringify({ ...list, copies: [...list.copies] }));
  }

  readList(owner: string): List | undefined {
    const { data } = listSchema.safeParse(parseJson(readPlainFile(this.#listPath(owner))));
    return data && { ...data, copies: new Map(data.copies) };
  }

  dropList(owner: string): void {
    rmSync(this.#listPath(owner), { force: true });
  }

  /** Removes the copies that no list names: those in `superseded` at once, and any other once it is old. */
  prune(superseded: ReadonlySet<string>): void {
    const namesIn = (name: string): string[] =>
      existsSync(join(this.folder, name)) ? readdirSync(join(this.folder, name)) : [];
    const lists = namesIn('lists').flatMap((owner) => this.readList(owner) ?? []);
    const wanted = new Set(lists.flatMap(({ copies }) => [...copies.values()].map(({ blob }) => blob)));
    for (const blob of namesIn('copies').filter((name) => !wanted.has(name))) {
      const isOld = (statIfThere(this.pathOf(blob))?.mtimeMs ?? 0) < Date.now() - ORPHAN_MS;
      if (isOld || superseded.has(blob)) rmSync(this.pathOf(blob), { force: true });
    }
  }

  #listPath(owner: string): string {
    return join(this.folder, 'lists', owner);
  }
}
