import type { PriceTable, RequestSettings, Usage } from './protocol.ts';

export const DEFAULT_BASE_URL = 'https://api.deepseek.com';
export const DEFAULT_MODEL = 'deepseek-flash';
export const DEFAULT_CONTEXT_WINDOW = 1_048_576;

export const DEFAULT_PRICES: PriceTable = {
  'deepseek-flash': {
    peak: { cache_hit: 0.006, cache_miss: 0.3, output: 1.2 },
    off_peak: { cache_hit: 0.003, cache_miss: 0.15, output: 0.6 },
  },
  'deepseek-v4-pro': {
    peak: { cache_hit: 0.044, cache_miss: 1.32, output: 3.96 },
    off_peak: { cache_hit: 0.022, cache_miss: 0.66, output: 1.98 },
  },
};

// Retired names that DeepSeek has gone on routing to Flash (probe: models).
const FLASH_ALIASES = new Set(['deepseek-v4-flash', 'deepseek-v4-flash-vision-exp', 'deepseek-chat']);

const HOUR_MS = 3_600_000;
const WEEKDAY_PEAKS_UTC = [
  { from: 1, until: 4 },
  { from: 6, until: 10 },
];

function servedAs(model: string): string {
  const name = model.toLowerCase();
  return FLASH_ALIASES.has(name) ? 'deepseek-flash' : name;
}

/** When the current peak ends, or null off-peak. Chinese holidays are off-peak, but count as peak here. */
export function peakEndsAt(atMs: number): number | null {
  const at = new Date(atMs);
  if (at.getUTCDay() === 0 || at.getUTCDay() === 6) return null;
  const hour = at.getUTCHours();
  const peak = WEEKDAY_PEAKS_UTC.find(({ from, until }) => hour >= from && hour < until);
  return peak ? at.setUTCHours(0, 0, 0, 0) + peak.until * HOUR_MS : null;
}

/** Null when the table has no price for the model. */
export function costUsd(usage: Usage, model: string, atMs: number, prices: PriceTable): number | null {
  const name = Object.hasOwn(prices, model) ? model : servedAs(model);
  const price = Object.hasOwn(prices, name) ? prices[name] : undefined;
  if (!price) return null;
  const rates = peakEndsAt(atMs) === null ? price.off_peak : price.peak;
  const misses = Math.max(0, usage.prompt_tokens - usage.cache_hit_tokens);
  return (
    (usage.cache_hit_tokens * rates.cache_hit + misses * rates.cache_miss + usage.completion_tokens * rates.output) /
    1e6
  );
}

/** Pro answers 200 and silently replaces each image, so the caller has to know beforehand. */
export function hasVision({ model, dialect }: RequestSettings): boolean {
  return servedAs(model) === 'deepseek-flash' && !dialect.text_only;
}
