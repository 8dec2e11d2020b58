import { join } from 'node:path';
import type { ScriptedReply } from '@orca/probes/simulator';
import { describe, expect, test } from 'vitest';
import { DONE, fleet } from './background.ts';
import { github } from './github.ts';
import { bash, lacks, until } from './harness.ts';

const FLAGS = ['--mode', 'full-auto', '--verifier', 'test -f a && ! test -f broken'];

/** Each prompt is the name of a file to write, but for `look`. `later` are the replies of further turns. */
async function finished(prompt: string, remotes?: Record<string, string>, later: ScriptedReply[] = [DONE]) {
  const w = await fleet((name, step) => [bash(name === 'look' ? 'true' : `echo 1 > ${name}`), ...later][step], {
    git: true,
    files: { a: 'a\n' },
  });
  const hub = await github(w, remotes);
  const [id] = await w.spawn([prompt, ...FLAGS]);
  await w.ok(['wait']);
  return { ...w, id, hub, branch: `orca/${id}/work`, pr: (...more: string[]) => w.orca(['pr', id, ...more], hub.run) };
}

const refusal = (code: number, text: string) => ({ code, stderr: expect.stringContaining(text) });

describe.skipIf(lacks('gh'))('orca pr', () => {
  test('pushes the branch, and gives gh the report and the evidence', async () => {
    const { hub, branch, ...w } = await finished('new', undefined, [{ text: 'Done.\n```\n@everyone' }]);
    const before = w.git('rev-parse', 'HEAD');
    const url = 'http://github.localhost/team/shop/pull/1\n';
    expect(await w.pr()).toMatchObject({ code: 0, stdout: url });
    expect(hub.git('team', 'log', '--format=%s', '--name-only', `main..${branch}`)).toBe('new\n\nnew');
    expect(hub.pulls).toMatchObject([{ headRefName: branch, baseRefName: 'main', title: 'new' }]);
    expect(hub.pulls[0]?.body).toContain('````text\nDone.\n```\n@everyone\n````');
    expect(hub.pulls[0]?.body).toMatch(/verifier: test -f a.* passed/);
    expect([w.git('rev-parse', 'HEAD'), w.git('status', '--porcelain')]).toEqual([before, '']);
    expect(await w.pr()).toMatchObject({ ...refusal(0, 'already open'), stdout: url });
  });

  test('pushes to a fork, proposes to its upstream, and warns of a conflict there', async () => {
    const { hub, branch, ...w } = await finished('new', { origin: 'me', upstream: 'team' });
    hub.commit('team', 'main', 'new', 'theirs\n');
    expect(await w.pr()).toMatchObject(refusal(0, "conflicts with the pull request's base, main, in new"));
    expect(hub.pulls).toMatchObject([{ repositoryId: 'team', headRefName: `me:${branch}` }]);
    expect([hub.git('me', 'show', `${branch}:new`), hub.git('team', 'branch')]).toEqual(['1', '* main']);
    expect(await w.pr()).toMatchObject(refusal(0, 'already open'));
  });

  test.each([[[]], [['--amend']]])("takes in a reviewer's commit, made with %j", async (flags) => {
    const { hub, branch, ...w } = await finished('new', undefined, [DONE, bash('echo 2 > later')]);
    await w.pr();
    hub.commit('team', branch, 'review', 'fixed\n', ...flags);
    const theirs = hub.git('team', 'rev-parse', branch);
    await w.ok(['send', w.id, 'more']);
    await w.ok(['wait']);
    expect(await w.pr()).toMatchObject(refusal(0, 'Took in 1 commit'));
    expect(hub.git('team', 'ls-tree', '--name-only', branch)).toBe('a\nlater\nnew\nreview');
    expect(hub.git('team', 'merge-base', theirs, branch)).toBe(theirs);
    expect(w.read(join(w.home, 'runtime/worktrees', w.id, 'review'))).toBe('fixed\n');
  });

  test("pushes nothing that fails together with a reviewer's commit", async () => {
    const { hub, branch, ...w } = await finished('new', undefined, [DONE, bash('echo 2 > later')]);
    await w.pr();
    hub.commit('team', branch, 'broken', '');
    await w.ok(['send', w.id, 'more']);
    await w.ok(['wait']);
    expect(await w.pr()).toMatchObject({ stdout: '', stderr: expect.stringContaining('the work fails') });
    expect(hub.git('team', 'ls-tree', '--name-only', branch)).toBe('a\nbroken\nnew');
  });

  test("has the session resolve a conflict with a reviewer's commit", async () => {
    const later = [DONE, bash('echo mine > new'), DONE, bash("printf 'mine\\ntheirs\\n' > new")];
    const { hub, branch, ...w } = await finished('new', undefined, later);
    await w.pr();
    hub.commit('team', branch, 'new', 'theirs\n');
    await w.ok(['send', w.id, 'more']);
    await w.ok(['wait']);
    expect(await w.pr()).toMatchObject(refusal(1, `orca pr ${w.id} --resolve`));
    expect(await w.pr('--resolve')).toMatchObject(refusal(0, 'is resolving it'));
    await w.ok(['wait']);
    expect(await w.pr()).toMatchObject(refusal(0, 'Pushed'));
    expect(hub.git('team', 'show', `${branch}:new`)).toBe('mine\ntheirs');
  });

  test('publishes neither empty work nor a commit that the user has dropped', async () => {
    const { hub, ...w } = await finished('look');
    expect(await w.pr()).toMatchObject(refusal(1, 'has nothing'));
    w.git('commit', '-qm', 'Mistake', '--allow-empty');
    const [id] = await w.spawn(['new', '--mode', 'full-auto']);
    await w.ok(['wait', id]);
    w.git('reset', '-q', '--hard', 'HEAD~');
    expect(await w.orca(['pr', id], hub.run)).toMatchObject(refusal(1, 'a push would publish them'));
    expect(hub.git('team', 'branch')).toBe('* main');
  });

  test('makes one pull request of a batch, which notifies once and frees its tasks', async () => {
    const { hub, ...w } = await finished('look');
    w.put(join(w.home, 'config.toml'), 'notify = "cat >> ~/heard"');
    w.put('../backlog.md', '- one\n- two\n');
    const id = (await w.ok(['batch', '../backlog.md', ...FLAGS])).trim();
    const branch = `orca/${id}/work`;
    await w.ok(['wait', id]);
    await until(() => w.exists('../user/heard') && w.read('../user/heard'));
    await w.ok(['pr', id], hub.run);
    expect(JSON.parse(w.read('../user/heard'))).toMatchObject({ batch_id: id, payload: { status: 'success' } });
    expect(hub.pulls[0]?.body).toContain('2 of 2 tasks landed');
    expect((await w.ps()).filter(({ pruned }) => pruned)).toHaveLength(2);

    hub.commit('team', branch, 'review', 'fixed\n');
    await w.ok(['undo', `${id}/task-2`]);
    await w.ok(['wait', id]);
    await w.ok(['pr', id], hub.run);
    expect(hub.git('team', 'ls-tree', '--name-only', branch)).toBe('a\none\nreview');
    await w.ok(['merge', id]);
    expect(w.git('ls-files')).toBe('a\none\nreview');
    await w.ok(['rm', id]);
  });
});
