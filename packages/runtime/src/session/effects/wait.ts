import { setTimeout as sleep } from 'node:timers/promises';
import { peakEndsAt } from '@orca/provider';
import { confineSetup } from '../../permissions/policy.ts';
import type { Scope } from '../scope.ts';
import { describeLeftBehind, howToBring } from '../../site/left-behind.ts';
import { runSetup } from '../../site/setup.ts';
import type { Effect } from './effect.ts';

type Needs = Pick<Scope, 'settings' | 'ledger' | 'record' | 'site' | 'shell' | 'gate' | 'root' | 'home' | 'env'>;

export function peakEnd(scope: Pick<Scope, 'root'>): number | null {
  return scope.root.ledger.setup.flags.off_peak ? peakEndsAt(Date.now()) : null;
}

export function needsSetup({ ledger }: Pick<Scope, 'ledger'>): boolean {
  return ledger.header.worktree !== undefined && (!ledger.changes.worktreeReady || ledger.changes.mergedIn);
}

async function setUp(scope: Needs, signal: AbortSignal): Promise<undefined> {
  scope.record('hold.started', { reason: 'setup' });
  await (await import('../dependencies.ts')).supplySession(scope, signal);
  if (!scope.ledger.changes.worktreeReady) await provision(scope, signal);
  scope.record('worktree.ready', {});
  return undefined;
}

async function provision(scope: Needs, signal: AbortSignal): Promise<void> {
  const { site, shell, settings, record } = scope;
  const plan = await site.provision(signal);
  if (plan?.problem && process.platform === 'linux') {
    record('warning', { code: 'no_view', message: `The session has copies instead of a view. ${plan.problem}` });
  }
  if (plan?.leftBehind.length) {
    const message = `These ignored files stayed behind: ${describeLeftBehind(plan.leftBehind)}. ${howToBring(plan.leftBehind)}`;
    record('warning', { code: 'left_behind', message });
  }
  if (settings.worktree.setup) await runSetup(settings.worktree.setup, shell, await confineSetup(scope), signal);
}

export const wait: Effect<Needs> = async (scope, signal) => {
  if (needsSetup(scope) && scope.gate?.enter() !== 'queued') return setUp(scope, signal);
  const until = !needsSetup(scope) && peakEnd(scope);
  if (until) {
    scope.gate?.leave();
    scope.record('hold.started', { reason: 'off_peak', until_ms: until });
    // Timers stand still while a laptop sleeps, so the clock is read again each minute.
    while (peakEnd(scope)) await sleep(Math.min(until - Date.now(), 60_000), undefined, { signal });
    return undefined;
  }
  const reason = scope.gate?.enter();
  if (reason) {
    const trouble = scope.gate?.trouble();
    scope.record('hold.started', trouble?.reason === reason ? trouble : { reason });
    await scope.gate?.wait(signal);
  }
  return undefined;
};
