import { describe, expect, it } from 'vitest';
import { filesIn, project, REPOSITORY } from './fixtures/project.ts';
import { startResolution } from './merge.ts';

async function diverged(mine: string, theirs: string, setup = REPOSITORY) {
  const user = project(setup);
  const session = await user.spawn();
  session.sh(mine);
  user.sh(theirs);
  return { user, session, resolve: () => startResolution(session, user.env) };
}

describe('merging', () => {
  it('commits under the title, and later takes only what is new', async () => {
    const { user, session } = await diverged('echo 1 > a; echo n > new', '');
    expect(await session.merge()).toEqual({
      status: 'merged',
      commit: user.sh('git rev-parse HEAD'),
      into: 'main',
      files: [
        { path: 'a', change: 'changed' },
        { path: 'new', change: 'added' },
      ],
    });
    expect(user.sh('cat a new; git log --format="%s by %an"')).toBe('1\nn\nDo the task by Orca\nfirst by test');
    expect([session.ledger.changes.merged, await session.diff(), session.sh('git status -s')]).toEqual([true, '', '']);
    expect(await session.merge()).toEqual({ status: 'nothing' });
    session.sh('echo 2 > b');
    expect(filesIn(await session.diff())).toEqual(['b']);
  });

  it("keeps the user's staged and unstaged changes out of the merge", async () => {
    const { user, session } = await diverged(
      'echo 1 > a',
      `echo u > u; commit user; echo staged > b; git add b; echo more >> b; echo edit > sub/c; touch untracked
      git config user.name Me; git config user.email me@example.test; git config merge.ff false`,
    );
    const status = user.sh('git status -s');
    await session.merge();
    expect(user.sh('git status -s')).toBe(status);
    expect(user.sh('git diff --name-only HEAD^ HEAD; git log -1 --format=%an; cat b')).toBe('a\nMe\nstaged\nmore');
  });

  it('takes several sessions at once', async () => {
    const { spawn, sh } = project();
    const sessions = await Promise.all([0, 1, 2, 3, 4].map(() => spawn()));
    for (const [at, session] of sessions.entries()) session.sh(`echo ${at} > new${at}`);
    await Promise.all(sessions.map((session) => session.merge()));
    expect(sh('cat new*; git status -s')).toBe('0\n1\n2\n3\n4');
  });

  it.for([
    ['an edit', 'echo mine > a; git config merge.autoStash true', /in the way: a\./],
    ['a staged edit', 'echo mine > a; git add a', /in the way: a\./],
    ['a deletion', 'rm a', /in the way: a\./],
    ['an untracked file', 'echo mine > new', /in the way: new\./],
    ['an ignored file', 'echo new > .gitignore; echo mine > new', /in the way: new\./],
    [
      'a merge',
      'git switch -qc x; touch x; commit x; git switch -q main; git merge --no-ff --no-commit x',
      /A merge is/,
    ],
    ['a rebase', 'touch x; commit x; git rebase -x false HEAD~ || true', /A rebase is/],
  ] as const)('changes nothing when %s is in the way', async ([, script, message]) => {
    const { user, session } = await diverged('echo 1 > a; echo 1 > b; echo n > new', script);
    const before = user.state();
    await expect(session.merge()).rejects.toThrow(message);
    expect(user.state()).toBe(before);
  });

  it('leaves a conflict for the session to resolve, and never merges its markers', async () => {
    const { user, session, resolve } = await diverged('echo 1 > a', 'echo 2 > a; echo u > u; commit user');
    const before = user.state();
    const conflict = { status: 'conflict', files: ['a'], into: 'main' };
    expect(await session.merge()).toEqual(conflict);
    expect(await resolve()).toContain('- a\n');
    expect(session.sh('git status -s; cat a')).toMatch(/^UU a\nA {2}u\n<{7} \w+\n1\n={7}\n2\n>{7}/);
    expect(await session.merge()).toEqual(conflict);
    session.sh('commit markers');
    expect(await session.merge()).toEqual(conflict);
    expect(await resolve()).toContain('- a\n');
    expect(user.state()).toBe(before);
  });

  it('concludes a resolution that the session did not commit', async () => {
    const { user, session, resolve } = await diverged('echo 1 > a', 'echo 2 > a; echo u > u; commit user');
    await resolve();
    session.sh('echo 12 > a');
    expect(filesIn(await session.diff())).toEqual(['a']);
    user.sh('echo later > b; commit later');
    expect(await session.merge()).toMatchObject({ status: 'merged' });
    expect(user.sh('cat a b u; git status -s')).toBe('12\nlater\nu');
    await session.remove();
  });

  it('waits for a decision on a conflict that has no markers', async () => {
    const { user, session, resolve } = await diverged('echo 1 > a', 'rm a; commit user');
    await resolve();
    expect(await session.merge()).toMatchObject({ status: 'conflict', files: ['a'] });
    session.sh('git add a');
    await session.merge();
    expect(user.sh('cat a; git log -1 --format=%s HEAD^')).toBe('1\nuser');
  });

  it('keeps a committed node_modules out of the history', async () => {
    const { user, session } = await diverged('mkdir node_modules; touch node_modules/x; echo 1 > a; commit all', '');
    await session.merge();
    expect(user.sh('cat a; git log --oneline -- node_modules')).toBe('1');
  });

  it("takes a branch whose folder is gone, and a nested repository's files", async () => {
    const { user, session } = await diverged('echo 1 > a', '');
    await session.checkpoint();
    session.sh('rm -r "$PWD"');
    await session.merge();
    const other = await user.spawn();
    other.sh('git init -q app; echo 2 > app/file');
    await other.merge();
    expect(user.sh('cat a app/file')).toBe('1\n2');
  });

  it('runs nothing that the session wrote, but still applies filters', async () => {
    const { user, session, resolve } = await diverged(
      `mkdir hooks; git init -q nested; (cd nested; echo 1 > f; commit f); commit nested
      for name in hooks/{pre-commit,post-merge,post-index-change,reference-transaction} monitor convert filter; do
        printf '#!/bin/sh\\ntouch ~/ran; cat' > $name; chmod +x $name
      done
      git -C nested config filter.own.clean 'touch ~/ran; cat'; echo '* filter=own' > nested/.gitattributes; echo 2 > nested/f
      echo '*.x filter=up diff=text' > .gitattributes; echo quiet > new.x; echo 1 > a`,
      `echo 2 > a; commit user; git config core.hooksPath hooks; git config core.fsmonitor ./monitor
      git config diff.text.textconv ./convert; git config filter.up.clean ./filter`,
      `${REPOSITORY}; printf '#!/bin/sh\\ntr a-z A-Z' > filter; chmod +x filter; commit filter`,
    );
    expect(await session.diff()).toContain('+QUIET');
    await resolve();
    session.sh('echo 12 > a');
    await expect(session.remove()).rejects.toThrow('unmerged');
    expect(await session.merge()).toMatchObject({ status: 'merged' });
    expect(user.sh('ls ~')).not.toContain('ran');
  });

  it('explains that a session has no worktree, or no conflict', async () => {
    await expect((await project('').spawn()).merge()).rejects.toThrow('no worktree');
    await expect((await diverged('echo 1 > a', '')).resolve()).rejects.toThrow('Nothing conflicts');
  });
});
