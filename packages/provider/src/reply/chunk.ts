import * as z from 'zod';
import type { Usage } from '../protocol.ts';

const text = z.string().nullish();
// A count that makes no sense is no reason to lose the reply.
const count = z.number().nonnegative().nullish().catch(null);

const callDelta = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: z.unknown().optional() }).nullish(),
});

const delta = z.object({
  content: text,
  reasoning_content: text,
  reasoning: text,
  tool_calls: z.array(callDelta).nullish(),
});

export const usageSchema = z.object({
  prompt_tokens: count,
  prompt_cache_hit_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
  completion_tokens: count,
  completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
  cost: count,
  is_byok: z.boolean().nullish().catch(null),
  cost_details: z.object({ upstream_inference_cost: count }).nullish().catch(null),
});

/** One frame of a stream, or a whole reply, which has `message` where a frame has `delta`. */
export const chunkSchema = z.object({
  choices: z.array(z.object({ delta: delta.nullish(), message: delta.nullish(), finish_reason: text })).nullish(),
  usage: usageSchema.nullish().catch(null),
});

export type Chunk = z.infer<typeof chunkSchema>;
export type CallDelta = z.infer<typeof callDelta>;

/** OpenRouter states the price. With the user's own key for the host behind it, `cost` is only its fee. */
export function costOf({ usage }: Chunk): number | undefined {
  if (usage?.cost == null) return undefined;
  return usage.cost + (usage.is_byok ? (usage.cost_details?.upstream_inference_cost ?? 0) : 0);
}

export function usageOf({ usage }: Pick<Chunk, 'usage'>): Usage | null {
  if (usage?.prompt_tokens == null) return null;
  return {
    prompt_tokens: usage.prompt_tokens,
    cache_hit_tokens: usage.prompt_cache_hit_tokens ?? usage.prompt_tokens_details?.cached_tokens ?? 0,
    completion_tokens: usage.completion_tokens ?? 0,
    reasoning_tokens: usage.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}
