// What a whole tree declares, under the user's settings, and how that compares with their own checkout.
import { posix } from 'node:path';
import type { Project } from '../project.ts';
import { findProjects, MANIFEST_PATHSPECS } from './find-projects.ts';
import { PYTHON_FILE } from './python-manifests.ts';
import { readPythonProject } from './python.ts';
import { digestOf, type Subproject, type UserCheckout } from './recipe.ts';
import { filesOfCheckout, filesOfCommit, idsOf, resolveInTree, type TreeFiles } from './tree-files.ts';

export interface Declaration {
  files: TreeFiles;
  /** Without those that name no dependency. */
  projects: Subproject[];
  /** Equal for two trees that declare the same. */
  key: string;
}

export type Reader = Pick<Project, 'repository' | 'subfolder' | 'env' | 'userHome'> & { terms: { install?: string } };

/** The manifests and lockfiles of package managers that only an `install` command can run. */
const OTHER_MANIFEST =
  /(?:\.lock|\.lockb|\.gemspec|(?:^|\/)(?:Gemfile|Pipfile|composer\.json|mix\.exs|pubspec\.yaml))$/;
const TASK_FILES: [RegExp, string[]][] = [
  [/\bmake\b/, ['Makefile', 'makefile', 'GNUmakefile']],
  [/\bjust\b/, ['justfile', 'Justfile']],
  [/\b(?:npm|pnpm|yarn) run\b/, ['package.json']],
];

export function checkoutOf({ repository, env, userHome }: Reader): UserCheckout {
  return { repository: repository.folder, env, userHome };
}

/** The files that an `install` command may read: any manifest, and those that it names. */
function inputsOf(command: string, files: TreeFiles, cwd: string): Record<string, string> {
  const words = [
    ...command.split(/[\s;&|()<>"'=]+/),
    ...TASK_FILES.flatMap(([tool, names]) => (tool.test(command) ? names : [])),
  ];
  const named = new Set(words.flatMap((word) => resolveInTree(cwd, word) ?? []));
  return idsOf(
    files,
    files.paths().filter((path) => named.has(path) || OTHER_MANIFEST.test(path)),
  );
}

async function declare(reader: Reader, files: TreeFiles): Promise<Declaration> {
  const [cwd, { install }] = [posix.normalize(reader.subfolder), reader.terms];
  const projects = (await findProjects(files, cwd, checkoutOf(reader))).filter(({ empty }) => !empty);
  const declared = projects.map((each) => [each.folder, each.declared]);
  return { files, projects, key: digestOf([declared, install && [install, cwd, inputsOf(install, files, cwd)]]) };
}

export async function declarationOf(reader: Reader, commit: string): Promise<Declaration> {
  return declare(reader, await filesOfCommit(reader.repository, commit));
}

/** With the user's uncommitted edits, since what they have installed follows those. */
export async function usersDeclaration(reader: Reader): Promise<Declaration> {
  return declare(reader, await filesOfCheckout(reader.repository, MANIFEST_PATHSPECS));
}

/**
 * What `commit` declares, beside the user's checkout. Undefined if there is nothing to install. A Python project that
 * has lost its last requirement still gets an environment, since the machine's own packages may hold that one.
 */
export async function declarationsOf(
  reader: Reader,
  commit: string,
): Promise<{ ours: Declaration; theirs: Declaration } | undefined> {
  const ours = await declarationOf(reader, commit);
  const { files, projects } = ours;
  const isBare = (): boolean => projects.length === 0 && !reader.terms.install;
  if (isBare() && files.matching(PYTHON_FILE).length === 0) return undefined;
  const theirs = await usersDeclaration(reader);
  for (const { family, folder } of theirs.projects.filter((each) => !counterpartIn(ours, each))) {
    if (family !== 'python' || !files.id(folder)) continue;
    projects.push(await readPythonProject(files, folder, checkoutOf(reader)));
    ours.key = digestOf([ours.key, folder]);
  }
  return isBare() ? undefined : { ours, theirs };
}

/** The same project in another tree. */
export function counterpartIn(
  { projects }: Declaration,
  { folder, family, manager }: Subproject,
): Subproject | undefined {
  const alike = projects.filter((each) => each.folder === folder && each.family === family);
  return family === 'downloads' ? alike.find((each) => each.manager === manager) : alike[0];
}

export function differsFrom(other: Declaration, project: Subproject): boolean {
  return digestOf(counterpartIn(other, project)?.declared) !== digestOf(project.declared);
}
