import { foldSnapshot, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import { expect, test, vi } from 'vitest';
import { JOURNAL } from './journal.fixture.ts';
import { Recordings } from './recordings.ts';
import { SessionRecording } from './session-recording.ts';
import { BEGINNING } from './transition-index.ts';

const recording = new SessionRecording();
let snapshot: SessionSnapshot;
for (const event of JOURNAL) recording.add(event, (snapshot = foldSnapshot(snapshot, event)));

test('a retry stays in its step, with its cost and that of children', () => {
  expect(recording.index.since(BEGINNING).steps).toMatchObject([
    { step: 1, transition: 1, tokens: { context: 110, hit: 60, miss: 40 }, threshold: 5000, cost_usd: 1.75 },
    { step: 2, transition: 9, tokens: { context: 220, hit: 120, miss: 80 }, threshold: 2000, cost_usd: 1 },
  ]);
});

test('the index holds each move once, and no text but one line for each call', () => {
  const index = recording.index.since(BEGINNING);
  expect([index.transitions.length, index.moves.length]).toEqual([10, 9]);
  expect(index.steps[0]?.calls).toEqual([{ label: 'read_file SECRET.txt', marks: ['repaired'], transitions: [5] }]);
  expect(JSON.stringify(index).match(/SECRET/g)).toHaveLength(1);
});

test('a transition has what was recorded in its state, and a prompt goes with the one it caused', () => {
  const types = (at: number) => recording.detail(at)?.events.map(({ type }) => type);
  expect([types(0), types(1), types(7), types(10)]).toEqual([['turn.started'], [], ['guardrail.tripped'], undefined]);
  expect(recording.detail(0)?.step).toBeUndefined();
});

test('what the user attached goes with its prompt, even the first', () => {
  const attached = ['user.command', 'user.image'].map((type) => ({ type, payload: {} }) as OrcaEvent);
  const own = new SessionRecording();
  let folded: SessionSnapshot;
  for (const event of JOURNAL.toSpliced(1, 0, ...attached)) own.add(event, (folded = foldSnapshot(folded, event)));
  expect(own.detail(0)?.events.map(({ type }) => type)).toEqual(['user.command', 'user.image', 'turn.started']);
});

test('a step has its failures, and each call as written, repaired and answered', () => {
  expect(recording.detail(2)?.step).toMatchObject({
    step: 1,
    attempts: [{ number: 1, failure: { code: 'server' } }, { number: 2 }],
    calls: [
      { raw: { arguments: '{"file":"SECRET"}' }, repaired: { repairs: ['key-alias'] }, result: { data: 'SECRET' } },
    ],
  });
});

test("another actor's message is shown, and the receipt for the user's own is left out", () => {
  const typesAfter = (sender: object) => {
    const receipt = { type: 'message.received', payload: { id: 'm', type: 'send', sender } } as OrcaEvent;
    const own = new SessionRecording();
    let folded: SessionSnapshot;
    for (const event of JOURNAL.toSpliced(3, 0, receipt)) own.add(event, (folded = foldSnapshot(folded, event)));
    return own.detail(0)?.events.map(({ type }) => type);
  };
  expect(typesAfter({ kind: 'machine', id: 'abc' })).toEqual(['turn.started', 'message.received']);
  expect(typesAfter({ kind: 'user' })).toEqual(['turn.started']);
});

test('viewers share one follower, which ends with the last of them', async () => {
  const signals: AbortSignal[] = [];
  const recordings = new Recordings(async function* (_, signal) {
    signals.push(signal);
    yield recording;
  });
  const aborted = () => signals.map((signal) => signal.aborted);
  const viewers = [1, 2].map(() => ({ onChange: vi.fn(), onError: vi.fn() }));
  const [first, second] = viewers.map((viewer) => recordings.view('a', viewer));
  await vi.waitUntil(() => viewers.every(({ onChange }) => onChange.mock.calls.length));
  first?.();
  await recordings.get('a');
  expect(aborted()).toEqual([false]);
  second?.();
  expect(aborted()).toEqual([true]);

  // With no viewer, the journal is read for the one answer.
  await recordings.get('a');
  expect(aborted()).toEqual([true, true]);

  // A viewer that leaves during the backlog leaves no follower behind.
  recordings.view('a', { onChange: vi.fn(), onError: vi.fn() })();
  expect(aborted()).toEqual([true, true, true]);
});
