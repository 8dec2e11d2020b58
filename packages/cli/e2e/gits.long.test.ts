// Git as people have it. `.ci/run gits` runs these with the oldest that Orca supports, and with the newest.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fleet } from './background.ts';
import { bash, write } from './harness.ts';

const editing = (_: string, step: number) => [write('new.txt', 'new\n')][step];

test('a git that is too old is named before anything is spent, and the daemon sees its upgrade', async () => {
  const w = await fleet(editing, { git: true, files: { 'backlog.md': '## one\nDo it.\n' } });
  const real = execFileSync('sh', ['-c', 'command -v git'], { env: w.env, encoding: 'utf8' }).trim();
  const stale = join(w.root, 'bin/git');
  w.put(stale, `#!/bin/sh\ncase "$*" in *version) echo git version 2.25.1;; *) exec '${real}' "$@";; esac\n`);
  chmodSync(stale, 0o755);
  const run = { env: { PATH: `${join(w.root, 'bin')}:${w.env.PATH}` } };
  for (const args of [
    ['spawn', 'go'],
    ['batch', 'backlog.md'],
  ]) {
    const refusal = /needs git 2\.34 or later, and the one on PATH is 2\.25\.1\. (Run|See) /;
    expect(await w.orca(args, run)).toMatchObject({ code: 1, stderr: expect.stringMatching(refusal) });
  }
  expect(w.simulator.requests).toEqual([]);
  expect((await w.orca(['doctor'], run)).stdout).toMatch(/✗ git +2\.25\.1/);
  w.put(stale, `#!/bin/sh\nexec '${real}' "$@"\n`);
  await w.ok(['wait', ...(await w.spawn(['go'], run))], run);
});

test.for(['cherry-pick', 'revert'])('nothing is merged in the middle of a %s', async (command) => {
  const w = await fleet(editing, { git: true, files: { a: '0\n' } });
  const [id] = await w.spawn(['go']);
  await w.ok(['wait', id]);
  for (const text of ['1\n', '2\n', '3\n']) {
    w.put('a', text);
    w.git('commit', '-qam', text);
  }
  expect(spawnSync('git', [command, 'HEAD~2'], { cwd: w.cwd, env: w.env }).status).toBe(1);
  expect((await w.orca(['merge', id])).stderr).toContain(`A ${command} is in progress`);
  expect(w.exists('new.txt')).toBe(false);
});

test('settings in GIT_CONFIG_COUNT hold, as for a repository that another user owns', async () => {
  const w = await fleet(editing, { git: true, files: { a: '0\n' } });
  const env = {
    // Git's own switch for testing `safe.directory`.
    GIT_TEST_ASSUME_DIFFERENT_OWNER: '1',
    GIT_CONFIG_COUNT: '2',
    GIT_CONFIG_KEY_0: 'safe.directory',
    GIT_CONFIG_VALUE_0: '*',
    GIT_CONFIG_KEY_1: 'User.Name',
    GIT_CONFIG_VALUE_1: 'From the job',
  };
  const [id] = await w.spawn(['go', '--verifier', 'git ls-files --error-unmatch new.txt'], { env });
  await w.ok(['wait', id], { env });
  await w.ok(['merge', id], { env });
  expect([w.read('new.txt'), w.git('log', '-1', '--format=%an')]).toEqual(['new\n', 'From the job']);
});

test('a blobless clone spawns and merges, and the model is told why old files are out of reach', async () => {
  const steps = [bash('git blame a'), write('new.txt', 'new\n')];
  const w = await fleet((_, step) => steps[step], { git: true, files: { a: '0\n' } });
  w.put('a', '0\n1\n');
  w.git('commit', '-qam', 'More');
  w.git('config', 'uploadpack.allowFilter', 'true');
  const run = { cwd: join(w.root, 'clone') };
  w.git('clone', '-q', '--filter=blob:none', `file://${w.cwd}`, run.cwd);
  w.git('-C', run.cwd, 'remote', 'set-url', 'origin', join(w.root, 'out-of-reach'));
  const [id] = await w.spawn(['go'], run);
  await w.ok(['wait', id], run);
  expect(w.told('go')).toContain('This is a partial clone');
  await w.ok(['merge', id], run);
  expect(w.read('../clone/new.txt')).toBe('new\n');
});
