import { realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { entriesIn, stampAt, statAt } from '@orca/base/files';
import { readUserFile } from '../config/file.ts';
import { orcaHome, userHome } from '../config/home.ts';
import { downFromRoot } from '../config/project.ts';
import { type Environment, isInside, messageOf, OrcaError } from '@orca/base';
import { mayHoldSecrets } from '../secrets/files.ts';

const MAX_FILE_BYTES = 256 << 10;
const MARKDOWN = /\.md$/i;
const MAX_FOLDERS = 1000;

interface Root {
  folder: string;
  /** Links may not lead out of this. The model can write there, and must not use Orca to read what is hidden. */
  within?: string;
}

/** A folder that may hold guidance. */
export interface GuidanceFolder {
  /** Its name in the prompt. Never a worktree's path, which would differ between sessions. */
  label: string;
  /** The first that has a file supplies it. */
  roots: Root[];
  /** Whether a rule or `sandbox.hidden` denies reading a file there. */
  denies?: (path: string) => boolean;
}

/** From the most general to the most particular. A worktree lacks what git does not track, so `source` fills that in. */
export function guidanceFolders(
  cwd: string,
  env: Environment,
  source: string,
  denies?: GuidanceFolder['denies'],
): GuidanceFolder[] {
  const folders = downFromRoot(cwd);
  const top = relative(cwd, folders[0] ?? cwd);
  const project = folders.map((folder) => {
    const label = relative(cwd, folder) || '.';
    const roots = [...new Set([cwd, source])].map((base) => ({ folder: join(base, label), within: join(base, top) }));
    return { label, roots, denies };
  });
  const own = Object.entries({ '~': userHome(env), $ORCA_HOME: orcaHome(env) })
    .filter(([, folder]) => !project.some(({ roots }) => roots.some((root) => root.folder === folder)))
    .map(([label, folder]) => ({ label, roots: [{ folder }] }));
  return [...own, ...project];
}

export interface GuidanceFile {
  path: string;
  text: string;
}

function isFolder(path: string): boolean {
  return statAt(path)?.isDirectory() ?? false;
}

interface Listing {
  stamp: string;
  /** None if the folder is missing or unreadable. */
  names: string[];
}

function listing(folder: string, earlier?: Listing): Listing {
  const now = stampAt(folder);
  if (now === earlier?.stamp) return earlier;
  return {
    stamp: now,
    names: now
      ? entriesIn(folder)
          .map(({ name }) => name)
          .sort()
      : [],
  };
}

/** Reads guidance, and remembers what it looked at, so that a change costs a few `stat`s to notice. */
export class Survey {
  readonly warnings: string[] = [];
  /** What has no effect and does no harm, which only `orca doctor` shows. */
  readonly notes: string[] = [];
  private readonly stamps = new Map<string, string>();
  private readonly listings = new Map<string, Listing>();

  get outdated(): boolean {
    for (const [folder, before] of this.listings) {
      // Saving any file in a folder changes its stamp, but not its names.
      const now = listing(folder, before);
      if (!isDeepStrictEqual(now.names, before.names)) return true;
      before.stamp = now.stamp;
    }
    return [...this.stamps].some(([path, before]) => stampAt(path) !== before);
  }

  /** The entries of a place's subfolder that are not hidden, sorted. */
  list({ roots }: GuidanceFolder, subfolder: string): string[] {
    const names = new Set(roots.flatMap(({ folder }) => this.entries(join(folder, subfolder))));
    return [...names].filter((name) => !name.startsWith('.')).sort();
  }

  /**
   * The Markdown files at any depth of a subfolder, by their paths in it. In a folder that has a file named `only`,
   * that one stands for all that the folder holds.
   */
  markdownFiles(place: GuidanceFolder, subfolder: string, only?: string): string[] {
    const [files, entered] = [[] as string[], new Set<string>()];
    const visit = (folder: string): void => {
      const names = this.list(place, join(subfolder, folder));
      const main = folder && names.find((name) => name.toLowerCase() === only?.toLowerCase());
      for (const name of main ? [main] : names) {
        const entry = join(folder, name);
        const { path = '', within = '/' } = this.find(place, join(subfolder, entry)) ?? {};
        if (!isFolder(path)) {
          if (MARKDOWN.test(name)) files.push(entry);
          else if (!stampAt(path)) this.warnings.push(`${path} is a link that leads nowhere.`);
          else if (!only) this.notes.push(`${path}, since it is not a .md file`);
          continue;
        }
        const real = realpathSync(path);
        if (!isInside(within, real)) this.warnings.push(`${path} links out of the project. It is left out.`);
        else if (!entered.has(real) && entered.add(real).size <= MAX_FOLDERS) visit(entry);
      }
    };
    for (const { folder } of place.roots) {
      if (isFolder(join(folder, subfolder))) entered.add(realpathSync(join(folder, subfolder)));
    }
    visit('');
    if (entered.size > MAX_FOLDERS)
      this.warnings.push(`${place.label}/${subfolder} has over ${MAX_FOLDERS} folders; the rest are left out.`);
    return files;
  }

  /** The entry at this path, with its name in any letter case. */
  find({ roots }: GuidanceFolder, wanted: string): { path: string; within?: string } | undefined {
    const [subfolder, name] = [dirname(wanted), basename(wanted)];
    const found = roots.flatMap(({ folder, within }) => {
      const entries = this.entries(join(folder, subfolder));
      const entry = entries.includes(name) ? name : entries.find((each) => each.toLowerCase() === name.toLowerCase());
      return entry ? [{ path: join(folder, subfolder, entry), within }] : [];
    });
    // A tracked link to an untracked file leads nowhere in a worktree.
    return found.find(({ path }) => this.exists(path)) ?? found[0];
  }

  /** The file that `find` gives. One that cannot be used becomes a warning. */
  read(place: GuidanceFolder, wanted: string): GuidanceFile | undefined {
    const file = this.find(place, wanted);
    if (!file) return undefined;
    const { path, within = '/' } = file;
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new OrcaError(`${path} is not a file.`);
      const real = realpathSync(path);
      if (!isInside(within, real)) throw new OrcaError(`${path} links out of the project.`);
      if (place.denies?.(path) || place.denies?.(real)) throw new OrcaError(`A rule denies reading ${path}.`);
      if (!MARKDOWN.test(real) && (mayHoldSecrets(basename(real)) || /\/\.git\//i.test(real)))
        throw new OrcaError(`${path} may hold secrets.`);
      const text = readUserFile(path, MAX_FILE_BYTES)?.trim() ?? '';
      if (text.includes('\0')) throw new OrcaError(`${path} is not text.`);
      return { path, text };
    } catch (error) {
      this.warnings.push(`${messageOf(error)} It is left out.`);
      return undefined;
    }
  }

  /** Adds to `found`, and notes any file that this one takes the place of. */
  replace<Entry extends { path?: string }>(found: Map<string, Entry>, name: string, entry: Entry): void {
    const earlier = found.get(name.toLowerCase())?.path;
    if (earlier && entry.path) this.notes.push(`${earlier}, since ${entry.path} is also named ${name}`);
    found.set(name.toLowerCase(), entry);
  }

  private entries(folder: string): string[] {
    const now = listing(folder, this.listings.get(folder));
    this.listings.set(folder, now);
    return now.names;
  }

  private exists(path: string): boolean {
    this.stamps.set(path, stampAt(path));
    return Boolean(this.stamps.get(path));
  }
}
