import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { summarize } from '@orca/protocol';
import { sessionPatch } from './diff.ts';
import { project, REPOSITORY } from './fixtures/project.ts';
import { finishInterrupted } from './finish-interrupted.ts';
import { agreeWithGit } from './merged-status.ts';

async function after(script: string, setup = '') {
  const user = project(`${REPOSITORY}; ${setup}`);
  const session = await user.spawn();
  session.sh(script);
  return { user, session };
}

const warns = (pattern: RegExp) => ({ status: 'merged', warning: expect.stringMatching(pattern) });

describe('what a merge takes and leaves', () => {
  it('names a large file before it lands, and leaves out a huge one', async () => {
    const { user, session } = await after('truncate -s 6M large; truncate -s 5G huge');
    const { warning } = await sessionPatch(session);
    expect(warning).toMatch(/large \(6 MB\).*\n.*huge \(5\.0 GB\)/);
    let seen: unknown;
    await session.merge({ onTaking: (files) => (seen = [files, user.sh('ls')]) });
    expect(seen).toEqual([[{ path: 'large', change: 'added', large: '6 MB' }], 'a\nb\nsub']);
    await expect(session.remove()).rejects.toThrow('huge');
  });

  it('names an ignored file that the model wrote, and keeps it until the user has it', async () => {
    const { user, session } = await after(
      'echo 1 > a; mkdir -p web/lib dist; echo money > web/lib/money.js; touch dist/built',
      'printf "lib/\\ndist/\\n" > .gitignore; commit ignore',
    );
    session.record('workspace.changed', { files: ['a', 'web/lib/money.js'] });
    expect(await session.merge()).toMatchObject(warns(/merged: web\/lib\/money\.js\..*\n.*session: dist\/\.$/));
    await expect(session.remove()).rejects.toThrow('web/lib/money.js');
    user.sh(`cp -R ${session.cwd}/web .`);
    await session.remove();
  });

  it("names the session's stash and its other branches", async () => {
    const { session } = await after(
      'git switch -qc idea; touch idea; commit idea; git switch -q -; git branch same; echo 2 > b; git stash -q; echo 1 > a',
    );
    expect(await session.merge()).toMatchObject(warns(/merged: its stash, the branch idea\./));
    await expect(session.remove()).rejects.toThrow('its stash');
  });

  it.for(['.git/hooks', '.husky/_'])('names the hooks in %s, and runs none', async (folder) => {
    const { user, session } = await after('echo 1 > a');
    user.sh(`mkdir -p ${folder}; printf '#!/bin/sh\\ntouch ~/ran' > ${folder}/pre-commit; chmod +x ${folder}/pre-commit
      [ ${folder} = .git/hooks ] || git config core.hooksPath ${folder}`);
    expect(await session.merge()).toMatchObject(warns(/did not run.*: pre-commit\.$/));
    expect(user.sh('ls ~')).not.toContain('ran');
  });

  it.skipIf(spawnSync('ssh-keygen', ['-?']).error)('signs what it adds, or changes nothing', async () => {
    const { user, session } = await after(
      'echo 1 > a; commit unsigned; echo 2 > b',
      'git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/key',
    );
    const before = user.state();
    await expect(session.merge()).rejects.toThrow('key');
    expect(user.state()).toBe(before);
    user.sh('ssh-keygen -q -t ed25519 -N "" -f ~/key');
    await session.merge();
    expect(user.sh('cat a b; git rev-list --count HEAD; git cat-file commit HEAD | grep -c ^gpgsig')).toBe(
      '1\n2\n2\n1',
    );
    await session.remove();
  });

  it('squashes under a given message, and takes only what is new afterwards', async () => {
    const { user, session } = await after('echo 1 > a; commit one; echo 2 > b; commit two');
    await session.merge({ message: 'Mine' });
    session.sh('echo 3 > a');
    expect(await session.merge({ squash: true })).toMatchObject({ files: [{ path: 'a' }] });
    expect(user.sh('git log --format=%s')).toBe('Do the task\nMine\nfirst');
  });

  it('swaps files, folders and links, and spares what the user has in such a folder', async () => {
    const { user, session } = await after(
      String.raw`rm -r a b sub; mkdir a; touch a/x $'\xff'; ln -s a b; echo file > sub; chmod +x sub`,
    );
    user.sh('touch sub/mine');
    await expect(session.merge()).rejects.toThrow('in the way: sub/mine.');
    user.sh('rm sub/mine; mkdir sub/empty');
    await session.merge();
    expect(user.sh('git status -s; git diff-files; ls b/; [ -x sub ] && cat sub')).toBe('x\nfile');
  });

  it('leaves a checkout alone while git is at work in it', async () => {
    const { user, session } = await after('echo 1 > a');
    user.sh('touch .git/index.lock');
    await expect(session.merge()).rejects.toThrow('Another git command');
    expect(user.sh('cat a; ls .git/index.lock')).toBe('a\n.git/index.lock');
  });

  it('takes everything back when the branch cannot be moved', async () => {
    const { user, session } = await after('echo 1 > a; rm -r b sub; touch sub; mkdir b new; touch b/x new/x');
    user.sh('touch .git/refs/heads/main.lock');
    await expect(session.merge()).rejects.toThrow('which is as it was');
    expect(user.sh('git status -s; ls; cat a b sub/c; rm .git/refs/heads/main.lock')).toBe('a\nb\nsub\na\nb\nc');
    expect(await session.merge()).toMatchObject({ status: 'merged' });
  });

  it("takes back a merge that was cut short, but not the user's later edit", async () => {
    const { user, session } = await after('echo 1 > a; echo 1 > b; touch new');
    await session.checkpoint();
    const [target, commit] = user.sh(`git rev-parse HEAD ${session.worktree?.branch}`).split('\n');
    const intent = JSON.stringify({ folder: user.folder, target, commit }).replaceAll("'", "'\\''");
    user.sh(`mkdir -p ~/home/runtime/landings .git/orca-landing-${session.id}; touch .git/orca-landing-${session.id}/begun
      echo '${intent}' > ~/home/runtime/landings/${session.id}.json; printf orca-landing-${session.id} > .git/index.lock
      echo 1 > a; touch new; echo mine > b`);
    const { notes } = await finishInterrupted(user.store, user.env);
    expect(notes).toEqual([expect.stringMatching(/taken back.*left alone: b\.$/)]);
    expect(user.sh('git add b; git status -s; cat a b')).toBe('M  b\na\nmine');
  });

  it('is listed as merged only while git agrees', async () => {
    const { user, session } = await after('echo 1 > a');
    const merged = async () => {
      const summary = { ...summarize(session.id, session.ledger), status: 'success' as const };
      return (await agreeWithGit(user.home, [summary], user.env))[0]?.merged;
    };
    await session.checkpoint();
    const seen = [await merged()];
    await session.merge();
    seen.push(await merged(), await merged());
    user.sh('git reset -q --hard HEAD~');
    seen.push(await merged());
    user.sh(`git merge -q --squash ${session.worktree?.branch}; commit squashed`);
    expect([...seen, await merged()]).toEqual([false, true, true, false, true]);
  });
});
