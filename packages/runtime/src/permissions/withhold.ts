// Takes the content of files that the model may not read out of text that holds many files.
import { DIFF_HEADER, pathsInDiff } from '@orca/base';

const IN_DIFF = /^([-+ @\\]|$|(index|mode|old|new|deleted|(dis)?similarity|rename|copy|Binary) )/;
/** Where long output was cut, and with it perhaps the header that names the file. */
const GAP = /^\[\.\.\. \d+ bytes omitted \.\.\.\]$/;
const MAX_PATH_CHARS = 300;

type IsWithheld = (path: string) => boolean;

/** Replaces each such file's part of a git diff with a line that names it. Paths are given as the diff has them. */
export function withholdDiffs(text: string, isWithheld: IsWithheld): { text: string; withheld: string[] } {
  const lines = text.split('\n');
  const [kept, withheld] = [[] as string[], new Set<string>()];
  let [inDiff, dropping] = [false, false];
  for (const [at, line] of lines.entries()) {
    if (DIFF_HEADER.test(line)) {
      const name = pathsInDiff(lines.slice(at, at + 8)).find(isWithheld);
      [inDiff, dropping] = [true, name !== undefined];
      if (name !== undefined) withheld.add(name);
      kept.push(name === undefined ? line : `[The diff of ${name} is withheld by the user's rules.]`);
    } else if (inDiff && GAP.test(line)) {
      dropping = true;
      kept.push(line);
    } else if (!dropping || !(IN_DIFF.test(line) || GAP.test(lines[at - 1] ?? ''))) {
      dropping = false;
      kept.push(line);
    }
  }
  return { text: kept.join('\n') + (dropping && text.endsWith('\n') ? '\n' : ''), withheld: [...withheld] };
}

/** Drops the lines that grep prints from such a file: `path:text`, or `path-text` around a match. */
export function withholdMatches(text: string, isWithheld: IsWithheld): string {
  const files = new Set<string>();
  const lines = text.split('\n');
  for (const line of lines) {
    const [, path] = /^([^:]+):/.exec(line.slice(0, MAX_PATH_CHARS)) ?? [];
    if (path !== undefined && !files.has(path) && isWithheld(path)) files.add(path);
  }
  if (files.size === 0) return text;
  const isFrom = (line: string): boolean =>
    [...line.slice(0, MAX_PATH_CHARS).matchAll(/[:-]/g)].some(({ index }) => files.has(line.slice(0, index)));
  return `${lines.filter((line) => !isFrom(line)).join('\n')}\n[Lines from files that the user's rules withhold are left out.]`;
}
