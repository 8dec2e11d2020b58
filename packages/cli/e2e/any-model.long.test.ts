// Whatever the model, the network and the user do, a turn ends once and leaves a history that the API accepts.
import type { ScriptedReply } from '@orca/probes/simulator';
import { createSession, openSession } from '@orca/runtime/testing';
import { type OrcaEvent } from '@orca/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bash, call, payloads, world, write } from './harness.ts';

const calls = [
  call('read_file', { path: 'book.txt' }),
  call('read_file', { path: 'missing.txt' }),
  call('read_file', '{"path": '),
  call('no_such_tool', {}),
  call('update_plan', { plan: [{ step: 'Work', status: 'pending' }] }),
  call('update_goal', { status: 'complete' }),
  call('update_goal', { status: 'blocked', reason: 'Stuck.' }),
  write('a.txt', 'a'),
  write('fixed', 'yes'),
  bash('sh test.sh'),
].flatMap((reply) => reply.calls ?? []);

const reply = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      calls: fc.array(fc.constantFrom(...calls), { minLength: 1, maxLength: 3 }),
      reasoning: fc.constantFrom('', 'Hm.', '想'.repeat(2500)),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.constantFrom<ScriptedReply>(
      { text: 'Done.' },
      {},
      { reasoning: 'Only thought.' },
      { text: 'Let me check the file.' },
      { text: 'Half', finish: 'length' },
      { ...write('b.txt', 'b'), finish: 'length' },
      { calls: calls.slice(0, 2).map((each) => ({ ...each, id: 'twin' })) },
      { text: 'Half', fault: { type: 'reset' } },
      { ...write('b.txt', 'b'), fault: { type: 'cut' } },
      { fault: { type: 'http', status: 503 } },
      { fault: { type: 'http', status: 400 } },
    ),
  },
);

const turn = fc.record({
  start: fc.constantFrom('prompt', 'goal', 'resume', 'reopen', 'compact'),
  /** What the user does, and after how many of the turn's events. */
  acts: fc.array(fc.record({ act: fc.constantFrom('steer', 'steer', 'cancel'), after: fc.nat(60) }), { maxLength: 2 }),
});

const scenario = fc.record({
  replies: fc.array(reply, { minLength: 8, maxLength: 30 }),
  turns: fc.array(turn, { minLength: 1, maxLength: 3 }),
  verifier: fc.constantFrom(undefined, undefined, 'sh test.sh'),
  max_steps: fc.integer({ min: 1, max: 12 }),
});

test('each turn ends with exactly one outcome, and a history that the API accepts', async () => {
  let script: ScriptedReply[] = [];
  const w = await world(() => script.shift() ?? { text: 'Done.' }, {
    files: { 'book.txt': 'word\n'.repeat(3000), 'test.sh': 'exit 1' },
    config: 'context_window = 16000\nmax_retries = 1',
    contextWindow: 16_000,
    appendOnly: false,
    keepRequests: false,
  });
  const statuses = new Set<string>();

  const property = fc.asyncProperty(scenario, async ({ replies, turns, verifier, max_steps }) => {
    script = [...replies];
    const launch = { env: w.env, flags: { mode: 'full-auto' as const, verifier, max_steps }, attended: false };
    let session = await createSession(launch, { cwd: w.cwd, title: 'Work' });
    const events: OrcaEvent[] = [];
    try {
      // The last turn sends whatever history the others left.
      for (const { start, acts } of [...turns, { start: 'prompt', acts: [] }]) {
        if (start === 'reopen') {
          await session.close();
          session = await openSession(launch, session.id);
        }
        const acting: Promise<void>[] = [];
        let count = 0;
        const unsubscribe = session.subscribe((event) => {
          events.push(event);
          for (const { act } of acts.filter(({ after }) => after === count)) {
            acting.push(
              Promise.resolve().then(() =>
                act === 'cancel'
                  ? session.tell({ type: 'cancel' })
                  : session.tell({ type: 'send', text: 'Also this.' }),
              ),
            );
          }
          count++;
        });
        if (start === 'compact') await session.tell({ type: 'compact' });
        else if (start === 'resume' && session.ledger.turns > 0) await session.tell({ type: 'resume' });
        else await session.tell({ type: 'send', text: 'Work.', goal: start === 'goal' });
        do await Promise.all([...acting.splice(0), session.settled()]);
        while (session.busy || acting.length);
        unsubscribe();
        expect(session.ledger.openCalls.size).toBe(0);
      }
    } finally {
      await session.close();
    }

    const marks = events.map(({ type }) => ({ 'turn.started': '(', 'session.completed': ')' })[type as string]);
    expect(marks.join('')).toBe('()'.repeat(session.ledger.turns));
    expect(w.simulator.rejections.splice(0).map(({ error }) => error)).toEqual([]);
    expect(payloads(events, 'error').filter(({ code }) => code === 'runtime')).toEqual([]);
    for (const { status, steps, report, verified, files_changed, unresolved_failures } of payloads(
      events,
      'session.completed',
    )) {
      statuses.add(status);
      expect(steps).toBeLessThanOrEqual(max_steps);
      expect(report).not.toBe('');
      // The verifier and the test never pass here.
      expect(verified).toBe(false);
      const broken = files_changed.length > 0 && unresolved_failures.some(({ kind }) => kind === 'check');
      expect(status === 'success' && (verifier !== undefined || broken)).toBe(false);
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 40, endOnFailure: true });
  expect([...statuses].sort()).toEqual([
    'blocked',
    'budget_exhausted',
    'cancelled',
    'failed',
    'success',
    'verification_failed',
  ]);
});
