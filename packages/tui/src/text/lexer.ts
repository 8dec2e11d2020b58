// Markdown to tokens, with stricter emphasis. CommonMark misses `**注意：**这`, and mangles `__init__` and `src/**/*.ts`.
import { Lexer, Marked, type Token, type TokensList } from 'marked';

/** Does not open inside a word, as in `2**3`, or close at the start of one, as in `f(**a,**b)`. May hold a glob. */
const STRONG =
  /(?<!\*)(?:(?<!\w)|(?!\*\*\w))\*\*(?=\S)(?:\/\*\*\/|(?!\*\*(?!\*)).)+?(?<=\S)\*\*(?!\*|(?<=[!-/:-@]\*\*)\w)/sy;
/** One asterisk is a wildcard wherever it touches a word or a part of a path. */
const EMPHASIS = /(?<![\w*/\\.-])\*(?![\s*/\\._-])(?:\*\*|[^*])+?(?<![\s/\\_-])\*(?![\w*/\\]|\.\w)/y;
/** Matches a glob that looks like bold text, because both of its `**` are next to a slash. */
const GLOB = /^(?:[/\\]\*\*|.\*\*[/\\]).*(?:[/\\]\*\*.|\*\*[/\\])$/s;

/** A link that does close. The lexer's own pattern takes cubic time to give up on one that does not. */
const LINK = /^!?\[(?:[^[\]]|\[[^[\]]*\])*\]\((?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*)(?:\s+(?:"[^"]*"|'[^']*'))?\)/;

/** The lexer is quadratic on some text, and recurses on nesting. */
const MAX_CHARS = 12_000;
const MAX_DEPTH = 20;
const TOO_MANY_MARKS = /[*_[]{40}/;

const marked = new Marked({
  tokenizer: {
    // False leaves it to the lexer's own rule.
    link: (rest) => (LINK.test(rest) ? false : undefined),
    // `masked` is the whole paragraph, with its code and links blanked out.
    emStrong(rest, masked) {
      if (!rest.startsWith('*')) return undefined;
      const strong = rest.startsWith('**');
      const pattern = strong ? STRONG : EMPHASIS;
      const at = masked.length - rest.length;
      pattern.lastIndex = at;
      const raw = rest.slice(0, pattern.exec(masked)?.[0].length ?? 0);
      if (!raw || GLOB.test(`${masked[at - 1] ?? ' '}${raw}${rest[raw.length] ?? ' '}`)) return undefined;
      const text = strong ? raw.slice(2, -2) : raw.slice(1, -1);
      return { type: strong ? 'strong' : 'em', raw, text, tokens: this.lexer.inlineTokens(text) };
    },
    // No strikethrough: a tilde usually means a home folder or a range.
    del: () => undefined,
  },
});

class TooDeep extends Error {}

class ShallowLexer extends Lexer {
  #depth = 0;

  override blockTokens(source: string, tokens: Token[] = [], lastParagraphClipped?: boolean): TokensList {
    if (++this.#depth > MAX_DEPTH) throw new TooDeep();
    super.blockTokens(source, tokens, lastParagraphClipped);
    this.#depth--;
    return tokens as TokensList;
  }
}

function unlessTooDeep(read: (lexer: Lexer) => Token[]): Token[] | undefined {
  try {
    return read(new ShallowLexer(marked.defaults));
  } catch (error) {
    if (error instanceof TooDeep) return undefined;
    throw error;
  }
}

/** Undefined for a text that is too long or too deep, which is then shown as written. */
export function lex(text: string): Token[] | undefined {
  if (text.length > MAX_CHARS || TOO_MANY_MARKS.test(text)) return undefined;
  return unlessTooDeep((lexer) => lexer.lex(text));
}

/** Without inline tokens, which cost the most, so it takes a longer text. */
export function lexBlocks(text: string): Token[] | undefined {
  return text.length > 10 * MAX_CHARS ? undefined : unlessTooDeep((lexer) => lexer.blockTokens(text, []));
}
