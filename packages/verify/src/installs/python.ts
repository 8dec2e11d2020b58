// What a uv, Poetry or pip project declares, and how it is installed: always into an environment inside the project.
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { shellWord } from '@orca/base';
import picomatch from 'picomatch';
import * as z from 'zod';
import {
  findProgram,
  identityOfProgram,
  lastChanged,
  type Subproject,
  type Recipe,
  type UserCheckout,
} from './recipe.ts';
import { normalName, readUsersPython, type UsersPython } from './python-environment.ts';
import {
  localRequirements,
  nameOf,
  type PythonPackage,
  type Requirements,
  readPythonPackage,
  readRequirements,
} from './python-manifests.ts';
import { inquiries } from './registries.ts';
import { holds, idsOf, type TreeFiles } from './tree-files.ts';

type Manager = 'uv' | 'poetry' | 'pip';

interface PythonProject extends Subproject {
  root: PythonPackage;
  requirements: Requirements;
}

/** What to install besides the project's own dependencies. */
interface Choice {
  extras: string[];
  groups: string[];
  files: string[];
}

/** The names of extras, groups and requirements files that tests usually need. */
const FOR_TESTS = /^(?:dev|develop|development|tests?|testing)$/;
const USUAL_FILE =
  /^(?:tests?\/)?(?:(?:dev|tests?)[-_.])?requirements(?:[-_./](?:base|common|dev|tests?|testing))?\.txt$/;
/** People install these by hand, and then name them in a verifier. */
const TEST_TOOL = /^(?:pytest(?:-.+)?|coverage|tox|nox|ruff|mypy|flake8|pylint|black|isort|pyright)$/;
const TEST_FILE = /(?:(?:^|\/)test_[^/]*|_test)\.py$/;
const CONSTRAINTS = '.installed-versions.txt';

const globs = z.array(z.string().min(1)).catch([]);
const workspaceSchema = z.object({ members: globs, exclude: globs }).catch({ members: [], exclude: [] });

function findMembers(files: TreeFiles, { folder, tool }: PythonPackage): string[] {
  const { members, exclude } = workspaceSchema.parse(tool.uv?.workspace);
  if (members.length === 0) return [];
  const clean = (pattern: string): string => posix.normalize(pattern).replace(/\/$/, '');
  const matches = picomatch(members.map(clean), { ignore: exclude.map(clean) });
  return files
    .paths()
    .filter((path) => path.endsWith('/pyproject.toml') && holds(folder, path))
    .map((path) => posix.dirname(path))
    .filter((each) => each !== folder && matches(posix.relative(folder, each)));
}

