import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { EventType, OrcaEvent, Outcome } from './events.ts';
import { describeFinding, describeVerdict, outcomeFindings } from './outcome.ts';
import { foldSnapshot, type SessionSnapshot } from './snapshot.ts';
import { summarize } from './summary.ts';
import { summarySchema } from './summary-schema.ts';

type EventRow = [type: EventType, payload: object, timestamp_ms?: number];

const HEADER = { title: 'Fix it', cwd: '/p', request: { model: 'm' }, mode: 'plan', flags: {} };
const TURN: EventRow = ['turn.started', { turn: 1, prompt: 'Fix it', limits: {} }];
const reply = (cost_usd: number) => ({
  step: 1,
  purpose: 'work',
  reply: { text: '' },
  cost_usd,
  usage: { prompt_tokens: 10 },
});

function fold(entries: EventRow[], header = {}): SessionSnapshot {
  return [['session.started', { ...HEADER, ...header }] as EventRow, ...entries]
    .map(([type, payload, timestamp_ms = 100]) => ({ type, payload, timestamp_ms }) as OrcaEvent)
    .reduce(foldSnapshot, undefined);
}

test('replies, failed requests, paid calls and children are each charged once, and a fork only for its own', () => {
  const type = fc.constantFrom('step.completed', 'step.failed', 'tool.call.completed', 'child.spent');
  const charges = fc.array(fc.record({ type, cost: fc.nat(9) }));
  const property = fc.property(charges, charges, (copied, own) => {
    const sum = (list: typeof own) => list.reduce((total, { cost }) => total + cost, 0);
    const at = (ms: number, list: typeof own) => list.map(({ type, cost }): EventRow => [type, reply(cost), ms]);
    const entries: EventRow[] = [TURN, ...at(99, copied), ...at(100, own), ['session.completed', { cost_usd: 1000 }]];
    const [source, fork] = [fold(entries), fold(entries, { forked_from: { id: 'a', step: 1 } })];
    expect([source.costUsd, source.turn.costUsd]).toEqual([sum(copied) + sum(own), sum(copied) + sum(own)]);
    expect([fork.costUsd, fork.turn.costUsd, fork.usage.prompt_tokens]).toEqual([sum(own), sum(own), 10 * own.length]);
  });
  fc.assert(property, { seed: 1 });
});

test("a compaction between turns is the session's cost, and no turn's", () => {
  const { costUsd, turn } = fold([
    TURN,
    ['step.completed', reply(1)],
    ['session.completed', {}],
    ['step.completed', reply(2)],
  ]);
  expect([costUsd, turn.costUsd]).toEqual([3, 1]);
});

test('a retry is pending from a failure to the next request', () => {
  const failed: EventRow[] = [TURN, ['step.started', {}], ['step.failed', { message: 'Busy.', retry_in_ms: 50 }]];
  expect(fold(failed)).toMatchObject({ heardAt: undefined, retry: { message: 'Busy.', at: 150 } });
  expect(fold([...failed, ['step.started', {}, 150]])).toMatchObject({ heardAt: 150, retry: undefined });
  expect(fold([...failed, ['session.completed', {}]]).retry).toBeUndefined();
});

test('an answer goes to the call that asked, unless it was withdrawn', () => {
  const asked: EventRow[] = [
    ['tool.call.requested', { id: 'c' }],
    ['approval.requested', { id: 'a1', call_id: 'c' }],
  ];
  const after = (decision: string) => fold([...asked, ['approval.resolved', { id: 'a1', decision }]]);
  expect([fold(asked).approval?.id, after('once').approval]).toEqual(['a1', undefined]);
  expect(['once', 'withdrawn'].map((each) => after(each).openCalls.get('c')?.answer?.decision)).toEqual([
    'once',
    undefined,
  ]);
});

test('a merge holds until the next change, and a pass until an undo', () => {
  const done: EventRow[] = [
    TURN,
    ['workspace.changed', { files: ['a'] }],
    ['verification.completed', { passed: true }],
    ['worktree.merged', {}],
  ];
  expect(summarize('id', fold(done))).toMatchObject({ merged: true, verifier: 'passed', diff: { files: 1 } });
  expect(summarize('id', fold([...done, ['workspace.undone', {}]]))).toMatchObject({ merged: false, verifier: null });
});

test('a summary keeps both ends of a long report', () => {
  const { report } = summarize(
    'id',
    fold([TURN, ['session.completed', { report: `Done. ${'x'.repeat(9000)} Skipped two.` }]]),
  );
  expect(report).toMatch(/^Done\. x+\n…\nx+ Skipped two\.$/);
});

test('the released journal has a valid summary after each record, and costs what its outcomes say', () => {
  const journal = readFileSync(new URL('../../cli/e2e/fixtures/journal-v1.jsonl', import.meta.url), 'utf8');
  let snapshot: SessionSnapshot | undefined;
  const costs: [number, number][] = [];
  for (const line of journal.trim().split('\n')) {
    const event: OrcaEvent = JSON.parse(line);
    snapshot = foldSnapshot(snapshot, event);
    expect(summarySchema.safeParse(summarize('id', snapshot)).error).toBeUndefined();
    if (event.type === 'session.completed') costs.push([snapshot.turn.costUsd, event.payload.cost_usd]);
  }
  expect(costs.length).toBeGreaterThan(0);
  for (const [folded, recorded] of costs) expect(folded).toBe(recorded);
});

test('an outcome in words gives its reason only where the report does not', () => {
  const outcome = {
    status: 'success',
    verified: true,
    reason: 'Why.',
    report: 'Done.',
    files_changed: ['a', 'b', 'c'],
    unresolved_failures: [{ name: 'pytest', message: 'Exit code 1.' }],
    cautions: [{ message: 'Added 1 skip to a.' }],
  } as Outcome;
  const rest = ['changed: a, b and 1 more', 'unresolved: pytest: Exit code 1.', 'caution: Added 1 skip to a.'];
  expect(describeVerdict(outcome)).toBe('success, verified, 1 caution');
  expect(outcomeFindings(outcome, 2).map(describeFinding)).toEqual(['Why.', ...rest]);
  expect(outcomeFindings({ ...outcome, report: 'Why. Done.' }, 2).map(describeFinding)).toEqual(rest);
});
