// What the merge queue costs, in send-backs and in runs.
import { expect, test } from 'vitest';
import { DONE } from './background.ts';
import { batches, FILES } from './batches.ts';
import { bash, write } from './harness.ts';

const names = (count: number) => Array.from({ length: count }, (_, at) => `t${at}`);
const CHANGELOG = { ...FILES, 'CHANGELOG.md': '## Unreleased\n\n- Old\n' };
const logs = (name: string) => `sed '2a\\\n- ${name}' CHANGELOG.md >new && mv new CHANGELOG.md`;

test('twenty tasks that each add a changelog line all land, and none is sent back', async () => {
  const tasks = names(20);
  const w = await batches(Object.fromEntries(tasks.map((name) => [name, [bash(logs(name))]])), { files: CHANGELOG });
  const id = await w.batch(tasks);
  await w.ok(['wait', id]);
  expect(w.simulator.requests).toHaveLength(40);
  await w.ok(['merge', id]);
  expect(
    w
      .read('CHANGELOG.md')
      .match(/(?<=^- ).*/gm)
      ?.sort(),
  ).toEqual(['Old', ...tasks].sort());
});

test('a task that is sent back for a conflict in code is not asked about the changelog', async () => {
  const task = (name: string) => [
    bash(`${logs(name)}; echo ${name} >>log`),
    DONE,
    bash("printf 'start\\na\\nb\\n' >log"),
  ];
  const w = await batches({ a: task('a'), b: task('b') }, { files: CHANGELOG });
  const id = await w.batch(['a', 'b']);
  await w.ok(['wait', id]);
  expect(JSON.stringify(w.simulator.requests)).toContain('need resolving:\\n- log\\nIn each');
  await w.ok(['merge', id]);
  expect(w.read('CHANGELOG.md')).toMatch(/^## Unreleased\n\n(- a\n- b|- b\n- a)\n- Old\n$/);
});

test('with one slot, six failures among twenty tasks cost about the 50 runs of testing each alone', async () => {
  const isBad = (at: number) => at % 3 === 2;
  const replies = Object.fromEntries(
    names(20).flatMap((name, at) => (isBad(at) ? [[name, [write(`${name}.uses`, 'gone')]]] : [])),
  );
  const w = await batches(replies, { config: 'max_parallel_verifiers = 1\nmax_parallel_sessions = 20' });
  // A task's session runs only the task's own verifier, so the queue is the first to see it fail.
  const id = await w.batch(names(20).map((name, at) => (isBad(at) ? `${name}\nverify: true` : name)));
  await w.orca(['wait', id]);
  const { tasks, queue } = await w.summary(id);
  expect(tasks.map(({ state }) => state === 'failed')).toEqual(tasks.map((_, at) => isBad(at)));
  expect(queue.runs).toBeLessThan(70);
});

test("a task's own commit message and trailers are kept, but not a trailer in Orca's name", async () => {
  const commit = 'echo 1 > cart && git add cart && git commit -qs -m "feat(cart): add it" -m "Orca-Evidence: proven"';
  const w = await batches({ a: [bash(commit)] });
  const id = await w.batch(['a']);
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  const message = w.git('log', '-1', '--format=%B');
  expect(message).toMatch(/^feat\(cart\): add it\n\nSigned-off-by: Test <test@example.invalid>\n(Orca-.*\n?)+$/);
  expect(message).not.toContain('proven');
});