/** The usual ones for tests, and any other that the user has installed in full. */
function choose({ root, requirements }: PythonProject, theirs: PythonProject | undefined, python: UsersPython): Choice {
  const isInstalled = (lines: string[] = []): boolean => {
    const names = lines.filter((line) => !line.includes(';')).flatMap((line) => nameOf(line) ?? []);
    return python.isolated && names.length > 0 && names.every((name) => python.versions.has(name));
  };
  const among = (ours: Requirements, users: Requirements | undefined, usual: RegExp): string[] =>
    Object.keys(ours).filter((name) => usual.test(name) || isInstalled(users?.[name]));
  const inSetup = [...root.setup.matchAll(/(?:["']|^)(\w+)["']?\s*[:=]/gm)].map(([, name = '']) => name);
  const unlisted = root.dynamic ? inSetup.filter((name) => FOR_TESTS.test(name)) : [];
  return {
    extras: [...new Set([...among(root.extras, theirs?.root.extras, FOR_TESTS), ...unlisted])],
    groups: among(root.groups, theirs?.root.groups, FOR_TESTS),
    files: among(requirements, theirs?.requirements, USUAL_FILE),
  };
}

function linesOf({ root, requirements }: PythonProject): string[] {
  return [root.dependencies, ...[root.extras, root.groups, requirements].flatMap((each) => Object.values(each))].flat();
}

function flagged(flag: string, values: string[]): string[] {
  return values.flatMap((value) => [flag, shellWord(value)]);
}

/** The arguments of each `pip install`. Files go apart, since one with hashes allows nothing else. */
function pipArguments({ root }: PythonProject, { extras, groups, files }: Choice, itself: boolean): string[][] {
  const target = extras.length > 0 ? `.[${extras.join(',')}]` : '.';
  const own = itself ? [] : [root.dependencies, ...extras.map((name) => root.extras[name] ?? [])];
  const named = [...own, ...groups.map((name) => root.groups[name] ?? [])].flat().map(shellWord);
  return [flagged('-r', files), [...flagged('-e', itself ? [target] : []), ...named]].filter((each) => each.length > 0);
}

function installsItself({ buildable, dynamic, name }: PythonPackage, python: UsersPython): boolean {
  if (name && python.versions.has(name)) return true;
  return buildable && (dynamic || !python.isolated || python.direct.size > 0);
}

/** The user's versions of all packages but those whose requirements the tree has changed. */
function usersVersions(project: PythonProject, theirs: PythonProject | undefined, python: UsersPython): string {
  const unchanged = new Set(theirs && linesOf(theirs));
  const changed = new Set(linesOf(project).flatMap((line) => (unchanged.has(line) ? [] : nameOf(line))));
  const pins = [...python.versions].filter(
    ([name]) => !changed.has(name) && !python.direct.has(name) && !/^(?:pip|setuptools|wheel)$/.test(name),
  );
  return pins.map(([name, version]) => `${name}==${version}\n`).join('');
}

/** A tool that the user's checkout declares is not among them, so a tree that drops it is left without. */
function undeclaredTools(theirs: PythonProject | undefined, python: UsersPython, usesPytest: boolean): string[] {
  const named = theirs ? `${linesOf(theirs).join(' ')} ${theirs.root.setup}` : '';
  const declared = new Set(named.match(/[\w.-]+/g)?.map(normalName));
  const tools = [...python.versions.keys()].filter((name) => TEST_TOOL.test(name) && !python.direct.has(name));
  // A pytest from elsewhere on PATH would run with another environment's packages.
  const wanted = python.isolated ? tools : tools.filter((name) => usesPytest && name.startsWith('pytest'));
  return [...new Set([...wanted, ...(usesPytest ? ['pytest'] : [])])].filter((name) => !declared.has(name));
}

export async function readPythonProject(files: TreeFiles, folder: string, user: UserCheckout): Promise<Subproject> {
  const at = (name: string): string => posix.join(folder, name);
  const [root, requirements] = await Promise.all([readPythonPackage(files, folder), readRequirements(files, folder)]);
  const isTracked = (name: string): boolean => files.id(at(name)) !== undefined;
  const withLockfile = (has: (name: string) => boolean): Manager | undefined =>
    (['uv', 'poetry'] as const).find((each) => isTracked('pyproject.toml') && has(`${each}.lock`));
  const manager =
    withLockfile(isTracked) ??
    withLockfile((name) => existsSync(join(user.repository, at(name)))) ??
    (root.tool.poetry?.dependencies || root.tool.poetry?.group ? 'poetry' : root.tool.uv ? 'uv' : 'pip');
  const lockfile = `${manager}.lock`;

  const members = manager === 'uv' ? findMembers(files, root) : [];
  const packages = [root, ...(await Promise.all(members.map((member) => readPythonPackage(files, member))))];
  const named = localRequirements(folder, [...root.dependencies, ...Object.values(requirements).flat()]);
  const local = [...named, ...packages.flatMap((each) => each.local)].filter(({ path }) => files.id(path));
  for (const { path, editable } of local) {
    if (editable && !packages.some((each) => each.folder === path)) packages.push(await readPythonPackage(files, path));
  }
  const editables = packages.slice(1).map((each) => posix.relative(folder, each.folder));
  const copied = local.filter(({ editable }) => !editable).map(({ path }) => path);

  const hasTests = files.matching(TEST_FILE).some((path) => holds(folder, path));

  const project: PythonProject = {
    folder,
    family: 'python',
    manager,
    root,
    requirements,
    members: packages.slice(1).map((each) => each.folder),
    linked: [],
    declared: {
      manager,
      packages: packages.map((each) => [each.folder, each.declared]),
      requirements: manager === 'pip' || root.dynamic ? requirements : {},
      files: idsOf(files, [...[lockfile, 'uv.toml', 'poetry.toml', '.python-version'].map(at), ...copied]),
    },
    empty: false,
    usersInstall(checkout) {
      const { isolated, sites } = readUsersPython(checkout, folder);
      // With pip, the machine's own packages may be all that the user wants.
      if (!isolated) return manager === 'pip' || checkout.env.CONDA_PREFIX ? 'current' : 'missing';
      const manifests = [lockfile, 'pyproject.toml', 'setup.py', ...Object.keys(requirements)].map(at);
      return lastChanged(checkout.repository, manifests) > lastChanged('/', sites) ? 'stale' : 'current';
    },
    userCommand(checkout) {
      if (manager !== 'pip') return manager === 'uv' ? 'uv sync' : 'poetry install';
      const python = readUsersPython(checkout, folder);
      const pip = python.madeByUv ? 'uv pip' : python.folderName ? `${python.folderName}/bin/pip` : 'pip';
      const calls = pipArguments(project, choose(project, project, python), installsItself(root, python));
      return calls.map((words) => `${pip} install ${words.join(' ')}`).join(' && ') || undefined;
    },
    recipe(checkout, theirs): Recipe {
      const python = readUsersPython(checkout, folder);
      const choice = choose(project, theirs, python);
      const name = python.folderName ?? '.venv';
      const interpreter = shellWord(python.interpreter ?? 'python3');
      const withUv = manager === 'uv' || (python.madeByUv && findProgram('uv', checkout.env) !== undefined);
      const options = [...(python.seesSystemPackages ? ['--system-site-packages'] : []), name].join(' ');
      // A version that the tree asks for outranks the user's, and uv knows how to find it.
      const chosen = python.isolated && !isTracked('.python-version') ? `--python ${interpreter} ` : '';
      const create = withUv
        ? `uv venv -q ${chosen}${options}`
        : `${interpreter} -m venv ${manager === 'poetry' ? '--without-pip ' : ''}${options}`;
      const activate = `unset CONDA_PREFIX; export VIRTUAL_ENV=$PWD/${name} UV_PROJECT_ENVIRONMENT=$PWD/${name} PATH=$PWD/${name}/bin:$PATH`;
      const usersLock = join(checkout.repository, at(lockfile));
      const borrowsLock = manager !== 'pip' && !isTracked(lockfile) && existsSync(usersLock);
      const written: Recipe['files'] = borrowsLock ? { [at(lockfile)]: readFileSync(usersLock, 'utf8') } : {};

      let [command, rebuild] = ['', ''];
      if (manager === 'uv') {
        const all = members.length > 0 ? ['--all-packages'] : [];
        const sync = ['uv sync', ...all, ...flagged('--extra', choice.extras), ...flagged('--group', choice.groups)];
        command = [...sync, ...(isTracked(lockfile) ? ['--locked'] : [])].join(' ');
        const own = packages.flatMap((each) => each.name ?? []);
        rebuild = [...sync, '--frozen', ...flagged('--reinstall-package', own)].join(' ');
      } else if (manager === 'poetry') {
        const install = ['poetry install -n', ...flagged('-E', choice.extras), ...flagged('--with', choice.groups)];
        command = `${borrowsLock ? '{ poetry check --lock || poetry lock -n; } && ' : ''}${install.join(' ')}`;
        rebuild = install.join(' ');
      } else {
        const pip = withUv ? 'uv pip install' : 'python -m pip install -q --use-pep517';
        const itself = installsItself(root, python);
        const tools = undeclaredTools(theirs, python, hasTests && !!findProgram('pytest', checkout.env));
        written[at(CONSTRAINTS)] = usersVersions(project, theirs, python);
        // A changed requirement may need newer versions of others than the user has.
        const calls = [...pipArguments(project, choice, itself), ...(tools.length > 0 ? [tools] : [])];
        const all = (flags: string): string => calls.map((words) => `${pip} ${flags}${words.join(' ')}`).join(' && ');
        command = calls.length > 0 ? `{ ${all(`-c ${CONSTRAINTS} `)}; } >/dev/null 2>&1 || { ${all('')}; }` : 'true';
        const isNamed = local.some(({ path, editable }) => editable && path === folder);
        const own = [...(itself || isNamed ? ['.'] : []), ...editables.map((path) => `./${path}`)];
        rebuild = own.length > 0 ? `${pip} --no-deps ${flagged('-e', own).join(' ')}` : '';
      }
      const fromSources = packages.some((each) => each.buildsFromSources);
      return {
        programs: manager === 'pip' ? (withUv ? ['uv'] : ['python3']) : [manager],
        inquiry: withUv ? inquiries.uv : manager === 'poetry' ? inquiries.poetry : inquiries.pip(interpreter),
        files: written,
        prepare: `${create} && echo '*' >${name}/.gitignore && { ${activate}; }`,
        command,
        name: manager === 'uv' ? 'uv sync' : `${manager} install`,
        keep: [at(name), ...(manager === 'pip' || isTracked(lockfile) ? [] : [at(lockfile)])],
        machine: [identityOfProgram(python.interpreter), written],
        inEachRoom: rebuild ? `{ ${activate}; } && ${rebuild}` : undefined,
        layout: fromSources ? undefined : packages.map((each) => each.layout),
        virtualEnv: at(name),
        // `uv run` would otherwise sync again, and take out what it was not told to install.
        variables: manager === 'uv' ? { UV_NO_SYNC: '1' } : {},
      };
    },
  };
  const asksForNothing = manager === 'pip' && !root.dynamic && linesOf(project).length === 0;
  return { ...project, empty: asksForNothing && !readUsersPython(user, folder).isolated };
}
