// Asks the judge about a session's work: from a clean room if it has a worktree, and otherwise in its own folder.
import { messageOf, OrcaError } from '@orca/base';
import { type Judge, RoomError, type Ruling, ruleOn, ruleOnEach, runCommand, type Verdict } from '@orca/verify';
import { commitFiles, removeAddedSince, type Worktree } from '@orca/workspace/repository';
import { networkPolicy } from '../permissions/hosts.ts';
import { confineVerifier } from '../permissions/policy.ts';
import { openJudge } from '../work/judge.ts';
import { hasRatchet } from '../site/verifier.ts';
import { folderStart } from '../work/folder-start.ts';
import type { Scope } from './scope.ts';

export type JudgingNeeds = Pick<
  Scope,
  | 'id'
  | 'home'
  | 'store'
  | 'cwd'
  | 'env'
  | 'settings'
  | 'ledger'
  | 'journal'
  | 'record'
  | 'site'
  | 'shell'
  | 'files'
  | 'root'
>;

export interface Judged {
  ruling: Ruling;
  /** For work that was judged in a room: the judge, the commit of its files, and the one that it started from. */
  room?: { judge: Judge; commit: string; start: string };
}

/** The caller holds a slot for all the runs that this makes. */
export async function judgeWork(scope: JudgingNeeds, commands: string[], signal: AbortSignal): Promise<Judged> {
  const { worktree } = scope.site;
  if (!worktree) return { ruling: await ruleInPlace(scope, commands, signal) };
  const [judge, { commit, start }] = await Promise.all([judgeOf(scope), commitFiles(worktree, scope.env)]);
  const run = (command: string): Promise<Verdict> => runLeavingNothing(scope, worktree, commit, command, signal);
  try {
    const ruling = await judge.rule({
      commit,
      against: start,
      commands,
      grade: 'quick',
      ratchet: hasRatchet(scope),
      // Not while a job runs, since its new files could not be told from the verifier's.
      inOwnFolder: async (command) => (scope.shell.hasRunningJobs ? undefined : run(command)),
      signal,
    });
    return { ruling, room: { judge, commit, start } };
  } catch (error) {
    if (!(error instanceof RoomError)) throw error;
    // The session's own view is what does work. A merge will still want a room.
    const ruling = await ruleWith(commands, run, async () => undefined, scope);
    const note = `The work was judged in the session's own folder, so the verdict is not clean. ${messageOf(error)}`;
    return { ruling: { ...ruling, notes: [note] } };
  }
}

function judgeOf(scope: JudgingNeeds): Promise<Judge> {
  const { site, cwd, env, settings } = scope;
  return openJudge({
    cwd: site.worktree?.source ?? cwd,
    env,
    settings,
    network: networkPolicy(() => scope),
    confine: (command) => confineVerifier(scope, command),
    takeSlot: async () => ({ release: async () => {} }),
  });
}

function ruleWith(
  commands: string[],
  run: (command: string) => Promise<Verdict>,
  baseline: (command: string, verdict: Verdict) => Promise<Verdict | undefined>,
  scope: JudgingNeeds,
): Promise<Ruling> {
  return ruleOnEach(commands, async (command) =>
    ruleOn(
      { first: await run(command), again: () => run(command), baseline: (verdict) => baseline(command, verdict) },
      { ratchet: hasRatchet(scope) },
    ),
  );
}

function ruleInPlace(scope: JudgingNeeds, commands: string[], signal: AbortSignal): Promise<Ruling> {
  // A verifier that formats or generates files does so for the turn, and undo must not take that for the user's work.
  const run = (command: string): Promise<Verdict> =>
    scope.files.trackChanges(() => runInOwnFolder(scope, command, signal));

  async function baseline(command: string, { passed, tests }: Verdict): Promise<Verdict | undefined> {
    if (passed || !tests) return undefined;
    try {
      const start = await folderStart(scope);
      const verdict = start ? await (await judgeOf(scope)).baselineOf(start, command, signal) : undefined;
      return verdict?.before ? undefined : verdict;
    } catch (error) {
      // Without the start's results every failure counts as new, which is safe.
      if (error instanceof OrcaError) return undefined;
      throw error;
    }
  }
  return ruleWith(commands, run, baseline, scope);
}

async function runInOwnFolder(scope: JudgingNeeds, command: string, signal: AbortSignal): Promise<Verdict> {
  const { site, shell, settings } = scope;
  const [confinement, place] = await Promise.all([confineVerifier(scope, command), site.verifierPlace(shell)]);
  const terms = { timeoutSeconds: settings.verifier_timeout_seconds, reports: settings.verifier_reports };
  return runCommand(place, command, { ...terms, confinement, signal });
}

/** A report that git does not ignore would otherwise become part of the work. `commit` holds the files as they are. */
function runLeavingNothing(
  scope: JudgingNeeds,
  worktree: Worktree,
  commit: string,
  command: string,
  signal: AbortSignal,
): Promise<Verdict> {
  return scope.files.trackChanges(async () => {
    const verdict = await runInOwnFolder(scope, command, signal);
    if (!scope.shell.hasRunningJobs) await removeAddedSince(worktree, scope.env, commit);
    return verdict;
  });
}
