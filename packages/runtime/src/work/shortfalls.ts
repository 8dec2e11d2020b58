// The cautions that say that a task may not have been done, whatever its tests say.
import { type Environment, listed, messageOf } from '@orca/base';
import { type Caution, formatFinding } from '@orca/protocol';
import { asksQuestion, claimsChange } from '../guardrails/claims.ts';
import type { Facts } from '../guardrails/guardrail.ts';
import type { SessionRef } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';

export const NO_CHANGE: Caution = { kind: 'no_change', message: 'Changed no file.' };

export async function findShortfalls(session: SessionRef): Promise<Caution[]> {
  const { ledger, env } = session;
  const findings = ledger.completion.seriousFindings.map(
    (finding): Caution => ({
      kind: 'finding_open',
      path: finding.file,
      message: `Left a reviewer's finding open: ${formatFinding(finding)}`,
    }),
  );
  const unfinished = wasToWork(ledger) ? [...(await noChange(session)), ...openPlan(ledger)] : [];
  return [...unfinished, ...findings, ...(await droppedCautions(ledger, env))];
}

/** Whether the model has presented as finished something that it was to do, and not only to answer. */
function wasToWork({ header, setup, turn, userWords, changes }: Ledger): boolean {
  if (turn.ending || changes.merged) return false;
  if (header.batch) return true;
  const prompt = userWords.findLast(({ reply }) => !reply)?.text ?? '';
  return setup.mode !== 'plan' && !header.role?.read_only && !asksQuestion(prompt);
}

async function noChange(session: SessionRef): Promise<Caution[]> {
  const { header, changes, turn } = session.ledger;
  if (changes.total.files > 0 || changes.latest.blind || changes.current.history.length > 0) return [];
  if (!header.batch && !claimsChange(turn.answer)) return [];
  if (!header.worktree) return [NO_CHANGE];
  // The user may have edited its files, which no snapshot has seen.
  const { plainPatch } = await import('./diff.ts');
  const patch = await plainPatch(session).catch(() => undefined);
  return patch?.bytes.length === 0 ? [NO_CHANGE] : [];
}

function openPlan({ header, plan: { plan }, planIsOld }: Ledger): Caution[] {
  const open = plan.filter(({ status }) => status !== 'completed').map(({ step }) => step);
  // A batch's later prompts are about the same task, and anyone else's may not be.
  if (open.length === 0 || (planIsOld && !header.batch)) return [];
  const message = `Stopped with its own plan at ${plan.length - open.length} of ${plan.length}. Next: ${open[0]}`;
  return [{ kind: 'plan_unfinished', message }];
}

export async function findDropped({ header, completion }: Ledger, env: Environment): Promise<Facts['dropped']> {
  if (!header.worktree || !completion.merge) return null;
  const { droppedWork } = await import('@orca/workspace/merge');
  return { ...completion.merge, ...(await droppedWork(header.worktree, env, completion.merge)) };
}

async function droppedCautions(ledger: Ledger, env: Environment): Promise<Caution[]> {
  const caution = (what: string, files: string[] = []): Caution[] =>
    files.length > 0
      ? [{ kind: 'work_dropped', path: files[0], message: `While merging, threw away ${what} in ${listed(files)}.` }]
      : [];
  try {
    const dropped = await findDropped(ledger, env);
    return [...caution('work that had landed', dropped?.landed), ...caution('its own work', dropped?.own)];
  } catch (error) {
    return [{ kind: 'not_measured', message: `What its merge kept could not be measured. ${messageOf(error)}` }];
  }
}
