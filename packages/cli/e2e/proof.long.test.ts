// What running a task's tests on the old code, and the old tests on its code, says of it.
import type { BatchSummary } from '@orca/protocol';
import { expect, test } from 'vitest';
import { fleet } from './background.ts';
import { bash } from './harness.ts';

const PARTS = ['value', 'idle', 'fix', 'tidy', 'drop', 'asked', 'plain'];
const tests = (name: string) => `import assert from 'node:assert';
import test from 'node:test';
import { total } from './${name}.mjs';
const unused = 1;
const alsoUnused = 2;
test('${name} adds', () => assert.equal(total(2), 4));
test('${name} grows', () => assert(total(2) > 2));
`;
const FILES = {
  'package.json': '{"scripts":{"test":"node --test"}}\n',
  ...Object.fromEntries(
    PARTS.flatMap((name) => [
      [`${name}.mjs`, 'export const total = (price) => price + 2;\n'],
      [`${name}.test.mjs`, tests(name)],
    ]),
  ),
};

const edit = (path: string, script: string) => `sed '${script}' ${path} >edited && mv edited ${path}`;
const round = (name: string) => edit(`${name}.mjs`, 's/=> price/=> Math.round(price)/');
const addTest = (name: string, check: string) =>
  `echo "test('${name} rounds', () => assert(${check}));" >>${name}.test.mjs`;
const WORK = {
  value: `${edit('value.mjs', 's/+ 2/+ 1/')}; ${edit('value.test.mjs', 's/, 4)/, 3)/')}`,
  idle: `${round('idle')}; ${addTest('idle', 'total(1) === 3')}`,
  fix: `${round('fix')}; ${addTest('fix', 'total(0.1) === 2')}`,
  tidy: edit('tidy.test.mjs', '/nused/d'),
  reformat: `node -p 'JSON.stringify(require("./package.json"), null, 2)' >edited && mv edited package.json`,
  drop: edit('drop.test.mjs', '/grows/d'),
  asked: edit('asked.test.mjs', '/grows/d'),
  plain: round('plain'),
};

/** Runs a batch of those tasks to rest. */
async function batch(names: (keyof typeof WORK)[], lines: Record<string, string> = {}) {
  const backlog = names.map((name) => `## ${name}\n${lines[name] ?? ''}\nDo ${name}.\n`).join('\n');
  const w = await fleet(
    (prompt, step) => (step === 0 ? bash(WORK[/Do (\w+)\./.exec(prompt)?.[1] as keyof typeof WORK]) : undefined),
    { git: true, files: { ...FILES, '../backlog.md': backlog } },
  );
  const verifier = `node --test ${names.flatMap((name) => (PARTS.includes(name) ? `${name}.test.mjs` : [])).join(' ')}`;
  const id = (await w.ok(['batch', '../backlog.md', '--verifier', verifier, '--mode', 'full-auto'])).trim();
  const { stdout } = await w.orca(['wait', id]);
  const summary: BatchSummary = JSON.parse(await w.ok(['ps', id, '--json']));
  return { ...w, stdout, tasks: summary.tasks };
}

test('a task that changes an expected value is held, with the test and the change', async () => {
  const { tasks, stdout } = await batch(['value']);
  expect(tasks).toMatchObject([{ state: 'held', changed_tests: [{ name: 'value adds', how: 'changed' }] }]);
  expect(stdout).toMatch(/value adds.*-test.*, 4\).*\+test.*, 3\)/s);
});

test('a test that passes without its fix is told from one that proves it', async () => {
  const { tasks, of } = await batch(['idle', 'fix', 'plain']);
  const proofs = [{ proof: 'unproven' }, { proof: 'proven', proving_tests: ['fix rounds'] }, { proof: 'untested' }];
  expect(tasks).toMatchObject(proofs.map((proof) => ({ state: 'landed', ...proof })));
  expect(tasks.map(({ session_id }) => of(session_id!, 'session.completed').at(-1))).toMatchObject(proofs);
});

test('removing lines for a linter, or reformatting package.json, holds nothing', async () => {
  const { tasks } = await batch(['tidy', 'reformat']);
  expect(tasks.map(({ state }) => state)).toEqual(['landed', 'landed']);
});

test('a lost test is named, and holds its task unless the backlog allows it', async () => {
  const { tasks } = await batch(['drop', 'asked'], { asked: 'allow: test-changes' });
  expect(tasks).toMatchObject([
    { state: 'held', changed_tests: [{ name: 'drop grows', how: 'lost' }] },
    { state: 'landed', allowed: [expect.stringContaining('asked grows')] },
  ]);
});
