// From outside the view an overlaid folder is empty. Links stand in for node_modules there, so that `npm test` and
// an editor work in the session's folder. Links between packages are kept as they are, and so lead to the session's code.
import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Worktree } from '../repository/worktree.ts';

/** Each package's link goes through one of these. A short link takes no disk block. */
const [USERS, SESSIONS] = ['.user', '.session'];
/** Folders that hold packages or programs. Other hidden folders are caches, which a link would let tools write. */
const GROUP = /^(?:@|\.bin$|\.pnpm$)/;

/** `lender` holds what the overlay shows, and `upper` what the session has installed or removed. */
export function linkPackages(lender: string, { path }: Worktree, overlay: string, upper?: string): void {
  const [users, own] = [join(lender, overlay), join(path, overlay)];
  if (basename(overlay) !== 'node_modules' || !lstatSync(own, { throwIfNoEntry: false })?.isDirectory()) return;
  if (upper && !namesIn(upper).some((name) => !name.startsWith('.') || GROUP.test(name))) return;
  for (const name of readdirSync(own)) rmSync(join(own, name), { recursive: true, force: true });
  symlinkSync(users, join(own, USERS));
  if (upper) symlinkSync(upper, join(own, SESSIONS));

  function linkGroup(group: string): void {
    for (const name of new Set([...namesIn(join(users, group)), ...(upper ? namesIn(join(upper, group)) : [])])) {
      const entry = join(group, name);
      const isGroup = group === '' && GROUP.test(name);
      if (name.startsWith('.') && !isGroup) continue;
      const layer = upper && replaces(join(upper, entry), join(users, entry)) ? SESSIONS : USERS;
      const [from, to] = [join(own, layer, entry), join(own, entry)];
      const stats = lstatSync(from, { throwIfNoEntry: false });
      if (stats?.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
      else if (stats?.isFile()) copyFileSync(from, to);
      else if (stats?.isDirectory() && !isGroup) symlinkSync(relative(join(own, group), from), to);
      else if (stats?.isDirectory()) {
        mkdirSync(to);
        linkGroup(entry);
      }
    }
  }
  linkGroup('');
}

/** A package in which the session changed only some files is still the user's. One that it removed is a device. */
function replaces(sessions: string, users: string): boolean {
  const stats = lstatSync(sessions, { throwIfNoEntry: false });
  if (!stats) return false;
  return !stats.isDirectory() || !existsSync(users) || existsSync(join(sessions, 'package.json'));
}

function namesIn(folder: string): string[] {
  return lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
}
