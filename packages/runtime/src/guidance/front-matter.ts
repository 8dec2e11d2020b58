// Loaded only when there is a skill to read. Front matter is often not valid YAML, so each field is read by itself.
import { Lexer, Parser, parse } from 'yaml';

const MAX_CHARS = 32 << 10;
const MAX_DEPTH = 100;
const NEXT_FIELD = /\n(?=["']?[\w-]+["']?[ \t]*[:：]|#)/;
const QUOTED_OR_BLOCK = /^(?:(["']).*\1$|[|>])/s;

/** Each field comes on one line, and is empty if missing. Throws if the text is too long or a field too deep. */
export function fieldReader(frontMatter: string): (name: string) => string {
  if (frontMatter.length > MAX_CHARS) throw new Error(`its front matter has over ${MAX_CHARS} characters.`);
  const margin = /^ */.exec(frontMatter)?.[0] ?? '';
  const fields = frontMatter.replaceAll(`\n${margin}`, '\n').trim().split(NEXT_FIELD);
  const written = (name: string): string => {
    const key = new RegExp(`^["']?${name}["']?[ \\t]*[:：]`, 'i');
    return (fields.find((field) => key.test(field)) ?? '').replace(key, '').trim();
  };
  return (name) => {
    const value = written(name);
    // In a sentence, YAML would take ` #fff` for a comment.
    return oneLine(name === 'description' && !QUOTED_OR_BLOCK.test(value) ? value : asYaml(value));
  };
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
