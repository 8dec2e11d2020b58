import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { PathPlace } from './place.ts';
import { escapeWildcard, matchesWildcard } from './wildcard.ts';

export interface PathSubject extends PathPlace {
  /** With symlinks resolved. */
  path: string;
  /** Absolute, with symlinks as they were written. */
  written: string;
}

const MAX_COMPILED = 10_000;
/** A search tests each of its files against each rule. */
const compiled = new Map<string, (path: string) => boolean>();

function absolute(pattern: string, { workspace, home }: PathSubject): string {
  return /^~(\/|$)/.test(pattern)
    ? posix.resolve(escapeWildcard(home), `.${pattern.slice(1)}`)
    : posix.resolve(escapeWildcard(workspace), pattern);
}

/** A pattern that names a folder covers what is in it. */
function covers(pattern: string, path: string): boolean {
  return matchesWildcard(pattern, path) || matchesWildcard(posix.join(pattern, '*'), path);
}

export function allowsPath(pattern: string, subject: PathSubject): boolean {
  return covers(absolute(pattern, subject), subject.path);
}

/** Folds case and accents' encodings, because on macOS `.ENV` opens `.env`. */
function fold(text: string): string {
  return text.normalize().toLowerCase();
}

/** A rule may name a file by its place in the user's checkout, and still means the session's copy of it. */
function spellings({ path, written, alias }: PathSubject): string[] {
  const paths = written === path ? [path] : [path, posix.resolve(written)];
  if (!alias) return paths;
  const inCopy = paths.filter((each) => `${each}/`.startsWith(`${alias.copy}/`));
  return [...paths, ...inCopy.map((each) => alias.project + each.slice(alias.copy.length))];
}

export function guardsPath(pattern: string, subject: PathSubject): boolean {
  const anyDepth = /^(?!(~|\.\.?)\/?$)[^/]+\/?$/.test(pattern) || pattern.startsWith('**/');
  const full = fold(anyDepth ? posix.resolve('/**', pattern) : absolute(pattern, subject));
  return spellings(anyDepth ? { ...subject, alias: undefined } : subject).some((path) => {
    // Match a bare name only inside the workspace, not against the folders above it.
    const inside = anyDepth && `${path}/`.startsWith(`${subject.workspace}/`);
    const text = fold(inside ? path.slice(subject.workspace.length) : path);
    return covers(full, text) || covers(full, `${text}/`);
  });
}

/** For a glob that starts at `/`, `~`, `.` or `..`. One that names a folder covers what is in it. */
export function guardsGlob(pattern: string, subject: PathSubject): boolean {
  const key = `${pattern}\0${subject.workspace}\0${subject.home}`;
  if (compiled.size >= MAX_COMPILED) compiled.clear();
  const matches = compiled.get(key) ?? compileGlob(pattern, subject);
  compiled.set(key, matches);
  return spellings(subject).some((path) => matches(fold(path)));
}

function compileGlob(pattern: string, { workspace, home }: PathPlace): (path: string) => boolean {
  const [, start = '', glob = ''] = /^(~(?=\/|$)|(?:\.\.?(?:\/|$))*)\/*(.*?)\/?$/s.exec(pattern) ?? [];
  const base = fold(posix.join(start === '~' ? home : posix.resolve(workspace, start || '/'), '/'));
  if (glob === '') return (path) => `${path}/`.startsWith(base);
  // Brackets and bars are plain characters in gitignore's syntax, as in the folder `app/(auth)`.
  const plain = fold(glob).replace(/(?<!\\)[()|"]/g, '\\$&');
  const matches = picomatch([plain, `${plain}/**`], { dot: true, posix: true, nonegate: true });
  return (path) => path.startsWith(base) && matches(path.slice(base.length));
}
