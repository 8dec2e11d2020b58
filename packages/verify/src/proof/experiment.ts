// Two more runs of a suite say what a piece of work did to it: its tests on the old code, and the old tests on its code.
import { compareTests, type TestReport, type TestResult } from '../results/index.ts';
import { holdsOnlyTests } from './test-files.ts';
import { isSameFile, TestSources } from './test-sources.ts';
import { type Git, splitWork, type TestChange, treeWith, type WorkSplit } from './work-split.ts';

export interface SuiteRun {
  /** Whether the command exited with 0. */
  passed: boolean;
  tests?: TestReport;
  output?: string;
}

export interface Work {
  git: Git;
  /** The ids of the tree that the work started from, and of the one that it made. */
  start: string;
  tree: string;
  /** The verifier's run of `tree`, which was accepted. */
  accepted: SuiteRun;
  /** Runs the verifier on another tree. Undefined if that gave no answer. `again` takes no failure from memory. */
  run: (tree: string, options?: { again: boolean }) => Promise<SuiteRun | undefined>;
}

export type Proof = 'proven' | 'exercised' | 'unproven' | 'untested';

export interface ChangedTest {
  /** A test, or a file or package of them. */
  name: string;
  /** `changed`: it fails on the new code. `lost`: it no longer runs. `interface`: it no longer loads or compiles. */
  how: 'changed' | 'lost' | 'interface';
  /** The edited file that held it. */
  path?: string;
  diff?: string;
}

export interface Findings {
  /** Undefined where the runs could not tell. */
  proof?: Proof;
  provingTests: string[];
  fixedTests: string[];
  changedTests: ChangedTest[];
  /** Whether the runs show if the old tests still hold. */
  checkedOldTests: boolean;
  /** The edited files whose tests were followed by name, so that any loss is in `changedTests`. Undefined if none can be. */
  followedFiles?: string[];
}

/** How many changed tests come with a diff. */
const MAX_DIFFS = 10;
const NO_TESTS: TestReport = { tests: [], unloaded: [], complete: true };

