// The chart's shape, and the chart at work with its real guards on random facts.
import { startChart } from '@orca/actors/chart';
import { type Edge, edgesOf, reachable, statesOf } from '@orca/actors/testing';
import { STATES } from '@orca/protocol';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { guardrails } from '../guardrails/index.ts';
import { EFFECTS, sessionChart } from './machine.ts';

const AT_REST = ['idle', 'blocked'];
const REQUESTS = ['thinking.streaming', 'compacting', 'finishing.reporting'];

const states = statesOf(sessionChart);
// Late steering starts a new turn, as a prompt does, and these tests are about one turn.
const edges = edgesOf(sessionChart).filter(({ guard }) => guard !== 'steeredLate');

afterEach(() => void vi.useRealTimers());

test("every state is one of the protocol's, is reachable, and can come to rest", () => {
  expect(states.toSorted()).toEqual(STATES.toSorted());
  expect([...reachable('idle', edges)].sort()).toEqual(states.toSorted());
  expect(states.filter((state) => !reachable(state, edges).has('idle'))).toEqual([]);
});

test('every guard is on a transition', () => {
  expect(new Set(edgesOf(sessionChart).flatMap(({ guard }) => guard ?? []))).toEqual(new Set(Object.keys(guardrails)));
});

test('every busy state can be cancelled, or is already on its way out', () => {
  const leaving = ['cancelling', 'finishing.settling'];
  const cancellable = edges
    .filter(({ event, to }) => event === 'CANCEL' && to === 'cancelling')
    .map(({ from }) => from);
  expect(new Set(cancellable)).toEqual(new Set(states.filter((state) => ![...AT_REST, ...leaving].includes(state))));
  const inTurn = edges.filter(({ from }) => !AT_REST.includes(from));
  expect(reachable('cancelling', inTurn)).toEqual(new Set(['finishing.settling', ...AT_REST]));
});

test('tools run only after authorizing', () => {
  const sources = edges.filter(({ to }) => to === 'toolCalling.running').map(({ from }) => from);
  expect(new Set(sources)).toEqual(new Set(['toolCalling.authorizing']));
});

test('every cycle through a model request passes a budget or a retry bound', () => {
  const decided = edges.filter(({ from, event }) => from === 'deciding' && event.startsWith('xstate.done'));
  // With the budget spent, `deciding` takes no later route. With the retries spent, `canRetry` does not hold.
  const later = decided.slice(decided.findIndex(({ guard }) => guard === 'budgetSpent') + 1);
  const left = edges.filter(
    (edge) => !later.includes(edge) && !AT_REST.includes(edge.from) && edge.guard !== 'canRetry',
  );
  const onCycles = (allowed: Edge[]) => REQUESTS.filter((state) => reachable(state, allowed).has(state));
  expect(onCycles(edges)).toEqual(REQUESTS);
  expect(onCycles(left)).toEqual([]);
});

const few = fc.nat(4);
const rarely = <Value>(value: fc.Arbitrary<Value>) =>
  fc.option(value, { freq: 2 }).chain((first) => fc.constantFrom(null, first));
const amounts = (each: fc.Arbitrary<number>) =>
  fc.record({ max_steps: each, max_tool_calls: each, max_cost_usd: each, max_minutes: each, max_tokens: each });
