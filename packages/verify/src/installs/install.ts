// Installs what a tree declares in a clean room, and keeps only the dependencies.
import { lstatSync, realpathSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import { codeOf, shellWord } from '@orca/base';
import { isInstalled } from '@orca/workspace/view';
import type { Project } from '../project.ts';
import { type Room, withRoom } from '../room/room.ts';
import { checkoutOf, counterpartIn, type Declaration, differsFrom } from './declaration.ts';
import { digestOf, findProgram, inFolder, type Recipe, type Subproject } from './recipe.ts';
import { askForRegistries, type Failure, failedOutside, runStep, type Step } from './steps.ts';
import type { Install } from './store.ts';
import { holds } from './tree-files.ts';

/** One project of a tree, with its recipe. */
export interface Part extends Recipe {
  project: Subproject;
  /** Its folder, from where commands run. */
  folder: string;
  /** It is declared otherwise than in the user's checkout. */
  changed: boolean;
}

/** Where the package managers that only an `install` command can run put what they install. */
const OTHER_DEPENDENCIES = /^(?:vendor|deps|\.bundle|\.dart_tool|bower_components|Pods|\.yarn|\.pnp\..*)$/;
const LITTER = /^(?:__pycache__|.*\.(?:egg-info|log|lock)|package-lock\.json|pnpm-lock\.yaml)$/;

export function partsOf(project: Project, ours: Declaration, theirs: Declaration): Part[] {
  return ours.projects.map((each) => ({
    ...each.recipe(checkoutOf(project), counterpartIn(theirs, each)),
    project: each,
    folder: posix.relative(project.subfolder || '.', each.folder) || '.',
    changed: differsFrom(theirs, each),
  }));
}

/** They are asked in the user's own commit, so that no task can add a host by naming it as a registry. */
export async function findRegistries(project: Project, parts: Part[], signal?: AbortSignal): Promise<string[]> {
  if (parts.length === 0) return [];
  const commit = (await project.repository.git(['rev-parse', 'HEAD'])).trim();
  const usersFiles = (await project.usersFiles()).filter(({ listed, isFolder }) => listed && !isFolder);
  return withRoom(project, { commit, usersFiles, signal }, async (room) => {
    const hosts: string[] = [];
    for (const { inquiry, folder } of parts)
      hosts.push(...(await askForRegistries(room, inquiry, { enter: `cd ./${shellWord(folder)}`, signal })));
    return [...new Set(hosts)];
  });
}

function stepsOf({ terms: { install } }: Project, parts: Part[], hosts: string[]): (Step & { part?: Part })[] {
  if (install) {
    const python = /venv|virtualenv/.test(install)
      ? undefined
      : parts.find(({ prepare, folder }) => prepare && folder === '.');
    return [{ name: install, command: python ? `${python.prepare} || exit\n${install}` : install, hosts }];
  }
  return parts.map((part) => {
    const command = [part.prepare, `{ ${part.command}\n}`].filter(Boolean).join(' && ');
    return { name: inFolder(part.folder, part.name), command: inFolder(part.folder, command), hosts, part };
  });
}

/** The Python environment to activate: that of the folder where commands run, or the only one. */
function environmentsOf(project: Project, parts: Part[], paths: string[]): string[] {
  const nearest = (part: Part): number =>
    holds(part.project.folder, project.subfolder || '.') ? part.project.folder.length : 0;
  return parts
    .toSorted((a, b) => nearest(b) - nearest(a))
    .flatMap(({ virtualEnv }) => paths.find((path) => path === virtualEnv) ?? []);
}

async function keepDependencies(
  project: Project,
  room: Room,
  ours: Declaration,
  parts: Part[],
  folder: string,
): Promise<Pick<Install, 'layer' | 'builds' | 'unignored'>> {
  const { install } = project.terms;
  const leftovers = await room.leftovers();
  const top = room.folder;
  // An install script could leave a link on the way, and so have files outside the room moved.
  const isThere = (path: string): boolean =>
    lstatSync(join(top, path), { throwIfNoEntry: false }) !== undefined &&
    realpathSync(dirname(join(top, path))) === dirname(join(top, path));
  const others = leftovers.filter(
    ({ path }) => install && (isInstalled(join(top, path)) || OTHER_DEPENDENCIES.test(basename(path))),
  );
  const wanted = [...new Set([...parts.flatMap(({ keep }) => keep), ...others.map(({ path }) => path)])].filter(
    (path) => !ours.files.id(path),
  );
  const paths = wanted.filter((path) => isThere(path) && !wanted.some((other) => other !== path && holds(other, path)));
  const ownFiles = parts.flatMap(({ files }) => Object.keys(files));
  const isBuilt = (path: string): boolean =>
    !LITTER.test(basename(path)) && ![...paths, ...ownFiles].some((each) => holds(path, each));
  const lent = (await project.usersFiles()).filter(({ listed }) => listed).map(({ path }) => path);
  const unignored = leftovers.filter(
    ({ path, ignored }) => !ignored && paths.includes(path) && !isInstalled(join(top, path)),
  );
  // The other managers put all that they download into the project.
  const needsCaches =
    install !== undefined || parts.some((part) => part.project.family === 'downloads' && part.changed);
  const layer = await room.keep(paths, join(folder, 'files'), needsCaches ? join(folder, 'caches') : undefined);
  return {
    layer: {
      ...layer,
      replaces: wanted.filter((path) => !path.endsWith('.lock')),
      virtualEnvs: environmentsOf(project, parts, paths),
      variables: Object.assign({}, ...parts.map(({ variables }) => variables)),
    },
    builds: install !== undefined && leftovers.some(({ path }) => isBuilt(path) && !lent.includes(path)),
    unignored: unignored.map(({ path }) => path),
  };
}

/** Leaves the dependencies in `folder`. */
export async function install(
  project: Project,
  commit: string,
  { ours, parts, folder, signal }: { ours: Declaration; parts: Part[]; folder: string; signal?: AbortSignal },
): Promise<Install | Failure> {
  // The user's own caches already hold what their checkout downloads.
  const needed = parts.filter((part) => part.changed || part.project.family !== 'downloads');
  for (const { programs, name } of project.terms.install ? [] : needed) {
    const missing = programs.find((program) => !findProgram(program, project.env));
    if (missing) return failedOutside(name, `${missing} is not on PATH`);
  }
  const usersFiles = (await project.usersFiles()).filter(
    ({ listed, path }) => listed && !isInstalled(join(project.repository.folder, path)),
  );
  try {
    const hosts = await findRegistries(project, needed, signal);
    return await withRoom(project, { commit, usersFiles, signal }, async (room) => {
      for (const [path, text] of parts.flatMap(({ files }) => Object.entries(files))) {
        // The tree may have a link by that name.
        await rm(join(room.folder, path), { force: true });
        await writeFile(join(room.folder, path), text, { flag: 'wx' });
      }
      for (const { part, ...step } of stepsOf(project, needed, hosts)) {
        const failure = await runStep(project, room, step, signal);
        // What is wrong with a tree that cannot be downloaded, its verifier says better.
        if (failure && (failure.outside || part?.project.family !== 'downloads')) return failure;
      }
      const layouts = parts.map(({ layout }) => digestOf(layout));
      return { ...(await keepDependencies(project, room, ours, parts, folder)), hosts, layouts };
    });
  } catch (error) {
    if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EDQUOT') throw error;
    return failedOutside(project.terms.install ?? needed[0]?.name ?? 'install', 'the disk is full');
  }
}
