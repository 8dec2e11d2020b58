// A hook runs outside the sandbox, and its script lies among files that the model can change. So trust covers the
// script too, and a session whose copy differs runs the one that was trusted.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { shellQuote } from '@orca/base';
import { statAt } from '@orca/base/files';
import type { Hook, Script } from './hook.ts';

const MAX_SCRIPT_BYTES = 4 << 20;
const MAX_SCRIPTS = 200;
const WORD_OR_SEPARATOR =
  /(?:"[^"]*"|'[^']*'|\$\{[^}]*\}|\$\(git rev-parse --show-toplevel\)|[^\s;&|()<>"'`])+|[;&|()`\n]/g;
/** The word after one of these, flags aside, is a program or a script. */
const RUNS_NEXT =
  /^(?:[;&|(`\n{!.]|\w+=.*|then|do|else|if|source|exec|env|run|(?:.*\/)?(?:(?:ba|z|da)?sh|node|npx|tsx|bun|deno|uv|python[\d.]*|ruby|perl|php))$/s;
const PROJECT_DIR =
  /^(?:\$CLAUDE_PROJECT_DIR|\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}|\$\(git rev-parse --show-toplevel\))(?=\/|$)/;
const SEPARATOR = /^[;&|()`\n]$/;
/** An option that has a program run in another folder. */
const MOVES = /^--(?:directory|cwd|chdir)=/;
/** Scripts here tend to import their neighbours. */
const HOOK_FOLDERS = ['.claude/hooks', '.orca/hooks'];
const CODE = /\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php)$/;
/** A package manager changes these, and they cannot run from another place. */
const INSTALLED = /(?:^|\/)(?:node_modules|\.?venv|vendor|target)\//;

/**
 * Gives `replace` each word that may name a script in the project, as a path from its root, and `enter` each folder
 * of the project that a `cd` names. After a `cd` to a folder that is known only when it runs, relative names are skipped.
 */
function mapScripts(
  command: string,
  root: string,
  replace: (path: string) => string | undefined,
  enter: (path: string) => string | undefined = () => undefined,
): string {
  let [runs, entering, moved] = [true, false, false];
  let folder: string | undefined = root;
  const outside: (string | undefined)[] = [];
  return command.replace(WORD_OR_SEPARATOR, (written) => {
    const word = written.replace(/["']/g, '');
    if (written === '(') outside.push(folder);
    if (written === ')') folder = outside.length > 0 ? outside.pop() : folder;
    moved = !SEPARATOR.test(written) && (moved || MOVES.test(word));
    if (/^-./.test(word)) return written;
    const named = word.replace(PROJECT_DIR, '.');
    const start = named !== word || word.startsWith('/') ? root : moved ? undefined : folder;
    const isLiteral = !/^[~-]|[$*?]/.test(named) && !SEPARATOR.test(written);
    const full = start !== undefined && isLiteral ? resolve(start, named) : undefined;
    const path = full === undefined ? '..' : relative(root, full);
    const inProject = !/^\.\.(\/|$)/.test(path);
    const [isFolder, isScript] = [entering, runs && /[/.]/.test(named) && !INSTALLED.test(path)];
    if (isFolder) folder = full;
    if (runs && word === 'popd') folder = undefined;
    entering = runs && /^(cd|pushd)$/.test(word);
    runs = RUNS_NEXT.test(word);
    return (inProject && (isFolder ? enter(path) : isScript && replace(path))) || written;
  });
}

function readScript(root: string, path: string): Script | undefined {
  const info = statAt(join(root, path));
  if (!info?.isFile()) return undefined;
  if (info.size > MAX_SCRIPT_BYTES) throw new Error(`${path} is over ${MAX_SCRIPT_BYTES >> 20} MiB`);
  return { path, bytes: readFileSync(join(root, path)), mode: info.mode & 0o777 };
}

function codeUnder(root: string, folder: string): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return INSTALLED.test(`${path}/`) ? [] : codeUnder(root, path);
    return CODE.test(path) ? [path] : [];
  });
}

function neighboursOf(paths: string[], root: string): string[] {
  const folders = HOOK_FOLDERS.filter((folder) => paths.some((path) => path.startsWith(`${folder}/`)));
  return folders.flatMap((folder) => codeUnder(root, folder));
}

/** The project's files that a command runs. */
export function readScripts(command: string, root: string): Script[] {
  const named: string[] = [];
  mapScripts(command, root, (path) => {
    if (readScript(root, path)) named.push(path);
    return undefined;
  });
  const paths = [...new Set([...named, ...neighboursOf(named, root)])].sort();
  if (paths.length > MAX_SCRIPTS) throw new Error(`its folder may hold ${MAX_SCRIPTS} scripts`);
  return paths.flatMap((path) => readScript(root, path) ?? []);
}

/** The scripts that a hook names in the project, and that are not there. */
export function missingScripts({ command, root }: Hook): string[] {
  const missing = new Set<string>();
  mapScripts(command, root, (path) => {
    if (CODE.test(path) && !existsSync(join(root, path))) missing.add(path);
    return undefined;
  });
  return [...missing];
}

function areIntact(scripts: Script[], copy: string): boolean {
  const paths = scripts.map(({ path }) => path);
  const isSame = ({ path, bytes, mode }: Script): boolean => {
    const found = readScript(copy, path);
    return found !== undefined && found.bytes.equals(bytes) && (found.mode & 0o100) === (mode & 0o100);
  };
  try {
    // A new neighbour counts too: Python would import a `json.py` there in place of its own.
    return scripts.every(isSame) && neighboursOf(paths, copy).every((path) => paths.includes(path));
  } catch {
    return false;
  }
}

/** Writes the scripts to `spare`, with links to the data and packages that lie around them in the session's files. */
function writeSpare(scripts: Script[], copy: string, seenAs: string, spare: string): void {
  const folders = new Set(['.']);
  for (const { path, bytes, mode } of scripts) {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) folders.add(folder);
    mkdirSync(dirname(join(spare, path)), { recursive: true });
    writeFileSync(join(spare, path), bytes, { mode });
  }
  for (const folder of folders) {
    if (!statSync(join(copy, folder), { throwIfNoEntry: false })?.isDirectory()) continue;
    const holdsScripts = scripts.some(({ path }) => dirname(path) === folder);
    for (const entry of readdirSync(join(copy, folder), { withFileTypes: true })) {
      const path = join(folder, entry.name);
      const mayBeImported = holdsScripts && (CODE.test(path) || !(entry.isFile() || INSTALLED.test(`${path}/`)));
      if (!mayBeImported && !existsSync(join(spare, path))) symlinkSync(join(seenAs, path), join(spare, path));
    }
  }
}

/**
 * The command to run. `copy` is the project's root among the session's files, and `seenAs` is that folder as commands
 * see it. If a script there is changed or missing, the trusted ones are written to `spare` and run from there.
 */
export function pinScripts({ command, root, scripts }: Hook, copy: string, seenAs: string, spare: string): string {
  const intact = areIntact(scripts, copy);
  if (!intact) writeSpare(scripts, copy, seenAs, spare);
  const pinned = (path: string): string | undefined =>
    scripts.some((script) => script.path === path) ? shellQuote(join(intact ? seenAs : spare, path)) : undefined;
  // A script is found from the root even if the session works in a subfolder, so the folder that it runs in is too.
  return mapScripts(command, root, pinned, (path) => (scripts.length > 0 ? shellQuote(join(seenAs, path)) : undefined));
}
