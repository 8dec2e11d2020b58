// The kernel on a real disk, with the smallest kind of actor: a counter.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import * as z from 'zod';
import { Busy, diskStore, follow, Host, listActors, Mailbox, readActor, reopen, start } from './index.ts';

const folder = mkdtempSync(join(tmpdir(), 'orca-kernel-'));
afterAll(() => rmSync(folder, { recursive: true }));

const ID = 'abcdef0123';
const kind = {
  noun: 'Counter',
  loadSchemas: async () => ({ made: z.object({}), added: z.number(), received: z.string(), working: z.boolean() }),
  fold(state = { sum: 0, working: false, received: new Set() }, { type, payload }) {
    if (type === 'added') state.sum += payload;
    if (type === 'received') state.received.add(payload);
    if (type === 'working') state.working = payload;
    return state;
  },
  isAtRest: ({ working }) => !working,
  endInterrupted: ({ working }, record) => working && record('working', false),
  summarize: ({ sum }, id) => ({ id, sum, prompted_ms: sum }),
};
const newStore = () => diskStore(kind, mkdtempSync(join(folder, 'store-')));

class Counters extends Host {
  opened = 0;

  add(id, message) {
    const open = async () => {
      const { journal, state, record } = await reopen(this.store, id);
      this.opened++;
      const mailbox = new Mailbox({
        received: state.received,
        recordReceipt: (each) => record('received', each.id),
        flush: () => journal.flush(true),
      });
      const actor = {
        id,
        busy: false,
        mailbox,
        record,
        stop: async () => {},
        close: () => journal.close().then(actor.onClose),
      };
      return actor;
    };
    return this.using(id, { open }, ({ mailbox, record }) =>
      mailbox.deliver(message, () => {
        if (message.amount < 0) throw new Error('Refused.');
        return () => record('added', message.amount);
      }),
    );
  }
}

test('each message is obeyed once, however it is repeated across loads, and a refused one changes nothing', async () => {
  const amounts = fc.array(fc.integer({ min: -2, max: 9 }), { minLength: 1, maxLength: 5 });
  const holds = fc.asyncProperty(amounts, fc.array(fc.nat(4), { maxLength: 6 }), async (each, repeats) => {
    const host = new Counters(newStore());
    await (await start(host.store, ID, 'made', {})).journal.close();
    const sent = [...each.keys(), ...repeats.map((at) => at % each.length)];
    const results = await Promise.allSettled(sent.map((at) => host.add(ID, { id: `m${at}`, amount: each[at] })));
    expect(results.map(({ status }) => status === 'rejected')).toEqual(sent.map((at) => each[at] < 0));
    expect((await readActor(host.store, ID)).state.sum).toBe(
      each.reduce((sum, amount) => sum + Math.max(0, amount), 0),
    );
    expect([host.opened, host.actors, await host.store.isHeld(ID)]).toEqual([sent.length, [], false]);
  });
  await fc.assert(holds, { seed: 1, numRuns: 15 });
});

test('a journal has one writer', async () => {
  const store = newStore();
  const { journal } = await start(store, ID, 'made', {});
  await journal.flush();
  await expect(reopen(store, ID)).rejects.toThrow(Busy);
  await journal.close();
  await (await reopen(store, ID)).journal.close();
});

test("a follower sees a dead writer's work end, and not again when the next writer records that", async () => {
  const store = newStore();
  const first = await start(store, ID, 'made', {});
  first.record('working', true);
  await first.journal.close();
  const seen = [];
  for await (const { state, events } of follow(store, ID, kind)) {
    seen.push(...events.map(({ type, payload }) => `${type} ${JSON.stringify(payload)}`));
    if (state.sum > 0) break;
    const next = await reopen(store, ID);
    next.record('added', 2);
    await next.journal.close();
  }
  expect(seen).toEqual(['made {}', 'working true', 'working false', 'added 2']);
  expect(await listActors(store)).toEqual({ summaries: [{ id: ID, sum: 2, prompted_ms: 2 }], problems: [] });
});
