import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { accepted, type Said } from './lab.ts';
import type { Probe } from './probe.ts';
import { ASK_FOR_LITTLE, recordNumber, user } from './prompts.ts';

const MAX_TOKENS = 256;
/** DeepSeek writes its cache "within seconds". */
const WRITE_WAIT_MS = 3000;
/** Hits come in blocks, so the tail of a prompt always misses. */
const GOOD_SHARE = 0.8;

/** Does a request that extends the last one hit the cache? */
export const cache: Probe = {
  name: 'cache',
  assumes: 'Nearly all of the earlier prompt is a hit, as long as the effort stays the same.',
  spends: () => ({ requests: 4, promptTokens: 3500, maxTokens: MAX_TOKENS }),
  async run(lab) {
    // The random start keeps an earlier run's cache out of this one.
    const filler = 'This line is here to make the prompt long enough to be cached.\n'.repeat(120);
    const opening = [{ role: 'system', content: `${randomUUID()}\n${filler}` }, user(ASK_FOR_LITTLE)];
    const send = async (messages: object[], extra = {}): Promise<Said> =>
      accepted(await lab.chat({ tools: [recordNumber()], messages, max_tokens: MAX_TOKENS, ...extra }));

    const first = await send(opening);
    const reply = { role: 'assistant', content: first.text, [first.reasoningField]: first.reasoning };
    const hitsAfter = async (text: string, extra = {}): Promise<number> =>
      (await send([...opening, reply, user(text)], extra)).usage.cache_hit_tokens;
    const earlier = first.usage.prompt_tokens;
    if (earlier === 0) return { seen: 'The endpoint reports no usage.', agrees: null };

    let hits = await hitsAfter('Again.');
    if (hits < earlier * GOOD_SHARE) {
      await sleep(WRITE_WAIT_MS, undefined, { signal: lab.signal });
      hits = await hitsAfter('Once more.');
    }
    const otherEffort = await hitsAfter('Again.', { reasoning_effort: 'high' });
    const seen = `After a prompt of ${earlier} tokens, ${hits} were hits on extending it, and ${otherEffort} on changing the effort too.`;
    if (hits >= earlier * GOOD_SHARE) return { seen, agrees: true };
    return {
      seen,
      agrees: false,
      advice: 'Long sessions cost more here. Set max_cost_usd under [budget], or a lower context_window.',
    };
  },
};
