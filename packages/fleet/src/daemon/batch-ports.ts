// Connects a batch to real sessions and a real branch.
import type { Environment } from '@orca/base';
import type { BatchSnapshot } from '@orca/protocol';
import type { Settings } from '@orca/runtime';
import { openJudge } from '@orca/runtime/queued';
import { StagingBranch } from '@orca/workspace/merge';
import type { Branch, Ports } from '../batch/scope.ts';
import { backupFolder } from '../batch/store.ts';
import { localSessions } from './batch-sessions.ts';
import { remoteSessions } from './remote-batch-sessions.ts';
import type { Supervisor } from './supervisor.ts';

export function openPorts(
  supervisor: Supervisor,
  home: string,
  batch: BatchSnapshot,
  env: Environment,
  settings: Settings,
): Ports {
  return {
    sessions: (batch.header.remote ? remoteSessions : localSessions)(supervisor, home, env, batch),
    branch: openBranch(home, batch, env, settings),
  };
}

function openBranch(
  home: string,
  { id, header: { worktree } }: BatchSnapshot,
  env: Environment,
  settings: Settings,
): Branch {
  let opened: StagingBranch | undefined;
  // Opened at first use, so that a batch whose repository is gone can still be cancelled.
  const staging = async (): Promise<StagingBranch> =>
    (opened ??= await StagingBranch.open(worktree, backupFolder(home, id), env));
  const judge = (): ReturnType<typeof openJudge> => openJudge({ cwd: worktree.source, env, settings });
  return {
    read: async (known) => (await staging()).read(known),
    combine: async (onto, work, message) => (await staging()).combine(onto, work, message),
    advance: async (from, to) => (await staging()).advance(from, to),
    verify: async (commit, command, signal) =>
      (await judge()).verdictOn(commit, command, { against: worktree.base, signal }),
    close: async () => {},
  };
}
