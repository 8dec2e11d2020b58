import { readdirSync, readlinkSync } from 'node:fs';
import { orNothing, processStat } from '../sandbox/look.ts';

/** False if the group has already gone. */
export function signalGroup(group: number, signal: 0 | 'SIGKILL'): boolean {
  return orNothing(() => process.kill(-group, signal)) ?? false;
}

const sandboxOf = (pid: number | 'self'): string | undefined => orNothing(() => readlinkSync(`/proc/${pid}/ns/ipc`));

/**
 * The processes in the session that `leader` began, and their descendants, each with its session. A confined command
 * has an IPC namespace to itself, which also gives away a daemon that has left both its session and its parent.
 */
export function processesOf(leader: number, confined: boolean): Map<number, number> {
  const all = readdirSync('/proc')
    .map(Number)
    .flatMap((pid) => {
      const stat = pid ? processStat(pid) : undefined;
      return stat ? [{ pid, ...stat, sandbox: confined ? sandboxOf(pid) : undefined }] : [];
    });
  const sandboxes = new Set(all.filter(({ session }) => session === leader).map(({ sandbox }) => sandbox));
  for (const other of [undefined, sandboxOf('self')]) sandboxes.delete(other);

  const found = new Map<number, number>();
  const children = new Map<number, typeof all>();
  for (const each of all) {
    if (each.session === leader || sandboxes.has(each.sandbox)) found.set(each.pid, each.session);
    else if (!children.get(each.parent)?.push(each)) children.set(each.parent, [each]);
  }
  for (const parent of found.keys()) for (const { pid, session } of children.get(parent) ?? []) found.set(pid, session);
  return found;
}
