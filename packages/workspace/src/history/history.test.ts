import { describe, expect, it } from 'vitest';
import { scratch } from '../snapshots/fixtures/scratch.ts';
import { lostBetween, restoreHistory, type Vault, vaultsFor } from './index.ts';

const commit = (name: string) => `echo ${name} > ${name}; git add -A; git commit -qm ${name}`;
const STASH = (text: string) => `echo ${text} > one; git stash -q`;
const STATE =
  'git fsck --no-dangling 2>&1; git for-each-ref; git symbolic-ref HEAD; git stash list --format=%H; git rev-parse stash@{1}';

async function project(init = 'git init -qb main') {
  const folder = scratch(`${init}; ${commit('one')}; git tag -am v1 v1; git gc -q; git checkout -qb side
    ${commit('aside')}; git checkout -q main; ${commit('two')}; ${commit('three')}; ${STASH('a')}; ${STASH('b')}`);
  const { env, store, cwd } = folder.options;
  const vault = (await vaultsFor(store, cwd))[0] as Vault;
  async function step(script: string) {
    const before = await vault.mark(env);
    folder.sh(script);
    const after = await vault.mark(env);
    return { before, after, lost: await lostBetween(vault, before, after, env) };
  }
  return { ...folder, step, undo: (...steps: Awaited<ReturnType<typeof step>>[]) => restoreHistory(vault, steps, env) };
}

describe('kept history', () => {
  it.each([
    ['rm -rf .git/objects/*', ['objects']],
    ['chmod -R u+w .git/objects; for f in .git/objects/??/*; do : > $f; done', []],
    ['git branch -D side; git tag -d v1', ['refs/heads/side', 'refs/tags/v1']],
    ['git reset -q --hard HEAD~2', ['refs/heads/main']],
    ['git stash drop -q stash@{1}', ['refs/stash']],
    ['git stash clear', ['refs/stash']],
    ['echo junk > .git/refs/heads/side', ['refs/heads/side']],
    [
      'git branch -D side; git reflog expire --expire=now main HEAD; git gc -q --prune=now',
      ['refs/heads/side', 'objects'],
    ],
    ['rm -rf .git', expect.arrayContaining(['HEAD', 'objects'])],
  ])('puts back what `%s` took', async (script, lost) => {
    const { sh, step, undo } = await project();
    const original = sh(`${STATE}; git ls-files -s`);
    const damage = await step(script);
    expect(damage.lost).toEqual(lost);
    expect((await undo(damage)).refused).toEqual([]);
    expect(sh(`${STATE}; git ls-files -s`)).toBe(original);
    expect(await undo(damage)).toEqual({ restored: [], refused: [] });
  });

  it.each([
    ['git reset -q --hard', ['index']],
    ['git add one', ['index']],
    ['git reset -q --hard HEAD~1', ['refs/heads/main', 'index']],
    ['rm -rf .git', expect.arrayContaining(['HEAD', 'index'])],
    ['git status -s', []],
  ])('puts back what was staged before `%s`', async (script, lost) => {
    const { sh, step, undo } = await project();
    sh('echo staged | tee one new; git add .; git rm -q two; echo edited > one');
    const original = sh('git ls-files -s; git show :one');
    const damage = await step(script);
    expect([damage.lost, (await undo(damage)).refused]).toEqual([lost, []]);
    expect(sh('git ls-files -s; git show :one')).toBe(original);
  });

  it('takes a commit of what was staged for no loss, and keeps what has been staged since', async () => {
    const { sh, step, undo } = await project();
    sh('echo staged > one; git add one; git rm -q two');
    expect((await step('git commit -qm staged')).lost).toEqual([]);
    sh('echo first > one; git add one');
    const damage = await step('git reset -q');
    sh('echo since > one; git add one');
    expect((await undo(damage)).refused).toMatchObject([{ why: 'one has been staged since' }]);
    expect(sh('git show :one')).toBe('since\n');
  });

  it('puts back the versions that Git LFS held', async () => {
    const { sh, step, undo } = await project();
    const object = `.git/lfs/objects/ab/cd/abcd${'0'.repeat(60)}`;
    sh(`mkdir -p $(dirname ${object}); echo unpushed > ${object}`);
    await undo(await step('rm -rf .git'));
    expect(sh(`cat ${object}`)).toBe('unpushed\n');
  });

  it('works with SHA-256', async () => {
    const { sh, step, undo } = await project('git init -qb main --object-format=sha256');
    const original = sh(STATE);
    await undo(await step('rm -rf .git/*'));
    expect(sh(STATE)).toBe(original);
  });

  it('leaves ordinary work alone', async () => {
    const { sh, step, undo } = await project();
    const steps = [await step(`${commit('four')}; git checkout -qb new; git gc -q`), await step(STASH('c'))];
    expect(steps.flatMap(({ lost }) => lost)).toEqual([]);
    steps.push(await step('git stash pop -q'));
    const state = sh(STATE);
    expect(await undo(...steps)).toEqual({ restored: [], refused: [] });
    expect(sh(STATE)).toBe(state);
  });

  it('never drops a commit or a stash that came since', async () => {
    const { sh, step, undo } = await project();
    const damage = await step('git reset -q --hard HEAD~2; git stash clear');
    sh(`${commit('mine')}; ${STASH('c')}`);
    expect((await undo(damage)).refused).toEqual([{ path: expect.stringMatching(/main$/), why: 'it has moved since' }]);
    expect(sh('git log -1 --format=%s main; git log -1 --format=%s --branches=orca-kept')).toBe('mine\nthree\n');
    expect(sh('for n in 0 1 2; do git show stash@{$n}:one; done')).toBe('c\nb\na\n');
  });

  it('keeps the commit that it takes a branch away from', async () => {
    const { sh, step, undo } = await project();
    await undo(await step('git commit -q --amend -m amended'));
    expect(sh('git log -1 --format=%s main; git log -1 --format=%s --branches=orca-kept')).toBe('three\namended\n');
  });

  it("neither writes through a link nor obeys the repository's config", async () => {
    const { sh, step, undo } = await project();
    sh(`printf '#!/bin/sh\\ntouch ~/ran\\n' > ~/spy; chmod +x ~/spy; mkdir ~/outside`);
    const damage = await step(
      'git reset -q --hard HEAD~1; rm -r .git/logs; ln -s ~/outside .git/logs; git config core.fsmonitor ~/spy',
    );
    expect((await undo(damage)).refused).toMatchObject([{ why: 'logs is no longer a folder' }]);
    expect(sh('ls ~/outside; test ! -e ~/ran')).toBe('');
  });
});
