// A team in a batch's task and in an editor.
import { expect, test } from 'vitest';
import { choose, editor } from './editor.ts';
import { write } from './harness.ts';
import { spawn, team } from './teams.ts';

const PLAYS = { lead: [spawn('writer', 'Write it.')], writer: [write('a.txt', 'a')] };

test("a task's team lands as one commit, and its teammate goes with the batch", async () => {
  const w = await team(PLAYS, { git: true });
  w.put('../backlog.md', '- Add a.txt\n');
  const id = (await w.ok(['batch', '../backlog.md', '--team', '--verifier', '! grep -s b a.txt'])).trim();
  await w.ok(['wait', id]);
  await w.ok(['merge', id]);
  expect(w.git('log', '-1', '--format=%s', '--name-only')).toBe('Add a.txt\n\na.txt');
  await w.ok(['rm', id]);
  expect(await w.ps()).toEqual([]);
});

test("an editor is asked about a teammate's call", async () => {
  const w = await team(PLAYS);
  const e = await editor(w, { args: ['--team', '--mode', 'suggest'], permit: () => choose('once') });
  const thread = await e.open();
  expect(await thread.prompt('Start')).toMatchObject({ stopReason: 'end_turn' });
  expect(JSON.stringify(e.asked)).toMatch(/writer.*a\.txt/s);
  expect(w.read('a.txt')).toBe('a');
});
