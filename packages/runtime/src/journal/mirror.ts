// A session that runs on a worker has an ordinary folder here, with a copy of its journal. This file marks it as one.
import { join } from 'node:path';
import type { Cursor } from '@orca/actors';
import { parseJson } from '@orca/base';
import { readPlainFile } from '@orca/base/files';
import type { Header, Summary } from '@orca/protocol';
import { sessionFolder } from './paths.ts';

export interface Mirror {
  /** The git remote that has the session. */
  git: string;
  place: Required<Pick<Header, 'cwd' | 'worktree'>>;
  /** It knows more than the journal does: which worker has the session, and that a command waits for one. */
  summary: Summary;
  /** How far the remote's journal has been copied, and the size of the copy. */
  cursor: Cursor;
  bytes: number;
  /** What the remote held when it was last copied. */
  seen?: string;
  /** The commit that the worktree was laid out from. */
  work: string;
  /** The process that has the remote's lease, and so may write here. */
  lent?: number;
}

export function mirrorPath(home: string, id: string): string {
  return join(sessionFolder(home, id), 'remote.json');
}

export function readMirror(home: string, id: string): Mirror | undefined {
  return parseJson(readPlainFile(mirrorPath(home, id))) as Mirror | undefined;
}

/** Whether the session's writer is elsewhere, as far as this process is concerned. */
export function isRemote(home: string, id: string): boolean {
  const mirror = readMirror(home, id);
  return mirror !== undefined && mirror.lent !== process.pid;
}
