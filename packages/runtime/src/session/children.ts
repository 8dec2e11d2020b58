// Child sessions: what one takes from its parent, and running it to its end.
import { OrcaError } from '@orca/base';
import type { Flags, Header, Outcome, Role } from '@orca/protocol';
import { failure } from '@orca/tools';
import type { Ledger } from '../ledger/ledger.ts';
import type { CallResult } from '../ledger/recorder.ts';
import { SUBMIT_RESULT } from '../ledger/submission.ts';
import { narrowTools } from '../roles/narrow-tools.ts';
import type { Delegation } from '../tools/delegate-task.ts';
import { resultTool, type Toolkit } from '../tools/toolkit.ts';
import { prefixOf } from './prompt.ts';
import type { ChildTask, RunChild, Scope } from './scope.ts';
import type { Session } from './session.ts';

const MAX_DEPTH = 2;
/** In one turn, counted over the whole tree. */
const MAX_CHILDREN = 16;
/** What models trained on Claude Code call a child with no role. */
const NO_ROLE = /^(|general|general-purpose|default)$/i;

/**
 * With no role, a child has its parent's prompt, tools and model, and so starts from its cached prefix.
 * A role chooses among the parent's tools, and cannot lift the parent's limits.
 */
export async function inherit(
  { header, setup, turn }: Ledger,
  toolkit: Toolkit,
  { role: chosen, outputSchema }: ChildTask,
): Promise<{ header: Header; toolkit: Toolkit }> {
  const { worktree: _, race: __, forked_from: ___, role: own, ...shared } = header;
  const stepsLeft = (own?.max_steps ?? Infinity) - turn.steps;
  const steps = Math.min(chosen?.max_steps ?? Infinity, Math.max(0, stepsLeft));
  const played = chosen ?? own;
  const role = played && {
    name: played.name,
    prompt: played.prompt,
    read_only: Boolean(own?.read_only || chosen?.read_only),
    max_steps: Number.isFinite(steps) ? steps : undefined,
  };
  const flags: Flags = {
    ...setup.flags,
    verifier: undefined,
    review: undefined,
    agent: role?.name,
    output_schema: outputSchema,
  };
  const { model = setup.request.model, effort = setup.request.effort }: Partial<Role> = chosen ?? {};

  const usable = toolkit.tools.filter(({ name }) => !header.flags.output_schema || name !== SUBMIT_RESULT);
  const tools = [...narrowTools(usable, chosen ?? {}), ...(await resultTool(outputSchema))];
  const narrowed: Toolkit = { ...toolkit, tools, warnings: [], close: async () => {} };
  const prefix = (chosen || outputSchema || header.flags.output_schema) && (await prefixOf(narrowed, flags, role));
  return {
    header: { ...shared, ...setup, ...prefix, request: { ...setup.request, model, effort }, flags, role },
    toolkit: narrowed,
  };
}

/** The child ends with `signal`, and all that it spends is charged upwards. */
export async function runToEnd(child: Session, prompt: string, signal: AbortSignal): ReturnType<RunChild> {
  const cancel = (): void => void child.stop();
  signal.addEventListener('abort', cancel);
  try {
    if (signal.aborted) return undefined;
    await child.tell({ type: 'send', text: prompt }, { kind: 'agent', id: child.ledger.header.parent_id as string });
    return { id: child.id, outcome: (await child.settled()) as Outcome, checks: child.ledger.evidence.checks };
  } finally {
    signal.removeEventListener('abort', cancel);
    await child.close();
  }
}

/** Answers a call to `delegate_task`. */
export async function delegate(
  { parent, root, roster, runChild }: Pick<Scope, 'parent' | 'root' | 'roster' | 'runChild'>,
  { task, agent = '' }: Delegation,
  signal: AbortSignal,
): Promise<CallResult> {
  if (!task.trim()) return failure('The task is empty. Say what the child should do and report.');
  if ((parent?.depth ?? 0) >= MAX_DEPTH) {
    return failure(`Tasks may be delegated ${MAX_DEPTH} levels deep. Do this one yourself.`);
  }
  let role: Role | undefined;
  try {
    const isOwn = roster.own.some(({ name }) => name.toLowerCase() === agent.toLowerCase());
    if (isOwn || !NO_ROLE.test(agent)) role = await roster.require(agent);
  } catch (error) {
    if (error instanceof OrcaError) return failure(error.message);
    throw error;
  }
  if (root.countChild() > MAX_CHILDREN) {
    return failure(`This turn has started its ${MAX_CHILDREN} children. Do the task yourself.`);
  }

  const ended = await runChild({ prompt: task, role }, signal);
  if (!ended) return failure('Cancelled before it started.');
  const { id, outcome, checks } = ended;
  // A child works on its parent's files, so its checks count as the parent's.
  return { ...describe(id, outcome), ...(checks.length > 0 && { checks }) };
}

function describe(id: string, { status, report, files_changed, unresolved_failures }: Outcome): CallResult {
  const evidence = [
    ...(files_changed.length ? [`Files it edited: ${files_changed.join(', ')}`] : []),
    ...unresolved_failures.map(({ name, message }) => `Unresolved: ${name}: ${message}`),
  ];
  return {
    status: status === 'success' ? 'success' : 'error',
    message: `Child ${id} ended: ${status}.`,
    data: [report, ...evidence].join('\n'),
  };
}
