// Connects a batch to real sessions, a real branch and the judge.
import type { Environment } from '@orca/base';
import { type BatchSnapshot, describeVerifier } from '@orca/protocol';
import type { Settings } from '@orca/runtime';
import { openJudge, slotsFor } from '@orca/runtime/queued';
import { describeFailures, type Judge, relock, type Ruling as JudgesRuling } from '@orca/verify';
import { type Relock, StagingBranch } from '@orca/workspace/merge';
import { sourceOf } from '@orca/workspace/repository';
import type { Ports, Ruling } from '../batch/scope.ts';
import { backupFolder } from '../batch/store.ts';
import { localSessions } from './batch-sessions.ts';
import { remoteSessions } from './remote-batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

const UNJUDGED: Ruling = { passed: true, command: '', output: '', fixed: [], lost: [] };

export function openPorts(
  supervisor: Supervisor,
  home: string,
  batch: BatchSnapshot,
  env: Environment,
  settings: Settings,
): Ports {
  const { worktree, remote } = batch.header;
  const judgeWith = async (onRun?: () => void): Promise<Judge> =>
    openJudge({ cwd: await sourceOf(worktree), env, settings, onRun });
  const relocker =
    (signal?: AbortSignal): Relock =>
    async (commit, path, lockfile) =>
      // Whatever stops the package manager, the conflict can still go to the model.
      relock((await judgeWith()).project, { commit, path, lockfile, signal }).catch(() => undefined);
  const sessions = (remote ? remoteSessions : localSessions)(supervisor, env, batch, relocker());
  let opened: StagingBranch | undefined;
  // Opened at first use, so that a batch whose repository is gone can still be cancelled.
  const staging = async (): Promise<StagingBranch> =>
    (opened ??= await StagingBranch.open(worktree, backupFolder(home, batch.id), env));

  async function ask(commands: string[], question: (judge: Judge) => Promise<JudgesRuling>): Promise<Ruling> {
    if (commands.length === 0) return UNJUDGED;
    let runs = 0;
    const ruling = await question(await judgeWith(() => runs++));
    const { accepted, clean, flaky, notes, fixed, lost, knownFailures, noTests, onlyKnown, unconfirmed } = ruling;
    const { command = '', output = '' } = ruling.verdicts.at(-1) ?? {};
    const ending = accepted
      ? { command: describeVerifier(commands), output: '', no_tests: noTests || undefined }
      : { command, output, explanation: describeFailures(ruling).join(' '), only_known: onlyKnown, unconfirmed };
    return { passed: accepted, ...ending, clean, known_failures: knownFailures, flaky, notes, fixed, lost, runs };
  }

  return {
    sessions: {
      ...sessions,
      async start(id, assignment) {
        if (assignment.earlier) await (await staging()).recover(assignment.earlier.work.commit);
        return sessions.start(id, assignment);
      },
    },
    branch: {
      read: async (known) => (await staging()).read(known),
      combine: async (onto, work, message, signal) => (await staging()).combine(onto, work, message, relocker(signal)),
      advance: async (from, to) => (await staging()).advance(from, to),
      slots: async (commands) => slotsFor(commands, settings, await sourceOf(worktree), env),
      judgeBase: (commit, commands, ratchet, signal) =>
        // The base is the start, so that it failed there too is no news.
        ask(commands, async (judge) => ({
          ...(await judge.checkBase(commit, commands, { ratchet, signal })),
          failedAtStart: false,
        })),
      judge: (question, signal) => ask(question.commands, (judge) => judge.rule({ ...question, signal })),
    },
  };
}
