// Outside a batch, work that was not done is a caution. The batch's side is in evidence.long.test.ts.
import { expect, test } from 'vitest';
import { play } from './guards.ts';
import { call, world, write } from './harness.ts';

const PLAN = call('update_plan', { plan: ['Parse', 'Test', 'Document'].map((step) => ({ step, status: 'pending' })) });
const FINDING = { file: 'a.js', line: 1, severity: 'high', message: 'It divides by zero.' };
const reviews = (...findings: object[]) => call('submit_result', { summary: 'Read it.', findings });

test('a report of edits that were never made is a caution, which goes once there are some', async () => {
  const w = await world(play({ text: 'Edited three files and added a test.' }, write('a.js', 'a')));
  const first = await w.exec(['Fix the parser']);
  expect([first.code, first.outcome.steps, first.outcome.cautions]).toEqual([
    0,
    1,
    [{ kind: 'no_change', message: 'Changed no file.' }],
  ]);
  expect((await w.exec(['--resume', first.id, 'Really'])).outcome.cautions).toBeUndefined();
});

test('an unfinished plan is a caution, until a new prompt moves on', async () => {
  const w = await world(play(PLAN, write('a.js', 'a')));
  const { code, id, outcome } = await w.exec(['Add a parser']);
  expect([code, outcome.steps, outcome.cautions]).toEqual([
    0,
    3,
    [{ kind: 'plan_unfinished', message: 'Stopped with its own plan at 0 of 3. Next: Parse' }],
  ]);
  expect((await w.exec(['--resume', id, 'Leave the rest'])).outcome.cautions).toBeUndefined();
});

test.each([[['What did the last commit do?', '--review', '--verifier', 'true']], [['Add a parser', '--mode', 'plan']]])(
  'a session that was asked for no work is left alone: %j',
  async (args) => {
    const w = await world([PLAN, { text: 'Added a parser.' }]);
    const { code, outcome, of } = await w.exec(args);
    expect([code, outcome.cautions, of('guardrail.tripped'), w.simulator.requests.length]).toEqual([
      0,
      undefined,
      [],
      2,
    ]);
  },
);

test('a serious finding that gets only words is a caution, and costs no second review', async () => {
  const script = [write('a.js', '1 / 0'), { text: 'Done.' }, reviews(FINDING), { text: 'Addressed.' }];
  const w = await world(script, { appendOnly: false });
  const { code, outcome, of } = await w.exec(['--review', 'Divide']);
  expect([code, outcome.cautions?.map(({ kind }) => kind)]).toEqual([0, ['finding_open']]);
  expect(of('guardrail.tripped').map(({ code }) => code)).toEqual(['reviewFoundFaults', 'findingsOpen']);
});

test.each([
  [[], undefined],
  [[FINDING], ['finding_open']],
])('a fix is checked once more, and never sent back again: %j', async (left, cautions) => {
  const fix = [write('a.js', '1 / n'), { text: 'Fixed.' }, reviews(...left)];
  const w = await world([write('a.js', '1 / 0'), { text: 'Done.' }, reviews(FINDING), ...fix], { appendOnly: false });
  const { code, outcome } = await w.exec(['--review', 'Divide']);
  expect([code, outcome.cautions?.map(({ kind }) => kind)]).toEqual([0, cautions]);
  expect(w.sent()).toMatch(/<task>\nDivide.*<report>\nFixed\..*<findings>\na\.js:1: high: It divides.*\+1 \/ n/s);
});
