import { countChanges } from '../text/diff.ts';

export interface FileDiff {
  path: string;
  diff: string;
  added: number;
  removed: number;
}

/** A diff from git, file by file. */
export function splitByFile(diff: string): FileDiff[] {
  // Not the m flag, which would also start a line at a carriage return inside a file.
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .map((each) => ({ path: pathOf(each), diff: each, ...countChanges(each) }));
}

function pathOf(diff: string): string {
  const [header = ''] = diff.split('\n@@ ', 1);
  const [, name = ''] = /\nrename to (.*)/.exec(header) ?? /^diff --git "?a\/(.*) "?b\/\1/.exec(header) ?? [];
  // git writes the bytes of an unusual name in octal.
  const unquoted = name.replace(/^"|"$/g, '');
  return unquoted.replace(/(?:\\[0-7]{3})+/g, (run) => {
    const octals = run.split('\\').slice(1);
    return Buffer.from(octals.map((octal) => Number.parseInt(octal, 8))).toString();
  });
}
