// Where batches are kept, and how a client reads them. Reading never writes.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, ifMissing, messageOf, OrcaError } from '@orca/base';
import { type BatchEvent, type BatchSnapshot, type BatchSummary, foldBatch, summarizeBatch } from '@orca/protocol';
import { statePath } from '@orca/runtime/home';
import { JournalReader } from '../machine/journal.ts';

export const BATCH_FORMAT = 2;
/** A writer's death changes no file, so a follower has to look. */
const POLL_MS = 100;

/** It has been removed, or has no record yet. */
class BatchMissing extends OrcaError {}

export function batchFolder(home: string, id: string): string {
  return statePath(home, 'batches', id);
}

/** Holds a copy of the commits that have landed. */
export function backupFolder(home: string, id: string): string {
  return join(batchFolder(home, id), 'landed');
}

export async function batchIds(home: string): Promise<string[]> {
  const names = (await readdir(statePath(home, 'batches')).catch(ifMissing)) ?? [];
  return names.filter((name) => /^[\da-f]{10}$/.test(name));
}

export async function batchReader(home: string, id: string): Promise<JournalReader<BatchEvent>> {
  const { batchPayloadSchemas } = await import('@orca/protocol/batch-events');
  return new JournalReader(join(batchFolder(home, id), 'journal.jsonl'), batchPayloadSchemas);
}

export function foldEvents(id: string, events: BatchEvent[]): BatchSnapshot {
  const snapshot = events.reduce<BatchSnapshot | undefined>((folded, event) => foldBatch(id, folded, event), undefined);
  if (!snapshot) throw new BatchMissing(`Batch ${id} never started: its journal is empty.`);
  if (snapshot.header.journal_format > BATCH_FORMAT)
    throw new OrcaError(`Batch ${id} is from a newer Orca. Upgrade to open it.`);
  return snapshot;
}

interface BatchUpdate {
  snapshot: BatchSnapshot;
  /** The records since the last update. */
  events: BatchEvent[];
}

/**
 * Yields the batch as it is, and again whenever it changes, until `signal` aborts. One whose process has died is shown
 * as holding, as the next writer will record it.
 */
export async function* followBatch(home: string, id: string, signal?: AbortSignal): AsyncGenerator<BatchUpdate, void> {
  const reader = await batchReader(home, id);
  const all: BatchEvent[] = [];
  let snapshot: BatchSnapshot | undefined;
  let wasHeld: boolean | undefined;
  do {
    // Asked on both sides of the read, so that a writer that has just come or gone is not taken for a dead one.
    const before = await reader.isHeld().catch(gone(id));
    const events = await reader.read().catch(gone(id));
    const held = before || (await reader.isHeld().catch(gone(id)));
    if (events.length > 0 || held !== wasHeld) {
      for (const event of events) all.push(event);
      if (snapshot && wasHeld) for (const event of events) snapshot.apply(event);
      else snapshot = foldEvents(id, all);
      for (const payload of held ? [] : snapshot.crashTransitions())
        snapshot.apply({ version: '1', seq: 0, timestamp_ms: snapshot.updatedAt, type: 'state.changed', payload });
      wasHeld = held;
      yield { snapshot, events };
    }
  } while (await sleep(POLL_MS, true, { signal }).catch(() => false));
}

function gone(id: string): (error: unknown) => never {
  return (error) => {
    throw codeOf(error) === 'ENOENT' ? new BatchMissing(`Batch ${id} is gone.`) : error;
  };
}

export async function readBatch(home: string, id: string): Promise<BatchUpdate> {
  return (await followBatch(home, id).next()).value as BatchUpdate;
}

/** Most recently set going first. `problems` are the journals that could not be read. */
export async function listBatches(home: string): Promise<{ batches: BatchSummary[]; problems: string[] }> {
  const batches: BatchSummary[] = [];
  const problems: string[] = [];
  for (const id of await batchIds(home)) {
    try {
      batches.push(summarizeBatch((await readBatch(home, id)).snapshot));
    } catch (error) {
      if (!(error instanceof BatchMissing)) problems.push(messageOf(error));
    }
  }
  return { batches: batches.sort((a, b) => b.prompted_ms - a.prompted_ms), problems };
}
