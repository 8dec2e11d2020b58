// Markdown's outermost blocks, with nothing inside them parsed. The lexer's time on inline text grows as the square or
// worse, and it recurses on nesting, so a pasted log could stall it. A backlog needs only each block's source.
import { OrcaError } from '@orca/base';
import { Lexer, type MarkedToken, type Token, Tokenizer, type Tokens, type TokensList } from 'marked';

class FlatTokenizer extends Tokenizer {
  override blockquote(source: string): Tokens.Blockquote | undefined {
    const raw = this.rules.block.blockquote.exec(source)?.[0];
    return raw ? { type: 'blockquote', raw, text: raw, tokens: [] } : undefined;
  }
}

class FlatLexer extends Lexer {
  #started = false;

  override blockTokens(source: string, tokens: Token[] = []): TokensList {
    // A list clears this flag for its items, and counts on their reading to set it again.
    this.state.top = true;
    if (this.#started) return tokens as TokensList;
    this.#started = true;
    return super.blockTokens(source, tokens) as TokensList;
  }
}

export function topLevelBlocks(text: string): MarkedToken[] {
  const lexer = new FlatLexer({ gfm: true, tokenizer: new FlatTokenizer() });
  try {
    return lexer.blockTokens(text.replace(/\r\n?/g, '\n')) as MarkedToken[];
  } catch (error) {
    // A pattern runs out of stack on a block of about a million lines.
    throw error instanceof RangeError ? new OrcaError('One paragraph has too many lines. Put it in a file.') : error;
  }
}
