import { costUsd, type PriceTable } from '@orca/provider';
import { cache } from './cache.ts';
import { createLab, Inconclusive, type ProbeOptions } from './lab.ts';
import { length, models, toolCount } from './limits.ts';
import type { Finding, Observation, Probe } from './probe.ts';
import { reasoningReplay } from './reasoning-replay.ts';
import { strictConformance, strictMixed } from './strict.ts';

export const PROBES = [reasoningReplay, strictConformance, strictMixed, toolCount, cache, length, models];
const A_PEAK_HOUR = Date.parse('2026-01-05T02:00:00Z');

/** No names means every probe. */
function select(names: readonly string[]): Probe[] {
  const unknown = names.find((name) => !PROBES.some((probe) => probe.name === name));
  if (unknown !== undefined) {
    throw new RangeError(
      `There is no probe named "${unknown}". Choose from ${PROBES.map(({ name }) => name).join(', ')}.`,
    );
  }
  return PROBES.filter(({ name }) => names.length === 0 || names.includes(name));
}

/** A ceiling in USD: peak prices, no cache hits, and every reply at its cap. Null when the model has no price. */
export function estimateProbeCost(
  names: readonly string[],
  { model, prices, runs }: { model: string; prices: PriceTable; runs: number },
): number | null {
  const usage = { prompt_tokens: 0, cache_hit_tokens: 0, completion_tokens: 0, reasoning_tokens: 0 };
  for (const probe of select(names)) {
    const { requests, promptTokens, maxTokens } = probe.spends(runs);
    usage.prompt_tokens += requests * promptTokens;
    usage.completion_tokens += requests * maxTokens;
  }
  return costUsd(usage, model, A_PEAK_HOUR, prices);
}

/** Yields each probe's finding as it ends. An abort ends the sequence. */
export async function* runProbes(names: readonly string[], options: ProbeOptions): AsyncIterable<Finding> {
  for (const probe of select(names)) {
    const lab = createLab(options);
    let observation: Observation;
    try {
      observation = await probe.run(lab);
    } catch (error) {
      if (options.signal.aborted) return;
      if (!(error instanceof Inconclusive)) throw error;
      observation = { seen: error.message, agrees: null };
    }
    yield { name: probe.name, assumes: probe.assumes, ...observation, usage: lab.spent };
  }
}
