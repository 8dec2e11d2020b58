import { describe, expect, it } from 'vitest';
import { forkSession } from './fork.ts';
import { currentLedger } from '../journal/catalog.ts';
import { sessionPatch } from './diff.ts';
import { filesIn, project, REPOSITORY } from './fixtures/project.ts';
import { startResolution } from './merge.ts';

const DROPS = [
  'git reset -q --hard HEAD~',
  'git rm -q secret; git commit -q --amend --allow-empty -m amended',
  'git switch -q main',
  'git switch -q main; touch later; commit later',
  'git checkout -q --orphan other; git rm -qf secret; commit other',
];

/** A session that started from a commit which adds `secret`. */
async function started() {
  const user = project(`${REPOSITORY}; git switch -qc feature; touch secret; commit dropped`);
  const session = await user.spawn();
  const traces = () => user.sh('ls; git log --format=%s').match(/secret|dropped|user's files/g) ?? [];
  return { user, session, traces, resolve: () => startResolution(session, user.env) };
}

describe("a session's own work", () => {
  it.for(DROPS)('is all that is merged, round after round, after `%s`', async (drop) => {
    const { user, session, traces } = await started();
    user.sh(drop);
    expect([await session.diff(), await session.merge()]).toEqual(['', { status: 'nothing' }]);
    session.sh('echo 1 > a; commit one; touch new');
    expect(filesIn(await session.diff())).toEqual(['a', 'new']);
    await session.merge();
    expect([await session.diff(), await session.merge()]).toEqual(['', { status: 'nothing' }]);

    user.sh('git rm -q new; commit unwanted');
    session.sh('echo 2 > a; commit two');
    expect(filesIn(await session.diff())).toEqual(['a']);
    await expect(session.remove()).rejects.toThrow('unmerged');
    await session.merge();
    expect([user.sh('cat a; git status -s; git ls-files new'), traces()]).toEqual(['2', []]);
    await session.remove();
  });

  it.for(
    DROPS.flatMap((drop) => [
      [drop, 'true'],
      [drop, 'commit resolved'],
    ]),
  )('is all that a resolution brings after `%s` and `%s`', async ([drop, conclude]) => {
    const { user, session, traces, resolve } = await started();
    session.sh('echo 1 > a');
    user.sh(`${drop}; echo 2 > a; commit user`);
    expect(await session.merge()).toMatchObject({ status: 'conflict', files: ['a'] });
    await resolve();
    session.sh(`echo 12 > a; ${conclude}`);
    expect(filesIn(await session.diff())).toEqual(['a']);
    await session.merge();
    session.sh('echo 123 > a');
    await session.merge();
    expect([user.sh('cat a'), traces()]).toEqual(['123', []]);
    await session.remove();
  });

  it('is unchanged by a resolution that was aborted', async () => {
    const { user, session, resolve } = await started();
    session.sh('echo 1 > secret; echo 1 > a');
    user.sh('git reset -q --hard HEAD~');
    const diff = await session.diff();
    expect(await resolve()).toContain('- secret');
    session.sh('git reset -q --hard');
    expect(await session.diff()).toBe(diff);
  });

  it('leaves out a commit that a resolution brought in and the user then dropped', async () => {
    const { user, session, resolve } = await started();
    session.sh('echo 1 > a');
    user.sh('echo 2 > a; touch wrong; commit wrong');
    await resolve();
    session.sh('echo 12 > a');
    user.sh('git rm -q wrong; git commit -q --amend -m right');
    await session.merge();
    expect(user.sh('cat a; git ls-files wrong; git log --format=%s')).toBe('12\nDo the task\nright\ndropped\nfirst');
  });

  it("leaves out the user's commits that the session merged by itself", async () => {
    const { user, session, traces } = await started();
    user.sh('git switch -q main; echo later > b; commit later');
    session.sh('echo 1 > a; commit one; git merge -q --no-edit main');
    expect(filesIn(await session.diff())).toEqual(['a']);
    await session.merge();
    expect([user.sh('cat a b'), traces(), await session.diff()]).toEqual(['1\nlater', [], '']);
  });

  it('stays merged when the user rebases the merge, in a fork too', async () => {
    const { user, session } = await started();
    session.sh('echo 1 > a');
    await session.merge();
    user.sh('git rebase -q --onto main HEAD~');
    const { id } = await forkSession(user.store, session.id, undefined, user.env);
    const { bytes } = await sessionPatch({ ...user, id, ledger: await currentLedger(user.store, id) });
    expect(bytes).toHaveLength(0);
    session.sh('echo 2 > a');
    await session.merge();
    expect(user.sh('cat a; git log --format=%s HEAD~')).toBe('2\nDo the task\nfirst');
  });

  it('does not bring back what the user amended out of a merge', async () => {
    const { user, session } = await started();
    session.sh('echo 1 > a; touch junk');
    await session.merge();
    user.sh('git commit -q --amend -m reworded; git rm -q junk; git commit -q --amend --no-edit');
    expect(await session.diff()).toBe('');
    session.sh('echo 2 > a');
    await session.merge();
    expect(user.sh('cat a; git log --format=%s -- junk')).toBe('2');
    await session.remove();
  });

  it('is unmerged again once the user resets the merge away, and kept while any branch has it', async () => {
    const { user, session, traces } = await started();
    session.sh('echo 1 > a');
    user.sh('git switch -q main');
    await session.merge();
    user.sh(
      'git reset -q --hard HEAD~; git reflog expire --expire=now --all; rm .git/ORIG_HEAD; git gc -q --prune=now',
    );
    expect(filesIn(await session.diff())).toEqual(['a']);
    await expect(session.remove()).rejects.toThrow('unmerged');
    await session.merge();
    expect([user.sh('cat a'), traces()]).toEqual(['1', []]);
    user.sh('git switch -q feature');
    await session.remove();
  });
});
