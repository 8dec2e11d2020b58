import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { project } from '../repository/fixtures/project.ts';
import { View, type ViewOptions } from './index.ts';

async function viewOf(ignored: string, more: Partial<ViewOptions> = {}) {
  const user = project("printf '%s\\n' .env build local.json > .gitignore");
  user.sh(ignored);
  const { worktree, sh } = await user.spawn();
  const options = {
    worktree,
    cwd: worktree.path,
    folder: join(user.home, 'view'),
    orcaHome: user.home,
    userHome: user.base,
    env: user.env,
    view: false,
    copy: [],
    spared: [],
    ...more,
  };
  const view = new View(options);
  onTestFinished(() => view.close());
  return { user, sh, view, options };
}

it("copies ignored files, and leaves the user's secrets behind", async () => {
  const { user, sh, view } = await viewOf('mkdir build; echo 1 > build/out; touch .env build/.env local.json');
  const plan = await view.plan();
  expect(plan?.leftBehind.map(({ path, why }) => `${path} ${why}`).sort()).toEqual([
    '.env secret',
    'build/.env secret',
  ]);
  expect(sh('find build local.json -type f; test ! -e .env; echo 2 > build/out')).toBe('build/out\nlocal.json');
  expect(user.sh('cat build/out')).toBe('1');
});

it("copies a secret that the user lists, and keeps the session's edit when it is opened again", async () => {
  const { sh, view, options } = await viewOf('echo 1 > .env', { copy: ['.env'] });
  await view.plan();
  expect(sh('cat .env; echo 2 > .env')).toBe('1');
  await new View(options).plan();
  expect(sh('cat .env')).toBe('2');
});

it('leaves behind a file that only an uncommitted rule ignores, since it would be merged', async () => {
  const { sh, view } = await viewOf('echo notes >> .gitignore; touch notes');
  expect((await view.plan())?.leftBehind).toEqual([{ path: 'notes', why: 'uncommitted' }]);
  expect(sh('git status -s')).toBe('');
});

it("shows the session's files at the project's path, with a large folder under a private overlay", async ({ skip }) => {
  const { user, sh, view, options } = await viewOf('mkdir build; cd build; touch {1..1001}', { view: true });
  if (!(await View.isPossible(options))) skip();
  sh('echo own > a');
  const [program = '', ...args] = (await view.open()).enter;
  const script = 'cd "$0"; cat a; rm build/1; ls build | wc -l';
  expect(execFileSync(program, [...args, 'sh', '-ec', script, user.folder]).toString()).toBe('own\n1000\n');
  expect(user.sh('cat a; ls build | wc -l')).toBe('a\n1001');
});
