// The host of the daemon's races. One stays in memory while any of its attempts does.
import { mkdir } from 'node:fs/promises';
import { Host, reopen } from '@orca/actors';
import { toMessage } from '@orca/protocol';
import { type SessionHost, statePath } from '@orca/runtime';
import { RaceActor } from './race-actor.ts';
import { type RaceStore, raceId, raceStore } from './store.ts';

export class Races extends Host<RaceActor, RaceStore, never> {
  constructor(home: string, sessions: SessionHost, onFault: (error: unknown) => void) {
    super(raceStore(home), ({ race }) => race.attempts.some((id) => sessions.get(id)));
    sessions.events.on('loaded', (session) => {
      const { race } = session.ledger.header;
      if (!race) return;
      const id = raceId(race);
      const open = async (): Promise<RaceActor> => {
        await mkdir(statePath(home, 'races'), { recursive: true, mode: 0o700 });
        return new RaceActor(await reopen(this.store, id), this.store.kind, sessions, onFault);
      };
      session.subscribe(({ type, payload }) => {
        const passed = type === 'session.completed' && payload.status === 'success';
        if (type !== 'turn.started' && !passed) return;
        const message = toMessage({ type: passed ? 'attempt_passed' : 'attempt_started' } as const, {
          kind: 'machine',
          id: session.id,
        });
        this.using(id, { open }, (actor) => actor.receive(message)).catch(onFault);
      });
    });
    sessions.events.on('unloaded', ({ ledger: { header } }) => header.race && void this.sweep(raceId(header.race)));
  }
}
