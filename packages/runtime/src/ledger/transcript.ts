import { type ContentPart, estimateTokens, type Message } from '@orca/provider';
import { renderEnvelope } from '@orca/tools';
import type { Payload } from '@orca/protocol';

type AssistantMessage = Extract<Message, { role: 'assistant' }>;

const FRAMING_TOKENS = 8;
const IMAGE_TOKENS = 1024;

export function messageTokens(message: Message): number {
  const parts = typeof message.content === 'string' ? [{ text: message.content }] : message.content;
  let tokens = parts.reduce(
    (sum, part) => sum + ('text' in part ? estimateTokens(part.text) : IMAGE_TOKENS),
    FRAMING_TOKENS,
  );
  if (message.role !== 'assistant') return tokens;
  tokens += estimateTokens(message.reasoning_content);
  for (const call of message.tool_calls ?? []) tokens += estimateTokens(call.function.arguments) + 3 * FRAMING_TOKENS;
  return tokens;
}

/** The API takes 600 images and 48 MiB, so even a tiny one counts as a 512th of the room for them. */
function imageChars(content: Message['content'] = []): number {
  if (typeof content === 'string') return 0;
  return content.reduce(
    (sum, part) => sum + ('image_url' in part ? Math.max(part.image_url.url.length, 64 << 10) : 0),
    0,
  );
}

/** A message's text comes before its images. */
function textIn({ content }: Message): string | undefined {
  const [first] = typeof content === 'string' ? [{ text: content }] : content;
  return first && 'text' in first ? first.text : undefined;
}

/** The messages of the next request. They only ever grow, except in a compaction. */
export class Transcript {
  messages: Message[] = [];
  toolTokens = 0;
  /** Images cost few tokens but many bytes, and a request's size is limited too. */
  imageChars = 0;
  /** The server's count for the first `length` messages. */
  private counted = { tokens: 0, length: 0 };
  private reply?: { message: AssistantMessage; index: number };
  private results = new Map<string, Message>();
  /** Where the open turn's messages begin. */
  private turnStart = 1;

  start({ system, tools }: Payload<'session.started'>): void {
    this.messages.push({ role: 'system', content: system });
    this.counted.tokens = this.toolTokens = estimateTokens(JSON.stringify(tools));
  }

  get callsInReply(): number {
    return this.reply?.message.tool_calls?.length ?? 1;
  }

  get tokens(): number {
    return this.messages
      .slice(this.counted.length)
      .reduce((sum, next) => sum + messageTokens(next), this.counted.tokens);
  }

  /** The messages of the turns that have ended, without the system prompt. */
  get completed(): Message[] {
    return this.messages.slice(1, this.turnStart);
  }

  endTurn(): void {
    this.turnStart = this.messages.length;
  }

  inherit(messages: readonly Message[]): void {
    for (const message of messages) {
      this.imageChars += imageChars(message.content);
      this.messages.push(message);
    }
  }

  addUser(text: string, urls: string[] = []): void {
    const images = urls.map((url): ContentPart => ({ type: 'image_url', image_url: { url } }));
    this.imageChars += imageChars(images);
    this.messages.push({ role: 'user', content: images.length ? [{ type: 'text', text }, ...images] : text });
  }

  /** Replaces or removes a message that has not been sent. */
  reviseUser(old: string, content: string | null): void {
    const index = this.messages.findLastIndex((message) => message.role === 'user' && textIn(message) === old);
    const was = this.messages[index]?.content;
    if (was === undefined) return;
    if (content === null) {
      this.imageChars -= imageChars(was);
      return void this.messages.splice(index, 1);
    }
    const revised = typeof was === 'string' ? content : was.with(0, { type: 'text', text: content });
    this.messages[index] = { role: 'user', content: revised };
  }

  addReply({ reply, kind, usage, purpose }: Payload<'step.completed'>): void {
    const index = this.messages.length;
    const message: AssistantMessage = { role: 'assistant', content: reply.text, reasoning_content: reply.reasoning };
    this.reply = { message, index };
    // Finished reasoning is kept even without text, or the model would be paid to think it again.
    if (reply.text.trim() || kind === 'reasoning_only') this.messages.push(message);
    this.counted =
      purpose === 'work' && (kind === 'calls' || kind === 'answer')
        ? { tokens: usage.prompt_tokens + usage.completion_tokens, length: index + 1 }
        : { tokens: usage.prompt_tokens, length: index };
  }

  addCall({ id, name, arguments: args }: Payload<'tool.call.requested'>): void {
    if (!this.reply) return;
    const { message, index } = this.reply;
    (message.tool_calls ??= []).push({ id, type: 'function', function: { name, arguments: JSON.stringify(args) } });
    this.messages[index] = message;
  }

  /** Results enter together and in call order, however they finished. */
  addResult(result: Payload<'tool.call.completed'>): void {
    const text = renderEnvelope(result);
    const images = result.images?.map((url): ContentPart => ({ type: 'image_url', image_url: { url } }));
    this.imageChars += imageChars(images);
    this.results.set(result.id, {
      role: 'tool',
      tool_call_id: result.id,
      content: images ? [{ type: 'text', text }, ...images] : text,
    });
    const calls = this.reply?.message.tool_calls ?? [];
    if (this.results.size < calls.length) return;
    this.messages.push(...calls.flatMap(({ id }) => this.results.get(id) ?? []));
    this.results.clear();
  }

  compact(compaction: Payload<'compaction.completed'>): void {
    this.messages = compacted(this.messages, compaction);
    if (compaction.summary) this.turnStart = Math.max(2, this.turnStart - compaction.summary.keep_from + 2);
    this.reply = undefined;
    this.imageChars = this.messages.reduce((sum, { content }) => sum + imageChars(content), 0);
    this.counted = { tokens: compaction.after_tokens, length: this.messages.length };
  }
}

export type Cuts = Pick<Payload<'compaction.completed'>, 'trimmed' | 'summary'>;

export function compacted(messages: readonly Message[], { trimmed, summary }: Cuts): Message[] {
  const result = [...messages];
  for (const [index, content] of trimmed) {
    const message = result[index];
    if (message) result[index] = { ...message, content };
  }
  if (summary) result.splice(1, summary.keep_from - 1, { role: 'user', content: summary.text });
  return result;
}
