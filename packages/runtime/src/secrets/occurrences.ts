// Where secrets stand in a text.
import { looksRandom } from './recognize.ts';

/** A shorter value may well be an ordinary word, so it counts only beside its name. */
export const MIN_DISTINCT_CHARS = 12;
/** The least of a secret that is recognized when the rest has been cut off. */
const ANCHOR_CHARS = 8;
/** A secret's first characters, such as `sk-`, tell nothing, and holding them back would delay ordinary words. */
export const PUBLIC_CHARS = 3;

export const KEY_MASK = '[API key hidden]';
export const MASKS = /\[(?:API key hidden|secret hidden: [^\]\n]{1,160})\]/g;

const SEPARATOR = /(?:" value=)?[ \t"'`\\=:>]{1,48}$/;
const CUT_AFTER = /^(?:\s?\[(?:\.\.\. |line cut)|…)/;
const CUT_BEFORE = /(?:\.\.\.\]\n|\[from byte \d+\] |…)$/;

export interface Secret {
  name: string;
  value: string;
  after?: string;
  mask: string;
}

export interface Occurrence {
  secret: Secret;
  start: number;
  end: number;
  kind: 'named' | 'bare' | 'part';
}

function isNamed(text: string, start: number, { name, value, after }: Secret): boolean {
  if (/\w/.test(text.charAt(start + value.length))) return false;
  if (after) return text.endsWith(after, start);
  const separator = SEPARATOR.exec(text.slice(Math.max(0, start - 56), start))?.[0];
  const nameStart = start - (separator?.length ?? 0) - name.length;
  if (!separator || nameStart < 0) return false;
  // The end of a longer name is not this one, but JSON puts `\n` before a line's first word.
  const isWhole = !/(?<!\\)\w$/.test(text.slice(Math.max(0, nameStart - 2), nameStart));
  return isWhole && text.slice(nameStart, nameStart + name.length).toLowerCase() === name.toLowerCase();
}

function* indexesOf(text: string, needle: string): Generator<number> {
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) yield at;
}

/** Tools cut long lines and results before they are masked, and so may leave either end of a secret. */
function* partsOf(text: string, secret: Secret): Generator<Occurrence> {
  const { value } = secret;
  for (const start of indexesOf(text, value.slice(0, ANCHOR_CHARS))) {
    let end = start + ANCHOR_CHARS;
    while (end - start < value.length && text[end] === value[end - start]) end++;
    const atEdge = (text[end] ?? '\n') === '\n' && looksRandom(text.slice(start, end));
    if (end - start < value.length && (atEdge || CUT_AFTER.test(text.slice(end, end + 12))))
      yield { secret, start, end, kind: 'part' };
  }
  for (const at of indexesOf(text, value.slice(-ANCHOR_CHARS))) {
    const end = at + ANCHOR_CHARS;
    let start = at;
    while (end - start < value.length && text[start - 1] === value[value.length - (end - start) - 1]) start--;
    const atEdge = (text[start - 1] ?? '\n') === '\n' && looksRandom(text.slice(start, end));
    if (end - start < value.length && (atEdge || CUT_BEFORE.test(text.slice(Math.max(0, start - 24), start))))
      yield { secret, start, end, kind: 'part' };
  }
}

/** In order. Of those that begin together, the longest comes first, and then one beside its name. */
export function occurrences(text: string, secrets: Iterable<Secret>): Occurrence[] {
  const found: Occurrence[] = [];
  for (const secret of secrets) {
    const { value } = secret;
    const distinct = value.length >= MIN_DISTINCT_CHARS;
    if (!text.includes(value.slice(0, ANCHOR_CHARS)) && !(distinct && text.includes(value.slice(-ANCHOR_CHARS))))
      continue;
    for (const start of indexesOf(text, value)) {
      const kind = isNamed(text, start, secret) ? 'named' : 'bare';
      if (distinct || kind === 'named') found.push({ secret, start, end: start + value.length, kind });
    }
    if (distinct) for (const part of partsOf(text, secret)) found.push(part);
  }
  const rank = ({ secret, kind }: Occurrence): number => (secret.mask === KEY_MASK ? 0 : kind === 'named' ? 1 : 2);
  return found.sort((a, b) => a.start - b.start || b.end - a.end || rank(a) - rank(b));
}

/** The longest end of `text` that `value` begins with, short of all of it. */
export function unfinished(text: string, value: string): string {
  const first = value.charAt(0);
  let at = text.indexOf(first, text.length - value.length + 1);
  while (at >= 0 && !value.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? '' : text.slice(at);
}
