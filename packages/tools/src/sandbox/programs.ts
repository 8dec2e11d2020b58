import { join, normalize } from 'node:path';
import { Machine } from '@orca/base/machine';
import { Refusal } from '../refusal.ts';
import { realPathOf, statsAt } from './look.ts';

/** PATH often has project folders in it, where a confined command could leave a `bwrap` of its own. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/s?bin\/?$|^\/run\/current-system\/sw\/bin\/?$|^\/nix\/store\//;

export function findSystemProgram(name: string, path = ''): string | undefined {
  for (const folder of path.split(':').filter((entry) => SYSTEM_FOLDER.test(normalize(entry)))) {
    const file = statsAt(join(folder, name)) && realPathOf(join(folder, name));
    if (file && (statsAt(file)?.mode ?? 0) & 0o111) return file;
  }
  return undefined;
}

export function systemProgram(name: string, packageName: string, path?: string): string {
  const found = findSystemProgram(name, path);
  if (found) return found;
  const cure = statsAt(`/usr/bin/${name}`) ? 'Put /usr/bin on PATH.' : new Machine().howToInstall(packageName);
  throw new Refusal(`The sandbox needs ${name}, which is in no system folder on PATH. ${cure}`);
}
