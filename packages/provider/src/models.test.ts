import { expect, it } from 'vitest';
import { costUsd, DEFAULT_PRICES, hasVision, peakEndsAt } from './models.ts';
import { SETTINGS } from './testing/host.ts';
import { estimateTokens } from './tokens.ts';

const monday = (time: string) => Date.parse(`2026-12-21T${time}Z`);
const usage = { prompt_tokens: 3e6, cache_hit_tokens: 2e6, completion_tokens: 1e6, reasoning_tokens: 5e5 };

it('knows when a peak ends', () => {
  const ends = ['00:59', '01:00', '04:00', '09:59', '10:00'].map((time) => peakEndsAt(monday(time)));
  expect(ends).toEqual([null, monday('04:00'), null, monday('10:00'), null]);
  expect(peakEndsAt(Date.parse('2026-12-26T02:00Z'))).toBeNull();
});

it('prices hits, misses and output by the hour, through aliases', () => {
  expect(costUsd(usage, 'deepseek-v4-flash', monday('02:00'), DEFAULT_PRICES)).toBeCloseTo(1.512, 9);
  expect(costUsd(usage, 'deepseek-v4-pro', monday('12:00'), DEFAULT_PRICES)).toBeCloseTo(2.684, 9);
});

it.each(['llama', 'constructor'])('has no price for %s', (model) => {
  expect(costUsd(usage, model, 0, DEFAULT_PRICES)).toBeNull();
});

it('knows that only Flash sees images', () => {
  expect(
    ['deepseek-flash', 'deepseek-v4-flash', 'deepseek-v4-pro'].map((model) => hasVision({ ...SETTINGS, model })),
  ).toEqual([true, true, false]);
});

it('counts a Chinese character as two English ones', () => {
  expect(['', 'a'.repeat(100), '鲸'.repeat(100), 'a鲸'.repeat(50)].map(estimateTokens)).toEqual([0, 30, 60, 45]);
});
