import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sessionFolder } from '../journal/paths.ts';
import { project } from './fixtures/project.ts';
import { removeSession } from './remove.ts';

async function started() {
  const user = project();
  const session = await user.spawn();
  const folders = () => [session.cwd, sessionFolder(user.home, session.id)].filter(existsSync);
  const left = () =>
    [...folders(), user.sh('git branch --list "orca/*"; git worktree list | tail -n +2')].filter(Boolean);
  return { user, session, folders, left };
}

describe('removing a session', () => {
  it.for([
    'echo 1 > a',
    'touch new',
    'echo 1 > a; commit one',
    'echo 1 > a; commit one; git checkout -q HEAD~',
    'rm -r "$(git rev-parse --git-dir)"',
  ])('needs force after `%s`', async (script) => {
    const { session, folders, left } = await started();
    session.sh(script);
    const before = folders();
    await expect(session.remove()).rejects.toThrow('--force');
    expect(folders()).toEqual(before);
    await session.remove(true);
    expect(left()).toEqual([]);
  });

  it.for([
    'git merge -q $branch',
    'git merge -q --squash $branch; commit squashed',
    'git merge -q $branch; git switch -qc old HEAD~',
    'git merge -q $branch; rm -rf "$path"; git branch -D $branch',
  ])('needs no force after the user ran `%s`', async (script) => {
    const { user, session, left } = await started();
    session.sh('echo 1 > a; commit one');
    await session.checkpoint();
    user.sh(`branch=${session.worktree?.branch} path=${session.cwd}; ${script}`);
    await session.remove();
    expect(left()).toEqual([]);
  });

  it('needs force when only its branch is left', async () => {
    const { session } = await started();
    session.sh('echo 1 > a');
    await session.checkpoint();
    session.sh('rm -r "$PWD"');
    await expect(session.remove()).rejects.toThrow('unmerged');
  });

  it("removes read-only folders, and follows no link to the user's files", async () => {
    const { user, session, left } = await started();
    session.sh(`mkdir -p cache/x; ln -s "${user.folder}" cache/link; chmod -R a-w cache`);
    const before = user.state();
    await session.remove(true);
    expect([left(), user.state()]).toEqual([[], before]);
  });

  it('needs force when the repository is gone', async () => {
    const { user, session, folders } = await started();
    user.sh('rm -rf "$PWD"');
    await expect(session.remove()).rejects.toThrow('is gone');
    await session.remove(true);
    expect(folders()).toEqual([]);
  });

  it('needs force when the journal is damaged', async () => {
    const { session, left } = await started();
    await expect(removeSession({ ...session, ledger: undefined }, {})).rejects.toThrow('--force');
    await removeSession({ ...session, ledger: undefined }, { force: true });
    expect(left()).toEqual([]);
  });
});
