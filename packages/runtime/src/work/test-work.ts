// Runs the experiment of `@orca/verify/proof` on work that the verifier accepted, and words what it found.
import { createQueue, messageOf, OrcaError } from '@orca/base';
import type { Caution, Payload } from '@orca/protocol';
import { type Judge, RoomError, type Verdict } from '@orca/verify';
import { type ChangedTest, type Findings, type SuiteRun, testWork } from '@orca/verify/proof';
import { makeCommit, treeOf } from '@orca/workspace/repository';

/** The journal names at most this many tests in each list, and gives this many a caution each. */
const MAX_NAMES = 100;
const MAX_CAUTIONS = 5;

interface AcceptedWork {
  judge: Judge;
  /** The commit of the work's files, and the one that it started from. */
  commit: string;
  start: string;
  /** One for each of the verifier's commands. */
  verdicts: Verdict[];
}

function asOneRun(verdicts: Verdict[]): SuiteRun {
  const reports = verdicts.flatMap(({ tests }) => tests ?? []);
  const tests = {
    tests: reports.flatMap((report) => report.tests),
    unloaded: reports.flatMap((report) => report.unloaded),
    complete: reports.every((report) => report.complete),
  };
  const output = verdicts.map((verdict) => verdict.output).join('\n');
  return { passed: verdicts.every(({ passed }) => passed), tests: reports.length > 0 ? tests : undefined, output };
}

function cautionOf({ name, how, path }: ChangedTest): Caution {
  return how === 'lost'
    ? { kind: 'test_lost', path, message: `Lost the test "${name}", which ran before this work.` }
    : {
        kind: 'test_changed',
        path,
        message: `Changed what "${name}" demands: as it was written, it fails on this code.`,
      };
}

function describe(findings: Findings): Omit<Payload<'work.tested'>, 'tree'> {
  const { proof, provingTests, fixedTests, changedTests, checkedOldTests, followedFiles } = findings;
  const some = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items.slice(0, MAX_NAMES) : undefined);
  const all = changedTests.filter(({ how }) => how !== 'interface').map(cautionOf);
  const rest = all.slice(MAX_CAUTIONS);
  const more = rest.slice(0, 1).map(({ kind }) => ({ kind, message: `And ${rest.length} more changed or lost.` }));
  return {
    evidence: {
      proof,
      proving_tests: some(provingTests),
      fixed_tests: some(fixedTests),
      changed_tests: some(changedTests.map(({ name, how, diff }) => ({ name, how, diff }))),
    },
    cautions: [...all.slice(0, MAX_CAUTIONS), ...more],
    checked_old_tests: checkedOldTests,
    followed_files: followedFiles,
  };
}

/** The caller holds one verifier slot, so these runs take turns. Other sessions and the queue go on beside them. */
export async function testAcceptedWork(work: AcceptedWork, signal: AbortSignal): Promise<Payload<'work.tested'>> {
  const { judge, verdicts } = work;
  const { git } = judge.project.repository;
  const [start, tree] = await Promise.all([treeOf(git, work.start), treeOf(git, work.commit)]);
  const inTurn = createQueue();

  async function judgeTree(mixed: string, again?: boolean): Promise<SuiteRun | undefined> {
    const commit = mixed === start ? work.start : await makeCommit(git, mixed, [work.start], 'Tests and code apart');
    const runs: Verdict[] = [];
    try {
      for (const { command } of verdicts)
        runs.push(await judge.verdictOn(commit, command, { against: work.start, again, signal }));
    } catch (error) {
      if (error instanceof RoomError) return undefined;
      throw error;
    }
    return runs.some(({ before, timedOut }) => before ?? timedOut) ? undefined : asOneRun(runs);
  }

  try {
    const run = (mixed: string, options?: { again: boolean }): Promise<SuiteRun | undefined> =>
      inTurn(() => judgeTree(mixed, options?.again));
    return { tree, ...describe(await testWork({ git, start, tree, accepted: asOneRun(verdicts), run })) };
  } catch (error) {
    if (signal.aborted || !(error instanceof OrcaError)) throw error;
    const message = `The old tests could not be run on this work. ${messageOf(error)}`;
    return { tree, evidence: {}, cautions: [{ kind: 'not_measured', message }], checked_old_tests: false };
  } finally {
    // A run that is still going must not outlast the slot.
    await inTurn(() => undefined);
  }
}
