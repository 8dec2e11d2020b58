// A mount namespace that an ordinary user can make. Idle shells keep it alive, one for each process that uses it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readdir, readFile, readlink, rm, writeFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { OrcaError } from '@orca/base';
import { withLock } from '@orca/base/lock';
import { type Mount, writeMountTable } from './mount-table.ts';

export interface Namespace {
  /** Goes before a path to open it from this process. */
  root: string;
  /** Goes before a program to run it inside. */
  enter: string[];
  mounted: ReadonlySet<string>;
  /** What `mount` said of any that failed. */
  errors: string;
  isOpen(): boolean;
  close(): Promise<void>;
}

/** Never the user's PATH, which may name folders that a session can write. */
const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin';
const LOCK_MS = 60_000;
/** Ends when its input closes, as it does when this process dies. */
const HOLD = 'command -v nsenter; read -r _';
/** Mounting takes root in a user namespace. A second one gives the user's own ids back, and locks the mounts. */
const MOUNT_AND_HOLD = `mount --all --fstab fstab; cd /; exec unshare --mount --map-user=$0 --map-group=$1 sh -c '${HOLD}'`;

function joining(pid: number | string): string[] {
  return ['--target', String(pid), '--user', '--mount', '--preserve-credentials', '--'];
}

async function hold(program: string, args: string[], cwd: string): Promise<Namespace> {
  const child = spawn(program, args, { cwd, env: { PATH: SYSTEM_PATH, LC_ALL: 'C' }, detached: true });
  if (child.pid === undefined) await once(child, 'spawn');
  const pid = child.pid as number;
  let errors = '';
  child.stderr.on('data', (chunk: Buffer) => (errors += chunk.toString()));
  child.stdin.on('error', () => {});
  const closed = new Promise<undefined>((resolve) => child.once('close', () => resolve(undefined)));
  const ready = await Promise.race([once(child.stdout, 'data'), closed]);
  if (!ready) throw new OrcaError(errors.trim() || `${program} ended`);
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])];
  for (const handle of handles) handle.unref();
  const lines = (await readFile(`/proc/${pid}/mountinfo`, 'utf8')).split('\n');
  const unescape = (field = ''): string =>
    field.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8)));
  return {
    root: `/proc/${pid}/root`,
    enter: [String(ready[0]).trim(), ...joining(pid)],
    // Only Orca's own overlays count. A cache that is some other mount is still the user's.
    mounted: new Set(lines.filter((line) => / - overlay orca /.test(line)).map((line) => unescape(line.split(' ')[4]))),
    errors: errors.trim(),
    isOpen: () => child.exitCode === null && child.signalCode === null,
    async close() {
      for (const handle of handles) handle.ref();
      child.stdin.end();
      await closed;
    },
  };
}

function identityOf(pid: string): Promise<string | undefined> {
  return readlink(`/proc/${pid}/ns/mnt`).catch(() => undefined);
}

/** Two mounts of one layer would miss each other's files, so a second process joins the first one's namespace. */
async function joinHolder(holders: string): Promise<Namespace | undefined> {
  for (const pid of await readdir(holders)) {
    const recorded = await readFile(join(holders, pid), 'utf8');
    const joined =
      recorded === (await describeHolder(pid)) &&
      (await hold('nsenter', [...joining(pid), 'sh', '-c', HOLD], '/').catch(() => undefined));
    if (joined) return joined;
    await rm(join(holders, pid), { force: true });
  }
  return undefined;
}

/** The system reuses the numbers of processes and of namespaces, but not together with a start time. */
async function describeHolder(pid: string): Promise<string> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
  return `${await identityOf(pid)} ${stat.slice(stat.lastIndexOf(')')).split(' ')[20]}`;
}

/** `folder` keeps the layers, so what was written under an overlay is there again the next time. */
export async function openNamespace(folder: string, mounts: readonly Mount[]): Promise<Namespace> {
  const holders = join(folder, 'holders');
  await mkdir(holders, { recursive: true, mode: 0o700 });
  return withLock(join(folder, 'lock'), { waitMs: LOCK_MS, name: 'its mounts' }, async () => {
    const namespace = (await joinHolder(holders)) ?? (await mountAll(folder, mounts));
    const pid = namespace.root.split('/')[2] as string;
    await writeFile(join(holders, pid), await describeHolder(pid));
    return namespace;
  });
}

async function mountAll(folder: string, mounts: readonly Mount[]): Promise<Namespace> {
  writeMountTable(folder, mounts);
  const ids = [String(process.getuid?.()), String(process.getgid?.())];
  return hold('unshare', ['--map-root-user', '--mount', 'sh', '-c', MOUNT_AND_HOLD, ...ids], folder);
}

const trials = new Map<string, Promise<string | undefined>>();

/** Why layers cannot be kept beside `folder`, if they cannot. It is tried once for each `home`. */
export function overlayProblem(home: string, folder: string): Promise<string | undefined> {
  if (process.platform !== 'linux') return Promise.resolve('It needs Linux.');
  const trial = trials.get(home) ?? tryOverlay(join(folder, 'trial'));
  trials.set(home, trial);
  return trial;
}

async function tryOverlay(folder: string): Promise<string | undefined> {
  const target = join(folder, 'target');
  try {
    await mkdir(target, { recursive: true, mode: 0o700 });
    const namespace = await mountAll(folder, [{ kind: 'overlay', source: target, target }]);
    await namespace.close();
    return namespace.mounted.has(target) ? undefined : `Overlays do not work here (${namespace.errors}).`;
  } catch (error) {
    return `A mount namespace cannot be made here (${(error as Error).message}).`;
  }
}
