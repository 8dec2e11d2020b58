import { foldSnapshot, type SessionSnapshot } from '@orca/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeMachine } from '../../chart/describe.ts';
import { JOURNAL } from '../../server/journal.fixture.ts';
import { SessionRecording } from '../../server/session-recording.ts';
import { BEGINNING } from '../../server/transition-index.ts';
import { formatAddress, parseAddress } from './address.ts';
import { applyUpdate, EMPTY, forkCommand, seek, stepAt, timeSpent } from './replay.ts';
import { readRequest } from './request.ts';
import { costUpTo, timeByState, toColumns } from './series.ts';
import { verdicts } from './verdicts.ts';

/** Sends the journal as the server does, with an update after each record that `cuts` names and after the last. */
function receive(events = JOURNAL, cuts: number[] = []) {
  const recording = new SessionRecording();
  let [replay, position] = [EMPTY, BEGINNING];
  let snapshot: SessionSnapshot | undefined;
  events.forEach((event, at) => {
    snapshot = foldSnapshot(snapshot, event);
    recording.add(event, snapshot);
    if (!cuts.includes(at) && at < events.length - 1) return;
    replay = applyUpdate(replay, JSON.parse(JSON.stringify(recording.index.since(position))));
    position = recording.index.position;
  });
  return replay;
}

const replay = receive();

test('a session watched live is the same as one opened afterwards', () => {
  const cuts = fc.array(fc.nat(JOURNAL.length), { size: 'medium' });
  fc.assert(
    fc.property(cuts, (each) => {
      expect(receive(JOURNAL, each)).toEqual(replay);
    }),
    { seed: 1 },
  );
});

test('a step runs from the transition that sent its request to the next such', () => {
  expect(replay.transitions.map((_, at) => stepAt(replay, at))).toEqual([-1, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
});

test.each([
  [4, 'transition', 1, 5],
  [0, 'transition', -1, 0],
  [9, 'transition', 1, 9],
  [0, 'step', 1, 1],
  [4, 'step', 1, 9],
  [4, 'step', -1, 1],
  [9, 'step', -1, 1],
  [2, 'notable', 1, 5],
  [5, 'notable', 1, 7],
  [5, 'notable', -1, 2],
  [8, 'notable', 1, 8],
] as const)('from %i, a %s by %i lands on %i', (at, stride, direction, landing) => {
  expect(seek(replay, at, stride, direction)).toBe(landing);
});

test('the fork command names only a step that has a reply', () => {
  expect([0, 4, 9].map((at) => forkCommand('ab', replay, at))).toEqual([
    undefined,
    'orca fork ab --step 1',
    'orca fork ab --step 2',
  ]);
  expect(forkCommand('ab', receive(JOURNAL.slice(0, -1)), 9)).toBe('orca fork ab --step 1');
});

test('time is summed by state, without rest or the gap before a crash was noticed', () => {
  expect(timeByState(replay).slice(0, 2)).toEqual([
    ['thinking.streaming', 70],
    ['deciding', 40],
  ]);
  const crash = { from: 'thinking.streaming', to: 'blocked', event: 'CRASH', guard: null, at_ms: 1e9 };
  const resume = { from: 'blocked', to: 'deciding', event: 'RESUME', guard: null, at_ms: 2e9 };
  const crashed = { ...replay, transitions: [...replay.transitions, crash, resume] };
  expect(timeSpent(crashed, 9)).toBeUndefined();
  expect(timeByState(crashed)).toEqual(timeByState(replay));
});

test('a long session is plotted in few columns that keep its peak and its total', () => {
  const steps = Array.from({ length: 1001 }, (_, at) => ({
    step: at + 1,
    transition: at,
    tokens: at === 1000 ? null : { context: at === 333 ? 900 : 10, hit: 8, miss: 2 },
    threshold: 800,
    cost_usd: 1,
    calls: [],
  }));
  const columns = toColumns(steps, 100);
  expect([columns.length, Math.max(...columns.map(({ context }) => context))]).toEqual([100, 900]);
  expect(columns.at(-1)).toEqual({ context: 10, threshold: 800, hit: 8, miss: 2, cost_usd: 1001 });
  expect([costUpTo(steps, -1), costUpTo(steps, 9), toColumns([], 100)]).toEqual([0, 10, []]);
});

test('guards before the one taken have failed, but not when another event left the state', () => {
  const of = (event: string, guard: string | null) =>
    verdicts(describeMachine(), 'toolCalling.authorizing', {
      from: 'toolCalling.authorizing',
      to: '',
      event,
      guard,
    }).map(({ verdict }) => verdict);
  expect(of('authorize.done', 'needsUser')).toEqual(['failed', 'taken', 'untried', 'untried', 'untried']);
  expect(of('CANCEL', null)).toEqual(['untried', 'untried', 'untried', 'untried', 'taken']);
  expect(of('CRASH', null)).not.toContain('taken');
});

test('an address survives the URL, and anything else there is ignored', () => {
  for (const address of [
    { id: 'ab12' },
    { id: 'ab12', transition: 0 },
    { id: 'ab12', child: '12' },
    { id: 'ab12', transition: 3, view: 'graph', task: '重构 a&b=#?%', sort: '-cost' },
  ])
    expect(parseAddress(formatAddress(address))).toEqual(address);
  for (const hash of ['', '#../x', '#ab/0', '#ab/-1']) expect(parseAddress(hash)).toEqual({});
});

test("a request's fresh messages are those since the model last spoke", () => {
  const messages = [
    { role: 'system', content: 'Rules' },
    { role: 'user', content: 'Go' },
    { role: 'assistant', content: null, tool_calls: [{ function: { name: 'glob', arguments: '{}' } }] },
    { role: 'tool', content: 'a.txt' },
  ];
  expect(readRequest({ messages }).entries.map(({ text, fresh }) => [text, fresh])).toEqual([
    ['Rules', false],
    ['Go', false],
    ['glob {}', false],
    ['a.txt', true],
  ]);
});
