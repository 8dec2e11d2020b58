// What every kind of project says of itself, and of how it is installed.
import { createHash } from 'node:crypto';
import { accessSync, constants, statSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { type Environment, isObject, shellWord } from '@orca/base';
import type { Inquiry } from './registries.ts';

/** A folder whose dependencies one package manager installs. A workspace is one project. */
export interface Subproject {
  /** From the top of the repository, which is `.`. */
  folder: string;
  family: 'node' | 'python' | 'downloads';
  manager: string;
  /** The folders of its workspace, which are no projects of their own. */
  members: string[];
  /** Other folders of the repository that it depends on. */
  linked: string[];
  /** All that decides what gets installed. Equal for manifests that differ only in layout, or in their scripts. */
  declared: unknown;
  /** It names no dependency, so that a fresh clone needs no install. */
  empty: boolean;
  /** Whether the user has installed it since its manifests last changed. */
  usersInstall(user: UserCheckout): 'missing' | 'stale' | 'current';
  /** What the user runs, in `folder`, to bring their own checkout up to date. */
  userCommand(user: UserCheckout): string | undefined;
  /** `theirs` is the same project as the user's checkout declares it. */
  recipe(user: UserCheckout, theirs?: this): Recipe;
}

export interface UserCheckout {
  /** Its top folder. */
  repository: string;
  env: Environment;
  userHome: string;
}

/** How to install a project. Commands are bash and run in its folder. Paths are from the top of the repository. */
export interface Recipe {
  /** Without these on PATH, the install is not tried. */
  programs: string[];
  inquiry: Inquiry;
  /** Written over the tree's files before the install. */
  files: Record<string, string>;
  /** Makes an environment to install into. It also precedes the user's own `install` command. */
  prepare?: string;
  command: string;
  /** `command` in short, for messages. */
  name: string;
  /** Those of these that the install leaves are the dependencies. All else that it made is thrown away. */
  keep: string[];
  /** What the install takes from this machine, such as the version of Node. */
  machine: unknown;
  /** Builds what comes from the project's own sources. It runs in each room, since no two trees may share that. */
  inEachRoom?: string;
  /** If set, `inEachRoom` is needed only where this differs from that of the tree that was installed. */
  layout?: unknown;
  /** Makes a copy of the install one that the package manager will change. */
  inSession?: string;
  /** A Python environment, which commands must find active. */
  virtualEnv?: string;
  variables?: Record<string, string>;
}

/** A hash of a value, whatever the order of its objects' keys. */
export function digestOf(value: unknown): string {
  const sorted = (_: string, each: unknown): unknown =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return createHash('sha256')
    .update(JSON.stringify([value], sorted))
    .digest('hex')
    .slice(0, 20);
}

/** Those of these fields that hold something. */
export function pick(object: Record<string, unknown>, names: readonly string[]): Record<string, unknown> {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
  return Object.fromEntries(names.filter((name) => !isEmpty(object[name])).map((name) => [name, object[name]]));
}

/** `command`, run in `folder` without changing the folder of what follows. */
export function inFolder(folder: string, command: string): string {
  return folder === '.' ? command : `(cd ${shellWord(folder.replace(/^-/, './-'))} && ${command})`;
}

export function findProgram(name: string, env: Environment): string | undefined {
  const candidates = (env.PATH ?? '').split(':').filter(isAbsolute);
  return candidates
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

/** When the newest of these was last changed. Zero if none is there. */
export function lastChanged(folder: string, paths: string[]): number {
  return paths.reduce(
    (last, path) => Math.max(last, statSync(resolve(folder, path), { throwIfNoEntry: false })?.mtimeMs ?? 0),
    0,
  );
}

/** Changes when the program is replaced, as compiled dependencies then must be. */
export function identityOfProgram(path: string | undefined): string | undefined {
  const stats = path ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return stats && `${stats.size} ${stats.mtimeMs}`;
}
