import type { Verifier } from '@orca/protocol';
import type { Settings } from '../config/settings.ts';
import type { Ledger } from '../ledger/ledger.ts';

interface Verified {
  ledger: Ledger;
  settings: Settings;
}

/** The setting is the default for sessions that can change something. A child's work is verified with its parent's. */
export function verifierOf({ ledger: { header, setup }, settings }: Verified): Verifier | undefined {
  if (header.parent_id) return undefined;
  return setup.flags.verifier ?? (setup.mode === 'plan' || header.role?.read_only ? undefined : settings.verifier);
}

export function hasRatchet({ ledger, settings }: Verified): boolean {
  return ledger.setup.flags.ratchet ?? settings.ratchet;
}
