// Reads what pyproject.toml, setup.py and requirements files ask for.
import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { pick } from './recipe.ts';
import { normalName } from './python-environment.ts';
import { holds, idsOf, resolveInTree, type TreeFiles } from './tree-files.ts';

/** Lists of requirements, by the name of their extra, group or file. */
export type Requirements = Record<string, string[]>;

export interface PythonPackage {
  folder: string;
  name?: string;
  dependencies: string[];
  extras: Requirements;
  groups: Requirements;
  /** The tables under `[tool]`. */
  tool: Record<string, Record<string, unknown>>;
  /** It says how it is built, so that it can be installed itself. */
  buildable: boolean;
  /** Only a build can tell what it requires. */
  dynamic: boolean;
  /** Building it runs its own code or reads its sources, so each tree needs a build of its own. */
  buildsFromSources: boolean;
  /** The text of setup.py and setup.cfg. */
  setup: string;
  declared: unknown;
  /** What an editable install records of it, besides its dependencies. */
  layout: unknown;
  /** The paths that its uv or Poetry sources name. */
  local: { path: string; editable: boolean }[];
}

const REQUIREMENTS_FILE = String.raw`(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt`;
export const PYTHON_MANIFEST = new RegExp(String.raw`(?:^|/)(?:pyproject\.toml|setup\.py|${REQUIREMENTS_FILE})$`);
const OWN_REQUIREMENTS = new RegExp(`^(?:tests?/)?${REQUIREMENTS_FILE}$`);
export const PYTHON_FILE = /\.py$/;
const TEXT_FILE = /\.txt$/;
const PLAIN_BACKEND = /^(?:setuptools\.|hatchling\.|flit_core\.|poetry\.|pdm\.|uv_build)/;
/** Signs that a setup.py does more than describe its package. */
const BUILDING_SETUP = /cmdclass|ext_modules|extension|cffi|cython|skbuild|subprocess|os\.system|write|["']wb?["']/i;
/** Where a build looks for a version that pyproject.toml does not give. */
const VERSION_FILE = /^(?:src\/)?(?:[^/]+\/)?(?:__init__\.py|__about__\.py|_*version_*(?:\.py|\.txt)?)$/i;
const BUILD_TOOLS = ['setuptools', 'setuptools_scm', 'flit', 'pdm'];

const table = z.record(z.string(), z.unknown()).catch({});
const lines = z.array(z.string()).catch([]);
const groupSchema = z.array(z.union([z.string(), z.object({ 'include-group': z.string() })])).catch([]);
const sourceSchema = z.object({ path: z.string(), editable: z.boolean().optional(), develop: z.boolean().optional() });

/** The normalised name of the package that a requirement names. */
export function nameOf(requirement: string): string | undefined {
  const name = /^[a-z\d][\w.-]*(?=\s*(?:$|[[(<>=!~;@]|--))/i.exec(requirement)?.[0];
  return name && normalName(name);
}

function expandGroups(groups: Record<string, unknown>): Requirements {
  const byName = new Map(Object.entries(groups).map(([name, items]) => [normalName(name), groupSchema.parse(items)]));
  const expand = (name: string, seen: Set<string>): string[] => {
    if (seen.has(name)) return [];
    seen.add(name);
    return (byName.get(name) ?? []).flatMap((item) =>
      typeof item === 'string' ? [item] : expand(normalName(item['include-group']), seen),
    );
  };
  return Object.fromEntries(Object.keys(groups).map((name) => [name, expand(normalName(name), new Set()).sort()]));
}

/** A file that cannot be read is its own text, so that the installer gets to say what is wrong with it. */
function readToml(text = ''): Record<string, unknown> {
  try {
    return parseToml(text);
  } catch {
    return { 'build-system': { unreadable: text }, project: { dynamic: ['dependencies'] } };
  }
}

export async function readPythonPackage(files: TreeFiles, folder: string): Promise<PythonPackage> {
  const at = (name: string): string => posix.join(folder, name);
  const [pyproject, setupPy, setupCfg] = await Promise.all(
    ['pyproject.toml', 'setup.py', 'setup.cfg'].map((name) => files.text(at(name))),
  );
  const toml = readToml(pyproject);
  const [project, build] = [table.parse(toml.project), table.parse(toml['build-system'])];
  const tool = z.record(z.string(), table).catch({}).parse(toml.tool);
  const { poetry = {}, uv = {}, hatch = {} } = tool;
  const poetryGroups = Object.entries(table.parse(poetry.group)).map(
    ([name, group]) => [name, table.parse(table.parse(group).dependencies)] as const,
  );
  const extras = z.record(z.string(), lines).catch({});
  const groups = expandGroups(table.parse(toml['dependency-groups']));
  const dynamic = lines.parse(project.dynamic);
  const buildable = setupPy !== undefined || Object.keys(build).length > 0;
  const isLegacy = buildable && !toml.project && !poetry.name;
  const unknown = isLegacy || dynamic.some((field) => field.endsWith('dependencies'));
  const setup = `${setupPy ?? ''}\n${setupCfg ?? ''}`;
  const building = { ...pick(tool, BUILD_TOOLS), hatch: pick(hatch, ['build', 'metadata', 'version']) };
  const sources = [table.parse(uv.sources), table.parse(poetry.dependencies), ...poetryGroups.map(([, each]) => each)];
  const sourceFolders = ['', 'src/', 'lib/'].map((each) => (folder === '.' ? each : `${folder}/${each}`));
  const topLevel = files.matching(PYTHON_FILE).flatMap((path) => {
    const start = sourceFolders.findLast((each) => path.startsWith(each));
    return typeof start === 'string' ? [start + path.slice(start.length).split('/')[0]] : [];
  });
  const versionFiles =
    isLegacy || dynamic.length > 0
      ? files.paths().filter((path) => holds(folder, path) && VERSION_FILE.test(path.slice(sourceFolders[0]?.length)))
      : [];
  return {
    folder,
    name: z
      .string()
      .transform(normalName)
      .safeParse(project.name ?? poetry.name).data,
    dependencies: lines.parse(project.dependencies).sort(),
    extras: { ...extras.parse(poetry.extras), ...extras.parse(project['optional-dependencies']) },
    groups: { ...Object.fromEntries(poetryGroups.map(([name, each]) => [name, Object.keys(each)])), ...groups },
    tool,
    buildable,
    dynamic: unknown,
    buildsFromSources:
      BUILDING_SETUP.test(setupPy ?? '') ||
      poetry.build !== undefined ||
      !PLAIN_BACKEND.test(z.string().catch('setuptools.').parse(build['build-backend'])) ||
      /"(?:hooks|ext-modules|cmdclass|force-include|shared-data|write_to|version_file)":/.test(
        JSON.stringify(building),
      ),
    setup,
    declared: {
      ...pick(project, ['name', 'requires-python', 'optional-dependencies']),
      dependencies: lines.parse(project.dependencies).sort(),
      ...pick({ build, groups, uv }, ['build', 'groups', 'uv']),
      poetry: pick(poetry, ['name', 'dependencies', 'dev-dependencies', 'group', 'extras', 'source', 'package-mode']),
      ...(unknown && { building, setup: idsOf(files, ['setup.py', 'setup.cfg'].map(at)) }),
    },
    layout: [
      pick(project, ['version', 'scripts', 'gui-scripts', 'entry-points']),
      pick(poetry, ['version', 'scripts', 'plugins', 'packages']),
      building,
      [...new Set(topLevel)],
      idsOf(files, [at('setup.py'), at('setup.cfg'), ...versionFiles]),
    ],
    local: sources
      .flatMap((each) => Object.values(each).flat())
      .flatMap((source) => {
        const { path: named, editable, develop } = sourceSchema.safeParse(source).data ?? {};
        const path = named && resolveInTree(folder, named);
        return path ? [{ path, editable: editable ?? develop ?? false }] : [];
      }),
  };
}

/** Each requirements file of the project, by its path from `folder`, with the lines of those that it includes. */
export async function readRequirements(files: TreeFiles, folder: string): Promise<Requirements> {
  async function read(path: string | undefined, seen: Set<string>): Promise<string[]> {
    if (!path || seen.has(path)) return [];
    seen.add(path);
    const text = ((await files.text(path)) ?? '').replace(/\\\r?\n/g, ' ');
    const found: string[] = [];
    for (const line of text.split(/\r?\n/).map((each) => each.replace(/(?:^|\s)#.*/, '').trim())) {
      const included = /^(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)/.exec(line)?.[1];
      const inner = included ? await read(resolveInTree(posix.dirname(path), included), seen) : [];
      // A constraint installs nothing, so it must not pass for a requirement.
      const more = /^--?c/.test(line) ? inner.map((each) => `-c ${each}`) : inner;
      for (const each of line ? [line, ...more] : []) found.push(each);
    }
    return found;
  }
  const own = files
    .matching(TEXT_FILE)
    .filter((path) => holds(folder, path) && OWN_REQUIREMENTS.test(posix.relative(folder, path)));
  const entries = own.map(async (path) => [posix.relative(folder, path), (await read(path, new Set())).sort()]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The folders and archives of the repository that requirements name, as in `-e ./libs/money`. */
export function localRequirements(folder: string, requirements: string[]): PythonPackage['local'] {
  return requirements.flatMap((line) => {
    const [, flag, named] =
      /^(-e|--editable|-f|--find-links)?[\s=]*(?:[\w.-]+\s*@\s*)?(?:file:)?([^\s[;#]+)/.exec(line) ?? [];
    const path = named && (flag || /^\.|\/|\.whl$/.test(named)) && resolveInTree(folder, named);
    return path ? [{ path, editable: flag === '-e' || flag === '--editable' }] : [];
  });
}
