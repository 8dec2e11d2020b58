// What a project's files say about how it is tested, and which package managers it uses.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, OrcaError } from '@orca/base';
import { entriesIn } from '@orca/base/files';
import { type Inquiry, inquiries } from '@orca/verify/installs';
import * as z from 'zod';
import { readUserFile } from '../config/file.ts';

const MAX_MANIFEST_BYTES = 4 << 20;
/** How many folders are opened in a search for tests. */
const MAX_FOLDERS = 2000;

interface Toolchain {
  name: string;
  /** Undefined: the project uses it, but has no tests that it runs. */
  verifier?: string;
  inquiry?: Inquiry;
}

const manifestSchema = z.object({
  packageManager: z.string().catch(''),
  scripts: z.object({ test: z.string() }).optional().catch(undefined),
  workspaces: z.unknown().optional(),
});

class Project {
  constructor(private readonly root: string) {}

  /** The first of these files that is there. */
  has(...names: string[]): string | undefined {
    return names.find((name) => existsSync(join(this.root, name)));
  }

  text(...names: string[]): string {
    return names.map((name) => readUserFile(join(this.root, name), MAX_MANIFEST_BYTES) ?? '').join('\n');
  }

  manifest(name: string): z.output<typeof manifestSchema> {
    const text = this.text(name);
    try {
      return manifestSchema.parse(JSON.parse(text));
    } catch (error) {
      const cause = error instanceof SyntaxError ? messageOf(error) : 'it is not an object';
      throw new OrcaError(`Cannot read ${join(this.root, name)}: ${cause}.`);
    }
  }

  /** Files whose names match, nearest first. Dependencies and hidden folders are left out. */
  *find(pattern: RegExp): Generator<string> {
    const folders = ['.'];
    for (const [index, folder] of folders.entries()) {
      if (index >= MAX_FOLDERS) return;
      for (const entry of entriesIn(join(this.root, folder))) {
        const path = join(folder, entry.name);
        if (entry.isFile() && pattern.test(entry.name)) yield path;
        if (entry.isDirectory() && !/^(\.|(node_modules|venv|vendor|target)$)/.test(entry.name)) folders.push(path);
      }
    }
  }
}

/** Outside a verifier's run the variable is unset, so the same command still works by hand. */
const REPORTS = '${ORCA_REPORTS:-/tmp}';

/** vitest and Jest name their tests only with flags. Those that follow a script reach only its last command. */
function reportingFlags(script: string): string | undefined {
  const last = script.split('&&').at(-1) ?? '';
  const runner = /^\s*(?:(?:cross-env|npx|\w+=\S*) +)*(vitest|jest)(?: [^;|<>&#]*)?$/.exec(last)?.[1];
  if (!runner || /--(?:outputFile|json)\b| -- /.test(last)) return undefined;
  if (runner === 'jest') return `--json --outputFile="${REPORTS}/jest.json"`;
  const shown = last.includes('--reporter') ? '' : '--reporter=default ';
  return `${shown}--reporter=junit --outputFile.junit="${REPORTS}/vitest.xml"`;
}

function node(project: Project): Toolchain | undefined {
  if (!project.has('package.json')) return undefined;
  const { packageManager, scripts, workspaces } = project.manifest('package.json');
  const byLock = project.has('pnpm-lock.yaml', 'pnpm-workspace.yaml')
    ? 'pnpm'
    : project.has('yarn.lock')
      ? 'yarn'
      : 'npm';
  const name = (['npm', 'pnpm', 'yarn'] as const).find((each) => packageManager.startsWith(`${each}@`)) ?? byLock;
  // `npm init` writes a script that only fails.
  const tests = (path: string): boolean =>
    /^(?!.*no test specified)\s*\S/.test(project.manifest(path).scripts?.test ?? '');
  const inquiry = name === 'yarn' ? inquiries.yarn : inquiries.npm(name);
  const flags = reportingFlags(scripts?.test ?? '');
  const rest = flags ? `${name === 'npm' ? ' --' : ''} ${flags}` : '';
  if (tests('package.json')) return { name, inquiry, verifier: `${name} test${rest}` };

  const everywhere = {
    npm: 'npm test --workspaces --if-present',
    pnpm: 'pnpm -r test',
    yarn: project.has('.yarnrc.yml') ? 'yarn workspaces foreach -A run test' : 'yarn workspaces run test',
  };
  // With no test script anywhere, these commands would pass whatever the code did.
  const isWorkspace = Boolean(workspaces ?? project.has('pnpm-workspace.yaml'));
  const tested =
    isWorkspace &&
    [...project.find(/^package\.json$/)].some((path) => /"test"\s*:\s*"(?!.*no test spec)/.test(project.text(path)));
  return { name, inquiry, verifier: tested ? everywhere[name] : undefined };
}

function python(project: Project): Toolchain | undefined {
  if (!project.has('pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'pytest.ini', 'tox.ini')) return;
  const tested = !project.find(/^test_.*\.py$|_test\.py$/).next().done;
  const using = (name: string, run: string, inquiry: Inquiry): Toolchain => ({
    name,
    inquiry,
    verifier: tested ? `${run} pytest` : undefined,
  });
  const environment = project.has('.venv/pyvenv.cfg', 'venv/pyvenv.cfg');
  const interpreter = environment?.replace('pyvenv.cfg', 'bin/python') ?? 'python3';
  if (project.has('uv.lock')) return using('uv', 'uv run', inquiries.uv);
  // An environment that uv made has no pip.
  if (environment && /^uv = /m.test(project.text(environment))) return using('uv', `${interpreter} -m`, inquiries.uv);
  const run = !environment && project.has('poetry.lock') ? 'poetry run' : `${interpreter} -m`;
  return using('pip', run, inquiries.pip(interpreter));
}

function go(project: Project): Toolchain | undefined {
  return project.has('go.mod') ? { name: 'go', verifier: 'go test ./...', inquiry: inquiries.go } : undefined;
}

function cargo(project: Project): Toolchain | undefined {
  if (!project.has('Cargo.toml')) return undefined;
  const scope = /^\s*\[workspace\]/m.test(project.text('Cargo.toml')) ? ' --workspace' : '';
  // Without the flag, Cargo leaves out every target after the first that fails.
  return { name: 'cargo', verifier: `cargo test${scope} --no-fail-fast`, inquiry: inquiries.cargo };
}

function java(project: Project): Toolchain | undefined {
  if (project.has('pom.xml')) {
    const program = project.has('mvnw') ? './mvnw' : 'mvn';
    return { name: 'Maven', verifier: `${program} -B test`, inquiry: inquiries.maven(program) };
  }
  if (!project.has('build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts')) return undefined;
  const program = project.has('gradlew') ? './gradlew' : 'gradle';
  return { name: 'Gradle', verifier: `${program} test`, inquiry: inquiries.gradle(program) };
}

function make(project: Project): Toolchain[] {
  const text = project.text('GNUmakefile', 'makefile', 'Makefile');
  const target = ['test', 'check'].find((name) =>
    new RegExp(`^([\\w-]+ +)*${name}( +[\\w-]+)* *:(?!=)`, 'm').test(text),
  );
  return target ? [{ name: 'make', verifier: `make ${target}` }] : [];
}

/** A Makefile counts only where nothing else has tests, since it mostly calls the others. */
export function findToolchains(root: string): Toolchain[] {
  const project = new Project(root);
  const found = [node, python, go, cargo, java].flatMap((find) => find(project) ?? []);
  return found.some(({ verifier }) => verifier) ? found : [...found, ...make(project)];
}
