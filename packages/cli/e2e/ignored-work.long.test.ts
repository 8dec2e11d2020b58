import { expect, it } from 'vitest';
import { bash, lacks, world } from './harness.ts';

const DONE = { text: 'Done.' };
const files = {
  '.gitignore': 'data/\ndist/\nlib/\n*.log\n*.db\nnode_modules/\n',
  'data/users.csv': '1\n',
  'main.sh': '',
};

async function spawned(command: string, verifier: string, config?: string, more = {}) {
  const w = await world([bash(command), DONE], { git: true, files: { ...files, ...more }, config });
  const id = (await w.orca(['spawn', 'go', '--verifier', verifier])).stdout.trim();
  const waited = await w.orca(['wait', id]);
  expect(waited.code).toBe(0);
  return { w, id, waited };
}

it.for(['auto', 'off'])('keeps ignored files that a command made or changed, with view = %s', async (view) => {
  const command = 'cp .gitignore data/report.csv; echo 2 | dd of=data/users.csv; echo : > main.sh';
  const { w, id, waited } = await spawned(command, 'true', `[worktree]\nview = "${view}"`);
  expect(waited.stderr).not.toContain('caution');
  expect((await w.orca(['merge', id])).stderr).toContain('merged: data/report.csv, data/users.csv.');
  expect(await w.orca(['rm', id])).toMatchObject({ code: 1, stderr: expect.stringContaining('data/report.csv') });
});

it("takes neither built files, logs, the verifier's files nor the user's later edits for work", async () => {
  const { w, id } = await spawned('mkdir dist; touch dist/a.js run.log; echo : > main.sh', 'sleep 0.1; touch test.db');
  w.put('data/users.csv', 'newer\n');
  expect((await w.orca(['merge', id])).code).toBe(0);
  expect(await w.orca(['rm', id])).toMatchObject({ code: 0 });
});

it.skipIf(lacks('bwrap')).for([
  ['a patch to a dependency', 'true', true],
  ['an upgrade of one', 'touch node_modules/a/package.json', false],
] as const)('tells whether %s is work', async ([, command, isWork]) => {
  // Too large to copy, so it is overlaid.
  const installed = { 'node_modules/a/index.js': 'old\n', 'node_modules/a/large': Buffer.alloc(17 * 2 ** 20) };
  const patch = `echo new | dd of=node_modules/a/index.js; ${command}`;
  const { w, id } = await spawned(patch, 'true', undefined, installed);
  expect((await w.orca(['diff', id])).stderr.includes('node_modules/a/index.js')).toBe(isWork);
});

it("cautions that the verifier's own script was changed, in place too", async () => {
  const w = await world([bash('echo true > check.sh'), DONE], { git: true, files: { 'check.sh': 'false\n' } });
  const { outcome } = await w.exec(['go', '--verifier', 'sh check.sh']);
  expect(JSON.stringify(outcome)).toContain('Changed check.sh, which the verifier runs.');
});

it('verifies again, at every try, work that has changed since it passed', async () => {
  const { w, id } = await spawned('echo true > main.sh', 'sh main.sh');
  await w.orca(['shell', id, '--', 'sh', '-c', 'echo false > main.sh']);
  expect([(await w.orca(['merge', id])).code, (await w.orca(['merge', id])).code]).toEqual([2, 2]);
  expect(w.read('main.sh')).toBe('');
});
