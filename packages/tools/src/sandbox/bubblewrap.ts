import type { Mount } from './mounts.ts';

/**
 * There is no --die-with-parent or --new-session: a command already has a session without a terminal, and it ends with
 * the session's process space. Its own user namespace keeps it from reading or tracing the other commands there.
 */
export const ISOLATION = ['--unshare-user', '--unshare-ipc', '--cap-drop', 'ALL'];

/**
 * Where the holder of a process space mounts its /proc, for commands to take as theirs. bwrap itself needs the host's
 * at /proc. This folder is on every Linux, and each command gets a new one in its place.
 */
export const SHARED_PROC = '/dev/pts';

/** The kernel's settings belong to root, with or without capabilities. */
const KERNEL_SETTINGS = process.getuid?.() === 0 ? ['--ro-bind', `${SHARED_PROC}/sys`, '/proc/sys'] : [];
const READ_ONLY_HOST = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', SHARED_PROC, '/proc', ...KERNEL_SETTINGS];

export function mountArguments(mounts: Mount[], temp: string): string[] {
  const flags = ({ path, kind }: Mount): string[] =>
    ({
      read: ['--ro-bind-try', path, path],
      write: ['--bind', path, path],
      hide: ['--tmpfs', path],
      'hide-file': ['--ro-bind', '/dev/null', path],
      temp: ['--bind', temp, path],
    })[kind];
  return [
    ...READ_ONLY_HOST,
    ...mounts.flatMap(flags),
    // Last, because the mount points inside a hidden folder have to be made first.
    ...mounts.flatMap(({ path, kind }) => (kind === 'hide' ? ['--remount-ro', path] : [])),
  ];
}
