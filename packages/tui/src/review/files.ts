import { pathsInDiff } from '@orca/base';
import { countChanges } from '../text/diff.ts';

export interface FileDiff {
  path: string;
  diff: string;
  added: number;
  removed: number;
}

/** A diff from git, file by file. */
export function splitByFile(diff: string): FileDiff[] {
  if (!diff) return [];
  // Not the m flag, which would also start a line at a carriage return inside a file.
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .map((each) => ({ path: pathsInDiff(each.split('\n', 8)).at(-1) ?? '', diff: each, ...countChanges(each) }));
}
