// Loaded only when there is a skill to read. Front matter is often not valid YAML, so each field is read by itself.
import { Lexer, Parser, parse } from 'yaml';

const MAX_CHARS = 32 << 10;
const MAX_DEPTH = 100;
/** The dialogues that Claude Code writes into a description have lines such as `user: "Add a page"`. */
const NEXT_FIELD = /\n(?!user:|assistant:|Context:)(?=["']?[\w-]+["']?[ \t]*[:：]|#)/;
const KEY = /^["']?([\w-]+)["']?[ \t]*[:：]/;
const SENTENCES = ['description', 'when_to_use'];
const QUOTED_OR_BLOCK = /^(?:(["']).*\1$|[|>])/s;

export interface Fields {
  /** The field on one line. Empty if it is missing. */
  (name: string): string;
  /** The items of a YAML list, or of a line with commas between them. A comma inside braces is part of its item. */
  list(name: string): string[];
  /** As written. */
  names: string[];
}

/** `max-turns` is also `max_turns` and `maxTurns`. */
export function plainKey(name: string): string {
  return name.replace(/[_-]/g, '').toLowerCase();
}

/** Throws if the text is too long or a field too deep. */
export function fieldReader(frontMatter: string): Fields {
  if (frontMatter.length > MAX_CHARS) throw new Error(`its front matter has over ${MAX_CHARS} characters.`);
  const margin = /^ */.exec(frontMatter)?.[0] ?? '';
  const fields = frontMatter
    .replaceAll(`\n${margin}`, '\n')
    .trim()
    .split(NEXT_FIELD)
    // A comment at the margin ends a text, but a list goes on below it.
    .reduce<[key: string, value: string][]>((found, block) => {
      const [start, key] = KEY.exec(block) ?? [];
      const last = found.at(-1);
      if (start && key) found.push([key, block.slice(start.length)]);
      else if (last && /\n\s*- /.test(block)) last[1] += block.slice(block.indexOf('\n'));
      return found;
    }, []);
  const written = (name: string): string => fields.find(([key]) => plainKey(key) === plainKey(name))?.[1] ?? '';
  const field = (name: string): string => {
    const value = written(name).trim();
    // In a sentence, YAML would take ` #fff` for a comment.
    return oneLine(SENTENCES.includes(name) && !QUOTED_OR_BLOCK.test(value) ? value : asYaml(value));
  };
  return Object.assign(field, { list: (name: string) => itemsIn(written(name)), names: fields.map(([key]) => key) });
}

function itemsIn(written: string): string[] {
  const value = readYaml(written);
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  // YAML cannot read a pattern that starts with `*` and has no quotes.
  const text = typeof value === 'string' ? value : written.trim().replace(/^\[(.*)\]$/s, '$1');
  return (text.replace(/[ \t]#.*/g, '').match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? [])
    .map((item) =>
      item
        .trim()
        .replace(/^-\s+/, '')
        .replace(/^(["'])(.*)\1$/, '$2'),
    )
    .filter(Boolean);
}

/** Undefined for what YAML cannot read. With the failsafe schema, `2048` is text. Throws if it is too deep. */
export function readYaml(text: string): unknown {
  // Building the value recurses, and running out of stack there can kill the process, so the depth is measured first.
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) throw new Error(`its front matter is over ${MAX_DEPTH} levels deep.`);
  }
  try {
    return parse(text, { schema: 'failsafe', logLevel: 'error', prettyErrors: false });
  } catch {
    return undefined;
  }
}

/** What YAML cannot read as text stays as written. */
function asYaml(written: string): string {
  const value = readYaml(written);
  return typeof value === 'string' ? value : written;
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
