// Has a package manager write a lockfile again, in a clean room. It runs none of the project's install scripts.
import { lstat, readFile, realpath, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { ifMissing } from '@orca/base';
import { isInstalled } from '@orca/workspace/view';
import type { Project } from '../project.ts';
import { withRoom } from '../room/room.ts';
import { declarationOf, usersDeclaration } from './declaration.ts';
import { findRegistries, partsOf } from './install.ts';
import { inFolder } from './recipe.ts';
import { runStep } from './steps.ts';

/** Each keeps the versions in the lockfile wherever the manifests allow. */
const COMMANDS: Record<string, [lockfile: RegExp, command: string]> = {
  npm: [/^(?:package-lock|npm-shrinkwrap)\.json$/, 'npm install --package-lock-only --ignore-scripts --no-audit'],
  pnpm: [/^pnpm-lock\.yaml$/, 'pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts'],
  yarn: [/^yarn\.lock$/, 'yarn install --non-interactive --ignore-scripts'],
  berry: [
    /^yarn\.lock$/,
    'YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile',
  ],
  uv: [/^uv\.lock$/, 'uv lock'],
  // Poetry 2 has no such flag, since it made that the default.
  poetry: [/^poetry\.lock$/, 'poetry lock -n --no-update || poetry lock -n'],
  cargo: [/^Cargo\.lock$/, 'cargo update --workspace'],
};

/** The file at `path`, starting from `lockfile`, for the manifests of `commit`. Undefined if that fails for any reason. */
export async function relock(
  project: Project,
  { commit, path, lockfile, signal }: { commit: string; path: string; lockfile: Buffer; signal?: AbortSignal },
): Promise<Buffer | undefined> {
  const [ours, theirs] = await Promise.all([declarationOf(project, commit), usersDeclaration(project)]);
  const part = partsOf(project, ours, theirs).find(
    ({ project: { folder, manager } }) =>
      folder === posix.dirname(path) && COMMANDS[manager]?.[0].test(posix.basename(path)),
  );
  const command = COMMANDS[part?.project.manager ?? '']?.[1];
  if (!part || !command) return undefined;
  const hosts = await findRegistries(project, [part], signal);
  const usersFiles = (await project.usersFiles()).filter(
    (file) => file.listed && !isInstalled(join(project.repository.folder, file.path)),
  );
  return withRoom(project, { commit, usersFiles, signal }, async (room) => {
    const file = join(await realpath(room.folder), path);
    await writeFile(file, lockfile);
    const failure = await runStep(
      project,
      room,
      { name: command, command: inFolder(part.folder, `{ ${command}; }`), hosts },
      signal,
    );
    await room.close();
    // A plugin of the package manager could leave a link on the way, and so have a file outside the room read.
    const isOwn = (await lstat(file).catch(ifMissing))?.isFile() && (await realpath(file)) === file;
    return !failure && isOwn ? readFile(file) : undefined;
  });
}
