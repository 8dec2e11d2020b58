import type { Message } from '@orca/provider';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { latestSteps, summaryMessage, trimResults } from './compaction.ts';
import type { Ledger } from './ledger.ts';
import { Live } from './live.ts';
import { compacted, messageTokens } from './transcript.ts';

const START: Message[] = [
  { role: 'system', content: 'System.' },
  { role: 'user', content: 'Fix it.' },
];

function step(name: string, sizes: number[]): Message[] {
  const calls = sizes.map((_, at) => ({
    id: `${name}${at}`,
    type: 'function' as const,
    function: { name, arguments: '{}' },
  }));
  const results = calls.map(
    ({ id }, at): Message => ({
      role: 'tool',
      tool_call_id: id,
      content: `success: ${id}\n${'x'.repeat(sizes[at] ?? 0)}`,
    }),
  );
  return [{ role: 'assistant', content: '', reasoning_content: '', tool_calls: calls }, ...results];
}

function summary(messages: Message[], written: string, more: object = {}) {
  const ledger = {
    userWords: [{ text: 'Fix it.', done: false }],
    goal: { goal: null, status: 'active' },
    plan: { plan: [{ step: 'Round it', status: 'in_progress' }] },
    changes: { touched: new Set(['cart.js']) },
    evidence: { failures: [{ name: 'npm test' }] },
    setup: { mode: 'auto-edit' },
    transcript: { messages },
    live: new Live(),
    teamwork: {},
    ...more,
  };
  return summaryMessage(ledger as unknown as Ledger, written, messages.length, 10_000);
}

test('no cut parts a call from its result, or touches the steps that are kept', () => {
  const sizes = fc.array(fc.array(fc.nat(3000), { minLength: 1, maxLength: 3 }), { maxLength: 12 });
  const property = fc.property(sizes, fc.nat(3000), (steps, room) => {
    const messages = [...START, ...steps.flatMap((each, at) => step(`s${at}-`, each))];
    const keep_from = latestSteps(messages, room);
    const [system, , ...kept] = compacted(messages, {
      trimmed: trimResults(messages, keep_from),
      summary: { text: 'S', keep_from },
    });
    expect(system).toBe(START[0]);
    expect(kept).toEqual(messages.slice(keep_from));
    expect(kept[0]?.role ?? 'assistant').toBe('assistant');
    expect(kept.reduce((sum, message) => sum + messageTokens(message), 0)).toBeLessThanOrEqual(room * 2);
  });
  fc.assert(property, { seed: 4 });
});

test('a trimmed result keeps its first line, and is not trimmed again', () => {
  const messages = [...START, ...step('read', [5000, 10])];
  const trimmed = trimResults(messages, messages.length);
  expect(trimmed).toEqual([[3, expect.stringMatching(/^success: read0\n\[compacted/)]]);
  expect(trimResults(compacted(messages, { trimmed }), messages.length)).toEqual([]);
});

test("the user's answers outlast a trim and a summary", () => {
  const messages = [...START, ...step('ask_user', [5000, 5000])];
  const userWords = [{ text: 'Postgres', done: false, reply: { call: 'ask_user0', to: 'Asked: Which?' } }];
  expect(trimResults(messages, messages.length, userWords).map(([index]) => index)).toEqual([4]);
  expect(summary(messages, 'Work.', { userWords })).toContain('Asked: Which?\n<user>\nPostgres\n</user>');
});

test("the summary holds the journal's facts whatever the model wrote", () => {
  const text = summary(START, 'All is well.', { goal: { goal: 'Ship it', status: 'active' } });
  for (const fact of ['Fix it.', 'Ship it', '[>] Round it', 'cart.js', 'npm test', 'All is well.']) {
    expect(text).toContain(fact);
  }
});

test('an open request is kept whole and once; answered ones are marked and bounded', () => {
  const open = '改'.repeat(20_000);
  const answered = Array.from({ length: 500 }, (_, at) => ({ text: `Old ${at}. ${'y'.repeat(500)}`, done: true }));
  const userWords = [{ text: open, done: false }, ...answered];
  for (const goal of [null, open]) {
    const text = summary(START, 'Done.', { userWords, goal: { goal, status: 'active' } });
    expect(text.split(open)).toHaveLength(2);
    expect(text).toContain('<user status="already answered">\nOld 499.');
    expect(text).not.toContain('Old 0.');
  }
});

test('the fallback carries on the last written summary, headings and all', () => {
  const written = 'Found the cause.\n\n## Plan\nUse cents.';
  const first: Message = { role: 'user', content: summary(START, written) };
  const text = summary([START[0] as Message, first, ...step('grep', [10])], '');
  expect(text).toContain(`<work>\n${written}\ngrep {}\n  success: grep0\n</work>`);
});

test('Chinese text is counted at twice the rate of English', () => {
  const tokens = (content: string) =>
    messageTokens({ role: 'user', content }) - messageTokens({ role: 'user', content: '' });
  expect([tokens('a'.repeat(1000)), tokens('改'.repeat(1000))]).toEqual([300, 600]);
});

test('a skill that does not fit is named, and a job is listed until it is seen to end', () => {
  const live = new Live();
  const result = (name: string, message: string, args = {}, data = '') =>
    live.apply(
      { type: 'tool.call.completed', payload: { id: message, name, status: 'success', message, data } } as never,
      args,
    );
  result('use_skill', 'Skill huge.', {}, 'word '.repeat(20_000));
  result('use_skill', 'Skill small.', {}, 'Tag it last.');
  for (const job of [1, 2]) result('bash', `Started job-${job}.`, { command: `serve ${job}` });
  result('stop_job', 'Stopped job-1.', { job_id: '1' });
  const text = summary([], 'Busy.', { live });
  expect(text).toMatch(/Skill huge\. .*load it again.*\nSkill small\.\n<skill>\nTag it last\./);
  expect(text.match(/job-\d.*/g)).toEqual(['job-2: serve 2']);
});
