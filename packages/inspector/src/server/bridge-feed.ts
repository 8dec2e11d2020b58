import type { ServerResponse } from 'node:http';
import { follow, type Store } from '@orca/actors';
import type { Client } from '@orca/fleet/client';
import { raceId, raceStore } from '@orca/fleet/race-store';
import { byAttention, isBusy, type OrcaEvent, type Summary } from '@orca/protocol';
import { MACHINES } from '../chart/describe.ts';
import type { RootMachine } from '../chart/statechart.ts';
import { ActorTree, type BridgeMessages, type Projection } from '../stately/projection.ts';
import { openStream } from './event-stream.ts';
import type { FleetEvent } from './protocol.ts';

const MAX_SESSIONS = 200;

/** Streams projections of `only`, its sessions and their races or, without it, of everything that moves. */
export function feedBridge(response: ServerResponse, client: Client, only?: string): void {
  const openedAt = Date.now();
  const stores: Record<RootMachine, Store<OrcaEvent | FleetEvent>> = {
    session: client.store,
    batch: client.batches.store,
    race: raceStore(client.home),
  };
  const followed = { session: new Set<string>(), batch: new Set<string>(), race: new Set<string>() };
  const closing = new AbortController();
  const queue: Projection[] = [];
  let introduced = false;
  const wake = openStream<BridgeMessages>(response, (send) => {
    if (!introduced) send('machines', definitions());
    introduced = true;
    send('projections', queue.splice(0));
  });

  /** Announces a journal's actors as they stood when the bridge opened, and sends all that has happened since. */
  async function relay(machine: RootMachine, id: string): Promise<void> {
    if (followed[machine].has(id)) return;
    followed[machine].add(id);
    const store = stores[machine];
    const tree = new ActorTree(machine, id);
    let announced = false;
    const announce = (): void => {
      if (!announced) queue.push(...tree.announce());
      announced = true;
    };
    try {
      for await (const { events } of follow(store, id, store.kind, closing.signal)) {
        for (const event of events) {
          if (event.timestamp_ms >= openedAt) announce();
          const projections = tree.apply(event);
          if (announced) queue.push(...projections);
        }
        announce();
        wake();
      }
    } catch {
      // A new actor may be listed before its journal has a record, so it is tried again with the next listing.
      if (!announced) followed[machine].delete(id);
    }
  }

  const isWanted = (session: Summary): boolean =>
    only
      ? session.id === only || session.batch === only || followed.session.has(session.parent_id ?? '')
      : isBusy(session) || session.updated_ms >= openedAt;
  const stops = [
    () => closing.abort(),
    client.watch((sessions) => {
      for (const { session } of byAttention(sessions)) {
        if (followed.session.size < MAX_SESSIONS && isWanted(session)) void relay('session', session.id);
        if (session.race && followed.session.has(session.id)) void relay('race', raceId(session.race));
      }
      if (!introduced) wake();
    }),
    client.batches.watch((batches) => {
      for (const { id, status, updated_ms } of batches)
        if (only ? id === only : status === 'running' || updated_ms >= openedAt) void relay('batch', id);
    }),
  ];
  response.on('close', () => stops.forEach((stop) => stop()));
}

function definitions(): BridgeMessages['machines'] {
  const entries = Object.entries(MACHINES).map(([name, { root }]) => [name, JSON.stringify(root.config)]);
  return Object.fromEntries(entries) as BridgeMessages['machines'];
}
