import { commandsOf, describeVerifier, type Verifier } from '@orca/protocol';
import type { Confinement } from '@orca/tools';
import { isOpen } from '../../guardrails/guardrail.ts';
import { confineVerifier } from '../../permissions/policy.ts';
import { verifierOf } from '../../site/verifier.ts';
import { awaitVerifierSlot, type SlotRequest, tryVerifierSlot } from '../../site/verifier-slots.ts';
import type { HookNeeds } from '../hooks.ts';
import type { JudgingNeeds } from '../judging.ts';
import type { Scope } from '../scope.ts';
import type { Effect } from './effect.ts';

type Needs = Pick<Scope, 'journal' | 'handover' | 'remote' | 'parent' | 'team'> & JudgingNeeds & HookNeeds;

export const verify: Effect<Needs> = async (scope, signal) => {
  const { ledger } = scope;
  const verifier = verifierOf(scope);
  try {
    // The guards must see why nothing was verified, even if the team comes to rest before they look.
    const team = scope.team.factsFor(ledger);
    if (team.atWork + team.mail > 0) return { team };
    if (isOpen(ledger.goal) || ledger.steering.length) return undefined;
    // Stop hooks come first, so that the verifier sees what they changed. If a slot is held, they have already run.
    if (scope.hooks.length > 0 && !scope.parent && !scope.handover.verifierSlot) {
      const stopHook = await (await import('../hooks.ts')).onStop(scope, signal);
      if (stopHook || signal.aborted) return { stopHook };
    }
    if (!verifier) return undefined;
    scope.handover.verifierSlot ??= await tryVerifierSlot(await slotFor(scope));
    if (!scope.handover.verifierSlot) return { hold: 'verifier' };
    await verifyWith(verifier, scope, signal);
    return undefined;
  } finally {
    await releaseSlot(scope);
  }
};

export const queue: Effect<Needs> = async (scope, signal) => {
  scope.record('hold.started', { reason: 'verifier' });
  scope.handover.verifierSlot = await awaitVerifierSlot(await slotFor(scope), signal);
  return undefined;
};

export async function releaseSlot({ handover }: Pick<Scope, 'handover'>): Promise<void> {
  const slot = handover.verifierSlot;
  handover.verifierSlot = undefined;
  await slot?.release();
}

/** One slot serves all of the verifier's commands, so it is the kind that the least confined of them needs. */
async function slotFor(scope: Needs): Promise<SlotRequest> {
  const all = await Promise.all(commandsOf(verifierOf(scope)).map((command) => confineVerifier(scope, command)));
  const confinement: Confinement = all.find((each) => each === 'none' || each === 'network') ?? 'workspace';
  return { home: scope.home, settings: scope.settings, confinement };
}

async function verifyWith(verifier: Verifier, scope: Needs, signal: AbortSignal): Promise<void> {
  const command = describeVerifier(verifier);
  scope.record('verification.started', { command });
  await scope.journal.flush(true);
  await scope.remote?.save();
  const [{ judgeWork }, { recordRuling }] = await Promise.all([import('../judging.ts'), import('../rulings.ts')]);
  try {
    const judged = await judgeWork(scope, commandsOf(verifier), signal);
    const { room, ruling } = judged;
    // The ruling is recorded last, so that a crash cannot leave a pass without its experiment.
    if (room && ruling.accepted && !scope.parent) {
      const { testAcceptedWork } = await import('../../work/test-work.ts');
      scope.record('work.tested', await testAcceptedWork({ ...room, verdicts: ruling.verdicts }, signal));
    }
    await recordRuling(scope, command, judged);
  } catch (error) {
    if (!signal.aborted) throw error;
    scope.record('verification.completed', { command, passed: false, exit_code: null, output: '' });
  }
}
