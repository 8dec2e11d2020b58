import { noUsage } from '@orca/protocol';
import { costUsd, DEFAULT_PRICES, type PriceTable, type Usage } from '@orca/provider';
import type { Settings } from './settings.ts';

/** The name in `[prices]` for every model that has no price of its own. */
const ANY_MODEL = '*';
/** The dearest price that Orca knows, so that a cap is more likely to trip early than late. */
const STAND_IN = 'deepseek-v4-pro';

export function priceTable({ prices }: Settings): PriceTable {
  const own = Object.entries(prices).map(([model, { peak, off_peak = peak }]) => [model, { peak, off_peak }] as const);
  return { ...DEFAULT_PRICES, ...Object.fromEntries(own.filter(([model]) => model !== ANY_MODEL)) };
}

function assumedPrice({ prices }: Settings): PriceTable[string] {
  const { peak, off_peak = peak } = prices[ANY_MODEL] ?? {
    peak: (DEFAULT_PRICES[STAND_IN] as PriceTable[string]).peak,
  };
  return { peak, off_peak };
}

/** What a request counts as against every cap, when the host reports no cost. */
export function priceOf(settings: Settings, model: string, usage: Usage): number {
  const at = (prices: PriceTable): number | null => costUsd(usage, model, Date.now(), prices);
  return at(priceTable(settings)) ?? at({ [model]: assumedPrice(settings) }) ?? 0;
}

/** States the price that is assumed, if the user has given none for this model. */
export function noPriceWarning(settings: Settings, model: string): string | undefined {
  if (ANY_MODEL in settings.prices || costUsd(noUsage(), model, 0, priceTable(settings)) !== null) return undefined;
  const { cache_hit, cache_miss, output } = assumedPrice(settings).peak;
  return (
    `No price is known for ${model}. Unless the host reports a cost, it counts as $${cache_miss} per million tokens ` +
    `in ($${cache_hit} if cached) and $${output} out. Set [prices."${model}"] in the config; zeros make it free.`
  );
}
