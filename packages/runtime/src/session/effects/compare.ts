import type { Scope } from '../scope.ts';
import type { Effect } from './effect.ts';

/** Compares the session's files with both sides of the merge that it was handed. */
export const compare: Effect<Pick<Scope, 'env' | 'ledger'>> = async ({ env, ledger }) => {
  const { findDropped } = await import('../../work/shortfalls.ts');
  // A comparison that fails is made again as the turn settles, which reports it as a caution.
  return { dropped: await findDropped(ledger, env).catch(() => null) };
};
