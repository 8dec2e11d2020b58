import { setTimeout as sleep } from 'node:timers/promises';
import { follow, type Store } from '@orca/actors';
import { OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { raceStore } from '@orca/fleet/race-store';
import { foldSnapshot, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import { BatchIndex } from './batch-index.ts';
import { FleetRecording } from './fleet-recording.ts';
import type { FleetEvent } from './protocol.ts';
import type { Recording } from './recordings.ts';
import { SessionRecording } from './session-recording.ts';

const RETRY_MS = 1000;

/** Yields the recording of the session, batch or race that `id` names, and again whenever it has grown. */
export async function* record(client: Client, id: string, signal: AbortSignal): AsyncGenerator<Recording> {
  const recordings = async (): Promise<AsyncGenerator<Recording>> => {
    const races = raceStore(client.home);
    if ((await client.store.list()).includes(id)) return recordSession(client, id, signal);
    if ((await races.list()).includes(id)) return recordRace(races, id, signal);
    if ((await client.batches.store.list()).includes(id)) return recordBatch(client, id, signal);
    throw new OrcaError(`There is no session ${id}. It may have been removed.`);
  };
  try {
    yield* await recordings();
  } catch {
    // A new actor is listed, and the page may open it, a moment before its journal has a record.
    await sleep(RETRY_MS, undefined, { signal });
    yield* await recordings();
  }
}

async function* recordSession({ store }: Client, id: string, signal: AbortSignal): AsyncGenerator<Recording> {
  const recording = new SessionRecording();
  const fold = (before: SessionSnapshot | undefined, event: OrcaEvent): SessionSnapshot => {
    const snapshot = foldSnapshot(before, event);
    recording.add(event, snapshot);
    return snapshot;
  };
  for await (const _ of follow(store, id, { fold, isAtRest: ({ turn }) => !turn.open }, signal)) yield recording;
}

async function* recordRace(store: Store<FleetEvent>, id: string, signal: AbortSignal): AsyncGenerator<Recording> {
  const recording = new FleetRecording();
  for await (const { events } of follow(store, id, store.kind, signal)) {
    for (const event of events) recording.add(event);
    yield recording;
  }
}

async function* recordBatch({ batches }: Client, id: string, signal: AbortSignal): AsyncGenerator<Recording> {
  const batch = new BatchIndex();
  const recording = new FleetRecording(batch);
  for await (const { state, events } of batches.follow(id, signal)) {
    for (const event of events) {
      recording.add(event);
      batch.add(event, recording.index.transitions.length - 1);
    }
    batch.refresh(state);
    yield recording;
  }
}
