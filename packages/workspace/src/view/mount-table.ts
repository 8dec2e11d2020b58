import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '@orca/base/files';

/** An overlay shows `source` at `target`, and keeps every change in a layer of its own. */
export interface Mount {
  kind: 'overlay' | 'bind' | 'read-only';
  source: string;
  target: string;
  /** For an overlay: folders whose files cover those of `source`, uppermost first. */
  above?: string[];
}

/** A remount in a user namespace may add these flags, and fails if it would drop one that the source has. */
const OPTIONS = { bind: 'rbind', 'read-only': 'bind,ro,nosuid,nodev,noexec' };

/** Relative to the view's folder. `name` is whatever identifies the overlay for as long as the session lasts. */
export function layerName(name: string): string {
  return `layers/${sha256(name, 12)}`;
}

function field(path: string): string {
  return path.replace(/[ \t\n\\#]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`);
}

/** Writes `folder/fstab`, so that one process mounts everything. */
export function writeMountTable(folder: string, mounts: readonly Mount[]): void {
  const lines = mounts.map(({ kind, source, target, above = [] }) => {
    if (kind !== 'overlay') return `${field(source)} ${field(target)} none ${OPTIONS[kind]}\n`;
    const layer = layerName(target);
    for (const name of ['upper', 'work']) mkdirSync(join(folder, layer, name), { recursive: true });
    mkdirSync(join(folder, 'empty'), { recursive: true });
    // A link keeps the commas and colons of a path out of the options. The user may since have deleted the source.
    const lower = [...above, existsSync(source) ? source : join(folder, 'empty')].map((path, at) => {
      rmSync(join(folder, layer, `lower${at}`), { force: true });
      symlinkSync(path, join(folder, layer, `lower${at}`));
      return `${layer}/lower${at}`;
    });
    return `orca ${field(target)} overlay lowerdir=${lower.join(':')},upperdir=${layer}/upper,workdir=${layer}/work,userxattr\n`;
  });
  writeFileSync(join(folder, 'fstab'), lines.join(''));
}
