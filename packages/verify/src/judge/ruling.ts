// From runs to a decision: which failures count, and when another run would tell something new.
import { compareTests, type TestComparison } from '../results/index.ts';
import { RoomError } from '../room/room-error.ts';
import { failuresOf, ranNoTest, type Verdict } from './verdict.ts';

/** What the verifier's commands, each judged by itself, say of a piece of work. */
export interface Ruling {
  /** It may land. Under a ratchet that can be so while `knownFailures` still fail. */
  accepted: boolean;
  clean: boolean;
  /** The last run of each command. None follows one that refuses the work. */
  verdicts: Verdict[];
  /** Tests that fail, and did not at the start. */
  broken: string[];
  /** Tests that failed at the start, and still do. */
  knownFailures: string[];
  fixed: string[];
  /** Tests that ran at the start, and no longer do. */
  lost: string[];
  /** Tests that both failed and passed on this tree, or the command itself if it names none. */
  flaky: string[];
  /** It was refused without `retry`, which would have run it again. */
  unconfirmed: boolean;
  /** A runner said that it ran no test, and none ran any. */
  noTests: boolean;
  /** The refusing command failed at the start too. */
  failedAtStart: boolean;
  /** The work was refused only for `knownFailures`, so a ratchet would accept it. */
  onlyKnown: boolean;
  /** The refusing command passes in the folder where the work was done. */
  passesInOwnFolder: boolean;
  /** For the user: why verdicts on this project are not clean. */
  notes: string[];
}

/** The runs that one command's ruling may ask for. */
export interface Runs {
  /** It may be remembered. */
  first: Verdict;
  again(options?: { cold: boolean }): Promise<Verdict>;
  /** The verdict on what the work started from. Undefined if that cannot be had, or is not worth a run. */
  baseline(verdict: Verdict): Promise<Verdict | undefined>;
  /** A run in the folder where the work was done, which is warm and so the cheapest second opinion. */
  inOwnFolder?(): Promise<Verdict | undefined>;
}

export interface RulingTerms {
  ratchet?: boolean;
  /** False takes a fresh failure at its word, as for a group that will be halved anyway. */
  retry?: boolean;
}

/** While different tests fail in each run, all of them may be flaky. */
const MAX_RUNS = 4;

function compare(baseline: Verdict | undefined, verdict: Verdict): TestComparison {
  if (baseline?.tests && verdict.tests) return compareTests(baseline.tests, verdict.tests);
  return { broken: failuresOf(verdict), stillFailing: [], fixed: [], lost: [] };
}

/** Whether the known failures account for all that is wrong. The exit code may otherwise have another cause. */
function hasOnlyKnownFailures(baseline: Verdict | undefined, verdict: Verdict): boolean {
  const { broken, stillFailing } = compare(baseline, verdict);
  return !verdict.passed && verdict.tests?.complete === true && broken.length === 0 && stillFailing.length > 0;
}

/** Whether runs that all failed leave room for flakiness. */
function mayBeFlaky(baseline: Verdict | undefined, runs: Verdict[]): boolean {
  if (runs.some(({ before, timedOut }) => before || timedOut) || runs.length >= MAX_RUNS) return false;
  const [first = [], ...others] = runs.map((run) => compare(baseline, run).broken);
  const [run] = runs as [Verdict];
  if (first.some((name) => run.tests?.unloaded.includes(name))) return false;
  if (others.length === 0) return !hasOnlyKnownFailures(baseline, run);
  return (
    [first, ...others].every((names) => names.length > 0) &&
    !first.some((name) => others.every((names) => names.includes(name)))
  );
}

export function flakyIn(runs: Verdict[]): string[] {
  const alike = runs.filter(({ warm }) => warm === runs.at(-1)?.warm);
  const passes = alike.flatMap(({ tests }) => tests?.tests.filter(({ status }) => status === 'passed') ?? []);
  const passed = new Set(passes.map(({ id }) => id));
  const named = [...new Set(alike.flatMap(failuresOf))].filter((name) => passed.has(name));
  const [first, last] = [alike[0] as Verdict, alike.at(-1) as Verdict];
  return named.length === 0 && !first.passed && last.passed ? [last.command] : named;
}

export async function ruleOn({ first, ...more }: Runs, { ratchet, retry = true }: RulingTerms): Promise<Ruling> {
  const runs = [first];
  const latest = (): Verdict => runs.at(-1) as Verdict;
  const baseline = await more.baseline(first);
  const accepts = (verdict: Verdict): boolean =>
    verdict.passed || (ratchet === true && hasOnlyKnownFailures(baseline, verdict));

  // A remembered failure may have been the machine's, so work is never refused on that alone.
  if (!accepts(first) && first.remembered) runs.push(await more.again());
  const own = retry && !accepts(latest()) && mayBeFlaky(baseline, runs) ? await more.inOwnFolder?.() : undefined;
  const passesInOwnFolder = own !== undefined && accepts(own);
  const witnesses = (): Verdict[] => (own && !passesInOwnFolder ? [...runs, own] : runs);
  while (retry && !accepts(latest()) && mayBeFlaky(baseline, witnesses())) runs.push(await more.again());
  if (passesInOwnFolder && !accepts(latest()) && latest().warm) runs.push(await more.again({ cold: true }));

  const verdict = latest();
  const { before, output } = verdict;
  if (before && (before.outside || baseline?.before)) {
    const why = before.outside ? 'for a reason outside the project' : 'on the starting commit too';
    throw new RoomError(
      `Nothing can be verified, because \`${before.command}\` fails ${why}:\n${output.slice(-2000).trim()}`,
    );
  }
  const accepted = accepts(verdict);
  const { broken, stillFailing, fixed, lost } = compare(baseline, verdict);
  return {
    accepted,
    clean: verdict.clean,
    verdicts: [verdict],
    broken,
    knownFailures: stillFailing,
    fixed,
    lost,
    flaky: flakyIn(runs),
    unconfirmed: !accepted && !retry && mayBeFlaky(baseline, runs),
    noTests: ranNoTest(verdict),
    failedAtStart: !accepted && baseline?.passed === false,
    onlyKnown: !accepted && hasOnlyKnownFailures(baseline, verdict),
    passesInOwnFolder: !accepted && passesInOwnFolder,
    notes: [],
  };
}

/** Rules on each command in turn, up to the first that refuses the work. */
export async function ruleOnEach(commands: string[], rule: (command: string) => Promise<Ruling>): Promise<Ruling> {
  const rulings: Ruling[] = [];
  for (const command of new Set(commands)) if (rulings.at(-1)?.accepted !== false) rulings.push(await rule(command));
  const all = (key: 'broken' | 'knownFailures' | 'fixed' | 'lost' | 'flaky' | 'notes'): string[] => [
    ...new Set(rulings.flatMap((ruling) => ruling[key])),
  ];
  const verdicts = rulings.flatMap((ruling) => ruling.verdicts);
  const reported = verdicts.filter(({ tests }) => tests);
  const last = rulings.at(-1);
  return {
    accepted: last?.accepted ?? true,
    clean: rulings.every(({ clean }) => clean),
    verdicts,
    broken: all('broken'),
    knownFailures: all('knownFailures'),
    fixed: all('fixed'),
    lost: all('lost'),
    flaky: all('flaky'),
    noTests: reported.length > 0 && reported.every(ranNoTest),
    unconfirmed: last?.unconfirmed ?? false,
    failedAtStart: last?.failedAtStart ?? false,
    onlyKnown: last?.onlyKnown ?? false,
    passesInOwnFolder: last?.passesInOwnFolder ?? false,
    notes: all('notes'),
  };
}
