// Version 0.1 noted each kind of unfinished work in its own place. What it left there becomes a record of intent.
import { appendFile, mkdir, readdir, rename } from 'node:fs/promises';
import { ifMissing } from '@orca/base';
import { isLocked } from '@orca/base/lock';
import { intentPath, intentsFolder } from '@orca/workspace/intents';
import { statePath } from '../config/home.ts';

const PLACES = [
  ['spawn', 'spawning', /^([\da-f]{10})$/],
  ['merge', 'landings', /^([^.]+)\.json$/],
  ['undo', 'undoing', /^([\da-f]{10})$/],
  ['fork', 'sessions', /^([\da-f]{10})\.draft$/],
  ['removal', 'sessions', /^([\da-f]{10})\.removing$/],
] as const;

export async function migrateIntents(home: string): Promise<void> {
  const migrations = PLACES.map(async ([kind, folder, pattern]) => {
    for (const name of await readdir(statePath(home, folder)).catch(() => [])) {
      const id = pattern.exec(name)?.[1];
      // That version's daemon locks no record, and may still be at work on the spawn.
      if (!id || (kind === 'spawn' && (await isLocked(statePath(home, 'daemon', 'lock'))))) continue;
      await mkdir(intentsFolder(home), { recursive: true, mode: 0o700 });
      const record = intentPath({ home, kind, id });
      if (folder === 'sessions') await appendFile(record, '', { mode: 0o600 });
      else await rename(statePath(home, folder, name), record).catch(ifMissing);
    }
  });
  await Promise.all(migrations);
}
