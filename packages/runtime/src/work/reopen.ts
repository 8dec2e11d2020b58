import { reopen } from '@orca/actors';
import type { Environment } from '@orca/base';
import { isAtWork } from '@orca/protocol';
import { orcaHome } from '../config/home.ts';
import type { SessionJournal, SessionStore } from '../journal/session-store.ts';
import { answerOpenSend } from '../ledger/interruption.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { hasTeamTools } from '../ledger/teamwork.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { readPendingStep } from './pending-step.ts';

/** Becomes a journal's writer, and ends the step, the undo and the turn that a dead process left open in it. */
export async function reopenJournal(
  store: SessionStore,
  id: string,
  env: Environment,
  home = orcaHome(env),
  { takeOver = false, lead }: { takeOver?: boolean; lead?: Ledger } = {},
): Promise<Recorder & { journal: SessionJournal }> {
  const open = await reopen(store, id, async ({ journal, state: ledger, record }) => {
    const intent = await readPendingStep(home, id, ledger);
    const place = { home, id, env, ledger, record: record as Recorder['record'] };
    if (intent && intent.kind !== 'undone')
      await (await import('./finish-pending-step.ts')).finishPendingStep(place, journal, intent);
    if (hasTeamTools(ledger.header)) answerOpenSend(place, id, (lead ?? ledger).teamwork);
    // A worker saves the start of a call only if it can reach outside, so any other was lost whole with its effects.
    // A teammate's calls are not in this journal.
    const mayHaveRun =
      [...ledger.openCalls.values()].some(({ started }) => started) || ledger.team.teammates.some(isAtWork);
    if (!takeOver || !ledger.turn.open || mayHaveRun) return undefined;
    record('state.changed', { from: ledger.state, to: 'idle', event: 'TAKEOVER', guard: null });
    return 'goes on';
  });
  return { journal: open.journal, ledger: open.state, record: open.record as Recorder['record'] };
}