const facts = fc.record({
  turnOpen: fc.constant(true),
  lastStatus: fc.constantFrom(null, 'success', 'blocked'),
  limits: amounts(fc.constant(100)),
  spent: amounts(fc.oneof({ arbitrary: few, weight: 30 }, { arbitrary: fc.constantFrom(90, 100), weight: 1 })),
  trips: fc.constant({}),
  reply: fc.constantFrom(null, 'answer', 'answer', 'answer', 'empty', 'truncated'),
  badReplies: fc.record({ empty: few, truncated: few }),
  failure: rarely(
    fc.record({
      kind: fc.constantFrom('server', 'overflow', 'balance'),
      message: fc.constant('No.'),
      count: few,
      attempts: few,
      retryInMs: fc.option(few),
    }),
  ),
  openCalls: fc.constantFrom(0, 0, 0, 1),
  approvalId: rarely(fc.constant('a1')),
  attended: fc.boolean(),
  steering: fc.constantFrom(0, 0, 0, 1),
  repeat: rarely(fc.record({ tool: fc.constant('bash'), count: few, similar: few })),
  goal: fc.constantFrom(
    { goal: null, status: 'active' },
    { goal: 'Win.', status: 'complete' },
    { goal: 'Win.', status: 'active' },
  ),
  idleContinuations: few,
  context: fc.record({
    tokens: fc.constantFrom(1, 1, 1, 900, 2000),
    threshold: fc.constant(800),
    window: fc.constant(1000),
    compactable: fc.boolean(),
  }),
  verifier: fc.option(fc.record({ passed: fc.boolean(), failures: few })),
  evidence: fc.record({
    failures: fc.constant([]),
    filesChanged: few,
    emptyLookups: fc.constant(0),
    unclear: fc.constant([]),
  }),
  role: fc.constant(null),
  result: rarely(fc.record({ submitted: fc.boolean(), reminders: few })),
  task: rarely(fc.record({ owesChange: fc.boolean(), steps: few, openSteps: fc.constantFrom([], ['Test it']) })),
  challenged: fc.constant([]),
  merging: fc.boolean(),
  dropped: fc.constant(null),
  review: rarely(fc.constantFrom({ status: 'due' }, { status: 'done', findings: 1 }, { status: 'failed', why: 'No.' })),
  team: rarely(
    fc.record({
      mail: fc.constantFrom(0, 0, 1),
      atWork: fc.constantFrom(0, 1),
      openTasks: fc.constantFrom([], ['task-1']),
      asking: rarely(fc.constant('writer')),
      chatter: rarely(fc.record({ between: fc.constant(['lead', 'writer']), count: fc.nat(20), warned: fc.boolean() })),
      incidents: fc.constantFrom([], [], [{ guard: 'fileShared', numbers: { files: 1 }, message: 'Both did.' }]),
    }),
  ),
  hold: rarely(fc.constant('slots')),
});
const steps = fc.array(
  fc.record({
    facts,
    effect: fc.oneof(
      { arbitrary: fc.constant('ends'), weight: 12 },
      { arbitrary: fc.constantFrom('throws', 'hangs'), weight: 1 },
    ),
    event: rarely(fc.constantFrom('PROMPT', 'STEER', 'APPROVE', 'COMPACT', 'RECONSIDER', 'WITHDRAW')),
  }),
  { minLength: 40, maxLength: 60 },
);

test('whatever its facts, and whichever effect throws or hangs, it never dies and a cancel brings it to rest', async () => {
  vi.useFakeTimers();
  const visited = new Set<string>();
  const holds = fc.asyncProperty(steps, async (script) => {
    let [step, state, turns, outcomes] = [script[0]!, 'idle', 0, 0];
    const deaths: unknown[] = [];
    const effect = (name: string) => (signal: AbortSignal) =>
      new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => resolve(undefined));
        if (step.effect === 'throws') setTimeout(reject, 10, new Error('A fault.'));
        else if (step.effect === 'ends' || name === 'halt' || name === 'settle') setTimeout(resolve, 10);
      });
    const port = {
      facts: () => step.facts,
      effects: Object.fromEntries(EFFECTS.map((name) => [name, effect(name)])),
      actions: { writeOutcome: () => outcomes++ },
      journal({ to }) {
        if (AT_REST.includes(state)) turns++;
        visited.add((state = to));
      },
      onFault() {},
    };
    const chart = startChart(sessionChart, port, { address: 'session', onDeath: (error) => deaths.push(error) });
    for (step of script) {
      const type = AT_REST.includes(state) ? 'PROMPT' : step.event;
      if (type) chart.send({ type, text: 'Go.', goal: false });
      await vi.advanceTimersByTimeAsync(10);
    }
    chart.send({ type: 'CANCEL' });
    await vi.advanceTimersByTimeAsync(100);
    expect([deaths, AT_REST.includes(state), outcomes]).toEqual([[], true, turns]);
    await chart.stop();
  });
  await fc.assert(holds, { seed: 1, numRuns: 150 });
  expect(states.filter((state) => !visited.has(state))).toEqual([]);
});
