import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { project } from './fixtures/project.ts';
import { branchOff, checkpoint, discardWorktree, findHome, packWork, unpackWork } from './index.ts';
import { readNotes, writeNotes } from './notes.ts';

it("checkpoints uncommitted work on the session's branch, and changes neither checkout", async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  sh('echo 1 > a; commit own; echo 2 > b; touch new; mkdir node_modules; touch node_modules/x');
  const { commit } = await checkpoint(worktree, user.env);
  expect(user.sh(`git rev-parse ${worktree.branch}`)).toBe(commit);
  expect(user.sh(`git diff --name-only HEAD ${commit}; git status -s`)).toBe('a\nb\nnew');
  expect(sh('git status -s; git log -1 --format=%s')).toBe(' M b\n?? new\nown');
});

it('is discarded with its refs and notes, twice if need be', async () => {
  const user = project();
  const { worktree } = await user.spawn();
  for (const _ of [1, 2]) await discardWorktree(worktree, user.env);
  expect(user.sh('git for-each-ref --format="%(refname)"')).toBe('refs/heads/main');
  for (const name of ['worktrees', 'notes', 'borrowed'])
    expect(readdirSync(join(user.home, 'runtime', name))).toEqual([]);
});

it('is copied with its commits and its uncommitted files, and the copy goes its own way', async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  sh('echo 1 > a; commit own; rm b');
  const path = join(worktree.path, '../bbbbbbbbbb');
  await branchOff(worktree, await findHome(worktree, user.env), path);
  expect(user.shellIn(path)('git status -s; git log -1 --format=%s; echo 2 > a')).toBe(' D b\nown');
  expect(sh('cat a')).toBe('1');
});

it('is laid out again from the one commit that it was packed into', async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  sh('echo 1 > a; commit own; echo 2 >> b');
  const { commit, diff } = await packWork(worktree, user.env);
  expect(diff).toEqual({ files: 2, added: 2, removed: 1 });
  sh('git reset -q --hard HEAD~');
  await unpackWork(worktree, user.env, commit);
  expect(sh('git status -s; git log -1 --format=%s; cat b')).toBe(' M b\nown\nb\n2');
});

it("follows the user's repository once it is opened from its new place", async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  const moved = join(user.base, 'moved');
  renameSync(user.folder, moved);
  await expect(findHome(worktree, user.env)).rejects.toThrow('is gone');
  await findHome(worktree, user.env, moved);
  expect((await findHome(worktree, user.env)).folder).toBe(moved);
  expect(sh('git log --format=%s')).toBe('first');
});

it('finishes, once, a hand-back that version 0.1 left in the notes', async () => {
  const user = project();
  const { id, worktree, sh } = await user.spawn();
  const [theirs = '', tree = ''] = user
    .sh('echo theirs > a; commit theirs; git rev-parse HEAD HEAD^{tree}')
    .split('\n');
  const handBack = { commit: theirs, ours: worktree.base, theirs, tree, stages: [], into: 'main' };
  await writeNotes(worktree, { ...(await readNotes(worktree)), handBack });
  await findHome(worktree, user.env);
  expect(sh('cat a .git/MERGE_HEAD; echo resolved > a')).toBe(`theirs\n${theirs}`);
  await findHome(worktree, user.env);
  expect(sh('cat a')).toBe('resolved');
  expect(existsSync(join(user.home, `runtime/intents/${id}.hand-back`))).toBe(false);
});

it("obeys an edit to the user's config at once, though it remembers what git said", async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  for (const name of ['First', 'Second']) {
    user.sh(`git config filter.named.clean 'echo ${name} in "$(basename "$PWD")"'`);
    sh(`echo '* filter=named' > .gitattributes; echo ${name} > ${name}`);
    const { commit } = await checkpoint(worktree, user.env);
    expect(user.sh(`git show ${commit}:${name}`)).toBe(user.sh(`echo ${name} in "$(basename "$PWD")"`));
  }
});

it('takes what the session has only staged, and leaves out the packages among that', async () => {
  const user = project();
  const { worktree, sh } = await user.spawn();
  sh('echo staged > c; mkdir node_modules; echo x > node_modules/x; touch -d 2020-01-01 c; git add -f c node_modules');
  const { commit } = await checkpoint(worktree, user.env);
  expect(user.sh(`git diff --name-only HEAD ${commit}; git show ${commit}:c`)).toBe('c\nstaged');
});
