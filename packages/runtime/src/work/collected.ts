// What a batch is told of a task's work when it takes it.
import type { Environment } from '@orca/base';
import type { BatchPayload, TaskWork } from '@orca/protocol';
import { measureWork } from '@orca/workspace/merge';
import { findHome, treeOf } from '@orca/workspace/repository';
import type { Ledger } from '../ledger/ledger.ts';
import { worktreeOf } from './merge.ts';
import { NO_CHANGE } from './shortfalls.ts';

const MAX_PATHS = 100;

export type Collected = { work: TaskWork } & Pick<BatchPayload<'task.finished'>, 'cautions' | 'evidence'>;

export async function describeCollected(
  { ledger, env }: { ledger: Ledger; env: Environment },
  work: TaskWork,
): Promise<Collected> {
  const { completion, outcome, tested } = ledger;
  const { paths, added, removed } = await measureWork(worktreeOf(ledger), env, work);
  // The user may have edited the work since its tests were tried.
  const isTested = tested && tested.tree === (await treeOf((await findHome(worktreeOf(ledger), env)).git, work.commit));
  return {
    work,
    // The commit decides this, since the session may have changed only files that git ignores.
    cautions: [...(work.empty ? [NO_CHANGE] : []), ...ledger.cautions.filter(({ kind }) => kind !== 'no_change')],
    evidence: {
      ...(isTested && tested.evidence),
      size: { files: paths.length, added, removed },
      paths: paths.slice(0, MAX_PATHS),
      findings: completion.review?.findings,
      earlier_reports: [...completion.answers].filter((answer) => !outcome?.report.includes(answer)),
    },
  };
}
