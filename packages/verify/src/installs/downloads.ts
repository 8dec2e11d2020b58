// Go, Cargo, Maven and Gradle install nothing in a project. They only need its dependencies in their caches.
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Recipe, Subproject, UserCheckout } from './recipe.ts';
import { inquiries } from './registries.ts';
import { holds, idsOf, type TreeFiles } from './tree-files.ts';

interface Downloader {
  /** Marks the top of a project. */
  manifest: RegExp;
  /** All the files below it that may name a dependency. */
  inputs: RegExp;
  program: string;
  /** A script in the project that stands for the program. */
  wrapper?: string;
  steps: (program: string) => Pick<Recipe, 'command' | 'name' | 'inquiry'>;
  /** A lockfile that the download brings up to date, where git ignores it. */
  lockfile?: string;
}

const RESOLVE_ALL = `allprojects { project -> tasks.register("downloadDependencies") { doLast {
  project.configurations.findAll { it.canBeResolved }.each { it.incoming.artifactView { lenient = true }.files.files }
} } }`;

export const DOWNLOADERS: Downloader[] = [
  {
    manifest: /(?:^|\/)go\.(?:mod|work)$/,
    inputs: /(?:^|\/)go\.(?:mod|sum|work|work\.sum)$/,
    program: 'go',
    steps: () => ({ command: 'go mod download', name: 'go mod download', inquiry: inquiries.go }),
  },
  {
    manifest: /(?:^|\/)Cargo\.toml$/,
    inputs: /(?:^|\/)(?:Cargo\.(?:toml|lock)|\.cargo\/config(?:\.toml)?)$/,
    program: 'cargo',
    steps: () => ({ command: 'cargo fetch', name: 'cargo fetch', inquiry: inquiries.cargo }),
    lockfile: 'Cargo.lock',
  },
  {
    manifest: /(?:^|\/)pom\.xml$/,
    inputs: /(?:^|\/)(?:pom\.xml|\.mvn\/.*)$/,
    program: 'mvn',
    wrapper: 'mvnw',
    // Maven's own goal for this is a plugin that would have to be downloaded too.
    steps: (program) => ({
      command: `${program} -B -q -fae test -DskipTests -Dmaven.main.skip -Dmaven.test.skip`,
      name: `${program} test -DskipTests`,
      inquiry: inquiries.maven(program),
    }),
  },
  {
    manifest: /(?:^|\/)(?:build|settings)\.gradle(?:\.kts)?$/,
    inputs: /\.(?:gradle(?:\.kts)?|versions\.toml)$|(?:^|\/)gradle(?:\.lockfile|(?:-wrapper)?\.properties)$/,
    program: 'gradle',
    wrapper: 'gradlew',
    steps: (program) => ({
      command: `script=$(mktemp -d)/init.gradle && echo '${RESOLVE_ALL}' >"$script" &&
        ${program} --no-daemon -q -Dorg.gradle.configuration-cache=false -I "$script" downloadDependencies`,
      name: `${program} dependencies`,
      inquiry: inquiries.gradle(program),
    }),
  },
];

/** The user's own, where the tree has none. */
function usersLockfile({ repository }: UserCheckout, files: TreeFiles, path?: string): Recipe['files'] {
  const usable = path && !files.id(path) && existsSync(join(repository, path));
  return usable ? { [path]: readFileSync(join(repository, path), 'utf8') } : {};
}

export function readDownloads(files: TreeFiles, folder: string, downloader: Downloader): Subproject {
  const { manifest, inputs, wrapper, program, steps, lockfile } = downloader;
  const paths = files.matching(inputs).filter((path) => holds(folder, path));
  const wrapped = wrapper && files.id(posix.join(folder, wrapper));
  return {
    folder,
    family: 'downloads',
    manager: program,
    members: paths.filter((path) => manifest.test(path)).map((path) => posix.dirname(path)),
    linked: [],
    declared: [program, idsOf(files, paths)],
    empty: false,
    usersInstall: () => 'current',
    userCommand: () => undefined,
    recipe: (user) => ({
      programs: wrapped ? [] : [program],
      ...steps(wrapped ? `./${wrapper}` : program),
      files: usersLockfile(user, files, lockfile && posix.join(folder, lockfile)),
      keep: lockfile ? [posix.join(folder, lockfile)] : [],
      machine: undefined,
    }),
  };
}
