import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readUserFile, stamp } from '../config/file.ts';
import { orcaHome, userHome } from '../config/home.ts';
import { downFromRoot } from '../config/project.ts';
import { type Environment, messageOf, OrcaError } from '@orca/base';

const MAX_FILE_BYTES = 256 << 10;
const MARKDOWN = /\.md$/i;
export const CLAUDE_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];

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
  /** Whether a rule denies reading a file there. */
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

interface Listing {
  stamp: string;
  /** None if the folder is missing or unreadable. */
  names: string[];
}

function listing(folder: string, earlier?: Listing): Listing {
  const now = stamp(folder);
  if (now === earlier?.stamp) return earlier;
  try {
    return { stamp: now, names: now ? readdirSync(folder).sort() : [] };
  } catch {
    return { stamp: now, names: [] };
  }
}

/** Reads guidance, and remembers what it looked at, so that a change costs a few `stat`s to notice. */
export class Survey {
  readonly warnings: string[] = [];
  private readonly stamps = new Map<string, string>();
  private readonly listings = new Map<string, Listing>();

  get outdated(): boolean {
    for (const [folder, before] of this.listings) {
      // Saving any file in a folder changes its stamp, but not its names.
      const now = listing(folder, before);
      if (!isDeepStrictEqual(now.names, before.names)) return true;
      before.stamp = now.stamp;
    }
    return [...this.stamps].some(([path, before]) => stamp(path) !== before);
  }

  /** The entries of a place's subfolder that are not hidden, sorted. */
  list({ roots }: GuidanceFolder, subfolder: string): string[] {
    const names = new Set(roots.flatMap(({ folder }) => this.entries(join(folder, subfolder))));
    return [...names].filter((name) => !name.startsWith('.')).sort();
  }

  /** The Markdown files in a subfolder and one level below it, by their paths in it. */
  markdownFiles(place: GuidanceFolder, subfolder: string): string[] {
    const below = (entry: string): string[] =>
      this.list(place, join(subfolder, entry)).map((name) => join(entry, name));
    return this.list(place, subfolder)
      .flatMap((entry) => (MARKDOWN.test(entry) ? entry : below(entry)))
      .filter((path) => MARKDOWN.test(path));
  }

  /** A folder's instructions: its AGENTS.md, or else what it has for Claude Code. */
  instructions(place: GuidanceFolder, folder: string): { name: string; path: string; text: string }[] {
    const read = (name: string): { name: string; path: string; text: string }[] => {
      const file = this.read(place, join(folder, name));
      return file ? [{ name, ...file }] : [];
    };
    const shared = read('AGENTS.md');
    return (shared.length > 0 ? shared : CLAUDE_FILES.flatMap(read)).filter(({ text }) => text);
  }

  /** The file at this path, with its name in any letter case. A file that cannot be used becomes a warning. */
  read({ roots, denies }: GuidanceFolder, wanted: string): { path: string; text: string } | undefined {
    const [subfolder, name] = [dirname(wanted), basename(wanted)];
    const found = roots.flatMap(({ folder, within }) => {
      const entries = this.entries(join(folder, subfolder));
      const entry = entries.includes(name) ? name : entries.find((each) => each.toLowerCase() === name.toLowerCase());
      return entry ? [{ path: join(folder, subfolder, entry), within }] : [];
    });
    // A tracked link to an untracked file leads nowhere in a worktree.
    const file = found.find(({ path }) => this.exists(path)) ?? found[0];
    if (!file) return undefined;
    const { path, within } = file;
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new OrcaError(`${path} is not a file.`);
      if (within && !realpathSync(path).startsWith(join(within, '/'))) {
        throw new OrcaError(`${path} links out of the project.`);
      }
      if (denies?.(path) || denies?.(realpathSync(path))) throw new OrcaError(`A rule denies reading ${path}.`);
      return { path, text: readUserFile(path, MAX_FILE_BYTES)?.trim() ?? '' };
    } catch (error) {
      this.warnings.push(`${messageOf(error)} It is left out.`);
      return undefined;
    }
  }

  private entries(folder: string): string[] {
    const now = listing(folder, this.listings.get(folder));
    this.listings.set(folder, now);
    return now.names;
  }

  private exists(path: string): boolean {
    this.stamps.set(path, stamp(path));
    return Boolean(this.stamps.get(path));
  }
}
