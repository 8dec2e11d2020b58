import type { Key } from '../input/keys.ts';

/** The letter that was typed, or else the key's name. */
export function shortcutOf({ name, text }: Key): string {
  return name === 'text' && text?.length === 1 ? text : name;
}

/** How far a key moves through a list that shows `page` rows. */
export function stepOf(key: Key, page: number, wheel = 3): number {
  const steps = { up: -1, k: -1, down: 1, j: 1, wheelup: -wheel, wheeldown: wheel, pageup: -page, pagedown: page };
  return { ...steps, ' ': page, home: -Infinity, end: Infinity }[shortcutOf(key)] ?? 0;
}
