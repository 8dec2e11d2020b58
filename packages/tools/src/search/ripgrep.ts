import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { isInside } from '@orca/base';
import { displayPath, type FileView, onHost, pathSchema, resolveRealPath } from '../files/paths.ts';
import { refuseTwin } from '../files/twin.ts';
import { Refusal } from '../refusal.ts';
import { enterFolder } from '../shell/spawn.ts';
import { foldLookAlikes } from '../text/look-alike.ts';
import type { ToolContext } from '../tool.ts';

const TIMEOUT_SECONDS = 60;
export const VCS_FOLDERS = ['.git', '.hg', '.svn', '.jj'];
const BASE_ARGS = ['--no-config', '--no-ignore-global', '--no-messages', '--hidden', '--null'];

export const SKIPPED_IGNORED = 'Git-ignored files were skipped; name one as path to search it.';
export const searchPath = pathSchema.optional();

export interface SearchScope {
  /** ripgrep runs in `folder`, on `target`. */
  folder: string;
  target: string;
  view?: FileView;
  /** Whether the model named something other than the whole project. */
  explicit: boolean;
  /** Takes a path as ripgrep prints it. Undefined when the file is hidden or filtered out. */
  show(found: string): string | undefined;
}

async function globMatcher(pattern: string, folder: string): Promise<(path: string) => boolean> {
  const local = isAbsolute(pattern) ? relative(folder, pattern) : pattern;
  if (local.startsWith('../')) {
    throw new Refusal(`${pattern} is outside the folder searched. Give the folder as path, and a glob relative to it.`);
  }
  // Each star in a name multiplies the backtracking.
  if (local.length > 1000 || local.split(/[/,]/).some((name) => name.split(/\*+/).length > 6)) {
    throw new Refusal('That glob is too complex. Use up to 1000 characters, and 5 stars in a name.');
  }
  const { default: picomatch } = await import('picomatch');
  // Parentheses are common in route folders, and would otherwise be read as a regular expression's group.
  const glob = foldLookAlikes(local)
    .text.replace(/(?<!\\)[()]/g, '\\$&')
    .replace(/\/$/, '/**');
  // So are brackets, as in `[...rest]`, and a template's folders have braces. Each is tried as a name too.
  const readings = new Set([glob, ...[/(?<!\\)[[\]]/g, /(?<!\\)[[\]{}]/g].map((marks) => glob.replace(marks, '\\$&'))]);
  const matches = picomatch([...readings], {
    dot: true,
    noextglob: true,
    basename: !glob.includes('/') && !isAbsolute(pattern),
  });
  return (path) => matches(foldLookAlikes(path).text);
}

export async function openScope(context: ToolContext, path = '.', glob?: string): Promise<SearchScope> {
  const { view } = context;
  const cwd = await resolveRealPath(context.cwd, '.', view);
  const root = await resolveRealPath(context.cwd, path, view);
  const isHidden = (file: string): boolean => context.hidden?.some((hidden) => isInside(hidden, file)) ?? false;
  if (isHidden(root)) throw new Refusal(`${path} is private and cannot be searched. Search somewhere else.`);
  await refuseTwin(root, path, context);
  const stats = await stat(onHost(root, view));
  if (!stats.isFile() && !stats.isDirectory()) throw new Refusal(`${path} is a pipe or device. Give a file or folder.`);

  const folder = stats.isFile() ? dirname(root) : root;
  const matches = glob && stats.isDirectory() ? await globMatcher(glob, folder) : undefined;
  return {
    folder,
    view,
    target: `./${relative(folder, root)}`,
    explicit: root !== cwd,
    show(found) {
      // ripgrep follows no links, so this is a real path.
      const file = join(folder, found);
      if (isHidden(file) || context.withheld?.(file)) return;
      const shown = displayPath(cwd, file);
      return !matches || matches(found.slice('./'.length)) || matches(shown) ? shown : undefined;
    },
  };
}

/**
 * Feeds `take` each record of ripgrep's output until it returns false. Records are Latin-1, a character a byte,
 * since each file has its own encoding. Resolves to whether the search ran to its end.
 */
export async function ripgrep(
  scope: SearchScope,
  args: string[],
  record: RegExp,
  signal: AbortSignal,
  take: (record: RegExpExecArray) => boolean,
  targets = [scope.target],
): Promise<boolean> {
  const rgPath = await ripgrepPath();
  const argv = [...BASE_ARGS, ...VCS_FOLDERS.map((name) => `--glob=!${name}`), ...args, '--', ...targets];
  const enter = enterFolder({ enter: scope.view?.enter ?? [], cwd: scope.folder });
  const [program = rgPath, ...rest] = [...enter, rgPath, ...argv];
  const child = spawn(program, rest, {
    cwd: enter.length ? '/' : scope.folder,
    env: {},
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  });
  if (child.pid === undefined) await once(child, 'spawn');
  const timer = setTimeout(() => child.kill(), TIMEOUT_SECONDS * 1000);
  const next = new RegExp(record, 'y');
  let [pending, errors, wanted] = ['', '', true];
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors = (errors + text).slice(0, 2000)));
  child.stdout.setEncoding('latin1').on('data', (text: string) => {
    if (!wanted) return;
    pending += text;
    let used = 0;
    for (let match; wanted && (match = next.exec(pending)); used += match[0].length) wanted = take(match);
    pending = pending.slice(used);
    if (!wanted) child.kill();
  });
  const [code] = await once(child, 'close').finally(() => clearTimeout(timer));
  // With --no-messages, unreadable files are silent: what remains is about the pattern.
  if (code === 2 && errors) {
    throw new Refusal(
      'The pattern is not a valid one-line ripgrep regex. Escape literal ( [ { . with a backslash.',
      errors,
    );
  }
  if (code === null && wanted) throw new Refusal(`The search timed out after ${TIMEOUT_SECONDS} seconds. Narrow path.`);
  return wanted;
}

export const fromLatin1 = (text = ''): string => Buffer.from(text, 'latin1').toString();

/** The leading lines that fit, whole. */
export function fitLines(lines: string[], maxLines: number, maxBytes: number): string[] {
  let room = maxBytes + 1;
  return lines.slice(0, maxLines).filter((line, i) => (room -= Buffer.byteLength(line) + 1) >= 0 || i === 0);
}

export async function ripgrepPath(): Promise<string> {
  return (await import('@vscode/ripgrep')).rgPath;
}
