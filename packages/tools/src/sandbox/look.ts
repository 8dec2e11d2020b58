// Lookups that come before every command. In place, each takes a fraction of a trip through the thread pool.
import { lstatSync, readFileSync, readlinkSync, realpathSync, type Stats } from 'node:fs';

export function orNothing<Found>(look: () => Found): Found | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export const statsAt = (path: string): Stats | undefined => orNothing(() => lstatSync(path, { throwIfNoEntry: false }));
export const realPathOf = (path: string): string | undefined => orNothing(() => realpathSync.native(path));
export const linkAt = (path: string): string | undefined =>
  statsAt(path)?.isSymbolicLink() ? orNothing(() => readlinkSync(path)) : undefined;

/** Empty if the process has ended. */
export function readProcess(pid: number, file: string, proc = '/proc'): string {
  return orNothing(() => readFileSync(`${proc}/${pid}/${file}`, 'latin1')) ?? '';
}

/** `started` tells a process from a later one that was given the same id. */
export function processStat(pid: number, proc?: string): Record<'parent' | 'session' | 'started', number> | undefined {
  const stat = readProcess(pid, 'stat', proc);
  // The program's name comes before these, and may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return stat ? { parent: Number(fields[1]), session: Number(fields[3]), started: Number(fields[19]) } : undefined;
}
