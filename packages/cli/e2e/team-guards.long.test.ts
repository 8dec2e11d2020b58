// A team led by a careless model.
import { expect, test } from 'vitest';
import { DONE, latch, NEVER } from './background.ts';
import { bash, call, until, write } from './harness.ts';
import { send, spawn, task, team, together, update, WAIT } from './teams.ts';

const many = <Item>(count: number, make: (at: number) => Item) => Array.from({ length: count }, (_, at) => make(at));

async function run(plays: Parameters<typeof team>[0], flags: string[] = [], options = {}) {
  const w = await team(plays, options);
  const result = await w.exec(['--team', 'Start', ...flags]);
  const trip = (code: string) => result.of('guardrail.tripped').find((each) => each.code === code);
  return { ...w, ...result, trip };
}

test('when everyone waits, the wait ends at once and says so', async () => {
  const w = await run({ lead: [spawn('a', 'Wait.'), WAIT, WAIT], a: [WAIT] });
  expect(w.outcome.status).toBe('success');
  expect(w.heard('a') + w.heard('lead')).toContain('Everyone is waiting, so nothing can happen.');
});

test('two members that only answer each other are warned, and then the turn is blocked', async () => {
  const replies = (to: string) => many(60, (at) => (at % 2 ? WAIT : send(to, `Thanks, ${at}.`)));
  const w = await run({
    lead: [together(spawn('a', 'Talk.'), spawn('b', 'Talk.'))],
    a: replies('b'),
    b: replies('a'),
  });
  expect(w.outcome.status).toBe('blocked');
  expect(w.heard('a') + w.heard('b')).toContain('with no other progress. At 16 the whole team is stopped.');
  expect(w.trip('chatterSpent')?.numbers).toMatchObject({ limit: 16 });
});

test("teammates spend the lead's one budget", async () => {
  const work = (name: string) => many(50, (at) => write(`${name}${at}`, ''));
  const plays = { lead: [together(spawn('a', 'Go.'), spawn('b', 'Go.'))], a: work('a'), b: work('b') };
  const w = await run(plays, ['--max-steps', '10']);
  expect(w.outcome.status).toBe('budget_exhausted');
  // A request may be in flight for each teammate, and the closing report is one more.
  expect(w.simulator.requests.length).toBeLessThanOrEqual(13);
});

test('a member that fails gives up its task, and the lead is told, as the user is of open tasks', async () => {
  const w = await run(
    {
      lead: [together(task('Parse'), spawn('a', 'Do task-1.'))],
      a: [update('task-1', 1, 'claim'), { fault: { type: 'http', status: 400 } }],
    },
    [],
    { rejections: true },
  );
  expect(w.heard('lead')).toMatch(/a failed: .*It has given up task-1\./s);
  expect(w.trip('teammateFailed')?.numbers).toMatchObject({ tasks_released: 1 });
  expect(w.trip('tasksOpen')?.numbers).toEqual({ open_tasks: 1 });
  expect(w.outcome.open_tasks).toHaveLength(1);
});

test('two members that change one file are both told, even when a command did it', async () => {
  const [first, second] = [latch(), latch()];
  const w = await run({
    lead: [together(spawn('a', 'Go.'), spawn('b', 'Go.'))],
    a: [write('both.txt', 'a\n'), () => (first.open(), { ...call('list_agents', {}), hold: second.opened })],
    b: [{ ...bash('echo b >> both.txt'), hold: first.opened }, () => (second.open(), DONE)],
  });
  expect(w.heard('a')).toContain('You and b have both changed both.txt');
  expect(w.heard('b')).toContain('You and a have both changed both.txt');
  expect(w.trip('fileShared')?.numbers).toEqual({ files: 1 });
});

test("a teammate's failing check fails the lead's turn, whatever the lead claims", async () => {
  const w = await run(
    { lead: [spawn('a', 'Go.')], a: [write('a.js', ''), bash('npm test'), { text: 'All tests pass.' }] },
    [],
    { files: { 'package.json': '{ "scripts": { "test": "exit 1" } }' } },
  );
  expect(w.outcome).toMatchObject({ status: 'verification_failed', unresolved_failures: [{ name: 'npm test' }] });
});

test('members, messages and their size have limits', async () => {
  const w = await team({
    lead: [
      together(...many(9, (at) => spawn(`m${at}`, 'Stand by.'))),
      async () => (await until(() => w.asked('m0').length), send('m1', 'x'.repeat(65 << 10))),
      together(...many(65, (at) => send('m0', `Item ${at}`))),
      call('interrupt_agent', { target: 'm0' }),
    ],
    m0: [() => (w.asked('m0').length > 1 ? DONE : { ...DONE, hold: NEVER })],
  });
  const { of } = await w.exec(['--team', 'Start']);
  const trips = of('guardrail.tripped').filter(({ code }) => code === 'teamLimit');
  expect(trips.map(({ numbers }) => numbers)).toEqual([
    { teammates: 9, limit: 8 },
    { message_bytes: 65 << 10, limit: 64 << 10 },
    { waiting_messages: 65, limit: 64 },
  ]);
  expect(w.heard('m0').match(/^Item \d+$/gm)).toEqual(many(64, (at) => `Item ${at}`));
});

test('the board refuses a stale revision and a cycle, and its calls are repaired', async () => {
  const w = await run({
    lead: [
      together(task('One'), task('Two', { blocked_by: 'task-1' })),
      update('task-1', 1, 'set_dependencies', { blocked_by: ['task-2'] }),
      call('team_task_update', { taskId: 'task-1', expectedRevision: '1', action: 'Claim' }),
      update('task-1', 1, 'complete'),
    ],
  });
  expect(w.heard('lead')).toContain('That would make a cycle: task-1 waits for task-2 waits for task-1.');
  expect(w.heard('lead')).toContain('task-1 is at revision 2, not 1, and is in_progress, owned by lead.');
});
