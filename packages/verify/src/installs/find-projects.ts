// Finds the projects of a tree whose dependencies a verifier may need.
import { posix } from 'node:path';
import { DOWNLOADERS, readDownloads } from './downloads.ts';
import { hasNodeInstall, NODE_MANIFEST, readNodeProject } from './node.ts';
import type { Subproject, UserCheckout } from './recipe.ts';
import { readPythonProject } from './python.ts';
import { ownEnvironment } from './python-environment.ts';
import { PYTHON_MANIFEST } from './python-manifests.ts';
import { holds, type TreeFiles } from './tree-files.ts';

interface Ecosystem {
  manifest: RegExp;
  read: (files: TreeFiles, folder: string, user: UserCheckout) => Subproject | Promise<Subproject>;
  isInstalled: (user: UserCheckout, folder: string) => boolean;
}

const ECOSYSTEMS: Ecosystem[] = [
  { manifest: NODE_MANIFEST, read: readNodeProject, isInstalled: hasNodeInstall },
  { manifest: PYTHON_MANIFEST, read: readPythonProject, isInstalled: (user, folder) => !!ownEnvironment(user, folder) },
  ...DOWNLOADERS.map((downloader) => ({
    manifest: downloader.manifest,
    read: (files: TreeFiles, folder: string) => readDownloads(files, folder, downloader),
    isInstalled: () => false,
  })),
];

/** Finds every file that a user may have edited to change their dependencies. */
export const MANIFEST_PATHSPECS = (
  '*package.json *lock.json *shrinkwrap.json *pnpm-*.yaml *.lock *.patch *pyproject.toml *setup.py *setup.cfg ' +
  '*requirements*.txt *go.mod *Cargo.toml *pom.xml *.gradle *.gradle.kts'
).split(' ');

/** A quick test that every manifest passes, since a tree may have a great many other files. */
const MAYBE_MANIFEST = /(?:package\.json|\.toml|setup\.py|\.txt|go\.mod|go\.work|pom\.xml|\.gradle|\.kts)$/;
/** Manifests in these are samples, or serve something other than the tests. */
const ASIDE =
  /(?:^|\/)(?:\..+|_*(?:tests?|fixtures?|mocks)_*|test[-_]?data|specs?|e2e|examples?|samples?|demos?|templates?|docs?|website|bench\w*|vendor|third[-_]?party|node_modules|scripts|tools)(?:\/|$)/i;
const MAX_DEPTH = 2;

function depthOf(folder: string): number {
  return folder === '.' ? 0 : folder.split('/').length;
}

/**
 * The projects at or above `cwd`, those that they link to, and those below it that the user has installed. Where none
 * of its kind lies above it, a project just below `cwd` counts too, as do `backend` and `frontend`.
 */
export async function findProjects(files: TreeFiles, cwd: string, user: UserCheckout): Promise<Subproject[]> {
  const candidates = files.matching(MAYBE_MANIFEST);
  const projects: Subproject[] = [];
  for (const { manifest, read, isInstalled } of ECOSYSTEMS) {
    const folders = candidates.filter((path) => manifest.test(path)).map((path) => path.replace(manifest, '') || '.');
    const found: Subproject[] = [];
    const members = new Set<string>();
    const add = async (folder: string): Promise<void> => {
      if (members.has(folder)) return;
      const project = await read(files, folder, user);
      found.push(project);
      for (const member of [folder, ...project.members]) members.add(member);
      for (const linked of project.linked) if (isInstalled(user, linked)) await add(linked);
    };
    for (const folder of [...new Set(folders)].sort((a, b) => depthOf(a) - depthOf(b))) {
      const inner = posix.relative(cwd, folder);
      const standsAlone = (): boolean =>
        depthOf(inner) <= MAX_DEPTH &&
        !ASIDE.test(inner) &&
        !found.some((each) => !each.empty && holds(each.folder, folder));
      if (holds(folder, cwd) || (holds(cwd, folder) && (standsAlone() || isInstalled(user, folder)))) await add(folder);
    }
    projects.push(...found);
  }
  return projects;
}
