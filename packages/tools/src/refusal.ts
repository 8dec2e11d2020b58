/** An expected failure met deep inside a tool. `runTool` turns it into the call's result. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly data?: string,
  ) {
    super(message);
  }
}

const DENIED = 'permission was denied. Use another path, or tell the user';
const FULL = 'the disk is full. Free some space, or tell the user';
const BUSY = 'the system is out of processes or open files. Stop background jobs, then try again';

const REASONS: Record<string, string> = {
  ENOENT: 'it does not exist. Check the path, or find it with glob',
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: 'the file system is read-only. Use another path, or tell the user',
  EISDIR: 'it is a folder. List its files with glob',
  ENOTDIR: 'part of the path is a file, not a folder. Check the path',
  EEXIST: 'part of the path is a file, not a folder. Check the path',
  ELOOP: 'its symbolic links form a loop. Inspect them with ls -l',
  ENAMETOOLONG: 'the name is too long. Use a shorter one',
  ENXIO: 'it is not a regular file. Inspect it with ls -l',
  E2BIG: 'the command and its environment are too large. Put the command in a script file',
  ENOSPC: FULL,
  EDQUOT: FULL,
  EMFILE: BUSY,
  ENFILE: BUSY,
  EAGAIN: BUSY,
};

/** The code of an error that the operating system reported; undefined for any other. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'syscall' in error && 'code' in error ? String(error.code) : undefined;
}

/** Rethrows whatever is not an expected failure. */
export function toRefusal(error: unknown, subject: string): Refusal {
  if (error instanceof Refusal) return error;
  const code = systemCode(error);
  if (code === undefined) throw error;
  const reason = REASONS[code] ?? `the system reported ${code}. Try again, or tell the user`;
  return new Refusal(`Cannot use ${subject}: ${reason}.`);
}
