import { describe, expect, it } from 'vitest';
import { diskStore } from '../journal/session-store.ts';
import { snapshotsOf } from './session-snapshots.ts';
import { sessionPatch } from './diff.ts';
import { filesIn, project, REPOSITORY } from './fixtures/project.ts';

describe("a session's diff", () => {
  it("shows commits, edits and new files, not the user's commits, and leaves the index alone", async () => {
    const { spawn, sh } = project();
    const session = await spawn();
    session.sh('echo 1 > a; commit one; rm b; echo ü > "né w"; rm -r sub; ln -s /tmp sub');
    sh('echo mine > user; commit mine');
    const index = 'cksum < "$(git rev-parse --git-path index)"';
    const before = session.sh(index);
    const diff = await session.diff();
    expect(filesIn(diff)).toEqual(['a', 'b', 'né w', 'sub', 'sub/c']);
    expect(diff).toContain('+ü');
    expect(session.sh(index)).toBe(before);
  });

  it('leaves out node_modules, unless the repository tracks that one', async () => {
    const { spawn } = project(`${REPOSITORY}; mkdir sub/node_modules; touch sub/node_modules/old; commit fixture`);
    const session = await spawn();
    session.sh('mkdir node_modules; touch node_modules/x; commit all; touch node_modules/y sub/node_modules/new');
    expect(filesIn(await session.diff())).toEqual(['sub/node_modules/new']);
  });

  it('comes from the snapshots when there is no worktree', async () => {
    const { spawn, sh, home, env } = project('echo a > a');
    const { id, cwd, record, diff } = await spawn();
    expect(await diff()).toBe('');
    const snapshots = snapshotsOf(home, id, cwd, env);
    const before = await snapshots.take();
    sh('echo new > a; echo mine > user');
    record('workspace.changed', { files: ['a'], before, after: await snapshots.take() });
    expect(filesIn(await diff())).toEqual(['a']);
  });

  it.for([
    [
      'echo one > a; echo b > b',
      '.',
      'echo two > a; rm b; mkdir d; echo new > "d/é *"',
      /a\/a\n.*-one\n\+two\n.*-b\n.*a\/d\/é \*.*\+new/s,
    ],
    [
      'git init -q; mkdir "sub é"',
      'sub é',
      'echo x | tee c ../outside',
      /^diff --git a\/c b\/c\n.*\+\+\+ b\/c\n@@.*@@\n\+x\n$/s,
    ],
    [
      `git init -q; printf 'a\\r\\nb\\n' > a; echo '* text eol=crlf -diff' > .gitattributes`,
      '.',
      'echo new > a',
      /-a\r\n-b\n/,
    ],
    ['echo secret > .env; echo .env > .gitignore', '.', 'echo notes > .gitignore', /^(?!.*secret).*\+notes/s],
  ] as const)('shows the bytes of a step with no worktree, after `%s`', async ([setup, subfolder, script, shown]) => {
    const { spawn, home, env } = project(setup);
    const { id, cwd, record, diff, sh } = await spawn(subfolder);
    const snapshots = snapshotsOf(home, id, cwd, env);
    const before = await snapshots.take();
    sh(script);
    const after = await snapshots.take();
    record('workspace.changed', { ...(await snapshots.changes(before, after)), before, after });
    expect(await diff()).toMatch(shown);
  });

  it("names a file whose diff holds the user's edit between two of the session's", async () => {
    const { spawn, sh, home, env } = project('echo a > a');
    const { id, cwd, record, ledger } = await spawn();
    const snapshots = snapshotsOf(home, id, cwd, env);
    for (const line of ['one', 'two']) {
      const before = await snapshots.take();
      sh(`echo ${line} >> a`);
      record('workspace.changed', { files: ['a'], before, after: await snapshots.take() });
      sh('echo mine >> a');
    }
    const { bytes, warning } = await sessionPatch({ home, store: diskStore(home), id, ledger, env });
    expect([bytes.toString(), warning]).toEqual([
      expect.stringMatching(/ a\n\+one\n\+mine\n\+two\n$/),
      expect.stringContaining('own, to a.'),
    ]);
  });
});
