import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, fleet } from './background.ts';
import { bash } from './harness.ts';

test('ps and prune ask git about all sessions at once, and tell which the user has taken', async () => {
  const lines = Array.from({ length: 40 }, (_, at) => `line ${at}\n`).join('');
  const w = await fleet((prompt, step) => (step ? DONE : bash(prompt)), { git: true, files: { shared: lines } });
  const edit = (line: number) => `sed 's/^line ${line}$/edited/' shared > t; mv t shared`;
  const prompts = [edit(0), edit(10), edit(20), edit(20).replace('edited', 'other'), 'touch a', 'touch b', 'touch c'];
  const ids = await w.spawn([...prompts, '--mode', 'full-auto']);
  await w.ok(['wait']);
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  w.put('../bin/git', `#!/bin/sh\necho >> ~/runs\nexec ${git} "$@"\n`);
  chmodSync(join(w.root, 'bin/git'), 0o755);
  async function counted(...args: string[]): Promise<string> {
    w.put('../user/runs', '');
    const stdout = await w.ok(args, { env: { PATH: `${w.root}/bin:${w.env.PATH}` } });
    expect(w.read('../user/runs').length, `git processes of ${args[0]}`).toBeLessThan(15);
    return stdout;
  }
  async function merged(): Promise<number[]> {
    const rows: { id: string; merged: boolean }[] = JSON.parse(await counted('ps', '--json'));
    return rows.flatMap((row) => (row.merged ? ids.indexOf(row.id) : [])).sort((a, b) => a - b);
  }
  const take = (at: number) => w.git('cherry-pick', '-x', `orca/${ids[at]}/work`);

  w.git('commit', '-qm', 'Mine', '--allow-empty');
  expect(await counted('prune', '--dry-run', '--older-than', '1e-9')).not.toContain('session');
  expect(await merged()).toEqual([]);
  [0, 2, 4].forEach(take);
  w.git('branch', 'other', `orca/${ids[5]}/work`);
  expect(await merged()).toEqual([0, 2, 4, 5]);
  w.git('reset', '-q', '--hard', 'HEAD~2');
  w.git('branch', '-D', 'other');
  expect(await merged()).toEqual([0]);
});
