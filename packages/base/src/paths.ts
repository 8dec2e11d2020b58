/** Both are absolute and normal. A folder counts as inside itself. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

const C_ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Git quotes an unusual name as C does, with its bytes in octal. */
export function unquotePath(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (run, letter?: string) => {
    if (letter) return C_ESCAPES[letter] ?? letter;
    const bytes = Uint8Array.from(run.split('\\').slice(1), (octal) => Number.parseInt(octal, 8));
    return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  });
}

export const DIFF_HEADER = /^diff --(git|cc|combined) /;

/** The path of the file whose diff starts with these lines. One that moved has its old path first. */
export function pathsInDiff([header = '', ...rest]: string[]): string[] {
  const end = rest.findIndex((line) => DIFF_HEADER.test(line) || line.startsWith('@@'));
  const moved = rest
    .slice(0, end < 0 ? undefined : end)
    .flatMap((line) => /^(?:rename|copy) \w+ (.*)/.exec(line)?.[1] ?? []);
  if (moved.length > 0) return moved.map(unquotePath);
  const names = header.replace(DIFF_HEADER, '');
  if (!header.startsWith('diff --git')) return [unquotePath(names)];
  // Unless the file moved, its name is there twice, which is the only way to split one that has spaces.
  const [first, second] = [names.slice(0, names.length >> 1), names.slice((names.length >> 1) + 1)];
  return [first === second ? unquotePath(second) : unquotePath(second).replace(/^[^/]*\//, '')];
}
