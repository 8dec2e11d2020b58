// Reads what git's plumbing prints with `-z`. Text is Latin-1, as in names.ts.

export interface TreeEntry {
  mode: string;
  id: string;
}

/** A side is missing where there is no such file. */
export interface TreeChange {
  name: string;
  from?: TreeEntry;
  to?: TreeEntry;
}

export function fields(output: string | Buffer): string[] {
  return (typeof output === 'string' ? output : output.toString('latin1')).split('\0').slice(0, -1);
}

/** For a diff without renames, which gives two fields for each file: `[name, what git says of it]`. */
export function parseDiffRows(output: string | Buffer): [name: string, status: string][] {
  return fields(output).flatMap((name, at, all) => (at % 2 ? [[name, all[at - 1] as string]] : []));
}

/** For `git diff-tree -r`. */
export function parseRawDiff(output: string | Buffer): TreeChange[] {
  const entry = (mode = '', id = ''): TreeEntry | undefined => (mode === '000000' ? undefined : { mode, id });
  return parseDiffRows(output).map(([name, row]) => {
    const [oldMode, newMode, oldId, newId] = row.slice(1).split(' ');
    return { name, from: entry(oldMode, oldId), to: entry(newMode, newId) };
  });
}

/** For `git ls-tree`. By name. */
export function parseTree(output: string): Map<string, TreeEntry> {
  const rows = [...output.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/gy)];
  return new Map(rows.map(([, mode = '', id = '', name = '']) => [name, { mode, id }]));
}

/** One patch for each file, in order. A file that became a link, or the reverse, has two, of which the last is kept. */
export function splitPatches(output: string): string[] {
  const patches = output.split(/(?<=\n)(?=diff --git )/);
  return [...new Map(patches.map((patch) => [patch.slice(0, patch.indexOf('\n')), patch])).values()];
}

/** All that git records of a file's permission bits. */
export function gitModeOf(mode: number | 'symlink'): string {
  return mode === 'symlink' ? '120000' : mode & 0o100 ? '100755' : '100644';
}
