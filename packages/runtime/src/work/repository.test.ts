import { spawnSync } from 'node:child_process';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { borrowedFolder, openWorktree } from '@orca/workspace/repository';
import { describe, expect, it } from 'vitest';
import { forkSession } from './fork.ts';
import { sessionPatch } from './diff.ts';
import { filesIn, project, REPOSITORY } from './fixtures/project.ts';

const can = (script: string) => spawnSync('sh', ['-c', script]).status === 0;
const GC = 'git reflog expire --expire=now --all; git gc -q --prune=now';
const SUBMODULE = `${REPOSITORY}; git init -q ../lib; (cd ../lib; echo l > l; commit lib)
  git -c protocol.file.allow=always submodule add -q ../lib lib; commit submodule`;

async function started(setup = REPOSITORY) {
  const user = project(setup);
  const session = await user.spawn();
  return { user, session, worktree: session.worktree!, branch: session.worktree!.branch };
}

describe("a session's own repository", () => {
  it("has its own stash and objects, and the user's tags, identity and excludes", async () => {
    const { user, session, worktree } = await started(
      `${REPOSITORY}; git tag v1; echo mine > b; git stash -q; echo '*.log' >> .git/info/exclude
      git config user.name 'M "e"'; git remote add origin https://me:secret@example.test/r.git`,
    );
    expect(session.sh('touch x.log; git stash -q; git stash pop -q || true; cat b; git status -s')).toBe('b');
    expect(session.sh('git describe --tags; git config user.name; git remote get-url origin')).toBe(
      'v1\nM "e"\nhttps://example.test/r.git',
    );
    expect(session.sh('cat .git/objects/info/alternates')).toBe(join(borrowedFolder(worktree), 'objects'));
    session.sh('echo 1 > a; commit one; echo 2 > b; git add b; rm -rf .git/objects/*');
    expect(user.sh('git fsck --no-dangling; git stash list | grep -c .')).toBe('1');
    expect(filesIn(await session.diff())).toEqual(['a', 'b']);
  });

  it('is never obeyed by Orca', async () => {
    const { user, session } = await started();
    session.sh(`echo 1 > a; commit one; echo 2 > b; echo '* filter=x diff=x merge=x' > .git/info/attributes
      printf '#!/bin/sh\\ntouch ~/ran; cat' > .git/run; chmod +x .git/run
      for name in post-index-change reference-transaction pre-commit; do cp .git/run .git/hooks/$name; done
      for key in core.fsmonitor filter.x.clean diff.x.textconv uploadpack.packObjectsHook; do git config $key "$PWD/.git/run"; done`);
    await session.checkpoint();
    await forkSession(user.store, session.id, undefined, user.env);
    await session.merge();
    await session.remove();
    expect([user.sh('cat a b'), user.sh('ls ~')]).toEqual(['1\n2', expect.not.stringContaining('ran')]);
  });

  it('checkpoints all of its work, keeps its own state, and can be pushed twice', async () => {
    const { user, session, branch } = await started(`${REPOSITORY}; git init -q --bare ../remote`);
    session.sh(
      'echo 1 > a; commit one; echo staged > b; git add b; touch new; echo 1 > sub/c; git update-index --assume-unchanged sub/c',
    );
    const own = () => session.sh('git rev-parse HEAD; cksum .git/index');
    const before = own();
    await session.checkpoint();
    expect(own()).toBe(before);
    expect(
      user.sh(`git push -q ../remote ${branch}; git log --format=%s ${branch}; git diff --name-only main ${branch}`),
    ).toBe('Do the task\none\nfirst\na\nb\nnew\nsub/c');
    session.sh('echo 2 > new');
    await session.checkpoint();
    expect(
      user.sh(`git push -q ../remote ${branch}; git -C ../remote show ${branch}:new; git fsck --no-dangling`),
    ).toBe('2');
    user.sh(`git merge -q ${branch}`);
    expect(await session.diff()).toBe('');
    await session.remove();
  });

  it('leaves its branch alone once the user has committed to it', async () => {
    const { user, session, branch } = await started();
    user.sh(`git switch -q ${branch}; touch mine; commit mine; git switch -q main`);
    session.sh('echo 1 > a');
    await session.checkpoint();
    expect(
      user.sh(`git log -1 --format=%s ${branch}; grep -c no_checkpoint ~/home/runtime/sessions/*/journal.jsonl`),
    ).toBe('mine\n1');
    await session.merge();
    await expect(session.remove()).rejects.toThrow('commits of your own');
  });

  it("survives the user's gc", async () => {
    const { user, session, worktree, branch } = await started(
      `${REPOSITORY}; git switch -qc old; touch old; commit old; git switch -q main; touch base; commit base`,
    );
    session.sh('echo 1 > a; commit one');
    user.sh(`git reset -q --hard HEAD~; rm .git/ORIG_HEAD; git branch -qD old ${branch}; ${GC}`);
    await openWorktree(worktree, user.env);
    expect(session.sh('git fsck --no-dangling; git log --all --format=%s | sort')).toBe('base\nfirst\none');
    expect(filesIn(await session.diff())).toEqual(['a']);
  });

  it.for([
    ['a branch named orca', `${REPOSITORY}; git branch orca`],
    ['SHA-256', REPOSITORY.replace('git init', 'git init --object-format=sha256')],
    [
      'a shallow clone',
      `mkdir ../full; (cd ../full; ${REPOSITORY}; touch x; commit x); git clone -q --depth 1 "file://$HOME/full" .`,
    ],
    ['borrowed objects', `mkdir ../full; (cd ../full; ${REPOSITORY}); git clone -q --shared ../full .`],
    ['a sparse checkout', `${REPOSITORY}; git sparse-checkout set none`],
    ['a split index', `${REPOSITORY}; git config core.splitIndex true; git update-index --split-index`],
    ['CRLF', `${REPOSITORY}; git config core.autocrlf true; rm a; git checkout -q a`],
    [
      'a required filter',
      `${REPOSITORY}; for way in clean smudge; do git config filter.r.$way 'tr a-mn-z n-za-m'; done
      git config filter.r.required true; echo 'a filter=r' > .gitattributes; git add --renormalize .; commit filter`,
    ],
    ['reftable', REPOSITORY.replace('git init', 'git init --ref-format=reftable')],
  ])('commits, merges and goes with %s', async ([name, setup], { skip }) => {
    if (name === 'reftable' && !can('git init -h 2>&1 | grep -q ref-format')) skip();
    const { user, session } = await started(setup);
    expect(session.sh('git status -s; git log --oneline > /dev/null; echo one > a; commit one; echo two > sub/c')).toBe(
      '',
    );
    await session.checkpoint();
    await session.merge();
    await session.remove();
    expect(
      user.sh('tr -d "\\r" < a; git show HEAD:sub/c; git status -s; git for-each-ref | grep -c "orca[/-]" || true'),
    ).toBe('one\ntwo\n0');
  });

  it.skipIf(!process.env.CI && !can('git lfs version'))('reads and hands over files in LFS', async () => {
    const { user, session, worktree } = await started(
      `${REPOSITORY}; git lfs install --local; git lfs track '*.bin'; echo old > old.bin; commit lfs`,
    );
    expect(readdirSync(borrowedFolder(worktree))).toEqual(['lfs', 'objects']);
    expect(session.sh('git status -s; rm old.bin; git checkout -q old.bin; cat old.bin')).toBe('old');
    session.sh('echo first > new.bin; commit first; echo second > new.bin');
    expect(await session.merge()).toMatchObject({ status: 'merged', warning: undefined });
    await session.remove();
    expect(
      user.sh('git status -s; cat new.bin; git show :new.bin | grep -c ^oid; git checkout -q HEAD~; cat new.bin'),
    ).toBe('second\n1\nfirst');
  });

  it('has the submodules that the user has, and hands over a commit in one', async () => {
    const { user, session, worktree } = await started(SUBMODULE);
    const links = readdirSync(borrowedFolder(worktree));
    expect(links.map((name) => lstatSync(join(borrowedFolder(worktree), name)).isSymbolicLink())).toEqual([true, true]);
    expect(session.sh('cat lib/l; git status -s; git submodule status | cut -c1')).toBe('l');
    await (await user.spawn()).remove();
    session.sh('echo 2 > lib/l');
    await expect(session.remove()).rejects.toThrow('lib/l');
    session.sh('cd lib; commit two; touch draft');
    const { id } = await forkSession(user.store, session.id, undefined, user.env);
    expect(user.sh(`(cd lib; ${GC}); cd ~/home/runtime/worktrees/${id}/lib; git status -s; git show HEAD:l`)).toBe(
      '?? draft\n2',
    );
    session.sh('rm lib/draft');
    expect(await session.merge()).toMatchObject({ warning: expect.stringContaining('git submodule update') });
    await session.remove();
    expect(
      user.sh(`(cd lib; ${GC}); git submodule update -q; cat lib/l; git -C lib for-each-ref refs/orca/${session.id}`),
    ).toBe('2');
  });

  it.for([
    ['moved', 'mv "$PWD" ../elsewhere'],
    ['cloned afresh', 'git clone -q --no-local --single-branch . ../elsewhere; rm -rf "$PWD"'],
  ])('gives up its work after the repository is %s', async ([, script]) => {
    const { user, session } = await started();
    session.sh('echo 1 > a; commit one; echo 2 > b');
    await session.checkpoint();
    user.sh(script!);
    const cwd = join(user.base, 'elsewhere');
    await expect(sessionPatch(session, { cwd: session.cwd })).rejects.toThrow('run this command there');
    await session.merge({ cwd });
    await forkSession(user.store, session.id, undefined, user.env);
    expect(session.sh('git status -s; git log --format=%s')).toBe('Do the task\none\nfirst');
    await session.remove();
    expect(user.shellIn(cwd)('cat a b')).toBe('1\n2');
  });

  it.for(['rm -rf "$PWD"; mkdir "$PWD"; echo 3 > "$PWD/late"', 'rm -rf .git b; echo 3 > late', 'rm -r *'])(
    'is not taken for work after `%s`',
    async (script) => {
      const { user, session } = await started();
      session.sh('echo 1 > a');
      await session.checkpoint();
      session.sh(script);
      await session.checkpoint();
      expect(filesIn(await session.diff())).toEqual(['a']);
      expect(await session.merge()).toMatchObject({ warning: expect.stringContaining('orca fork') });
      expect(user.sh('cat a b sub/c')).toBe('1\nb\nc');
      await expect(session.remove()).rejects.toThrow('orca fork');
      const { id } = await forkSession(user.store, session.id, undefined, user.env);
      expect(user.sh(`cd ~/home/runtime/worktrees/${id}; cat a b late || true`)).toBe(
        script.includes('late') ? '1\nb\n3' : '1\nb',
      );
    },
  );
});

