// Variables that make test runners name their tests, with the user's command unchanged.
//
// node:test needs none, and must get none: with reporters in NODE_OPTIONS, Node refuses to start a command that has a
// `--test-reporter` of its own. Its ordinary output is read instead.
import { join } from 'node:path';
import { type Environment, shellQuote } from '@orca/base';
import { readPlainFile } from '@orca/base/files';

/** Names the folder for reports, to a command that needs a flag to write one. */
const REPORTS_VARIABLE = 'ORCA_REPORTS';

const PYTEST_CONFIGS = ['pytest.ini', '.pytest.ini', 'pytest.toml', 'pyproject.toml', 'tox.ini', 'setup.cfg'];

/** What `go env -w GOFLAGS=...` stored, which the variable would otherwise hide. */
function storedGoFlags({ GOENV, HOME = '', XDG_CONFIG_HOME }: Environment): string {
  const config =
    process.platform === 'darwin'
      ? join(HOME, 'Library/Application Support')
      : XDG_CONFIG_HOME || join(HOME, '.config');
  if (GOENV === 'off') return '';
  return /^GOFLAGS=(.*)/m.exec(readPlainFile(GOENV || join(config, 'go/env')))?.[1] ?? '';
}

/** The user's own options come last, so they win. `reportsFolder` is the path that the command sees. */
export function reportingVariables(
  env: Environment,
  { command, root, reportsFolder }: { command: string; root: string; reportsFolder: string },
): Record<string, string> {
  // The variable would override the report that a config file asks for, and pytest refuses it with its plugin off.
  const own = [command, env.PYTEST_ADDOPTS ?? '', ...PYTEST_CONFIGS.map((name) => readPlainFile(join(root, name)))];
  const isChosen = own.some((text) => /--junit-?xml|no:junitxml/.test(text));
  // pytest splits its variable as a shell would.
  const report = isChosen ? '' : `--junitxml=${shellQuote(join(reportsFolder, 'pytest.xml'))}`;
  return {
    [REPORTS_VARIABLE]: reportsFolder,
    // `-r` lists the tests in the output too, for a command that runs pytest twice.
    PYTEST_ADDOPTS: `-rpfE ${report} ${env.PYTEST_ADDOPTS ?? ''}`.trim(),
    // Only `go test` knows `-test.v`. `-v` would change what `go build` prints, and `-json` lets a failing `go vet` pass.
    GOFLAGS: `-test.v ${env.GOFLAGS || storedGoFlags(env)}`.trim(),
  };
}

/** Takes out the lines that those variables added, so that a long output cut short still shows what failed. */
export function withoutPassingTests(output: string): string {
  const added = /^(?:=== (?:RUN|PAUSE|CONT|NAME) +\S*| *--- (?:PASS|SKIP): \S+ \([\d.]+s\)|PASS|PASSED \S+::.*)\r?\n/gm;
  return output.replace(added, '');
}
