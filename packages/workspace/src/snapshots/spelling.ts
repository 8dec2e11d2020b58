// On a disk that ignores letter case, `Button.tsx` still opens after a rename to `button.tsx`. Snapshots hold a file
// only under the name that its folder lists, so that such a rename is one deletion and one creation.
import { readdirSync } from 'node:fs';
import { onDisk, toName, toText } from '../git/names.ts';
import { statIfReadable } from './version.ts';

/** Equal for names that such a disk takes for the same. macOS ignores how accents are composed, too. */
export function folded(name: string): string {
  return /[\x80-\xff]/.test(name) ? toText(name).normalize().toLowerCase() : name.toLowerCase();
}

/** The name of an existing file as its folders list it. */
export function spellingOf(root: string, name: string): string {
  const text = toText(name);
  const others = [text.toUpperCase(), text.toLowerCase(), text.normalize('NFD'), text.normalize('NFC')];
  const other = others.find((each) => each !== text);
  // Most disks are told apart by this one lookup.
  if (other === undefined || !statIfReadable(onDisk(root, toName(other)))) return name;
  const parts: string[] = [];
  for (const part of name.split('/')) {
    const listed = part === '..' ? [] : readdirSync(onDisk(root, parts.join('/')), 'latin1');
    parts.push(listed.includes(part) ? part : (listed.find((entry) => folded(entry) === folded(part)) ?? part));
  }
  return parts.join('/');
}

/** Those of `names` that are only another spelling of one of the rest. */
export function misspelled(root: string, names: Iterable<string>): string[] {
  const first = new Map<string, string>();
  const twins = new Set<string>();
  for (const name of names) {
    const twin = first.get(folded(name)) ?? name;
    if (twin === name) first.set(folded(name), name);
    else twins.add(twin).add(name);
  }
  return [...twins].filter((name) => statIfReadable(onDisk(root, name)) && spellingOf(root, name) !== name);
}
