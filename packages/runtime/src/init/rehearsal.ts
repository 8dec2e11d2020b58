// Tries a project's commands where a session would run them.
import { type Environment, messageOf, OrcaError } from '@orca/base';
import type { Confinement, NetworkPolicy } from '@orca/tools';
import {
  describeCaveats,
  describeEnding,
  type Ruling,
  ruleOn,
  ruleOnEach,
  runCommand,
  type Verdict,
} from '@orca/verify';
import { askForRegistries, type Inquiry } from '@orca/verify/installs';
import type { Settings } from '../config/settings.ts';
import { newSessionId } from '../journal/paths.ts';
import { openJudge } from '../work/judge.ts';
import { openScratchSite, type ScratchSite } from '../site/scratch-site.ts';
import { explainFailure } from './explain.ts';

export interface Trial {
  passed: boolean;
  /** How it failed, as in "failed with exit code 1". */
  ending: string;
  ms: number;
  output: string;
  causes: string[];
}

interface Options {
  root: string;
  env: Environment;
  settings: Settings;
  /** The verifier's. */
  confinement: Confinement;
  signal: AbortSignal;
  onWarning(message: string): void;
}

export class Rehearsal {
  #allowed: string[] = [];
  readonly #network: NetworkPolicy = {
    allowed: () => this.#allowed,
    onRefused() {},
  };
  #scratch!: ScratchSite;

  private constructor(private readonly options: Options) {}

  static async open(options: Options): Promise<Rehearsal> {
    const { root, env, settings } = options;
    const rehearsal = new Rehearsal(options);
    const network = rehearsal.#network;
    rehearsal.#scratch = await openScratchSite({ id: newSessionId(), cwd: root, env, settings, network });
    for (const warning of rehearsal.#scratch.warnings) options.onWarning(warning);
    return rehearsal;
  }

  /** The entries that a package manager's downloads need. */
  ask(inquiry: Inquiry): Promise<string[]> {
    return askForRegistries(this.#scratch.site, inquiry, this.options);
  }

  /** In a repository this is a batch's check of its base, so what passes here passes there. */
  async verify(commands: string[], allowed: string[]): Promise<Trial> {
    this.#allowed = allowed;
    const started = Date.now();
    try {
      const ruling = await this.#rule(commands);
      const verdict = ruling.verdicts.at(-1) as Verdict;
      const leftBehind = ruling.accepted ? [] : ((await this.#scratch.site.provision())?.leftBehind ?? []);
      const causes = ruling.accepted ? describeCaveats(ruling) : explainFailure(ruling, leftBehind);
      const { output } = verdict;
      const ms = Date.now() - started;
      return {
        passed: ruling.accepted,
        ending: describeEnding(verdict),
        ms,
        output,
        causes: [...causes, ...ruling.notes],
      };
    } catch (error) {
      if (!(error instanceof OrcaError) && !this.options.signal.aborted) throw error;
      return { passed: false, ending: 'could not start', ms: 0, output: messageOf(error), causes: [] };
    }
  }

  async #rule(commands: string[]): Promise<Ruling> {
    const { root: cwd, env, settings, confinement, signal } = this.options;
    const { site, shell } = this.#scratch;
    if (site.worktree) {
      const judge = await openJudge({ cwd, env, settings, network: this.#network, confine: async () => confinement });
      return judge.checkBase(site.worktree.base, commands, { signal });
    }
    const terms = { timeoutSeconds: settings.verifier_timeout_seconds, reports: settings.verifier_reports, signal };
    return ruleOnEach(commands, async (command) => {
      const run = async (): Promise<Verdict> =>
        runCommand(await site.verifierPlace(shell), command, { ...terms, confinement });
      return ruleOn({ first: await run(), again: run, baseline: async (verdict) => verdict }, { retry: false });
    });
  }

  close(): Promise<void> {
    return this.#scratch.close();
  }
}
