// A worker's own folder. It is apart from ORCA_HOME, so that a user can follow a session on the machine that runs it.
import { type FileHandle, mkdir, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { type Environment, ifMissing, KeyedQueue, OrcaError } from '@orca/base';
import { takeLock } from '@orca/base/lock';
import { orcaHome, type Settings } from '@orca/runtime';
import { type Pool, secretFiles } from '../server/settings.ts';

export interface WorkerHome {
  name: string;
  folder: string;
  /** The ORCA_HOME of its sessions. It links to the config of the real one. */
  home: string;
  /** The environment of its sessions. */
  env: Environment;
  /** What their commands must not read. */
  hidden: string[];
  /** The worker's settings, as they were when it started. */
  settings: Settings;
  lock: FileHandle;
  /** Its sessions take turns at the project mirrors and checkouts that they share. */
  folderQueue: KeyedQueue;
}

export async function openWorkerHome(
  env: Environment,
  settings: Settings,
  pool: Pool,
  wanted?: string,
): Promise<WorkerHome> {
  if (wanted !== undefined && !/^\w[\w.-]{0,62}$/.test(wanted))
    throw new OrcaError('--name takes up to 63 letters, digits, dots and dashes.');
  const root = join(env.XDG_DATA_HOME || join(env.HOME || homedir(), '.local', 'share'), 'orca-workers');
  const [name, lock] = await takeName(root, wanted);
  const folder = await realpath(join(root, name));
  const [real, home] = [orcaHome(env), join(folder, 'home')];
  await mkdir(home, { recursive: true, mode: 0o700 });
  for (const entry of (await readdir(real).catch(ifMissing)) ?? []) {
    if (entry === 'runtime') continue;
    await rm(join(home, entry), { force: true });
    await symlink(join(real, entry), join(home, entry));
  }
  const own = Object.entries({ ...env, ORCA_HOME: home }).filter(([variable]) => variable !== pool.api_key_env);
  const hidden = [real, ...secretFiles(pool, env)];
  return { name, folder, home, env: Object.fromEntries(own), hidden, settings, lock, folderQueue: new KeyedQueue() };
}

async function takeName(root: string, wanted?: string): Promise<[string, FileHandle]> {
  for (let number = 1; ; number++) {
    const name = wanted ?? (number === 1 ? hostname() : `${hostname()}-${number}`);
    const lock = await takeLock(join(root, name, 'lock'));
    if (lock) return [name, lock];
    if (wanted) throw new OrcaError(`A worker named ${name} is already running here. Give this one another --name.`);
  }
}
