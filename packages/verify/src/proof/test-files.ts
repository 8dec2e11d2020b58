// Which parts of a project are its tests.
const TEST_FOLDER = /(?:^|\/)(?:tests?|__tests__|__snapshots__|__mocks__|specs?|e2e|testdata)\//;
const TEST_NAME = /(?:^|[/._-])(?:tests?|spec)(?:[._-][^/]*)?\.\w+$|(?:Tests?|Spec|IT)\.\w+$|(?:^|\/)conftest\.py$/;
/** `test.yml` is a workflow, `spec.md` is prose, and `requirements-test.txt` is a list of packages. */
const ABOUT_TESTS = /^\.[^/]*\/|\.(?:md|rst|ya?ml|toml|ini|cfg)$|(?:requirements|tsconfig)[^/]*$/;
/** A file that only holds tests, unlike a helper, a fixture or a `conftest.py`, which other tests may depend on. */
const ONLY_TESTS = /(?:^|\/)test_[^/]*\.py$|_test\.(?:py|go)$|\.(?:test|spec)\.\w+$|Tests?\.(?:java|kt)$/;
const SETUP =
  /(?:^|\/)(?:(?:GNU)?[mM]akefile|[jJ]ustfile|package\.json|pom\.xml|conftest\.py)$|\.(?:toml|ini|cfg|gradle|kts|config\.\w+)$/;
/** As rustfmt lays it out: the module ends at the first brace that starts a line. */
const RUST_TEST_MODULE = /^#\[cfg\(test\)\]\s*mod \w+ \{\r?\n[\s\S]*?^\}\r?\n?/gm;

export function isTestFile(path: string): boolean {
  return TEST_FOLDER.test(path) || (TEST_NAME.test(path) && !ABOUT_TESTS.test(path));
}

/** Rust keeps tests beside the code. */
export function mayHoldTests(path: string): boolean {
  return isTestFile(path) || path.endsWith('.rs');
}

/** Whether the file could stop a verifier from reaching its runner at all. */
export function mayStartTests(path: string): boolean {
  return SETUP.test(path);
}

export function holdsOnlyTests(path: string): boolean {
  return ONLY_TESTS.test(path);
}

/** Splits a Rust file into its `#[cfg(test)]` modules and the rest. Joined again, they compile as before. */
export function splitRust(source: string): { code: string; tests: string } {
  return { code: source.replace(RUST_TEST_MODULE, ''), tests: source.match(RUST_TEST_MODULE)?.join('') ?? '' };
}
