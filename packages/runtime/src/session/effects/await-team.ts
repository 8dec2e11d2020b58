import type { Scope } from '../scope.ts';
import type { Effect } from './effect.ts';

/** A lead that has answered waits here, at no cost, until it has mail or its team has come to rest. */
export const awaitTeam: Effect<Pick<Scope, 'team' | 'ledger'>> = async ({ team, ledger }, signal) => {
  await team.wait(ledger, signal);
  return undefined;
};
