import { codeOf, messageOf, OrcaError } from '@orca/base';
import { exists } from '@orca/workspace/repository';
import type { SessionJournal } from '../journal/session-store.ts';
import { inView } from './in-view.ts';
import {
  clearPendingStep,
  type PendingStep,
  isDiskFull,
  type PendingToolStep,
  writePendingStep,
} from './pending-step.ts';
import { type StoredSession, StepRecorder } from './step-recorder.ts';
import { undoLatest } from './undo.ts';

const MEASURED_LATE =
  'A step was cut short, and its changes were measured only now. Edits made in between count as part of it.';

/** Completes the record of a step, or the undo, that a dead process left. A failure stops nobody from reading. */
export async function finishPendingStep(
  place: StoredSession,
  journal: SessionJournal,
  intent: PendingStep,
): Promise<void> {
  const { home, id, ledger, record } = place;
  try {
    if (intent.kind === 'undo') {
      const result = await inView(place, (viewed) => undoLatest(viewed, intent));
      await journal.flush(true);
      await writePendingStep(home, id, { kind: 'undone', epoch: ledger.changes.epoch, result }, false);
    } else if (intent.kind === 'step') {
      await new StepRecorder(place).recordHistory(intent.history);
      // A folder that was removed is not the step's work.
      if (!(await exists(ledger.header.cwd))) throw new OrcaError(`${ledger.header.cwd} is gone.`);
      const { before } = intent;
      const change = before && (await inView(place, (viewed) => measureStep(viewed, journal, before, intent)));
      if ((change && change.files.length > 0) || ledger.changes.current.unmeasured)
        record('warning', { code: 'measured_late', message: MEASURED_LATE });
      await journal.flush(true);
      clearPendingStep(home, id);
    }
  } catch (error) {
    if (!(error instanceof OrcaError) && !codeOf(error)) throw error;
    if (intent.kind !== 'step' || journal.broken || isDiskFull(error)) return;
    record('warning', { code: 'no_snapshots', message: `${messageOf(error)} What the last step changed is unknown.` });
    await journal.flush(true).then(
      () => clearPendingStep(home, id),
      () => undefined,
    );
  }
}

async function measureStep(
  place: StoredSession,
  journal: SessionJournal,
  before: string,
  intent: PendingToolStep,
): Promise<{ files: string[] }> {
  const recorder = new StepRecorder(place);
  let measured = false;
  try {
    const change = await recorder.recordFiles(before, intent);
    await journal.flush(true);
    measured = true;
    return change;
  } finally {
    await recorder.rest(measured);
  }
}
