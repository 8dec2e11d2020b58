import { execSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryAt } from '@orca/workspace/repository';
import { describe, expect, it } from 'vitest';
import { declarationsOf } from './declaration.ts';
import { findProjects, MANIFEST_PATHSPECS } from './find-projects.ts';
import { checkout, type Files } from './fixtures/checkout.ts';
import { digestOf, type Subproject } from './recipe.ts';
import { filesOfCheckout, filesOfCommit } from './tree-files.ts';

type User = ReturnType<typeof checkout>;

async function projectsOf(user: User, files: Files, cwd = '.') {
  return findProjects(
    await filesOfCommit(await repositoryAt(user.repository, user.env), user.commit(files)),
    cwd,
    user,
  );
}
const keyOf = (projects: Subproject[]) => digestOf(projects.map(({ declared }) => declared));

async function changesKey(start: Files, edit: Files) {
  const user = checkout();
  return keyOf(await projectsOf(user, start)) !== keyOf(await projectsOf(user, edit));
}

const APP = { name: 'app', dependencies: { left: '1', right: '2' }, scripts: { test: 'node --test' } };
const NPM = { 'package.json': APP, 'package-lock.json': '{}' };
const WORKSPACE = { 'package.json': { workspaces: ['libs/*', '!libs/old'] }, 'libs/a/package.json': APP };
const PYPROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["six", "idna"]\n';
const BUILT = `${PYPROJECT}[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n`;
const PIP = { 'requirements.txt': 'six\n-r deps/base.in\n', 'deps/base.in': 'idna\n' };
const local = (spec: string) => ({ 'package.json': { dependencies: { money: spec } }, 'money/package.json': {} });

describe('what a tree declares', () => {
  it.for<[string, Files, Files]>([
    ['a source file', NPM, { 'index.js': '1' }],
    [
      'a reformatted package.json',
      NPM,
      { 'package.json': `\ufeff${JSON.stringify({ ...APP, dependencies: { right: '2', left: '1' } }, null, 4)}\r\n` },
    ],
    ['a script that is no hook', NPM, { 'package.json': { ...APP, version: '2.0.0', scripts: { test: 'x' } } }],
    ['a sample project', NPM, { 'test/fixtures/a/package.json': APP }],
    ['a folder that the workspace leaves out', WORKSPACE, { 'libs/old/package.json': APP }],
    ["a linked package's source", local('file:money'), { 'money/index.js': '1' }],
    [
      "a linter's settings",
      { 'pyproject.toml': PYPROJECT },
      { 'pyproject.toml': `${PYPROJECT}[tool.ruff]\nfix = true` },
    ],
    ['comments and order', PIP, { 'requirements.txt': '# Why\r\n-r deps/base.in\r\n\r\nsix  # Old\r\n' }],
    ['UTF-16', PIP, { 'requirements.txt': Buffer.from(`\ufeff${PIP['requirements.txt']}`, 'utf16le') }],
  ])('is not changed by %s', async ([, start, edit]) => expect(await changesKey(start, edit)).toBe(false));

  it.for<[string, Files, Files]>([
    ['a range', NPM, { 'package.json': { ...APP, dependencies: { left: '2', right: '2' } } }],
    ['the lockfile', NPM, { 'package-lock.json': '{ }' }],
    ['an install hook', NPM, { 'package.json': { ...APP, scripts: { postinstall: 'x' } } }],
    ['a patch', NPM, { 'patches/left+1.patch': 'x' }],
    ['a broken manifest', NPM, { 'package.json': '{' }],
    ["a member's dependency", WORKSPACE, { 'libs/a/package.json': { name: 'app' } }],
    ['a new member', WORKSPACE, { 'libs/b/package.json': { name: 'b' } }],
    [
      "a pnpm member's dependency",
      { 'package.json': {}, 'pnpm-workspace.yaml': 'packages: [./libs/**]', 'libs/x/a/package.json': APP },
      { 'libs/x/a/package.json': {} },
    ],
    ['a local archive', { ...local('file:m.tgz'), 'm.tgz': '1' }, { 'm.tgz': '2' }],
    ["a copied package's source", { ...local('file:money'), 'yarn.lock': '' }, { 'money/index.js': '1' }],
    ['an included requirements file', PIP, { 'deps/base.in': 'idna==3\n' }],
    [
      'a dependency group',
      { 'pyproject.toml': PYPROJECT },
      { 'pyproject.toml': `${PYPROJECT}[dependency-groups]\na = ["b"]` },
    ],
    ["a local Python package's source", { 'requirements.txt': './money', 'money/setup.py': '' }, { 'money/a.py': '' }],
    ['uv.lock', { 'pyproject.toml': PYPROJECT, 'uv.lock': '1' }, { 'uv.lock': '2' }],
    ["a Maven module's pom", { 'pom.xml': '', 'a/pom.xml': '1' }, { 'a/pom.xml': '2' }],
  ])('is changed by %s', async ([, start, edit]) => expect(await changesKey(start, edit)).toBe(true));

  it.for<Files>([{ 'package.json': { scripts: { test: 'node --test' } } }, { 'pyproject.toml': '[tool.ruff]\n' }])(
    'is nothing in %j',
    async (files) => expect(await projectsOf(checkout(), files)).toMatchObject([{ empty: true }]),
  );

  it("counts the user's uncommitted edits in their checkout", async () => {
    const user = checkout();
    const head = keyOf(await projectsOf(user, NPM));
    const theirs = async () =>
      keyOf(
        await findProjects(
          await filesOfCheckout(await repositoryAt(user.repository, user.env), MANIFEST_PATHSPECS),
          '.',
          user,
        ),
      );
    user.put({ 'package.json': { ...APP, description: 'New' } });
    utimesSync(join(user.repository, 'package-lock.json'), 1, 1);
    expect(await theirs()).toBe(head);
    user.put({ 'package.json': { ...APP, dependencies: {} } });
    expect(await theirs()).not.toBe(head);
  });
});

