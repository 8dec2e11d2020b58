import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { OrcaError } from '@orca/base';
import { scratch } from './fixtures/scratch.ts';
import { git } from '../git/git.ts';
import { Snapshots } from './snapshots.ts';
import { undoSteps } from './undo.ts';

const COMMIT = 'git init -q; git add -A; git commit -qm first';

async function changed(folder: ReturnType<typeof scratch>, script: string) {
  const { before, after } = await folder.step(script);
  return (await folder.snapshots.changes(before, after)).files;
}

describe('snapshots', () => {
  it('lists changes in a folder that is no repository', async () => {
    const folder = scratch('echo one > a; echo b > b; echo c > c');
    expect(existsSync(folder.options.store)).toBe(false);
    const { before, after } = await folder.step('echo two > a; rm b; mkdir d; echo new > "d/é *"; touch c');
    expect(await folder.snapshots.changes(before, after)).toEqual({
      files: ['a', 'b', 'd/é *'],
      created: ['d/é *'],
      deleted: ['b'],
    });
    expect(await Promise.all([folder.snapshots.take(), folder.snapshots.take()])).toEqual([after, after]);
  });

  it('notices a rewrite that keeps the size and the modification time', async () => {
    const folder = scratch('echo 0 > a; touch -t 200001010000 a');
    for (const digit of [1, 2, 3])
      expect(await changed(folder, `echo ${digit} > a; touch -t 200001010000 a`)).toEqual(['a']);
  });

  it('leaves out ignored, excluded and large files, and pipes', async () => {
    const folder = scratch(`printf '*.log\\n!home\\n' > .gitignore; echo '*.swp' > ~/ignore
      git config --global core.excludesFile '~/ignore'`);
    const script = `mkdir -p home a/node_modules; touch home/x a/node_modules/x x.log x.swp kept; mkfifo pipe
      head -c 10485761 /dev/zero > large; head -c 10485760 /dev/zero > limit`;
    expect(await changed(folder, script)).toEqual(['kept', 'limit']);
  });

  it('covers files that are tracked though ignored', async () => {
    const folder = scratch(`mkdir dist node_modules; touch dist/a node_modules/b; ${COMMIT}; echo dist > .gitignore`);
    expect(await changed(folder, 'echo x | tee dist/a dist/new node_modules/b')).toEqual(['dist/a', 'node_modules/b']);
    for (const script of ['rm dist/a', 'touch dist/a']) await folder.step(script);
    expect(await changed(folder, 'echo x > dist/a')).toEqual(['dist/a']);
  });

  it('keeps to a subfolder, under the ignore rules above it', async () => {
    const folder = scratch(
      `mkdir 'sub é'; echo '/sub*/a' > .gitignore; ${COMMIT}; echo b >> .git/info/exclude`,
      'sub é',
    );
    const step = await folder.step('echo x | tee a b c ../outside');
    expect((await folder.snapshots.changes(step.before, step.after)).files).toEqual(['c']);
    expect((await undoSteps(folder.snapshots, [step])).restored).toEqual(['c']);
    expect(folder.sh('git init -q; ls . ../outside')).toBe('../outside\n\n.:\na\nb\n');
    expect(await changed(folder, 'touch d')).toEqual(['d']);
  });

  it('covers a subfolder that its repository ignores', async () => {
    const folder = scratch(`mkdir sub; git init -q; echo '*' > .gitignore`, 'sub');
    expect(await changed(folder, 'touch a')).toEqual(['a']);
  });

  it('works in a linked worktree', async () => {
    const folder = scratch(`touch a; ${COMMIT}; echo b >> .git/info/exclude; git worktree add -q ../tree`, '../tree');
    expect(await changed(folder, 'echo x | tee a b c')).toEqual(['a', 'c']);
  });

  it('looks inside nested repositories and submodules', async () => {
    const folder = scratch(`mkdir ../lib; (cd ../lib; touch a built; ${COMMIT}; echo built > .gitignore; ${COMMIT})
      git init -q; git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib
      git init -q empty; git init -q one; git init -q one/two; touch one/two/a`);
    const script = 'echo x | tee lib/a lib/built one/two/a empty/a; git init -q new; touch new/a';
    expect(await changed(folder, script)).toEqual(['empty/a', 'lib/a', 'lib/built', 'new/a', 'one/two/a']);
  });

  it("neither changes nor runs anything of the user's git, and outlives it", async () => {
    const folder = scratch(`printf 'a\\r\\nb\\n$Id: x $' > a.txt; touch x.log; ${COMMIT}; echo '*.log' > .gitignore
      touch y.log; printf '#!/bin/sh\\ntouch ~/ran\\n' > ~/spy; chmod +x ~/spy; cp ~/spy .git/hooks/post-index-change
      echo '* text eol=crlf ident filter=spy diff=spy working-tree-encoding=UTF-16' > .gitattributes
      for key in filter.spy.clean filter.spy.smudge diff.spy.textconv diff.external core.fsmonitor; do
        git config $key ~/spy; git config --global $key ~/spy; done; git config --global core.autocrlf true`);
    const env = { ...folder.options.env, GIT_INDEX_FILE: `${folder.options.cwd}/.git/index`, GIT_DIR: '/nowhere' };
    const snapshots = new Snapshots({ ...folder.options, env });
    const original = folder.state();
    const before = await snapshots.take();
    folder.sh('echo new > a.txt');
    const after = await snapshots.take();
    expect((await snapshots.changes(before, after)).files).toEqual(['a.txt']);
    folder.sh('mv .git ../away');
    await undoSteps(snapshots, [{ before, after }]);
    folder.sh('mv ../away .git');
    expect(folder.state()).toEqual(original);
    expect(folder.sh('ls ~')).not.toContain('ran');
  });

  it('keeps its store private', async () => {
    const folder = scratch('touch a');
    await folder.step('echo x > a');
    expect(folder.sh('find ../store -perm -040 -o -perm -004 -o -perm -010 -o -perm -001')).toBe('');
  });

  it('carries on in another process, even after a crash', async () => {
    const folder = scratch('touch a b');
    const before = await folder.snapshots.take();
    folder.sh('echo x > a; rm ../store/latest; touch ../store/index.lock');
    const later = new Snapshots(folder.options);
    expect((await later.changes(before, await later.take())).files).toEqual(['a']);
  });

  it('holds the smallest files of a workspace that is too large, and names the rest', async () => {
    const folder = scratch('touch small; for n in $(seq 210); do dd if=/dev/null of=$n bs=1 seek=10485760; done');
    expect(await changed(folder, 'echo x > small')).toEqual(['small']);
    expect(folder.snapshots.uncovered().skipped).toHaveLength(204);
  });

  it('names the cause of a failure', async () => {
    const { options, snapshots } = scratch('');
    await expect(git(['log'], options)).rejects.toThrow(/^git log failed: fatal: not a git repository/);
    await expect(new Snapshots({ ...options, env: { PATH: options.cwd } }).take()).rejects.toThrow('git was not found');
    await expect(new Snapshots({ ...options, cwd: `${options.cwd}/gone` }).take()).rejects.toBeInstanceOf(OrcaError);
    await expect(snapshots.changes('--output=x', await snapshots.take())).rejects.toThrow('is not in');
  });
});
