import type { Summary } from '@orca/protocol';
import { expect, it, vi } from 'vitest';
import type { App } from '../app/app.ts';
import { newlyNeeding } from '../app/needs.ts';
import { textOf, widthOf } from '../text/line.ts';
import { DashboardScreen } from './screen.ts';

function summary(id: string, more: Partial<Summary> = {}): Summary {
  const resting = { state: 'idle', status: 'success', activity: '', approval: null, hold: null, verifier: null };
  const work = { diff: { files: 0, added: 0, removed: 0 }, plan: { done: 0, total: 0, stale: false }, cost_usd: 0 };
  return { id, title: id, parent_id: null, prompted_ms: 0, steps: 1, ...resting, ...work, ...more } as Summary;
}

function asking(id: string, detail: string, more: Partial<Summary> = {}): Summary {
  const approval = {
    id: 'a1',
    call_id: 'c',
    kind: 'approval' as const,
    tool: 'bash',
    reason: 'Run?',
    detail,
    always: [],
  };
  return summary(id, { state: 'toolCalling.awaitingUser', approval, ...more });
}

function dashboard(sessions: Summary[]) {
  const tell = vi.fn();
  const app = {
    sessions,
    batches: [],
    inProject: ({ cwd }: Summary) => cwd !== '/other',
    client: { tell },
    attempt: (work: () => void) => work(),
    composer: vi.fn(),
    showSession: vi.fn(),
  };
  const screen = new DashboardScreen(app as unknown as App);
  const lines = (width = 120, height = 36) =>
    screen.frame({ width, height, now: 0, connected: true, waiting: 0 }).lines;
  return {
    app,
    tell,
    lines,
    text: () => lines().map(textOf).join('\n'),
    press: (name: string) => screen.press({ name }),
  };
}

it('lists those that need the user first, and children under their parent', () => {
  const { text } = dashboard([
    summary('done', { verifier: 'passed', diff: { files: 1, added: 3, removed: 2 } }),
    summary('busy', { state: 'thinking.backoff', plan: { done: 1, total: 4, stale: true } }),
    summary('child', { parent_id: 'busy' }),
    asking('asks', 'ls'),
  ]);
  expect(text()).toMatch(
    /asks +needs approval.*\n.*busy +retrying +1\/4 stale.*\n.*└ child.*\n.*done +success +\+3 -2 +passed/,
  );
});

it('renders a report as Markdown, and a command as it is', () => {
  const { text } = dashboard([
    summary('done', { activity: '## **Fixed** `a.ts`' }),
    summary('busy', { state: 'toolCalling.running', activity: 'bash echo *a* `b`' }),
  ]);
  expect(text()).toMatch(/busy .* bash echo \*a\* `b`.*\n.*done +success +Fixed a\.ts/);
});

it.each([
  [120, 36],
  [80, 24],
  [40, 10],
])('fills %ix%i exactly', (width, height) => {
  const many = Array.from({ length: 1000 }, (_, at) => asking(`${at}`, 'ls', { title: '修复 🎉 '.repeat(12) }));
  const lines = dashboard(many).lines(width, height);
  expect([lines.length, lines.every((line) => widthOf(line) <= width)]).toEqual([height, true]);
});

it('approves the request that was on screen, though the rows have moved', () => {
  const { app, tell, text, press } = dashboard([asking('first', 'ls')]);
  text();
  press('tab');
  app.sessions = [asking('newer', 'rm -rf .', { prompted_ms: 9 }), ...app.sessions];
  text();
  press('enter');
  expect(tell.mock.calls).toEqual([['first', { type: 'answer', answer: { id: 'a1', decision: 'once' } }]]);
});

it('moves on to the next row that needs the user, and does not follow the one it approved', () => {
  const { app, text, press } = dashboard([asking('first', 'ls', { prompted_ms: 9 }), asking('second', 'ls')]);
  text();
  press('tab');
  press('enter');
  app.sessions = [summary('first', { state: 'deciding' }), asking('second', 'ls')];
  expect(text()).toMatch(/▌ \? second/);
});

it('keeps a child with its parent, in or out of the project, and dates each row', () => {
  const { text, press } = dashboard([
    summary('here', { prompted_ms: new Date(1969, 5, 15).getTime() }),
    summary('away', { cwd: '/other' }),
    summary('child', { parent_id: 'away' }),
  ]);
  expect(text()).toMatch(/1 session · 1 elsewhere.*here .* Jun (15|1969)\n/s);
  press('a');
  expect(text()).toMatch(/3 sessions · all projects.*away.*└ child/s);
});

it('offers only to deny a request that does not fit', () => {
  const { tell, text, press } = dashboard([asking('long', 'echo\n'.repeat(100))]);
  expect(text()).toMatch(/\n +\[ Deny \] +Open it to read it all/);
  press('tab');
  press('enter');
  expect(tell.mock.calls).toEqual([['long', { type: 'answer', answer: { id: 'a1', decision: 'deny' } }]]);
});

it('rings once for each new need', () => {
  const [busy, asks, blocked] = [
    summary('a', { state: 'deciding' }),
    asking('a', 'ls'),
    summary('a', { state: 'blocked' }),
  ];
  const changes = [
    [busy, asks],
    [asks, asks],
    [asks, busy],
    [busy, blocked],
    [blocked, blocked],
  ] as const;
  expect(changes.map(([before, after]) => newlyNeeding([before], [after]).length)).toEqual([1, 0, 0, 1, 0]);
});
