import { unquotePath } from '@orca/base';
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
    .map((each) => ({ path: pathOf(each), diff: each, ...countChanges(each) }));
}

function pathOf(diff: string): string {
  const [header = ''] = diff.split('\n@@ ', 1);
  const renamed = /\nrename to (.*)/.exec(header)?.[1];
  if (renamed) return unquotePath(renamed);
  // Unless the file moved, its name is there twice, which is the only way to split one that has spaces.
  const [names = ''] = header.slice('diff --git '.length).split('\n', 1);
  return unquotePath(names.slice(0, names.length >> 1)).slice('a/'.length);
}
