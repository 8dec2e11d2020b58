import { relative } from 'node:path';
import { codeOf, type Environment, messageOf, OrcaError } from '@orca/base';
import { restoreHistory, Vault, vaultsFor } from '@orca/workspace/history';
import { exists } from '@orca/workspace/repository';
import { undoSteps } from '@orca/workspace/snapshots';
import type { Payload } from '@orca/protocol';
import { vaultsIn } from './project-history.ts';
import type { Task } from '../ledger/changes.ts';
import { type Recorder, tell } from '../ledger/recorder.ts';
import { inView } from './in-view.ts';
import { clearPendingStep, readPendingStep, writePendingStep } from './pending-step.ts';
import { type StoredSession, StepRecorder } from './step-recorder.ts';

type Undone = Payload<'workspace.undone'>;

const UNKNOWN = 'changed files of which there is no snapshot';

/**
 * Puts back what the last turn with changes did. After an undo, that is the undo itself, unless it was cut short.
 * With `from`, it puts back all that the session's steps did from that one on.
 */
export async function undo(
  { ledger, record }: Recorder,
  home: string,
  id: string,
  env: Environment,
  from?: number,
): Promise<Undone> {
  const { parent_id, cwd, worktree } = ledger.header;
  if (parent_id) {
    throw new OrcaError(`Session ${id} is a child, and its changes are undone with those of ${parent_id}.`);
  }
  const place = { ledger, record, home, id, env };
  const intent = await readPendingStep(home, id, ledger);
  if (intent?.kind === 'undone') {
    clearPendingStep(home, id);
    return intent.result;
  }
  if (intent?.kind === 'step')
    throw new OrcaError(`What the last step of ${id} changed could not be measured. If the disk is full, make room.`);

  const { current } = ledger.changes;
  const latest = taskOf(ledger, intent ?? { from });
  const idle = latest.steps.length === 0 && latest.history.length === 0;
  if (idle || (latest !== current && !intent && from === undefined)) {
    // No step notices an overwritten object, so a later turn than the last with changes may have done that.
    const mended = await putHistoryBack(place, []);
    if (mended.restored.length > 0) return { ...mended, before: '', after: '' };
  }
  if (idle && latest.blind) throw new OrcaError(`The last turn of ${id} may have ${UNKNOWN}, so it cannot be undone.`);
  if (idle) throw new OrcaError(`Session ${id} has no change to undo.`);
  if (worktree && !(await exists(worktree.path))) {
    throw new OrcaError(
      `The worktree ${worktree.path} is gone. \`orca fork ${id}\` recovers its work in a new session.`,
    );
  }
  if (!(await exists(cwd))) throw new OrcaError(`The working folder ${cwd} is gone. Create it again to undo there.`);
  return inView(place, (viewed) => undoLatest(viewed, intent ?? { from })).catch((error: unknown) => {
    if (!(error instanceof OrcaError) && !codeOf(error)) throw error;
    throw new OrcaError(`${messageOf(error)} The undo is not finished. Fix that, then run \`orca undo ${id}\` again.`);
  });
}

function taskOf({ changes }: Recorder['ledger'], { from }: { from?: number }): Task {
  return from === undefined ? changes.latest : changes.since(from);
}

/** `before` is the snapshot from which an undo that was cut short began. */
export async function undoLatest(
  place: StoredSession,
  { before: resume, from }: { before?: string; from?: number },
): Promise<Undone> {
  const { ledger, record, home, id } = place;
  const { epoch } = ledger.changes;
  const latest = taskOf(ledger, { from });
  const recorder = new StepRecorder(place);
  const begin = (before: string): Promise<void> =>
    writePendingStep(home, id, { kind: 'undo', epoch, before, from }, true);
  const files = await undoSteps(recorder.snapshots, latest.steps, { begin, resume });
  const history = await putHistoryBack(place, latest.history);
  const unknown = latest.blind ? [{ path: '.', why: `the turn may also have ${UNKNOWN}` }] : [];
  const restored = [...history.restored, ...files.restored];
  const result = { ...files, restored, refused: [...history.refused, ...files.refused, ...unknown] };
  // With nothing restored there is nothing to redo, and the turn can be undone once the refusals are dealt with.
  if (restored.length === 0) {
    clearPendingStep(home, id);
    return result;
  }
  const total = await (await recorder.tally()).add(
    recorder.inDiff(await recorder.snapshots.compare(files.before, files.after)),
  );
  record('workspace.undone', { ...result, total });
  const text = `The user undid the latest changes to: ${restored.slice(0, 50).join(', ')}.`;
  if (ledger.openCalls.size === 0) tell({ record }, 'undone', text);
  return result;
}

async function putHistoryBack(
  { home, env, ledger }: StoredSession,
  steps: { before: string; after: string }[],
): Promise<Pick<Undone, 'restored' | 'refused'>> {
  const { cwd, worktree } = ledger.header;
  const result: Pick<Undone, 'restored' | 'refused'> = { restored: [], refused: [] };
  const owners = steps.map(({ before }) => Vault.holding(vaultsIn(home), before));
  for (const vault of new Set([...owners, ...(worktree ? [] : await vaultsFor(vaultsIn(home), cwd))])) {
    const own = steps.filter((_, at) => owners[at] === vault);
    const { restored, refused } = await restoreHistory(vault, own, env);
    result.restored.push(...restored.map((path) => relative(cwd, path)));
    result.refused.push(...refused.map(({ path, why }) => ({ path: relative(cwd, path), why })));
  }
  return result;
}
