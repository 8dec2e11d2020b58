/** How an index differs from its HEAD: each file's mode and object, as `git update-index --index-info` takes them. */
export type Staged = Map<string, string>;

/** Reads `git diff-index -z`. A file in conflict has no one staged version. */
export function parseStaged(raw: string): Staged {
  const entries = [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\d*\0([^\0]+)\0/gy)];
  return new Map(
    entries.flatMap(([, mode, id, status, name = '']) => (status === 'U' ? [] : [[name, `${mode} ${id}`]])),
  );
}

export function isRemoval(entry: string): boolean {
  return entry.startsWith('000000');
}
