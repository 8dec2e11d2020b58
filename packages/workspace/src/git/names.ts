/*
 * A file's name is bytes and need not be UTF-8. In this folder a name is held as Latin-1, one character for
 * each byte, and becomes text only on its way out.
 */

export function toName(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function toText(name: string): string {
  return Buffer.from(name, 'latin1').toString();
}

export function onDisk(folder: string, name: string): Buffer {
  return Buffer.from(`${toName(folder)}/${name}`, 'latin1');
}

export function joinNames(names: readonly string[]): Buffer {
  return Buffer.from(names.map((name) => `${name}\0`).join(''), 'latin1');
}

/** Outermost first. */
export function parentsOf(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}

export function isWithin(names: ReadonlySet<string>, name: string): boolean {
  return names.size > 0 && (names.has(name) || parentsOf(name).some((parent) => names.has(parent)));
}

export function* batches<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
