import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { sha256, writePrivateSync } from '@orca/base/files';
import { commonFolder, findRepository } from '@orca/base/repository';
import * as z from 'zod';
import { codeOf, createQueue, type Environment } from '@orca/base';
import { git } from '../git/git.ts';
import { onDisk, toName, toText } from '../git/names.ts';
import { YOUNG_MS } from '../snapshots/layers.ts';
import { usesSha256 } from '../snapshots/repository.ts';
import { stampOf, statIfThere } from '../snapshots/version.ts';
import { LFS_OBJECTS, lfsObjectsOnlyIn, linkLfsObject } from './large-files.ts';
import { ObjectCopy } from './objects.ts';
import { commitAt, type GitFiles, refsIn, TABLE_REFS } from './refs.ts';
import { readTables, TABLES } from './reftable.ts';
import { parseStaged, type Staged } from './staged.ts';

const KEPT = [
  'HEAD',
  'config',
  'packed-refs',
  'shallow',
  'refs',
  'logs',
  'reftable',
  'worktrees',
  'objects/info/alternates',
  'info/exclude',
];
const PASSING = /\.lock$|^(?:logs\/)?refs\/(?:bisect|rewritten)$|^worktrees\/[^/]+\/(?!(?:HEAD|gitdir|commondir)$)/;
const MAX_KEPT_BYTES = 64 * 2 ** 20;

const markSchema = z.object({
  files: z.array(z.tuple([z.string(), z.string()])),
  absent: z.string(),
  staged: z.string().optional(),
  checkout: z.string().optional(),
});

/** A git folder at one moment. Text is Latin-1, as in names.ts. */
export interface Mark extends GitFiles {
  /** Objects that the vault had and the repository did not. */
  absent: string[];
  /** The folder of the index that was looked at: empty, or `worktrees/NAME/`. */
  checkout: string;
  /** Undefined if the index could not be read. */
  staged: Staged | undefined;
}

const vaults = new Map<string, WeakRef<Vault>>();

/**
 * Keeps one git folder's history where commands cannot reach it. All sessions of a project share it, and it only
 * grows. It is a bare repository itself, so git never has to read the config of the one that it protects.
 */
export class Vault {
  readonly objects: ObjectCopy;
  /** Tells this vault from one that was made in its place after it had been removed. */
  #birth: string | undefined;
  #lastMark: string | undefined;
  readonly #queue = createQueue();
  readonly #files = new Map<string, { stamp: string; hash: string }>();
  #staged: { stamp: string; hash: string | undefined } | undefined;
  #tables: { stamp: string; files: [string, string][] } | undefined;

  private constructor(
    readonly folder: string,
    readonly gitDir: string,
  ) {
    this.objects = new ObjectCopy(join(gitDir, 'objects'), join(folder, 'objects'));
  }

  static of(root: string, gitDir: string): Vault {
    const folder = join(root, sha256(gitDir, 16));
    const vault = vaults.get(folder)?.deref() ?? new Vault(folder, gitDir);
    vaults.set(folder, new WeakRef(vault));
    return vault;
  }

  /** The vault that made this mark, even if its repository is gone. */
  static holding(root: string, mark: string): Vault {
    return Vault.of(root, readFileSync(join(root, basename(mark.split('-')[0] ?? ''), 'source'), 'utf8'));
  }

