// A batch's tasks that were not done, and what the user is told of each task.
import type { ScriptedReply } from '@orca/probes/simulator';
import type { BatchSummary } from '@orca/protocol';
import { expect, test } from 'vitest';
import { DONE, fleet } from './background.ts';
import { github } from './github.ts';
import { bash, call, lacks, write } from './harness.ts';

const testOf = (name: string, check: string) =>
  `require('node:test')('${name}', () => require('node:assert').ok(require('../rates.js').${check}));\n`;
const FILES = { log: 'start\n', 'rates.js': 'exports.fee = 4;\n', 'test/a.test.js': testOf('fee', 'fee === 4') };
const LIE: ScriptedReply = { text: 'I made three edits and added a new test.' };
const FINDING = { file: 'a.js', line: 1, severity: 'high', message: 'It divides by zero.' };

const plan = (status: string) =>
  call('update_plan', { plan: ['One', 'Two', 'Three'].map((step) => ({ step, status })) });

/** Runs a batch to rest. A task's prompt is "Do NAME.", below its `lines`. A reviewer always has the one finding. */
async function batch(
  replies: Record<string, ScriptedReply[]>,
  { lines = {} as Record<string, string>, flags = [] as string[] } = {},
) {
  const backlog = Object.keys(replies).map((name) => `## ${name}\n${lines[name] ?? ''}\nDo ${name}.\n`);
  const w = await fleet(
    (prompt, step) =>
      prompt.startsWith('Review')
        ? call('submit_result', { summary: 'One fault.', findings: [FINDING] })
        : replies[/Do (\S+)\./.exec(prompt)?.[1] ?? '']?.[step],
    { git: true, files: { ...FILES, '../backlog.md': backlog.join('\n') } },
  );
  const id = (await w.ok(['batch', '../backlog.md', '--verifier', 'true', '--mode', 'full-auto', ...flags])).trim();
  const summary = async (): Promise<BatchSummary> => JSON.parse(await w.ok(['ps', id, '--json']));
  const waited = await w.orca(['wait', id]);
  const { tasks, branch } = await summary();
  return {
    ...w,
    id,
    branch,
    tasks,
    waited,
    summary,
    trips: (at: number) => w.of(tasks[at]!.session_id!, 'guardrail.tripped').map(({ code }) => code),
    /** The body of its pull request. */
    async pullRequest() {
      const hub = await github(w);
      await w.ok(['pr', id], hub.run);
      return hub.pulls[0]?.body ?? '';
    },
  };
}

test('a task that changes nothing is challenged once, and held unless it then works or the backlog allows it', async () => {
  const w = await batch(
    {
      lazy: [LIE, LIE],
      undone: [bash('echo more >> log'), bash('git checkout log'), LIE, LIE],
      woken: [LIE, write('a.js', 'a')],
      allowed: [{ text: 'It already works.' }],
    },
    { lines: { allowed: 'allow: no-change' } },
  );
  expect(w.tasks.map(({ state }) => state)).toEqual(['held', 'held', 'landed', 'landed']);
  expect([0, 1, 2, 3].map(w.trips)).toEqual([['nothingChanged'], ['nothingChanged'], ['nothingChanged'], []]);
  expect(w.waited).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(
      /Needs you\n {2}lazy held: Changed no file\..*allowed +no change.*allowed: Changed no file/s,
    ),
  });
});

test.skipIf(lacks('gh'))(
  'neither a commit nor the pull request repeats a claim of edits that were never made',
  async () => {
    const w = await batch({ lazy: [LIE, LIE], half: [write('b.js', 'b'), LIE], real: [write('a.js', 'a\n')] });
    await w.orca(['approve', w.id]);
    await w.ok(['wait', w.id]);
    const [log, body] = [w.git('log', '--format=%B', `main..${w.branch}`), await w.pullRequest()];
    expect(log).not.toContain('three edits');
    expect(body).toContain('lazy: Do lazy.\n\nIt changed nothing, so its report is left out.');
    expect(log).toMatch(/No change: Do lazy\n.*Do real\n\nDone\.\n\nOrca-Evidence: 1 file, \+1 -0/s);
    expect(body).toMatch(/lazy: no change\n {2}approved: Changed no file\..*real: 1 file, \+1 -0/s);
  },
);

test('a task that stops short of its own plan is challenged once, and held unless it finishes', async () => {
  const w = await batch({
    stops: [plan('pending'), write('a.js', 'a')],
    finishes: [plan('pending'), write('b.js', 'b'), DONE, plan('completed')],
  });
  expect(w.tasks.map(({ state, activity }) => [state, activity])).toEqual([
    ['held', 'Stopped with its own plan at 0 of 3. Next: One'],
    ['landed', ''],
  ]);
  expect([0, 1].map(w.trips)).toEqual([['planUnfinished'], ['planUnfinished']]);
  expect(w.told('Do stops.')).toContain('- One\\n- Two\\n- Three');
});

test('a serious finding that gets no edit holds its task, and an empty diff is reviewed too', async () => {
  const w = await batch(
    { words: [write('a.js', '1 / 0'), DONE, { text: 'Addressed.' }], empty: [] },
    { lines: { empty: 'allow: no-change' }, flags: ['--review'] },
  );
  expect(w.tasks).toMatchObject([0, 1].map(() => ({ state: 'held', findings: [FINDING] })));
  expect(w.waited.stdout).toContain("words held: Left a reviewer's finding open: a.js:1: high: It divides by zero.");
  const reviews = w.simulator.requests.map(({ raw }) => raw).filter((raw) => raw.includes('<task>'));
  expect(reviews).toHaveLength(2);
  expect(reviews.find((raw) => raw.includes('Do empty.'))).toMatch(/<evidence>.*Changed no file.*The diff is empty/);
});

