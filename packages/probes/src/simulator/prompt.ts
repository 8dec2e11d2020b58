// Token counts and the prefix cache. A prompt is never built as text: one pass counts and hashes it together.

import { parseJson } from '@orca/base';
import { type Behaviour, servedModel } from './behaviour.ts';
import { activeTools, type ChatBody, type ChatCall, type ChatMessage, isThinking } from './body.ts';
import type { WarmIds } from './rules.ts';

const CACHE_BLOCK = 128;
const IMAGE_TOKENS = 1024;
const FIRST_CJK_CODE = 0x2e80;
const EFFORTS: Record<string, string> = { minimal: 'low', low: 'low', max: 'max', ultra: 'max' };

/** A position in a prompt: the tokens before it, and a 53-bit hash of them. */
export class Prefix {
  #tenths = 0;
  #low = 0x811c9dc5;
  #high = 0x9e3779b9;

  get tokens(): number {
    return Math.ceil(this.#tenths / 10);
  }

  get key(): number {
    return (this.#high >>> 11) * 2 ** 32 + (this.#low >>> 0);
  }

  /** Text costs DeepSeek's published ratios, 0.3 a character and 0.6 for Chinese, unless `tokens` says otherwise. */
  add(text: string, tokens?: number): this {
    let low = this.#low;
    let high = this.#high;
    let wide = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code >= FIRST_CJK_CODE) wide++;
      low = Math.imul(low ^ code, 0x01000193);
      high = Math.imul(high ^ code, 0x5bd1e995) ^ (high >>> 15);
    }
    this.#low = low;
    this.#high = high;
    this.#tenths += tokens === undefined ? (text.length + wide) * 3 : tokens * 10;
    return this;
  }

  addMessage(message: ChatMessage, reasoning: string): this {
    this.add(`\0${message.role}`, 1).add(reasoning).add('\0', 0);
    if (typeof message.content === 'string') this.add(message.content);
    else {
      for (const part of message.content ?? []) {
        if (part.type === 'text') this.add(part.text);
        else this.add(part.image_url.url, IMAGE_TOKENS);
      }
    }
    if (message.role === 'assistant') {
      for (const call of message.tool_calls ?? []) this.add(call.function.name).add(compactArguments(call));
    }
    return this;
  }
}

/** The server parses arguments again, so their white space never reaches the prompt. */
function compactArguments(call: ChatCall): string {
  return JSON.stringify(parseJson(call.function.arguments)) ?? call.function.arguments;
}

/** Without tools, earlier reasoning is left out of the prompt. */
export function keepsReasoning(body: ChatBody): boolean {
  return isThinking(body) && activeTools(body).length > 0;
}

/** Walks a prompt in the server's order. The hit is the longest stored unit that it passes. */
export function readPrompt(
  body: ChatBody,
  behaviour: Behaviour,
  units: ReadonlySet<number>,
  warm: WarmIds,
): { end: Prefix; hit: number } {
  const model = servedModel(body.model);
  const effort = isThinking(body) ? (EFFORTS[body.reasoning_effort ?? ''] ?? 'high') : 'none';
  const end = new Prefix().add(JSON.stringify([model, body.user_id, effort]), 2);
  // Flash leaves later system messages in place. Pro moves them to the top.
  const leads = (message: ChatMessage, index: number): boolean =>
    message.role === 'system' && (index === 0 || model === 'deepseek-v4-pro');
  for (const message of body.messages.filter(leads)) end.addMessage(message, '');
  for (const tool of activeTools(body)) end.add(JSON.stringify(tool.function));

  const withReasoning = keepsReasoning(body);
  let hit = 0;
  for (const [index, message] of body.messages.entries()) {
    if (leads(message, index)) continue;
    const reasoning =
      withReasoning && message.role === 'assistant'
        ? (message[behaviour.reasoningField] ?? warm.get(message.tool_calls?.[0]?.id ?? ''))
        : undefined;
    end.addMessage(message, reasoning ?? '');
    if (units.has(end.key)) hit = end.tokens;
  }
  return { end, hit: hit - (hit % CACHE_BLOCK) };
}