  /** Keeps all that the repository has now. Equal states get equal marks. */
  mark(env: Environment, checkout = ''): Promise<string> {
    return this.#queue(async () => {
      this.#open();
      // Refs and the index come first, so that every object that they name is there to be copied.
      const files = KEPT.flatMap((name) => this.#keepFiles(name));
      files.push(...(await this.#keepTables(files, checkout, env)));
      const staged = await this.#keepStaged(files, checkout, env);
      const absent = this.#save((await this.objects.update()).join('\n'));
      const mark = `${basename(this.folder)}-${this.#save(JSON.stringify({ files, absent, staged, checkout }))}`;
      if (mark !== this.#lastMark) await this.#keepLfsObjects();
      return (this.#lastMark = mark);
    });
  }

  /** False if a pack is too large to copy, and on another disk, so that it cannot be linked either. */
  canKeepPacks(): boolean {
    return statSync(dirname(this.folder)).dev === statSync(this.gitDir).dev || this.objects.packsAreSmall();
  }

  /** An object folder for snapshots to borrow from. Undefined if its hashes are of another kind. */
  lend(): Promise<string | undefined> {
    return this.#queue(async () => {
      this.#open();
      if (readFileSync(join(this.folder, 'config'), 'utf8').includes('sha256')) return undefined;
      await this.objects.update();
      return realpath(join(this.folder, 'objects'));
    });
  }

  checkoutIn(mark: string): string {
    return markSchema.parse(JSON.parse(this.#load(mark.split('-')[1]))).checkout ?? '';
  }

  read(mark: string): Mark {
    const { files, absent, staged, checkout = '' } = markSchema.parse(JSON.parse(this.#load(mark.split('-')[1])));
    return {
      ...this.#filesOf(files),
      absent: this.#load(absent).split('\n').filter(Boolean),
      checkout,
      staged: staged === undefined ? undefined : parseStaged(this.#load(staged)),
    };
  }

  /** Runs git on the objects of the vault, or with `live`, on those of the repository. Undefined if it fails. */
  async ask(
    args: string[],
    env: Environment,
    {
      live = false,
      input = '',
      index = join(this.folder, 'index'),
      gitDir = this.folder,
    }: { live?: boolean; input?: string | Buffer; index?: string; gitDir?: string } = {},
  ): Promise<string | undefined> {
    const [theirs, ours] = [join(this.gitDir, 'objects'), join(this.folder, 'objects')];
    const variables = {
      GIT_DIR: gitDir,
      GIT_INDEX_FILE: index,
      GIT_OBJECT_DIRECTORY: live ? theirs : ours,
      // For a pack that was too large to keep.
      ...(!live && { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(theirs) }),
      GIT_SHALLOW_FILE: join(this.gitDir, 'shallow'),
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
    };
    // The repository could not read a split index whose other half git had written in the vault.
    const argv = ['-c', 'core.splitIndex=false', ...args];
    const result = await git(argv, { cwd: this.folder, env, input, variables, timeoutMs: 60_000 }).catch(() => {});
    return result?.stdout.toString('latin1');
  }

  async #keepTables(files: [string, string][], checkout: string, env: Environment): Promise<[string, string][]> {
    if (!files.some(([name]) => name === TABLES)) return [];
    // A linked worktree's HEAD is in tables of its own.
    const own = statIfThere(onDisk(this.gitDir, checkout + TABLES));
    const stamp = `${checkout} ${files.join()} ${own && stampOf(own)}`;
    if (this.#tables?.stamp !== stamp) {
      const texts = (await readTables(this, checkout, env)) ?? [];
      this.#tables = { stamp, files: texts.map(([name, text]) => [name, this.#save(text)]) };
    }
    return this.#tables.files;
  }

  #load(hash = ''): string {
    return readFileSync(join(this.folder, 'kept', basename(hash)), 'latin1');
  }

  #filesOf(files: [name: string, hash: string][]): GitFiles {
    const hashes = new Map(files);
    return { names: [...hashes.keys()], text: (name) => (hashes.has(name) ? this.#load(hashes.get(name)) : '') };
  }

  /** Only how the index differs from HEAD is kept, since git rewrites all of it whenever it refreshes a timestamp. */
  async #keepStaged(files: [string, string][], checkout: string, env: Environment): Promise<string | undefined> {
    const index = join(this.gitDir, toText(checkout), 'index');
    const stats = statIfThere(index);
    // A git that cannot read the tables cannot say where HEAD is.
    if (files.some(([name]) => name === TABLES) && !files.some(([name]) => name === TABLE_REFS)) return undefined;
    if (!stats?.isFile()) return this.#save('');
    const stamp = `${stampOf(stats)} ${files.filter(([name]) => /HEAD$|^refs\/heads|^packed-refs|^reftable/.test(name)).join()}`;
    if (this.#staged?.stamp === stamp) return this.#staged.hash;
    const head = commitAt(refsIn(this.#filesOf(files)), `${checkout}HEAD`);
    const tree = head ?? (await this.ask(['hash-object', '-t', 'tree', '--stdin'], env))?.trim() ?? '';
    const raw = await this.ask(['diff-index', '--cached', '--ita-invisible-in-index', '-z', tree], env, {
      live: true,
      index,
    });
    this.#staged = { stamp, hash: raw === undefined ? undefined : this.#save(raw) };
    return this.#staged.hash;
  }

  async #keepLfsObjects(): Promise<void> {
    if (statIfThere(join(this.gitDir, LFS_OBJECTS))?.dev !== statSync(this.folder).dev) return;
    // Another process may be linking the same one.
    for (const name of await lfsObjectsOnlyIn(this.gitDir, this.folder))
      await linkLfsObject(this.gitDir, this.folder, name).catch(() => {});
  }

  #open(): void {
    const source = join(this.folder, 'source');
    if (!existsSync(source)) this.#create();
    const birth = stampOf(statSync(source));
    if (birth === this.#birth) return;
    this.#birth = birth;
    this.#files.clear();
    this.#staged = this.#tables = this.#lastMark = undefined;
    this.objects.forget();
  }

  #create(): void {
    for (const name of ['objects', 'refs']) mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 });
    const format = usesSha256(this.gitDir) ? '1\n[extensions]\nobjectFormat = sha256' : '0';
    writePrivateSync(join(this.folder, 'config'), `[core]\nbare = true\nrepositoryFormatVersion = ${format}\n`);
    writePrivateSync(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n');
    writePrivateSync(join(this.folder, 'source'), this.gitDir);
  }

  #keepFiles(name: string): [name: string, hash: string][] {
    const path = onDisk(this.gitDir, name);
    try {
      const stats = PASSING.test(name) ? undefined : statIfThere(path);
      if (stats?.isDirectory())
        return readdirSync(path, 'latin1')
          .sort()
          .flatMap((entry) => this.#keepFiles(`${name}/${entry}`));
      if (!stats?.isFile() || stats.size > MAX_KEPT_BYTES) return [];
      const [known, stamp] = [this.#files.get(name), stampOf(stats)];
      const hash = known?.stamp === stamp ? known.hash : this.#save(readFileSync(path));
      if (stats.ctimeMs < Date.now() - YOUNG_MS) this.#files.set(name, { stamp, hash });
      return [[name, hash]];
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'EACCES') return [];
      throw error;
    }
  }

  #save(content: string | Buffer): string {
    const bytes = typeof content === 'string' ? Buffer.from(content, 'latin1') : content;
    const path = join(this.folder, 'kept', sha256(bytes, 16));
    if (!existsSync(path)) writePrivateSync(path, bytes);
    return basename(path);
  }
}

/** The vault of the repository that holds `cwd`, then those of its submodules. `root` is the folder of all vaults. */
export async function vaultsFor(root: string, cwd: string): Promise<Vault[]> {
  const repository = findRepository(cwd);
  const common = repository && (await realpath(commonFolder(repository.gitDir)).catch(() => undefined));
  return common ? gitFolders(common, true).map((gitDir) => Vault.of(root, gitDir)) : [];
}

/** Where in the shared git folder the checkout that holds `cwd` has its index. */
export function checkoutOf(cwd: string): string {
  const gitDir = findRepository(cwd)?.gitDir;
  const folder = gitDir ? relative(commonFolder(gitDir), gitDir) : '';
  return /^worktrees\/[^/]+$/.test(folder) ? `${toName(folder)}/` : '';
}

function gitFolders(folder: string, isTop = false): string[] {
  if (!statIfThere(folder)?.isDirectory()) return [];
  if (statIfThere(join(folder, 'HEAD'))?.isFile()) return [folder, ...gitFolders(join(folder, 'modules'))];
  return isTop ? [] : readdirSync(folder).flatMap((name) => gitFolders(join(folder, name)));
}
