import { type EventType, type OrcaEvent, type Summary, TeamSnapshot } from '@orca/protocol';
import { expect, it, vi } from 'vitest';
import type { App } from '../app/app.ts';
import { textOf, widthOf } from '../text/line.ts';
import { TeamScreen } from './screen.ts';

function team() {
  const snapshot = new TeamSnapshot();
  const emit = (type: EventType, payload: object) => snapshot.apply({ type, payload, timestamp_ms: 0 } as OrcaEvent);
  const task = (id: string, more: object = {}) => {
    const fields = { subject: `Subject of ${id}`, description: `All about ${id}`, blocked_by: [], write_scopes: [] };
    emit('team.task', { action: 'create', task: { id, status: 'pending', ...fields, ...more } });
  };
  for (const name of ['ada', 'bo']) emit('team.joined', { name, session_id: `id-${name}`, description: 'Helps' });
  const sessions = ['lead', 'ada', 'bo'].map((name) => ({
    id: `id-${name}`,
    title: name,
    state: name === 'bo' ? 'idle' : 'thinking.streaming',
    activity: '',
    cost_usd: 0,
  })) as Summary[];
  const app = { sessions, showSession: vi.fn() };
  const screen = new TeamScreen(app as unknown as App, { leadId: 'id-lead', snapshot }, 'id-lead');
  const lines = (width = 100, height = 30) =>
    screen.frame({ width, height, now: 0, connected: true, waiting: 0 }).lines;
  const press = (...names: string[]) => names.forEach((name) => screen.press({ name }));
  return { app, emit, task, lines, press, text: () => lines().map(textOf).join('\n') };
}

it('shows why a member failed, what blocks a task, and which mail is unread', () => {
  const { emit, task, text } = team();
  emit('team.status', { name: 'bo', status: 'failed', reason: 'Its budget is spent.' });
  task('task-1', { status: 'in_progress', owner: 'ada' });
  task('task-2', { blocked_by: ['task-1'] });
  emit('team.sent', { id: 'm1', from: 'lead', to: 'ada', text: 'Start' });
  emit('team.sent', { id: 'm2', from: 'user', to: 'ada', text: 'Stop \x1b[2J' });
  emit('team.delivered', { ids: ['m1'] });
  expect(text()).toMatch(/ada +thinking +1 unread.*\n.*✗ bo +failed .*Its budget is spent/);
  expect(text()).toMatch(/task-1 +in progress +ada +Subject.*\n.*task-2 +after task-1/);
  expect(text()).toMatch(/lead → ada +Start\n.*you → ada +unread +Stop ␛\[2J/);
});

it("opens a member, a task's owner or a message's receiver", () => {
  const { app, emit, task, text, press } = team();
  task('task-1', { status: 'in_progress', owner: 'bo' });
  emit('team.sent', { id: 'm1', from: 'ada', to: 'lead', text: 'Done' });
  press('down', 'enter', 'tab', 'enter');
  expect(text()).toContain('All about task-1');
  press('tab', 'enter');
  expect(app.showSession.mock.calls).toEqual([['id-ada'], ['id-bo'], ['id-lead']]);
});

it('fits any terminal, and keeps the selected message in view as more arrive', () => {
  const { emit, task, lines, press } = team();
  const send = (at: number) =>
    emit('team.sent', { id: `m${at}`, from: 'ada', to: 'bo', text: `#${at} ${'很长的消息 '.repeat(at)}` });
  for (let at = 1; at <= 256; at++) task(`task-${at}`);
  for (let at = 1; at <= 500; at++) send(at);
  press('shift+tab', 'up');
  send(501);
  for (const [width, height] of [
    [40, 10],
    [80, 24],
    [200, 60],
  ] as const) {
    const shown = lines(width, height);
    expect([shown.length, Math.max(...shown.map(widthOf)) <= width]).toEqual([height, true]);
    expect(shown.map(textOf).join('\n')).toMatch(/Messages 499\/501.*▌ .*#499/s);
  }
});
