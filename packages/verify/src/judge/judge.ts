// The one judge of a project's trees. A session, the queue and a merge all ask it, and it alone decides what to run.
import { treeOf } from '@orca/workspace/repository';
import type { Project } from '../project.ts';
import { FAILURE_MS, memoryFile, recall, remember } from './memory.ts';
import { flakyIn, type Ruling, type RulingTerms, ruleOn, ruleOnEach } from './ruling.ts';
import { type Footing, footingSchema, survey } from './survey.ts';
import { type Grade, type Host, runTrial, type Trial } from './trial.ts';
import type { Verdict } from './verdict.ts';

export interface Question extends RulingTerms {
  commit: string;
  /** What the work started from, or would land on. */
  against: string;
  /** The last commit beneath it that has passed, if `against` is itself still being judged. */
  accepted?: string;
  commands: string[];
  grade: Grade;
  /** Runs a command in the folder where the work was done. */
  inOwnFolder?: (command: string) => Promise<Verdict | undefined>;
  signal?: AbortSignal;
}

type Subject = Pick<Trial, 'commit' | 'command' | 'signal'>;

const CLEAN: Footing = { supply: 'nothing' };

export class Judge {
  constructor(
    readonly project: Project,
    private readonly host: Host,
  ) {}

  /** Whether `commit` may take the place of `against`. A fault of the room is thrown, as a `RoomError`. */
  rule({
    commit,
    against,
    accepted = against,
    commands,
    grade,
    inOwnFolder,
    signal,
    ...terms
  }: Question): Promise<Ruling> {
    return ruleOnEach(commands, async (command) => {
      const base = { commit: accepted, command, signal };
      let footing = await this.#footingOf(base);
      const run = (more?: Partial<Trial>): Promise<Verdict> =>
        this.#run({ commit, command, grade, supply: (footing ?? CLEAN).supply, signal, ...more });
      const baseline = (of: string, fresh = false): Promise<Verdict> => run({ commit: of, isBase: true, fresh });

      let first = await run();
      if (!first.passed && !footing && !(await baseline(accepted)).passed) {
        footing = await this.#survey(base);
        // The survey may have installed the dependencies, or found that the room needs more.
        const second = await run();
        if (!second.remembered || second.passed) first = second;
      }
      const ruling = await ruleOn(
        {
          first,
          again: (options) => run({ failuresSince: Infinity, ...(options?.cold && { grade: 'cold' }) }),
          // A set-up that passed earlier may since have lost what it needs, and only a new run of the base can tell.
          baseline: async ({ passed, tests, before }) =>
            passed && !tests ? undefined : baseline(against, before?.outside === false),
          inOwnFolder: inOwnFolder && (() => inOwnFolder(command)),
        },
        terms,
      );
      if (footing && ruling.accepted) await remember(await this.#footingFile({ commit, command }), footing);
      return { ...ruling, notes: footing?.note ? [footing.note] : [] };
    });
  }

  /** Whether work can start from `commit`. Its own failures are the known ones, and none is taken from memory. */
  checkBase(commit: string, commands: string[], terms: RulingTerms & { signal?: AbortSignal }): Promise<Ruling> {
    const [{ signal }, failuresSince] = [terms, Date.now()];
    return ruleOnEach(commands, async (command) => {
      const { supply, note } = await this.#survey({ commit, command, signal }, failuresSince);
      const trial: Trial = { commit, command, grade: 'cold', supply, isBase: true, signal };
      const first = { ...(await this.#run({ ...trial, failuresSince })), remembered: false };
      const again = (): Promise<Verdict> => this.#run({ ...trial, failuresSince: Infinity });
      // A base that fails is run twice, so that a flaky test neither refuses it nor becomes a known failure.
      const runs = first.passed || first.before || first.timedOut ? [first] : [first, await again()];
      const last = runs.at(-1) as Verdict;
      const ruling = await ruleOn({ first: last, again, baseline: async () => last }, { ...terms, retry: false });
      return { ...ruling, flaky: flakyIn(runs), notes: note ? [note] : [] };
    });
  }

  /** One quick run, or what is remembered of one, in the room that the work from `against` gets. */
  async verdictOn(
    commit: string,
    command: string,
    { against, again, signal }: Pick<Question, 'against' | 'signal'> & { again?: boolean },
  ): Promise<Verdict> {
    const { supply } = (await this.#footingOf({ commit: against, command })) ?? CLEAN;
    const failuresSince = again ? Infinity : undefined;
    return this.#run({ commit, command, grade: 'quick', supply, isBase: commit === against, failuresSince, signal });
  }

  /** The verdict on a starting commit, in the least room that serves it. */
  async baselineOf(commit: string, command: string, signal?: AbortSignal): Promise<Verdict> {
    const base = { commit, command, signal };
    const verdict = await this.verdictOn(commit, command, { against: commit, signal });
    if (verdict.passed || (await this.#footingOf(base))) return verdict;
    await this.#survey(base);
    return this.verdictOn(commit, command, { against: commit, signal });
  }

  #run(trial: Trial): Promise<Verdict> {
    return runTrial(this.project, this.host, trial);
  }

  async #survey(base: Subject, since?: number): Promise<Footing> {
    const footing = await survey(this.project, (supply, again) =>
      this.#run({ ...base, grade: 'cold', supply, isBase: true, failuresSince: again ? Infinity : since }),
    );
    await remember(await this.#footingFile(base), footing);
    return footing;
  }

  /** Accepted work inherits its base's footing, so a batch is surveyed once and not at each tip. */
  async #footingOf(base: Subject): Promise<Footing | undefined> {
    const found = await recall(await this.#footingFile(base), footingSchema);
    return found && found.at > Date.now() - FAILURE_MS ? found.value : undefined;
  }

  async #footingFile({ commit, command }: Subject): Promise<string> {
    return memoryFile(this.project, 'footing', await treeOf(this.project.repository.git, commit), command);
  }
}