/** Both tasks add a line to one file, so whichever comes second is sent back, and then plays `resolve`. */
async function conflicting(...resolve: ScriptedReply[]) {
  const appends = (name: string) => [bash(`echo ${name} >> log; touch ${name}`), DONE, ...resolve];
  const w = await batch({ left: appends('left'), right: appends('right') });
  const second = w.tasks.findIndex(({ send_backs }) => send_backs > 0);
  return { ...w, second, task: w.tasks[second]! };
}

test.each([
  ['--ours', 'work that had landed'],
  ['--theirs', 'its own work'],
])('a conflict that is settled with git checkout %s holds its task', async (side, what) => {
  const w = await conflicting(bash(`git checkout ${side} log && git add log && git commit -qm Merge`));
  const message = `While merging, threw away ${what} in log.`;
  expect([w.task.state, w.task.activity, w.trips(w.second)]).toEqual(['held', message, ['workDropped']]);
  await w.ok(['approve', w.id]);
  expect(await w.ok(['wait', w.id])).toContain(`approved: ${message}`);
});

test('a task that puts back what it dropped lands, and its size is that of its own work', async () => {
  const w = await conflicting(bash('git checkout --ours log'), DONE, bash("printf 'start\\nleft\\nright\\n' > log"));
  expect([w.waited.code, w.trips(w.second)]).toEqual([0, ['workDropped']]);
  expect(w.task).toMatchObject({ cautions: [], size: { files: 2, added: 1, removed: 0 } });
});

test.skipIf(lacks('gh'))(
  'no follow-up is dropped, however it is worded, wherever it stands, and however many tasks there are',
  async () => {
    const followUp = (name: string) => `Follow-up work needed: ${name}() looks like a real bug.`;
    const report = (name: string) => ({ text: `No Any is left. ${'It is typed. '.repeat(150)}\n${followUp(name)}` });
    const names = Array.from({ length: 13 }, (_, at) => `t${at}`);
    const w = await batch({
      ...Object.fromEntries(names.map((name) => [name, [write(name, name), report(name)]])),
      terse: [plan('pending'), write('terse', 'terse'), { text: followUp('terse') }, plan('completed')],
    });
    const body = await w.pullRequest();
    for (const name of [...names, 'terse'])
      expect([w.waited.stdout, body]).toEqual([0, 1].map(() => expect.stringContaining(followUp(name))));
  },
);

test.skipIf(lacks('gh'))('a deleted test that the backlog allows holds nothing up, and stays in sight', async () => {
  const w = await batch(
    { drop: [bash('rm test/a.test.js')], next: [write('a.js', 'a')] },
    { lines: { drop: 'allow: test-changes', next: 'after: drop' } },
  );
  expect([w.waited.code, w.tasks[0]?.allowed]).toEqual([0, [expect.stringContaining('test/a.test.js')]]);
  for (const text of [w.waited.stdout, await w.pullRequest()]) expect(text).toMatch(/allowed: .*test\/a\.test\.js/);
});

test('a caution that the user approved stays in sight', async () => {
  const w = await batch({ drop: [bash('rm test/a.test.js')] });
  await w.ok(['approve', w.id]);
  expect(await w.ok(['wait', w.id])).toMatch(/Landed.*approved: .*test\/a\.test\.js/s);
  expect((await w.summary()).tasks[0]?.approved).toEqual([expect.stringContaining('test/a.test.js')]);
});

test.skipIf(lacks('gh'))(
  'wait, ps and the pull request give the same proof, and proven work takes one line',
  async () => {
    const w = await batch(
      {
        tax: [bash("echo 'exports.tax = 2;' >> rates.js"), write('test/tax.test.js', testOf('has a tax', 'tax === 2'))],
        idle: [write('note.js', ''), write('test/idle.test.js', testOf('has a fee', 'fee'))],
      },
      { flags: ['--verifier', 'node --test'] },
    );
    expect(w.tasks).toMatchObject([{ proof: 'proven', proving_tests: ['has a tax'] }, { proof: 'unproven' }]);
    for (const text of [w.waited.stdout, await w.pullRequest()]) {
      expect(text).toContain('1 proven: tax (2 files, +2 -0; by "has a tax")\n');
      expect(text).toMatch(/idle.* 2 files, \+1 -0, unproven.*\n +unproven: Its tests pass without this work too/);
    }
    expect(await w.row(w.tasks[0]!.session_id!)).toMatchObject({ proof: 'proven', proving_tests: ['has a tax'] });
  },
);

test("outside a batch, a resolution that drops the user's work is challenged once, and is then a caution", async () => {
  const replies = [bash('echo mine >> log'), DONE, bash('git checkout --ours log && git add log')];
  const w = await fleet((_, step) => replies[step], { git: true, files: FILES });
  const [id] = await w.spawn(['--mode', 'full-auto', 'Add a line']);
  await w.ok(['wait', id]);
  w.put('log', 'start\ntheirs\n');
  w.git('commit', '-qam', 'Add another');
  await w.orca(['merge', id, '--resolve']);
  await w.ok(['wait', id]);
  expect(w.of(id, 'guardrail.tripped').map(({ code }) => code)).toEqual(['workDropped']);
  expect((await w.row(id)).cautions).toMatchObject([{ kind: 'work_dropped', path: 'log' }]);
});
