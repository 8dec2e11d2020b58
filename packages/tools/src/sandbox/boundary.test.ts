import { expect, it } from 'vitest';
import { classifyPath, findBoundary, hiddenFromSearch, sandboxProblem } from '../index.ts';
import { toolNamed, workspace } from '../workspace.fixture.ts';
import { seatbeltArguments } from './seatbelt.ts';
import { machine, REPOSITORY, WITH_WORKTREE, WORKTREE } from './session.fixture.ts';

it.for([
  [
    'project',
    {
      'project/a': 'writable',
      'project/.gitignore': 'writable',
      'project-2/a': 'outside',
      '.ssh/id': 'hidden',
      'daemon/a': 'hidden',
    },
  ],
  [
    'project',
    {
      'project/.git/index': 'protected',
      'project/.GIT/config': 'protected',
      'project/lib/.git': 'protected',
      'project/.orca/a': 'protected',
    },
  ],
  ['project/sub', { 'project/a': 'outside', 'project/sub/a': 'writable', 'project/.git/config': 'protected' }],
  ['.', { a: 'writable', '.SSH/id': 'hidden', '.orca/auth': 'hidden', '.gitconfig': 'protected' }],
  [WORKTREE, { [`${WORKTREE}/a`]: 'writable', [`${WORKTREE}/.git`]: 'protected', [`${WORKTREE}2/a`]: 'hidden' }],
  [WORKTREE, { '.orca/runtime/sessions/s1/scratch/a': 'writable', '.orca/runtime/sessions/s1/journal': 'hidden' }],
] as [string, Record<string, string>][])('classifies paths from %s (%#)', async ([cwd, expected]) => {
  const { session, at } = machine(`${WITH_WORKTREE}; mkdir sub`);
  const boundary = await findBoundary(session(cwd).options);
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, classifyPath(boundary, at(path))]))).toEqual(
    expected,
  );
});

it('searches a workspace inside the hidden state, but not its siblings', async () => {
  const { session, at, put } = machine(WITH_WORKTREE);
  put(`${WORKTREE}/mine`);
  put(`${WORKTREE}2/theirs`);
  const boundary = await findBoundary(session(WORKTREE).options);
  const grep = async (path: string) => {
    const overrides = { cwd: boundary.workspace, hidden: hiddenFromSearch(boundary, at(path)) };
    return JSON.stringify(await workspace().call('grep', { pattern: 'secret', path: at(path) }, overrides));
  };
  expect(await grep(WORKTREE)).toContain('mine');
  for (const path of ['.', '.orca/runtime', `${WORKTREE}2`]) expect(await grep(path)).not.toContain('theirs');
});

it.for(['project/.git', 'project/.git/worktrees/s1'])(
  'grants nothing for a .git file that claims %s',
  async (gitDir) => {
    const { session, at, put } = machine(WITH_WORKTREE);
    put('download/.git', `gitdir: ${at(gitDir)}`);
    expect((await findBoundary(session('download').options)).gitWritable).toEqual([]);
  },
);

it('refuses a confined command where there is no boundary', async () => {
  const { message } = await workspace().call('bash', { command: 'true' }, { confinement: 'workspace' });
  expect(message).toMatch(/no sandbox/);
});

it.runIf(process.platform === 'linux')('names the fix, and runs nothing, without bubblewrap', async () => {
  const { session, at, text } = machine();
  const env = { PATH: at('project') };
  expect(await sandboxProblem(env)).toMatch(/needs bwrap/);
  expect((await session('project', env).run('echo a > ran')).startError).toBe(await sandboxProblem(env));
  expect(text('project/ran')).toBeUndefined();
});

it('reports a request for more as part of the access', () => {
  expect(toolNamed('bash').access({ command: 'a', permission: 'network' })).toEqual({
    kind: 'command',
    command: 'a',
    escalate: 'network',
  });
});

it('writes a macOS profile in which deeper rules come later, and paths are never text', async () => {
  const { session, at } = machine(`${REPOSITORY}; mv ~/project ~/'a")b'`);
  const boundary = await findBoundary(session('a")b').options);
  const rules = (confinement: 'read-only' | 'workspace' | 'network') => {
    const argv = seatbeltArguments(boundary, confinement);
    expect(argv.at(-1)).not.toContain(at('.'));
    const path = (name: string) =>
      argv.find((entry) => entry.startsWith(`${name}=`))?.replace(`${name}=${at('.')}`, '~');
    return argv.at(-1)?.replace(/\(param "(\w+)"\)/g, (_, name: string) => path(name) ?? '') ?? '';
  };
  const inOrder = (...lines: string[]) => {
    const places = lines.map((line) => rules('workspace').indexOf(line));
    expect([-1, ...places]).toEqual([...new Set([-1, ...places])].sort((a, b) => a - b));
  };
  inOrder('(deny default)', '(allow file-write* (subpath ~/a")b))', '(deny file-write* (subpath ~/a")b/.git/hooks))');
  inOrder(
    '(deny file-read* file-write* (subpath ~/.orca))',
    '(allow file-write* (subpath ~/.orca/runtime/sessions/s1/scratch))',
  );
  inOrder('/T/tmp\\.', '(deny file-read* file-write* (subpath ~/.orca))');
  expect(rules('read-only')).not.toContain('/T/tmp');
  expect(rules('read-only')).not.toContain('(allow file-write* (subpath ~/a")b');
  expect([rules('workspace'), rules('network')].map((profile) => profile.includes('(remote ip "*:*")'))).toEqual([
    false,
    true,
  ]);
});
