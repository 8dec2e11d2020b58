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

/** For a name in a drawing, where CSS cannot cut it. Names often begin alike, so the middle goes. */
export function shorten(text: string, limit: number): string {
  const half = Math.floor(limit / 2);
  return inert(text.length > limit ? `${text.slice(0, half)}…${text.slice(1 - half)}` : text).toWellFormed();
}

/** Whether a text has every word of a filter, in any case. */
export function hasWords(filter: string): (text: string) => boolean {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

export function toneOfRow({ needs_user, tone }: SessionRow): string {
  return needs_user ? 'asking' : toneOf(tone);
}

/** A session that is `waiting` is held up, but a task that is has only not begun. */
export function toneOfTask(status: string): string {
  return status === 'waiting' ? 'idle' : status;
}

/** A state's top-level name, as `running` for `running.working`. It picks the state's colour. */
export function toneOf(state: string): string {
  return state.split('.', 1).join('');
}
