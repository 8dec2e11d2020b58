import type { Flags } from '@orca/protocol';

/** Whether `flags` choose another endpoint than `now`, which a turn under way cannot follow. */
export function movesEndpoint(flags: Flags, now: Flags): boolean {
  return (['base_url', 'profile'] as const).some((key) => (flags[key] ?? now[key]) !== now[key]);
}