describe('the projects of a tree', () => {
  const foldersOf = async (user: User, files: Files, cwd?: string) =>
    (await projectsOf(user, files, cwd)).map(({ folder }) => folder);

  it('are those in subfolders, but not samples', async () => {
    const files = { 'web/package.json': APP, 'api/requirements/dev.txt': 'six', 'docs/requirements.txt': 'sphinx' };
    expect(await foldersOf(checkout(), { ...files, 'examples/a/package.json': APP })).toEqual(['web', 'api']);
  });

  it('include one inside another only if the user has installed it', async () => {
    const user = checkout();
    user.put({ 'client/node_modules/left/index.js': '' });
    expect(await foldersOf(user, { ...NPM, 'client/package.json': APP, 'other/package.json': APP })).toEqual([
      '.',
      'client',
    ]);
  });

  it('are the whole workspace, from inside a member, and no sibling', async () => {
    expect(await foldersOf(checkout(), { ...WORKSPACE, 'api/setup.py': '' }, 'libs/a')).toEqual(['.']);
  });
});

describe("a Python project's recipe", () => {
  const EXTRAS = `${BUILT}[project.optional-dependencies]\ntest = ["pytest"]\nyaml = ["PyYAML"]\ngpu = ["torch"]\n`;

  async function recipeOf(start: Files, edit: Files, installed: string[]) {
    const user = checkout();
    user.put({ '.venv/pyvenv.cfg': '', '.venv/lib/python3.11/site-packages/shop-1.dist-info/direct_url.json': '' });
    for (const name of installed) user.put({ [`.venv/lib/python3.11/site-packages/${name}.dist-info/METADATA`]: '' });
    const [theirs] = await projectsOf(user, start);
    const [ours] = await projectsOf(user, edit);
    return ours?.recipe({ ...user, env: {} }, theirs);
  }

  it('takes the extras for tests, and those that the user has', async () => {
    const recipe = await recipeOf({ 'pyproject.toml': EXTRAS }, {}, ['PyYAML-6.0']);
    expect(recipe?.command).toContain("-e '.[test,yaml]'");
  });

  it("keeps to the user's versions, but for what the tree changed", async () => {
    const edit = { 'pyproject.toml': BUILT.replace('"six"', '"six>=2"') };
    const recipe = await recipeOf({ 'pyproject.toml': BUILT }, edit, ['six-1.0', 'idna-3.1']);
    expect(Object.values(recipe?.files ?? {})).toEqual(['idna==3.1\n']);
  });

  it('adds a pytest that was never declared, and not a plugin that the tree dropped', async () => {
    const start = { 'requirements.txt': 'pytest-cov\nsix' };
    const recipe = await recipeOf(start, { 'requirements.txt': 'six' }, ['pytest-8.0', 'pytest_cov-5.0']);
    expect(recipe?.command).toMatch(/ pytest;/);
    expect(recipe?.command).not.toContain('pytest-cov');
  });

  it('builds in every room only a project whose build reads its sources', async () => {
    expect((await recipeOf({ 'pyproject.toml': BUILT }, {}, []))?.layout).toBeDefined();
    expect(
      (await recipeOf({ 'pyproject.toml': BUILT, 'setup.py': 'setup(ext_modules=[])' }, {}, []))?.layout,
    ).toBeUndefined();
  });
});

it.for(['', null])('installs for a tree that drops the last requirement, leaving %j', async (requirements) => {
  const user = checkout();
  const reader = { ...user, repository: await repositoryAt(user.repository, user.env), subfolder: '', terms: {} };
  const start = user.commit({ 'requirements.txt': 'six\n', 'app.py': 'import six\n' });
  const dropped = user.commit({ 'requirements.txt': requirements });
  expect(await declarationsOf(reader, dropped)).toBeUndefined();

  user.git('checkout', '-q', start);
  const [project] = (await declarationsOf(reader, dropped))?.ours.projects ?? [];
  expect(project?.recipe(user).virtualEnv).toBe('.venv');
});

it('reads each tree as it is, whichever was read before', async () => {
  const user = checkout();
  const repository = await repositoryAt(user.repository, user.env);
  const read = async (files: Files) => {
    const tree = await filesOfCommit(repository, user.commit(files));
    return [tree.paths(), tree.matching(/json$/), await tree.text('a'), tree.id('é') !== undefined];
  };
  expect(await read({ a: '1', 'é/x.json': '{}' })).toEqual([['a', 'é/x.json'], ['é/x.json'], '1', true]);
  execSync('rm -r a é', { cwd: user.repository });
  expect(await read({ 'a/y.json': '{}', b: '2' })).toEqual([['a/y.json', 'b'], ['a/y.json'], undefined, false]);
  execSync('rm -r a', { cwd: user.repository });
  expect(await read({ a: '3', é: '4' })).toEqual([['a', 'b', 'é'], [], '3', true]);
});
