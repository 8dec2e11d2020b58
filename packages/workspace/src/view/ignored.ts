// What a project has beyond its tracked files: environments, dependencies, built output and local settings.
import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Environment, isInside, OrcaError } from '@orca/base';
import { onDisk, parentsOf, toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { gitIn, ignoredAmong } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';

export interface Ignored {
  /** From the top of the checkout. */
  path: string;
  isFolder: boolean;
  /** The user asked for it, in `worktree.copy` or `.worktreeinclude`. */
  listed: boolean;
  /** Only a rule that the session's commit lacks ignores it, so in the session it would count as work. */
  uncommitted: boolean;
  /** The folder that holds it, and the project's path when it was made. Default for both: the user's checkout. */
  lender?: { folder: string; builtAt: string };
}

const SECRET =
  /^(?:\.env(?:rc|[._-].*)?|.*\.env|\.dev\.vars|\.(?:npm|net|pypi)rc|\.aws|\.ssh|\.?secrets?(?:\..*)?|.*credentials?(?:\..*)?|.*\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate(?:\.backup)?)|id_(?:rsa|ecdsa|ed25519))$/i;
/** Made again at once when missing, or Orca's own. */
const NEVER = /(?:^|\/)(?:__pycache__|\.DS_Store|\.orca)$/;

/** Installed packages, whose files named like secrets are samples and certificates. */
export function isInstalled(folder: string): boolean {
  return basename(folder) === 'node_modules' || existsSync(join(folder, 'pyvenv.cfg'));
}

export function isSecret(path: string): boolean {
  return SECRET.test(basename(path)) && !isInstalled(path);
}

/** Outermost first. `home` is Orca's, which may lie inside the checkout. */
export async function listIgnored(
  worktree: Pick<Worktree, 'repository' | 'path'>,
  patterns: readonly string[],
  home: string,
  env: Environment,
): Promise<Ignored[]> {
  const outside = patterns.find((pattern) => pattern.startsWith('~/') || pattern.split('/').includes('..'));
  if (outside) {
    throw new OrcaError(`[worktree] copy names "${outside}", outside the repository. Use \`setup\` for that.`);
  }
  const git = gitIn(worktree.repository, env);
  const others = async (rules: string[]): Promise<string[]> =>
    fields(await git(['ls-files', '-z', '--others', '--ignored', '--directory', ...rules]));
  const wanted = patterns.map((pattern) => `--exclude=${pattern.replace(/^\.\//, '/')}`);
  const [all, listed] = await Promise.all([
    others(['--exclude-standard', '--exclude=node_modules']),
    // Every project's node_modules is among the rest, and listing it again would cost each task a process.
    patterns.some((pattern) => pattern !== 'node_modules') ? others(wanted) : undefined,
  ]);
  const isListed = (name: string): boolean =>
    listed ? listed.includes(name) : patterns.length > 0 && basename(name) === 'node_modules';
  const names = [...new Set([...all, ...(listed ?? [])])].sort();
  if (names.length === 0) return [];

  // The session's own rules decide, or a file that only an uncommitted .gitignore hides would be merged.
  const gitDir = toText(await git(['rev-parse', '--absolute-git-dir'])).slice(0, -1);
  const place = [`--git-dir=${gitDir}`, `--work-tree=${worktree.path}`];
  const ignored = new Set(await ignoredAmong(gitIn(worktree.path, env), names, place));
  const staysIgnored = (name: string): boolean =>
    ignored.has(name) || basename(name) === 'node_modules' || ignoresItself(worktree.repository, name);
  const kept = new Set(names.filter(staysIgnored));
  const foldersAbove = (name: string): string[] => parentsOf(name.replace(/\/$/, '')).map((parent) => `${parent}/`);
  // A folder that holds only ignored files is listed too, though no rule names it.
  const holders = new Set(all.flatMap(foldersAbove));
  const ruled = new Set(all.filter((name) => !holders.has(name) && !foldersAbove(name).some((top) => kept.has(top))));
  return names
    .filter((name) => kept.has(name) || ruled.has(name))
    .map((name) => ({
      path: toText(name).replace(/\/$/, ''),
      isFolder: name.endsWith('/'),
      listed: isListed(name),
      uncommitted: !kept.has(name),
    }))
    .filter(({ path }) => {
      const real = join(worktree.repository, path);
      return !NEVER.test(path) && !isInside(real, home) && !isInside(home, real) && existsSync(join(real, '..'));
    });
}

/** Virtual environments and some build folders hold a .gitignore of `*`, so their rule travels with them. */
function ignoresItself(checkout: string, name: string): boolean {
  if (!name.endsWith('/')) return false;
  try {
    const file = onDisk(checkout, `${name}.gitignore`);
    const rules = lstatSync(file).isFile() ? readFileSync(file, 'utf8') : '';
    return /^\ufeff?\*$/m.test(rules) && !/^!/m.test(rules);
  } catch {
    return false;
  }
}

/** A folder's size and the secrets in it. Undefined as soon as it proves larger than the limits. */
export function measureSmall(
  folder: string,
  limits: { bytes: number; files: number },
): { bytes: number; secrets: string[] } | undefined {
  const found = { bytes: 0, secrets: [] as string[] };
  const installed = isInstalled(folder);
  const pending = [''];
  let files = 0;
  for (let inner = pending.pop(); inner !== undefined; inner = pending.pop()) {
    let entries: Dirent[];
    try {
      entries = readdirSync(join(folder, inner), { withFileTypes: true });
    } catch {
      return undefined;
    }
    if ((files += entries.length) > limits.files) return undefined;
    for (const entry of entries) {
      const name = join(inner, entry.name);
      // Built output is full of names such as credentials.js, so only the plainest kind counts here.
      if (!installed && /^\.env(?:rc$|\.|$)/.test(entry.name)) found.secrets.push(name);
      else if (entry.isDirectory()) pending.push(name);
      else found.bytes += lstatSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    }
    if (found.bytes > limits.bytes) return undefined;
  }
  return found;
}
