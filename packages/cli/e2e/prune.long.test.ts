import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, fleet } from './background.ts';
import { bash } from './harness.ts';

/** Each prompt is the name of a file to write, but for `look`. */
async function finished(prompts: string[]) {
  const w = await fleet((prompt, step) => (step ? DONE : bash(prompt === 'look' ? 'true' : `echo 1 > ${prompt}`)), {
    git: true,
    files: { a: 'a\n' },
  });
  const ids = await w.spawn([...prompts, '--mode', 'full-auto', '--verifier', 'test -f a']);
  await w.ok(['wait']);
  return { ...w, ids, worktrees: () => readdirSync(join(w.home, 'runtime/worktrees')).sort() };
}

test('prune frees merged and old sessions, and keeps journals and unmerged work', async () => {
  const w = await finished(['merged', 'unmerged', 'look', 'edited']);
  const [merged, unmerged, idle, edited = ''] = w.ids;
  await w.ok(['merge', merged, edited]);
  w.put(join(w.home, 'runtime/worktrees', edited, 'by-hand'), 'mine');
  expect(await w.ok(['prune', '--dry-run'])).toMatch(new RegExp(`^${merged} .*\nWould free`));
  expect(w.worktrees()).toHaveLength(4);
  await w.ok(['prune']);
  expect(w.worktrees()).toEqual([unmerged, idle, edited].sort());
  expect((await w.orca(['prune', '--older-than', '0.0000001'])).stderr).toContain(`${unmerged} is kept`);
  expect(w.worktrees()).toEqual([unmerged, edited].sort());
  expect(await w.ok(['prune'])).toBe('Nothing to free.\n');

  for (const name of ['view', 'snapshots', `../../drafts/${merged}`])
    expect(existsSync(join(w.home, 'runtime/sessions', merged, name))).toBe(false);
  expect(w.git('for-each-ref')).not.toContain(merged);
  expect(await w.row(merged)).toMatchObject({ merged: true, pruned: true, status: 'success' });
  expect(await w.ok(['logs', merged])).toContain('Done.');
  expect(await w.ok(['merge', merged])).toContain('nothing to merge');
  for (const args of [
    ['diff', merged],
    ['undo', merged],
    ['send', merged, 'more'],
  ])
    expect((await w.orca(args)).stderr).toContain('pruned');
  const fork = (await w.ok(['fork', merged])).trim();
  await w.ok(['send', fork, 'more']);
  await w.ok(['wait', fork]);
  expect(w.read(join(w.home, 'runtime/worktrees', fork, 'merged'))).toBe('1\n');
  await w.ok(['rm', merged]);
  await w.ok(['merge', unmerged]);
  expect((await w.orca(['doctor'])).stdout).toMatch(/disk .*\d [kM]B used/);
});
