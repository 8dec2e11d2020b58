// In a user namespace, root's files seem to belong to nobody. ssh refuses to start if its config includes such a file,
// as it does on Fedora and with a recent systemd, so a view shows copies that belong to the user.
import { chmodSync, existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pathsIn, readPlainFile, sha256 } from '@orca/base/files';
import type { Mount } from './mount-table.ts';

const SYSTEM_CONFIG = '/etc/ssh/ssh_config';
const MAX_BYTES = 1 << 20;

/** Only a `*` in the last part is understood. */
function matching(pattern: string): string[] {
  const [start = '', end] = basename(pattern).split('*');
  if (end === undefined) return [pattern];
  return pathsIn(dirname(pattern)).filter((path) => basename(path).startsWith(start) && path.endsWith(end));
}

function includedBy(file: string): string[] {
  const lines = readPlainFile(file, 'utf8', MAX_BYTES).match(/(?<=^[ \t]*include[ \t=]+)[^#\n]+/gim) ?? [];
  const patterns = lines.flatMap((line) => line.match(/[^\s"=]+/g) ?? []);
  return patterns.flatMap((each) => matching(resolve(dirname(SYSTEM_CONFIG), each))).filter((path) => existsSync(path));
}

/** The copies are kept in `folder`. */
export function sshConfigMounts(folder: string): Mount[] {
  if (process.getuid?.() === 0) return [];
  const files = new Set([SYSTEM_CONFIG]);
  for (const file of files) for (const path of includedBy(file)) files.add(realpathSync(path));
  return [...files].slice(1).flatMap((target): Mount[] => {
    const [{ uid, mode }, text] = [statSync(target), readPlainFile(target, 'utf8', MAX_BYTES)];
    // A file that ssh would refuse outside the view stays refused, by its owner or by its mode.
    if (uid !== 0 || !text) return [];
    const source = join(folder, sha256(target, 12));
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(source, text);
    chmodSync(source, mode | 0o600);
    return [{ kind: 'read-only', source, target }];
  });
}
