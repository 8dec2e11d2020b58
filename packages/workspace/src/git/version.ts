import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Environment, OrcaError } from '@orca/base';
import { Machine } from '@orca/base/machine';

/** Ubuntu 22.04's, and the first that merges with `ort` by default. `.ci/run gits` tests it. */
export const OLDEST_GIT = '2.34';
const TIMEOUT_MS = 60_000;

/** By `PATH`, since the daemon serves clients with different ones. */
const supported = new Map<string | undefined, string>();

function isSupported(version: string): boolean {
  return version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0;
}

/** Such as "2.39.5". Undefined if no git runs. One that is too old is asked again, since the user may upgrade it. */
export async function gitVersion({ PATH, DEVELOPER_DIR }: Environment): Promise<string | undefined> {
  if (supported.has(PATH)) return supported.get(PATH);
  const asking = promisify(execFile)('git', ['version'], { env: { PATH, DEVELOPER_DIR }, timeout: TIMEOUT_MS });
  const version = /\d+\.\d+(\.\d+)?/.exec((await asking.catch(() => undefined))?.stdout ?? '')?.[0];
  if (version && isSupported(version)) supported.set(PATH, version);
  return version;
}

/** How to get a git that will do, or undefined if this one does. */
export function gitCure(version: string | undefined, machine = new Machine()): string | undefined {
  if (!version) return machine.howToInstall('git');
  if (isSupported(version)) return undefined;
  if (/\bubuntu\b/.test(machine.family))
    return `Run \`${machine.asRoot('add-apt-repository ppa:git-core/ppa')} && ${machine.asRoot('apt-get install git')}\`.`;
  return process.platform === 'darwin' ? machine.howToInstall('git') : 'See https://git-scm.com/downloads/linux.';
}

/** For work that would otherwise fail only once it has been paid for. A missing git is left to its first use. */
export async function requireSupportedGit(env: Environment): Promise<void> {
  const version = await gitVersion(env);
  const cure = version && gitCure(version);
  if (cure) throw new OrcaError(`This needs git ${OLDEST_GIT} or later, and the one on PATH is ${version}. ${cure}`);
}
