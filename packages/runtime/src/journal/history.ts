import { requestBody } from '@orca/provider';
import { ifMissing, OrcaError } from '@orca/base';
import { fold, type Ledger } from '../ledger/ledger.ts';
import type { OrcaEvent } from '@orca/protocol';
import type { SessionStore } from './session-store.ts';

/** Folds a journal without taking its lock. `visit` sees the ledger just after each event. */
export async function readLedger(
  store: SessionStore,
  id: string,
  visit?: (event: OrcaEvent, ledger: Ledger) => void,
): Promise<Ledger> {
  let ledger: Ledger | undefined;
  await store
    .read(id, (event) => {
      ledger = fold(ledger, event);
      visit?.(event, ledger);
    })
    .catch(ifMissing);
  if (!ledger) throw new OrcaError(`Session ${id} never started: its journal is empty.`);
  return ledger;
}

/**
 * The exact bytes of a step's request; by default the last step's. A step is sent again after a failure, a cancel or
 * a crash, perhaps with other messages. `attempt` picks one of these, from 1; by default the last.
 */
export async function exportRequest(store: SessionStore, id: string, step?: number, attempt?: number): Promise<Buffer> {
  let request: ReturnType<Ledger['request']> | undefined;
  let length = 0;
  let last = 0;
  let attempts = 0;
  await readLedger(store, id, ({ type, payload }, ledger) => {
    if (type !== 'step.started') return;
    last = payload.step;
    if (step !== undefined && step !== payload.step) return;
    attempts++;
    if (attempt !== undefined && attempt !== attempts) return;
    request = ledger.request(payload.instruction);
    length = request.messages.length;
  });
  if (!request) {
    if (attempts > 0) throw new OrcaError(`Step ${step} of session ${id} has attempts 1 to ${attempts}.`);
    throw new OrcaError(last ? `Session ${id} has steps 1 to ${last}.` : `Session ${id} has made no request yet.`);
  }
  return requestBody({ ...request, messages: request.messages.slice(0, length) });
}
