import { formatCost, inert } from '@orca/protocol';
import type { SessionRow } from '../server/protocol.ts';

const NUMBERS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 4 });
const SMALL_SUMS = new Intl.NumberFormat('en-US', { minimumSignificantDigits: 2, maximumSignificantDigits: 2 });

/** Most states last under a second, so this is finer than the durations that other front ends show. */
export function formatMs(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** One step often costs less than four decimals can show, so a small sum keeps two significant digits. */
export function formatUsd(usd: number): string {
  return usd > 0 && usd < 0.001 ? `$${SMALL_SUMS.format(usd)}` : formatCost(usd);
}

export function formatNumber(value: number): string {
  return NUMBERS.format(value);
}

export function formatNumbers(numbers: Record<string, number> = {}): string {
  return Object.entries(numbers)
    .map(([name, value]) => `${name} ${formatNumber(value)}`)
    .join(' · ');
}

/** The part of a text to draw, with its control characters made visible, and how many characters that leaves out. */
export function excerpt(text: string, limit: number): { shown: string; left: number } {
  return { shown: inert(text.slice(0, limit)).toWellFormed(), left: Math.max(0, text.length - limit) };
}

/** For text in a drawing, where CSS cannot cut it. */
export function shorten(text: string, limit: number): string {
  return text.length > limit ? `${excerpt(text, limit - 1).shown}…` : inert(text);
}

/** Text as one word of a command that the user will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `'${inert(text).replaceAll("'", "'\\''")}'`;
}

export function toneOfRow({ needs_user, tone }: SessionRow): string {
  return needs_user ? 'asking' : toneOf(tone);
}

/** A state's top-level name, as `running` for `running.working`. It picks the state's colour. */
export function toneOf(state: string): string {
  return state.split('.', 1).join('');
}
