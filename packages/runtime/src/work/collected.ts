// What a batch is told of a task's work when it takes it.
import type { Environment } from '@orca/base';
import type { BatchPayload, TaskWork } from '@orca/protocol';
import { measureWork } from '@orca/workspace/merge';
import type { Ledger } from '../ledger/ledger.ts';
import { worktreeOf } from './merge.ts';
import { NO_CHANGE } from './shortfalls.ts';

const MAX_PATHS = 100;

export type Collected = { work: TaskWork } & Pick<BatchPayload<'task.finished'>, 'cautions' | 'evidence'>;

export async function describeCollected(
  { ledger, env }: { ledger: Ledger; env: Environment },
  work: TaskWork,
): Promise<Collected> {
  const { completion, outcome } = ledger;
  const { paths, added, removed } = await measureWork(worktreeOf(ledger), env, work);
  return {
    work,
    // The commit decides this, since the session may have changed only files that git ignores.
    cautions: [...(work.empty ? [NO_CHANGE] : []), ...ledger.cautions.filter(({ kind }) => kind !== 'no_change')],
    evidence: {
      ...ledger.tested?.evidence,
      size: { files: paths.length, added, removed },
      paths: paths.slice(0, MAX_PATHS),
      findings: completion.review?.findings,
      earlier_reports: [...completion.answers].filter((answer) => !outcome?.report.includes(answer)),
    },
  };
}
