import { expect, it } from 'vitest';
import { listIntents } from '../intents/index.ts';
import { project } from '../repository/fixtures/project.ts';
import { type Evidence, type MergeOptions, mergeWork, StagingBranch, startResolving, unmergedWork } from './index.ts';

const evidence: Evidence = {
  written: [],
  spans: async () => [],
  layers: async () => new Map(),
  lastSeen: async () => new Map(),
};
const message = () => 'The work';

async function after(script: string) {
  const user = project();
  const session = await user.spawn();
  session.sh(script);
  const merge = (more?: Partial<MergeOptions>) =>
    mergeWork(session.worktree, { env: user.env, message, evidence, prompts: 1, ...more });
  return { user, session, merge };
}

it("lands the work beside the user's uncommitted changes, and then has nothing left", async () => {
  const { user, session, merge } = await after('echo 1 > a; touch new');
  user.sh('echo mine > b');
  expect(await unmergedWork(session.worktree, user.env, evidence)).toBe(true);
  const files = [
    { path: 'a', change: 'changed' },
    { path: 'new', change: 'added' },
  ];
  expect(await merge()).toMatchObject({ status: 'merged', into: 'main', files });
  expect(user.sh('git log -1 --format=%s; git status -s; cat a b')).toBe('The work\n M b\n1\nmine');
  expect(await unmergedWork(session.worktree, user.env, evidence)).toBeUndefined();
  expect(await listIntents(user.home)).toEqual([]);
});

it("changes nothing when a file of the user's is in the way", async () => {
  const { user, merge } = await after('echo 1 > a; echo 1 > new');
  user.sh('echo mine > new');
  await expect(merge()).rejects.toThrow('in the way: new');
  expect(user.sh('git log --format=%s; cat a new; ls .git | grep -E "^orca|lock$" || true')).toBe('first\na\nmine');
  expect(await listIntents(user.home)).toEqual([]);
});

it('verifies the merged tree, and does not land one that fails', async () => {
  const { user, merge } = await after('echo 1 > a');
  user.sh('echo 2 > b; commit later');
  const failed = { command: 'test', passed: false, verified: false, clean: true, remarks: [] };
  const result = await merge({
    verify: async ({ commit }) => ({ ...failed, output: user.sh(`git show ${commit}:{a,b}`) }),
  });
  expect(result).toMatchObject({ status: 'failed', verification: { output: '1\n2' } });
  expect(user.sh('git log -1 --format=%s; cat a')).toBe('later\na');
});

it('hands a conflict to the session, and lands only its resolution', async () => {
  const { user, session, merge } = await after('echo ours > a');
  user.sh('echo theirs > a; commit later');
  await startResolving(session.worktree, { env: user.env, message, failed: false });
  expect(session.sh('git status -s')).toBe('UU a');
  expect(await merge()).toMatchObject({ status: 'conflict', files: ['a'] });
  session.sh('echo both > a');
  expect(await merge()).toMatchObject({ status: 'merged' });
  expect(user.sh('cat a')).toBe('both');
});

it('gathers commits on a staging branch, and names what conflicts', async () => {
  const user = project();
  const { worktree } = await StagingBranch.create(user.home, 'bbbbbbbbbb', user.folder, user.env);
  const staging = await StagingBranch.open(worktree, `${user.home}/backup`, user.env);
  const { base: start } = worktree;
  const work = (script: string) => ({
    start,
    commit: user.sh(`${script}; commit work; git rev-parse HEAD; git reset -q --hard ${start}`),
  });
  const { commit } = (await staging.combine(start, work('echo 1 > a'), 'One')) as { commit: string };
  await staging.advance(start, commit);
  expect(user.sh(`git show ${worktree.branch}:a; cat a`)).toBe('1\na');
  expect(await staging.combine(commit, work('echo 2 > a'), 'Two')).toEqual({ conflicts: ['a'] });
});