describe('a session stored as a linked worktree', () => {
  /** The first release's layout, with a commit, a staged file, an edit and a new file. */
  async function stored() {
    const all = await started();
    const { user, session, worktree, branch } = all;
    user.sh(`rm -rf ${worktree.path} ${borrowedFolder(worktree)}
      git for-each-ref --format='delete %(refname)' refs/orca | git update-ref --stdin
      git worktree add -q ${worktree.path} ${branch}`);
    session.sh('echo 1 > a; commit one; echo 2 > b; git add b; echo 3 > sub/c; touch new');
    return all;
  }

  it('becomes a repository with the same commit, index and files', async () => {
    const { user, session, worktree } = await stored();
    const state = () => session.sh('git rev-parse HEAD; git branch --show-current; git status -s');
    const before = state();
    await Promise.all([openWorktree(worktree, user.env), openWorktree(worktree, user.env)]);
    expect([state(), session.sh('git rev-parse --git-common-dir'), user.sh('git worktree list | grep -c .')]).toEqual([
      before,
      '.git',
      '1',
    ]);
  });

  it('is diffed, forked, merged and removed', async () => {
    const { user, session } = await stored();
    expect(filesIn(await session.diff())).toEqual(['a', 'b', 'new', 'sub/c']);
    const { id } = await forkSession(user.store, session.id, undefined, user.env);
    expect(user.sh(`cd ~/home/runtime/worktrees/${id}; cat a b sub/c`)).toBe('1\n2\n3');
    await expect(session.remove()).rejects.toThrow('unmerged');
    await session.merge();
    await session.remove();
    expect(user.sh('cat a b sub/c; git log --format=%s')).toBe('1\n2\n3\nDo the task\none\nfirst');
  });

  it('finishes a migration that was cut short', async () => {
    const { user, session, worktree } = await stored();
    await openWorktree(worktree, user.env);
    session.sh(`mv .git ~/home/runtime/drafts/${session.id}/git`);
    expect(filesIn(await session.diff())).toEqual(['a', 'b', 'new', 'sub/c']);
  });

  it('gives only its commits once its folder is half removed', async () => {
    const { session } = await stored();
    session.sh('rm -r .git a b');
    expect(filesIn(await session.diff())).toEqual(['a']);
  });
});
