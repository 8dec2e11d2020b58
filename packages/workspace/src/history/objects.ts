// A repository's objects, and the copy of them that is kept. Names are relative to the object folder.
import { createHash } from 'node:crypto';
import { constants, readdirSync } from 'node:fs';
import { copyFile, link, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inflateSync } from 'node:zlib';
import { codeOf, ifMissing } from '@orca/base';
import { draftBeside, replaceFile } from '@orca/base/files';
import { batches } from '../git/names.ts';
import { YOUNG_MS } from '../snapshots/layers.ts';
import { stampOf, statIfThere } from '../snapshots/version.ts';

const FOLDERS = [...Array.from({ length: 256 }, (_, at) => at.toString(16).padStart(2, '0')), 'pack'];
const OBJECT = /^(?:[\da-f]{38}|[\da-f]{62}|pack-[\da-f]+\.(?:pack|idx|promisor))$/;
/** For a pack that cannot be linked, as on another disk. The sandbox still keeps a larger one from harm. */
const MAX_COPIED_PACK_BYTES = 256 * 2 ** 20;
const MAX_CHECKED_BYTES = 16 * 2 ** 20;

export function isPack(name: string): boolean {
  return name.startsWith('pack/');
}

function list(objects: string, folder: string): string[] {
  const path = join(objects, folder);
  if (!statIfThere(path)?.isDirectory()) return [];
  return readdirSync(path).flatMap((name) => (OBJECT.test(name) ? `${folder}/${name}` : []));
}

export class ObjectCopy {
  readonly #folders = new Map<string, { stamp: string | undefined; absent: string[] }>();

  constructor(
    private readonly source: string,
    private readonly copy: string,
  ) {}

  /** Copies what is new, and returns what only the copy has. A folder that has not changed is not read. */
  async update(): Promise<string[]> {
    const settled = Date.now() - YOUNG_MS;
    for (const folder of FOLDERS) {
      const stats = statIfThere(`${this.source}/${folder}`);
      const stamp = stats ? stampOf(stats) : 'none';
      if (this.#folders.get(folder)?.stamp === stamp) continue;
      const [theirs, ours] = [new Set(list(this.source, folder)), new Set(list(this.copy, folder))];
      const fresh = [...theirs].filter((name) => !ours.has(name));
      for (const batch of batches(fresh, 16)) await Promise.all(batch.map((name) => this.#keep(name).catch(ifMissing)));
      const absent = [...ours].filter((name) => !theirs.has(name));
      this.#folders.set(folder, { stamp: stats && stats.ctimeMs > settled ? undefined : stamp, absent });
    }
    return FOLDERS.flatMap((folder) => this.#folders.get(folder)?.absent ?? []).sort();
  }

  /** Loose objects that were overwritten. That changes no folder, so every one has to be looked at. */
  async damaged(): Promise<string[]> {
    const names: string[] = [];
    for (const name of FOLDERS.slice(0, -1).flatMap((folder) => list(this.copy, folder))) {
      const [theirs, ours] = [statIfThere(join(this.source, name)), statIfThere(join(this.copy, name))];
      if (!theirs || !ours || (theirs.size === ours.size && theirs.ctimeMs < ours.mtimeMs - YOUNG_MS)) continue;
      if (!theirs.isFile() || !(await isSound(join(this.source, name), name))) names.push(name);
    }
    return names;
  }

  packsAreSmall(): boolean {
    return list(this.source, 'pack').every(
      (name) => (statIfThere(join(this.source, name))?.size ?? 0) <= MAX_COPIED_PACK_BYTES,
    );
  }

  forget(): void {
    this.#folders.clear();
  }

  putBack(name: string): Promise<void> {
    return copyWhole(join(this.copy, name), join(this.source, name));
  }

  async #keep(name: string): Promise<void> {
    const [from, to] = [join(this.source, name), join(this.copy, name)];
    const stats = statIfThere(from);
    if (!stats?.isFile()) return;
    // A link would share a loose object's fate when it is overwritten. A pack is read-only to commands.
    if (!isPack(name)) return copyWhole(from, to, (draft) => isSound(draft, name));
    await mkdir(dirname(to), { recursive: true, mode: 0o700 });
    await link(from, to).catch(async (error: unknown) => {
      const pack = statIfThere(from.replace(/\.\w+$/, '.pack'));
      if (codeOf(error) !== 'EEXIST' && pack && pack.size <= MAX_COPIED_PACK_BYTES) await copyWhole(from, to);
    });
  }
}

/** Whether a loose object holds what its name says. Snapshots rely on the copy, so nothing else may enter it. */
async function isSound(path: string, name: string): Promise<boolean> {
  const id = name.replace('/', '');
  const bytes = await readFile(path).catch(() => Buffer.alloc(0));
  try {
    const content = inflateSync(bytes, { maxOutputLength: MAX_CHECKED_BYTES });
    const hash = createHash(id.length === 40 ? 'sha1' : 'sha256');
    return hash.update(content).digest('hex') === id;
  } catch (error) {
    return codeOf(error) === 'ERR_BUFFER_TOO_LARGE';
  }
}

async function copyWhole(from: string, to: string, accept?: (draft: string) => Promise<boolean>): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  await replaceFile(to, draftBeside(to), (draft) =>
    copyFile(from, draft, constants.COPYFILE_FICLONE).then(() => accept?.(draft)),
  );
}