/** Go lists a test as well as its subtests, which say more. */
function innermost(ids: string[]): string[] {
  const parents = new Set(ids.flatMap((id) => [...id.matchAll(/\//g)].map(({ index }) => id.slice(0, index))));
  return ids.filter((id) => !parents.has(id));
}

/** What fails in `run` and not in `other`, with the files that did not load apart from the tests. */
function newFailures(other: SuiteRun | undefined, run: SuiteRun): { failed: string[]; unloaded: string[] } {
  const { broken } = compareTests(other?.tests ?? NO_TESTS, run.tests ?? NO_TESTS);
  const unloaded = new Set(run.tests?.unloaded);
  return {
    failed: innermost(broken.filter((id) => !unloaded.has(id))),
    unloaded: broken.filter((id) => unloaded.has(id)),
  };
}

/** Those of `failed` that do not pass in a second run, so that a flaky test neither proves work nor holds it. */
async function failingAgain({ run }: Work, tree: string, failed: string[]): Promise<string[]> {
  const second = failed.length > 0 ? await run(tree, { again: true }) : undefined;
  const passed = new Set(second?.tests?.tests.filter(({ status }) => status === 'passed').map(({ id }) => id));
  return second?.passed ? [] : failed.filter((id) => !passed.has(id));
}

/** The work's tests on the old code. `base` is the old tests on the old code. */
async function prove(
  work: Work,
  sources: TestSources,
  split: WorkSplit,
  base: Promise<SuiteRun | undefined>,
): Promise<Pick<Findings, 'proof' | 'provingTests'>> {
  const { git, start, accepted, run } = work;
  const only = (proof?: Proof): Pick<Findings, 'proof' | 'provingTests'> => ({ proof, provingTests: [] });
  // Tests that could not be moved to the old code may prove what these do not.
  const weak = (proof: Proof): ReturnType<typeof only> => only(split.mayHideTests ? undefined : proof);
  if (split.tests.length === 0) return weak('untested');
  if (!split.changesCode || split.tests.every(({ isDeleted }) => isDeleted)) return weak('unproven');
  const tree = await treeWith(git, start, split.tests, 'newTests');
  const trial = await run(tree);
  if (!trial) return only();
  if (trial.passed) return weak('unproven');

  const before = await base;
  const notPassing = new Set(accepted.tests?.tests.filter(({ status }) => status !== 'passed').map(({ id }) => id));
  const { failed, unloaded } = newFailures(before, trial);
  const candidates = new Set(failed.filter((id) => !notPassing.has(id)));
  const oldIds = before?.tests?.complete ? new Set(before.tests.tests.map(({ id }) => id)) : undefined;
  const isOwn = (test: TestResult): boolean =>
    oldIds?.has(test.id) === false ||
    sources.placesOf(test).length > 0 ||
    split.tests.some(({ path }) => isSameFile(path, test.file ?? ''));
  const own = trial.tests?.tests.filter((test) => candidates.has(test.id) && isOwn(test)).map(({ id }) => id) ?? [];
  // A test that the work did not write may fail for a fixture that it changed, or by chance.
  const provingTests = own.length > 0 ? own : await failingAgain(work, tree, [...candidates]);
  if (provingTests.length > 0) return { proof: 'proven', provingTests };
  if (unloaded.length > 0) return only('exercised');
  // Every test ran, so something else failed, such as a linter or a test that always does.
  if (trial.tests?.complete && trial.tests.tests.length > 0) return weak('unproven');
  return only(before?.passed === false ? undefined : 'exercised');
}

interface OldTests {
  /** The work's code with the old tests. */
  tree: string;
  changed: Pick<TestResult, 'id' | 'file'>[];
  unloaded: string[];
}

/** Go and Cargo name the package that did not compile, and its files only in their errors, with a line and a column. */
function filesInErrors({ output = '' }: SuiteRun): string[] {
  return Array.from(output.matchAll(/^(?:\.\/| *--> )?(\S+\.(?:go|rs)):\d+:\d/gm), ([, file = '']) => file);
}

/** The old version of `changes` on the work's code. Undefined if the run could not tell. */
async function tryOldTests(
  work: Work,
  sources: TestSources,
  changes: TestChange[],
  known?: SuiteRun,
): Promise<OldTests | undefined> {
  const { git, accepted, run } = work;
  const tree = await treeWith(git, work.tree, changes, 'oldTests');
  const trial = known ?? (await run(tree));
  if (!trial) return undefined;
  if (trial.passed) return { tree, changed: [], unloaded: [] };

  const { failed, unloaded: names } = newFailures(accepted, trial);
  const inErrors = names.length > 0 ? filesInErrors(trial) : [];
  const isAmong = (files: string[]) => (change: TestChange) => files.some((file) => isSameFile(change.path, file));
  const uncompiled = changes.filter(isAmong(inErrors));
  const unloaded = uncompiled.length > 0 ? uncompiled.map(({ path }) => path) : names;
  const loadable = changes.filter((change) => !isAmong([...names, ...inErrors])(change));
  // One such file stops all of pytest, or its whole package, which would hide what was done to the others.
  const hidesOthers = !trial.tests?.complete || uncompiled.length > 0;
  if (hidesOthers && loadable.length < changes.length && loadable.some(({ isNew }) => !isNew)) {
    const rest = await tryOldTests(work, sources, loadable);
    return rest && { tree, changed: rest.changed, unloaded: [...unloaded, ...rest.unloaded] };
  }
  const ids = new Set(await failingAgain(work, tree, failed));
  const changed = trial.tests?.tests.filter(({ id }) => ids.has(id)) ?? [];
  if (failed.length > 0 || unloaded.length > 0) return { tree, changed, unloaded };
  // Under a ratchet the command always fails, so only a whole list of its tests says anything.
  if (!accepted.passed) return trial.tests?.complete ? { tree, changed, unloaded } : undefined;

  // No test is named as failing. For a file whose tests would be, another step refused it, such as a type check.
  const edited = changes.filter(({ isNew }) => !isNew);
  const suspects = (edited.length > 0 ? edited : changes).map(({ path }) => path);
  const files = await failingAgain(work, tree, suspects);
  const named = new Set(sources.filesOf(accepted.tests?.tests ?? []));
  return {
    tree,
    changed: files.filter((file) => !named.has(file)).map((file) => ({ id: file, file })),
    unloaded: files.filter((file) => named.has(file)),
  };
}

/** Runs nothing but the start for work that touched no test, and leaves out any run whose answer is known. */
export async function testWork(work: Work): Promise<Findings> {
  const { git, start, tree, accepted, run } = work;
  const split = await splitWork(git, start, tree);
  const sources = await TestSources.read(git, split.tests);
  const editsTests = split.tests.some(({ isNew, path }) => !isNew || !holdsOnlyTests(path));
  const needsBase = start !== tree && (accepted.tests || split.changesSetup || (editsTests && !split.changesCode));
  const base = needsBase ? run(start) : Promise.resolve(undefined);
  const [before, proved, old] = await Promise.all([
    base,
    prove(work, sources, split, base),
    editsTests && (async () => tryOldTests(work, sources, split.tests, split.changesCode ? undefined : await base))(),
  ]);

  // A verifier that listed its tests at the start, and now names none, may no longer run any.
  const after = accepted.tests ?? (before?.tests?.complete ? NO_TESTS : undefined);
  const comparison = before?.tests && after && compareTests(before.tests, after);
  const changed = old ? old.changed : [];
  const changedIds = new Set(changed.map(({ id }) => id));
  const lostIds = new Set(innermost(comparison?.lost ?? []));
  const lost = before?.tests?.tests.filter(({ id }) => lostIds.has(id) && !changedIds.has(id)) ?? [];
  const changedTests: ChangedTest[] = [];
  for (const [how, tests] of [['changed', changed] as const, ['lost', lost] as const]) {
    for (const test of tests) {
      const places = sources.placesOf(test);
      const place = places.length === 1 ? places[0] : undefined;
      // One look at a file says enough of the tests that were skipped or deleted in it.
      const isNews =
        how === 'changed' ||
        (places.length > 0 && !changedTests.some((each) => each.diff && each.path === place?.path));
      const showsDiff = old && changedTests.length < MAX_DIFFS && isNews;
      const diff = showsDiff ? await sources.diff(old.tree, tree, place) : undefined;
      const isShown = diff !== undefined && changedTests.some((each) => each.diff === diff);
      changedTests.push({ name: test.id, how, path: place?.path, diff: isShown ? undefined : diff });
    }
  }
  // No run can tell what else was changed in a file that does not load, so the reader is shown.
  for (const name of old ? old.unloaded : []) {
    const path = split.tests.find((change) => isSameFile(change.path, name))?.path;
    const showsDiff = old && path && changedTests.length < MAX_DIFFS;
    const diff = showsDiff ? await sources.diff(old.tree, tree, { path, line: 1 }) : undefined;
    changedTests.push({ name, how: 'interface', diff });
  }

  const followed = accepted.tests?.complete && before?.tests?.complete ? before.tests.tests : undefined;
  const fixedTests = innermost(comparison?.fixed ?? []);
  // A test that failed, and now passes though only code changed, proves the work as well as a new one would.
  const isMended = proved.proof === 'untested' && fixedTests.length > 0 && !split.changesSetup;
  return {
    ...proved,
    ...(isMended && { proof: 'proven' }),
    fixedTests,
    changedTests,
    checkedOldTests: old !== undefined,
    followedFiles: followed && sources.filesOf(followed),
  };
}
