// The files that decide which tests run and what counts as a pass.
import { posix } from 'node:path';

interface Setup {
  file: RegExp;
  /** The settings that matter. The rest of a manifest changes too often to be worth a caution. */
  setting: RegExp;
  /** It can leave a test out, which the list of tests shows, but it is not how a failure becomes an exit code. */
  onlyChooses?: boolean;
}

const SETUPS: Setup[] = [
  {
    file: /^package\.json$/,
    setting: /"(?:(?:pre|post)?test|test(?:Match|Regex|PathIgnorePatterns))"\s*:\s*(?:"(?:[^"\\]|\\.)*"|\[[^\]]*)?/g,
  },
  {
    file: /^(?:pyproject\.toml|setup\.cfg|tox\.ini)$/,
    setting:
      /^[ \t]*(?:addopts|testpaths|norecursedirs|python_(?:files|classes|functions))\b.*|--(?:ignore|deselect)\b.*/gm,
    onlyChooses: true,
  },
  {
    file: /^conftest\.py$/,
    setting: /\bpytest_(?:collection_modifyitems|ignore_collect|sessionfinish|runtest_makereport)\b/g,
  },
  {
    file: /^(?:\.?pytest\.(?:ini|toml)|(?:jest|vitest)\.config\.\w+)$/,
    setting: /.+/g,
    onlyChooses: true,
  },
  { file: /^(?:\.mocharc\.\w+|\.rspec|phpunit\.xml(?:\.dist)?|playwright\.config\.\w+)$/, setting: /.+/g },
  { file: /^Cargo\.toml$/, setting: /^[ \t]*(?:(?:doc)?test|autotests|harness)\s*=\s*false/gm, onlyChooses: true },
  { file: /^pom\.xml$/, setting: /<(?:skipTests|maven\.test\.skip|testFailureIgnore)>[^<]*/g },
  {
    file: /^build\.gradle(?:\.kts)?$/,
    setting: /\b(?:ignoreFailures|excludeTestsMatching|excludeTags|test\.enabled)\b.*/g,
  },
];

function setupOf(path: string): Setup | undefined {
  return SETUPS.find(({ file }) => file.test(posix.basename(path)));
}

export function mayConfigureTests(path: string): boolean {
  return setupOf(path) !== undefined;
}

export function onlyChoosesTests(path: string): boolean {
  return setupOf(path)?.onlyChooses === true;
}

/** Spaces and commas outside quotes, and the order of settings, are a formatter's business. */
export function changesTestSetup(path: string, added: string[], removed: string[]): boolean {
  const setup = setupOf(path);
  if (!setup) return false;
  const settings = (lines: string[]): string =>
    (lines.join('\n').match(setup.setting) ?? [])
      .map((text) => text.replace(/("(?:[^"\\]|\\.)*")|[\s,]+/g, '$1'))
      .toSorted()
      .join('');
  return settings(added) !== settings(removed);
}

/** The project's script that a verifier starts, as in `./check` or `bash ci/test.sh`. */
export function scriptOf(verifier: string): string | undefined {
  const [program = '', ...rest] = verifier.split(/[\s;&|'"]+/).filter((word) => word && !/^(?:\w+=|-)/.test(word));
  const script = /^(?:ba|z|da)?sh$/.test(program) ? rest[0] : program.includes('/') ? program : undefined;
  return script && posix.normalize(script);
}
