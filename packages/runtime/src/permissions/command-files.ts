// The files that a command plainly reads or changes, so that `cat .env` meets the rule that read_file would.
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { readShell } from './shell-segments.ts';
import { programOf, type ShellWord } from './shell-wrappers.ts';

const MAX_FOLDERS = 16;
const READERS =
  /^(cat|bat|tac|nl|head|tail|less|more|cut|paste|sort|uniq|rev|fold|column|diff|comm|cmp|strings|xxd|od|hexdump|base(32|64)|zcat|cp|mv|scp|rsync|tar|zip)$/;
/** Their first operand is a pattern or a program, unless an option gives that. */
const FILTERS = /^([efz]?grep|rg|ag|sed|[gm]?awk|jq|yq)$/;
const WRITERS = /^(rm|unlink|mv|tee|touch|truncate|shred)$/;
const COPIERS = /^(cp|mv|ln|install|rsync)$/;
const GIT_READERS = /^(show|diff|log|blame|annotate|grep|cat-file)$/;

export interface CommandFiles {
  reads: string[];
  writes: string[];
  /** Where its relative paths may start. */
  folders: string[];
}

/** All paths are absolute. Which branch of a command runs is unknown, so a name counts in each folder that it enters. */
export function filesOf(command: string, cwd: string, home: string): CommandFiles {
  const { segments, redirects } = readShell(command);
  const folders = [cwd];
  const pathOf = (folder: string, name: string): string =>
    resolve(folder, name.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home).replace(/^\$\{?PWD\}?(?=\/)/, '.'));
  const [reads, writes] = [new Set<string>(), new Set<string>()];
  for (const { operator, target } of redirects) {
    if (operator.includes('<')) reads.add(target);
    if (operator.includes('>')) writes.add(target);
  }
  for (const words of segments) {
    const { read, written, entered } = operandsOf(words);
    if (entered !== undefined && folders.length < MAX_FOLDERS) folders.push(pathOf(folders.at(-1) ?? cwd, entered));
    for (const name of read) reads.add(name);
    for (const name of written) writes.add(name);
  }
  const paths = (names: Set<string>): string[] => [
    ...new Set([...names].flatMap((name) => folders.flatMap((folder) => expand(pathOf(folder, name))))),
  ];
  return { reads: paths(reads), writes: paths(writes), folders };
}

function operandsOf(words: ShellWord[]): { read: string[]; written: string[]; entered?: string } {
  const program = programOf(words);
  const args = words.slice(1).map(({ value }) => value);
  const has = (option: RegExp): boolean => args.some((arg) => option.test(arg));
  // A number is the value of an option, as in `grep -A 3`.
  const operands = args.filter((arg) => !/^(-|\d*$)/.test(arg));
  if (program === 'cd' || program === 'pushd') return { read: [], written: [], entered: operands[0] ?? '~' };
  if (program === 'git') {
    const at = operands.findIndex((arg) => GIT_READERS.test(arg));
    const named = at < 0 || at > 1 ? [] : operands.slice(at + (operands[at] === 'grep' ? 2 : 1));
    // `HEAD:.env` names a file, and `:!.env` leaves one out.
    return { read: named.filter((arg) => !/^:[!^(]/.test(arg)).map((arg) => arg.replace(/^[^:]*:/, '')), written: [] };
  }
  if (FILTERS.test(program)) {
    const files = has(/^(-f|--(file|regexp|expression)=)/) ? operands : operands.slice(1);
    return { read: files, written: program === 'sed' && has(/^(-[a-zA-Z]*i|--in-place)/) ? files : [] };
  }
  const copies = COPIERS.test(program);
  const [sources, target = ''] = [copies ? operands.slice(0, -1) : operands, operands.at(-1)];
  const copied = copies ? [target, ...sources.map((source) => join(target, basename(source)))] : [];
  return {
    read: READERS.test(program) ? sources : [],
    written: [...(WRITERS.test(program) ? sources : []), ...copied],
  };
}

/** The path itself, and what the shell makes of a wildcard in its last name. */
function expand(path: string): string[] {
  const name = basename(path);
  if (!/[*?[{]/.test(name) || name.split('*').length > 5) return [path];
  try {
    const matches = picomatch(name, { nonegate: true });
    const found = readdirSync(dirname(path)).filter((entry) => matches(entry));
    return [path, ...found.map((entry) => join(dirname(path), entry))];
  } catch {
    return [path];
  }
}
