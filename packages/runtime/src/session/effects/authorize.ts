import { type Access, type Envelope, failure, success } from '@orca/tools';
import { callPrint } from '../../guardrails/fingerprint.ts';
import { REFUSE_AFTER } from '../../guardrails/loops.ts';
import { type Approval, isTeammate, type OpenCall } from '@orca/protocol';
import { aboutHosts, hostsWanted } from '../../permissions/hosts.ts';
import { judge, modeOf } from '../../permissions/policy.ts';
import { inPrivateTmp } from '../../permissions/private-tmp.ts';
import { askUser, questionOf } from '../../tools/ask-user.ts';
import { delegateTask } from '../../team/delegate-task.ts';
import type { BeforeCall, HookNeeds } from '../hooks.ts';
import { CANNOT_ASK } from '../prompt.ts';
import { type Cleared, remainingMs, type Scope } from '../scope.ts';
import { firstMask } from '../../secrets/secrets.ts';
import type { Effect } from './effect.ts';
import { toolContext } from './tool-context.ts';

type Needs = HookNeeds & Pick<Scope, 'attended' | 'settings' | 'gate' | 'parent' | 'handover'>;

type Question = Omit<Approval, 'id' | 'call_id'>;

/**
 * Clears the next calls, stopping after a command or a row of delegated tasks, which can change what a later path
 * means, and before a question, which must show the diff as it would really apply.
 */
export const authorize: Effect<Needs> = async (scope, signal) => {
  const { ledger, record } = scope;
  await scope.root.rules.refresh();
  await scope.settings.keys?.survey(scope.root.ledger.turn);
  // Withdraw a request that an earlier turn left open. It is asked again below if the mode still requires it.
  if (!ledger.approval?.teammate) withdrawRequest(scope);

  scope.handover.cleared = [];
  for (const call of ledger.openCalls.values()) {
    if (scope.handover.cleared.at(-1)?.access.kind === 'delegate' && call.name !== delegateTask.name) break;
    const next = await clear(scope, call, signal);
    if ('reason' in next) {
      if (scope.handover.cleared.length > 0) break;
      // The user is asked one thing at a time. With nobody there, a teammate's request is put again at the resume.
      while (ledger.approval && scope.attended && !signal.aborted) await nextRecord(scope, signal);
      if (signal.aborted) break;
      withdrawRequest(scope);
      scope.gate?.leave();
      record('approval.requested', { id: `a${ledger.approvals + 1}`, call_id: call.id, ...next });
      break;
    }
    scope.handover.cleared.push(next);
    // A hook may look at the files, so it must see the edits that come before its call.
    if (next.access.kind === 'command' || (next.access.kind === 'write' && scope.hooks.length > 0)) break;
  }
  return undefined;
};

function withdrawRequest({ ledger: { approval }, record }: Needs): void {
  if (approval) record('approval.resolved', { id: approval.id, decision: 'withdrawn' });
}

function nextRecord({ journal: { events } }: Needs, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      events.off('event', end);
      signal.removeEventListener('abort', end);
      resolve();
    };
    events.on('event', end);
    signal.addEventListener('abort', end);
  });
}

async function clear(scope: Needs, requested: OpenCall, signal: AbortSignal): Promise<Cleared | Question> {
  const hooked = await withHooks(scope, await relocated(scope, requested), signal);
  const { call } = hooked;
  const { name, answer, arguments: args } = call;
  const settled = (result: Envelope): Cleared => ({ call, access: { kind: 'session' }, result });
  const tool = scope.tools.get(name);
  if (call.refusal !== undefined || !tool) {
    return settled(failure(call.refusal ?? `${name} is not available just now.`));
  }
  if (answer?.decision === 'deny') {
    return settled(
      failure(`The user said no. ${answer.text ? `Their reason: ${answer.text}` : 'Do not try it another way.'}`),
    );
  }
  if (answer?.decision === 'answer') return settled(success('The user answered.', answer.text));

  const access: Access = tool.access(args);
  const { refusal = hooked.refusal, ask: ruled, byMode, ...reach } = await judge(scope, name, access, args);
  if (refusal) return settled(failure(refusal));
  if (scope.parent && name === 'remember' && access.kind === 'foreign' && access.always === '*') {
    return settled(failure('Not run: only the lead may change the memory. Send it the fact.'));
  }
  // A hook knows nothing of the sandbox, so its "allow" does not let a command out of it.
  const waived = hooked.allowed && byMode && ruled?.tool === name;
  const ask = hooked.question
    ? { reason: [hooked.question, ruled?.reason].filter(Boolean).join(' '), tool: ruled?.tool ?? name, always: [] }
    : waived
      ? undefined
      : ruled;
  const mask = mayWrite(access) && firstMask(JSON.stringify(args));
  if (mask) {
    const advice = 'Use the variable or the file that holds it, and change such a file with edit_file.';
    return settled(failure(`Not run: ${mask} only stands for a secret, and could be written over it. ${advice}`));
  }
  const asks = name === askUser.name && modeOf(scope) !== 'full-auto';
  if (answer || !(ask || asks)) return { call, access, tool, reach };

  const hosts = hostsWanted(scope, access);
  if (access.kind === 'command' && hosts?.length === 0 && !hooked.question) {
    // The hosts that it was refused have since been allowed, so the proxy will do.
    const plain = await judge(scope, name, { kind: 'command', command: access.command }, args);
    if (!plain.ask && !plain.refusal) return { call, access, tool, reach: plain };
  }
  if (scope.parent && !isTeammate(scope.ledger.header)) return settled(failure(CANNOT_ASK));
  if (willNotRun(scope, call)) return settled(failure('Not run: the call was repeated, or the budget is spent.'));
  if (asks || !ask) {
    return {
      kind: 'question',
      tool: name,
      reason: 'The model has a question.',
      detail: questionOf(args),
      always: [],
    };
  }
  const diff = await tool.preview?.(args, { ...toolContext(scope, call.id, signal), ...reach });
  const detail = diff ?? (access.kind === 'command' ? access.command : JSON.stringify(args, null, 2));
  return { kind: 'approval', ...ask, ...aboutHosts(ask.reason, hosts), detail };
}

/** Besides the file tools, which turn a mask back themselves. */
function mayWrite(access: Access): boolean {
  return access.kind === 'command' || (access.kind === 'foreign' && !access.readOnly);
}

async function withHooks(scope: Needs, call: OpenCall, signal: AbortSignal): Promise<BeforeCall> {
  const tool = scope.tools.get(call.name);
  const isSettled =
    call.refusal !== undefined || call.answer?.decision === 'deny' || call.answer?.decision === 'answer';
  if (scope.hooks.length === 0 || !tool || isSettled) return { call };
  return (await import('../hooks.ts')).beforeCall(scope, call, tool, signal);
}

async function relocated(scope: Needs, call: OpenCall): Promise<OpenCall> {
  const access = call.refusal === undefined ? scope.tools.get(call.name)?.access(call.arguments) : undefined;
  const path = access && 'path' in call.arguments && (await inPrivateTmp(scope, access));
  return path ? { ...call, arguments: { ...call.arguments, path } } : call;
}

/** Nobody should be asked about a call that a guardrail would then refuse. */
function willNotRun(scope: Needs, call: OpenCall): boolean {
  const { repeats, turn } = scope.ledger;
  return turn.toolCallsSpent || remainingMs(scope) === 0 || (repeats.of(callPrint(call))?.count ?? 0) >= REFUSE_AFTER;
}
