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
