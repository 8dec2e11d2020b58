// Decides which earlier failures a passing check clears. The decision is journalled, so these rules may change.
import type { Check, Payload } from '@orca/protocol';

export type Coverage = Pick<Payload<'tool.call.completed'>, 'cleared' | 'unclear'>;

/** Whether the first check's passing means that the second passes too. */
const IMPLIES: [RegExp, string][] = [
  [/\b(cargo \w+) --(?:all|workspace)$/, '$1'],
  [/\bcargo test(?: --all| --workspace)?$/, 'cargo build'],
  [/\bcargo (?:test|build|clippy)(?: --all| --workspace)?$/, 'cargo check'],
  [/\bgo (?:test|vet)$/, 'go build'],
  [/\b(mvnw?)(?: clean)? (?:test|package|verify|install)$/, '$1 test'],
  [/\b(mvnw?)(?: clean)? (?:test|package|verify|install)$/, '$1 clean test'],
];

/** The flags that `orca init` adds to a verifier so that it names its tests. They leave none out. */
const REPORTING = / (?:--|--no-fail-fast|--json|--reporter=\w+|--outputFile\S+)(?= |$)/g;

/** Whether `whole` runs all that `part` does: `pytest tests` covers `pytest tests/a.py::b`. */
function includes(whole: string, part: string): boolean {
  const rest = part.slice(whole.length);
  if (!part.startsWith(whole) || !/^(?:$| |\/|::)/.test(rest)) return false;
  // `pytest a.py` says nothing of the second file in `pytest a.py b.py`.
  const target = /\s([^\s/.]*[/.]\S*)$/.exec(whole)?.[1];
  return (
    !target || (rest.match(/(?<= )[^-\s]\S*/g) ?? []).every((word) => !/[/.]/.test(word) || word.startsWith(target))
  );
}

function coversByName(pass: Check, failure: Check): boolean {
  const wholes = [pass.name, pass.name.replace(REPORTING, ''), pass.runs ?? pass.name].flatMap((name) => [
    name,
    ...IMPLIES.map(([run, also]) => name.replace(run, also)),
  ]);
  return wholes.some((whole) => includes(whole, failure.name) || includes(whole, failure.runs ?? failure.name));
}

function folderOf({ name }: Check): string | undefined {
  return /^cd (.*?) && /.exec(name)?.[1];
}

function coversByResult(pass: Check, failure: Check, passedNames: ReadonlySet<string>): boolean {
  if (!pass.tests || !failure.tests || folderOf(pass) !== folderOf(failure)) return false;
  const { ran, failed } = failure.tests;
  if (failed.length > 0 && failed.every((name) => passedNames.has(name))) return true;
  // `pytest tests` and `uv run --frozen pytest` run a subset of `pytest`. If they ran as many tests as it did, they ran
  // them all.
  const amongThem =
    includes(failure.name, pass.name) ||
    pass.name.endsWith(` ${failure.name}`) ||
    failure.name.endsWith(` ${pass.name}`);
  return amongThem && ran !== undefined && (pass.tests.ran ?? 0) >= ran;
}

/** Tests, or the same program, passed in the same folder. */
function mayCover(pass: Check, failure: Check): boolean {
  const program = ({ name }: Check): string | undefined => name.replace(/^cd .*? && /, '').split(' ', 1)[0];
  return (
    folderOf(pass) === folderOf(failure) && (Boolean(pass.tests && failure.tests) || program(pass) === program(failure))
  );
}

/** `checks` are those of one call, in order, and `passedNames` the tests that its output shows passing. */
export function coverage(failing: Check[], checks: Check[], passedNames: ReadonlySet<string> = new Set()): Coverage {
  const open = new Map(failing.map((check) => [check.name, check]));
  const cleared = new Set<string>();
  const unclear = new Set<string>();
  for (const check of checks) {
    if (!check.passed) {
      open.set(check.name, check);
      cleared.delete(check.name);
      unclear.delete(check.name);
      continue;
    }
    for (const failure of open.values()) {
      if (coversByName(check, failure) || coversByResult(check, failure, passedNames)) {
        open.delete(failure.name);
        cleared.add(failure.name);
        unclear.delete(failure.name);
      } else if (mayCover(check, failure)) unclear.add(failure.name);
    }
  }
  return { ...(cleared.size > 0 && { cleared: [...cleared] }), ...(unclear.size > 0 && { unclear: [...unclear] }) };
}
