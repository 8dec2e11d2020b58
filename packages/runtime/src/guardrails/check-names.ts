// Commands that are checks even when they print no summary, as builds and lints do, and one spelling for each.
// A test runner needs no entry here: see test-summary.ts.
// Commands are the model's text, so no pattern here may have two ways to match the same words.
import { basename } from 'node:path';

export type CheckKind = 'test' | 'build' | 'lint';

const MAX_CHARS = 1000;
const TASK = '(?:test|tests|check|lint|build|compile|verify|type-?check|ci)(?:[:_-]\\S+)?';
const OPTIONS = '(?: -\\S+(?: [^-\\s]\\S*)?)*';
const CHECK = new RegExp(
  `^(?:${[
    `(?:npm|pnpm|yarn|bun|turbo|nx|deno)${OPTIONS}(?: run| task| workspace \\S+)? ${TASK}`,
    `(?:just|rake|task|composer|mix|swift|dotnet|dart|flutter|zig|bazel|sbt|stack|cabal|meson)${OPTIONS} ${TASK}`,
    'cargo(?: \\+\\S+)? (?:test|nextest|build|check|clippy)',
    'go (?:test|build|vet)',
    '(?:mvnw?|gradlew?)(?: \\S+)*? (?:test|check|build|compile|package|verify)',
    `make${OPTIONS} (?:all|${TASK})`,
    'cmake --build',
    '(?:node|tsx)(?: --\\S+)*? --test',
    '(?:playwright|(?:python )?manage\\.py) test',
    '(?:biome|ruff) (?:check|lint|ci)',
    '(?:prettier|black|cargo fmt)(?: \\S+)*? --check',
    'vitest|jest|mocha|ava|tsc|eslint|oxlint|pytest|unittest|tox|nox|mypy|pyright|flake8|pylint|rspec|rubocop',
    'phpunit|phpstan|ctest|ninja|golangci-lint|shellcheck|prove|bats',
  ].join('|')})(?= |$)`,
);
const SCRIPT = /^(?:node|tsx|python|bash|ruby|perl|php) (\S+\.(?:[cm]?[jt]s|py|sh|rb|pl|php))(?= |$)/;
const SCRIPT_NAME = /(?:^|[._-])(tests?|spec|check|lint|build)[._-]/;
const ONLY_ASKS = / (?:-h|--help|--version|--init|--collect-only|--co|--listTests|--dry-run)(?= |$)|^vitest list\b/;

/** Ways to start a program that do not change which program it is. */
const LAUNCHER =
  /^(?:(?:env|time|nice|nohup|\w+=\S*|timeout(?: -\S+)* \d\S*|npx(?: -\S+)*|bunx|(?:npm|pnpm|yarn|bundle) exec|(?:uv|poetry|pipenv) run|(?:pnpm|yarn)(?= (?:vitest|jest|tsc|eslint)\b)) (?!-))+/;
const PYTHON = /^python[\d.]*(?: -[BEIOsSu]+| -[WX] ?\S+)*(?= |$)/;
/** Flags that change how a run is shown or paced, and not what it checks. */
const PRESENTATION =
  / (?:--?|\.\/\.\.\.|-[vqxs]+|-r[aAfE]+|-j(?: \d+|\S*)|-count=1|-p no:cacheprovider|--(?:verbose|quiet|silent|offline|locked|run|noEmit|no-(?:colou?r|header|fail-fast)|nocapture|runInBand|disable-warnings|watch(?:All)?=false|colou?r=\S*|(?:tb|reporter|test-reporter|maxfail|durations)[= ]\S*))(?= |$)/g;
/** A choice of tests by name, and the paths after it. Paths go first, so that a run of their folder covers this one. */
const SELECTOR = /^(pytest|go test|vitest|jest)( (?:-k|-run|-t) \S+)( .+)/;
const FOLDER_OPTION = /^(npm|pnpm|yarn|make)((?: \S+)*?) (?:--prefix|--dir|--cwd|-C)[ =](\S+)/;

/** One spelling for `npx vitest run`, `vitest --run` and `./node_modules/.bin/vitest`, and the folder it names. */
export function spell(words: string[]): { line: string; folder: string } {
  const [path = '', ...args] = words
    .map((word, at) => (at ? word : word.replaceAll(' ', '_')))
    .join(' ')
    .slice(0, MAX_CHARS)
    .replace(LAUNCHER, '')
    .split(' ');
  const program = path.endsWith('.sh') ? `bash ${path}` : basename(path).replace(/^sh$/, 'bash');
  const plain = [program, ...args]
    .join(' ')
    .replace(PYTHON, 'python')
    .replace(/^python -m /, '')
    .replace(/^(tsc|vitest|jest|eslint) -v$/, '$1 --version')
    .replace(PRESENTATION, '')
    .replace(/ \.\/(?=\w)/g, ' ')
    .replace(/(?<=\w)\/(?:\.\.\.)?(?= |$)/g, '');
  const line = plain
    .replace(FOLDER_OPTION, '$1$2')
    .replace(/^npm run-script /, 'npm run ')
    .replace(/^npm (?:t|run test)(?= |$)/, 'npm test')
    .replace(/^npm ci(?= |$)/, 'npm install')
    .replace(/^(pnpm|yarn|turbo|vitest) run(?= |$)/, '$1')
    .replace(/^(pytest|eslint|oxlint|mypy|ruff check|biome check) \.$/, '$1')
    .replace(/^unittest discover(?= |$)/, 'unittest')
    .replace(SELECTOR, '$1$3$2')
    .replace(/^make clean /, 'make ')
    .replace(/^make$/, 'make all');
  return { line, folder: FOLDER_OPTION.exec(plain)?.[3] ?? '.' };
}

export function checkKind(line: string): CheckKind | undefined {
  const head = CHECK.exec(line)?.[0] ?? scriptKind(scriptIn(line) ?? '');
  if (!head || ONLY_ASKS.test(line)) return undefined;
  if (/build|compile|package|ninja| all$/.test(head)) return 'build';
  return /test|spec|jest|mocha|^ava|^[tn]ox|phpunit|prove|bats/.test(head) ? 'test' : 'lint';
}

/** The file that a command hands straight to an interpreter. */
export function scriptIn(line: string): string | undefined {
  return SCRIPT.exec(line)?.[1];
}

function scriptKind(path: string): string | undefined {
  return /(?:^|\/)tests?\//.test(path) && !path.startsWith('/') ? 'test' : SCRIPT_NAME.exec(basename(path))?.[1];
}
