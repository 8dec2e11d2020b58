// Batches as one kind of actor, and where a home keeps their journals.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type ActorKind, diskStore, type Store } from '@orca/actors';
import { type BatchEvent, type BatchSnapshot, type BatchSummary, foldBatch, summarizeBatch } from '@orca/protocol';
import { statePath } from '@orca/runtime/home';

export const BATCH_FORMAT = 2;

export type BatchStore = Store<BatchEvent, BatchSnapshot, BatchSummary>;

export const batchKind: ActorKind<BatchEvent, BatchSnapshot, BatchSummary> = {
  noun: 'Batch',
  header: { type: 'batch.started', format: BATCH_FORMAT },
  loadSchemas: async () => (await import('@orca/protocol/batch-events')).batchPayloadSchemas,
  weightOf: (type) => (type === 'batch.started' || type === 'batch.resumed' ? 'notable' : undefined),
  fold: (batch, event, id) => foldBatch(id, batch, event),
  isAtRest: (batch) => batch.crashTransitions().length === 0,
  endInterrupted(batch, record) {
    for (const transition of batch.crashTransitions()) record('state.changed', transition);
  },
  summarize: summarizeBatch,
};

export function batchStore(home: string): BatchStore {
  return diskStore(batchKind, statePath(home, 'batches'));
}

export function batchFolder(home: string, id: string): string {
  return statePath(home, 'batches', id);
}

/** Batches and sessions share one space of ids. */
export function isBatch(home: string, id: string): boolean {
  return existsSync(batchFolder(home, id));
}

/** Holds a copy of the commits that have landed. */
export function backupFolder(home: string, id: string): string {
  return join(batchFolder(home, id), 'landed');
}
