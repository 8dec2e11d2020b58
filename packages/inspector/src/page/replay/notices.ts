import {
  describeBatchEvent,
  describeFinding,
  describeHold,
  describeVerdict,
  formatTokens,
  type OrcaEvent,
  outcomeFindings,
  planLines,
  remarksOn,
  type TaskEvidence,
} from '@orca/protocol';
import { plural } from '@orca/base';
import type { FleetEvent } from '../../server/protocol.ts';

export interface Notice {
  title: string;
  text?: string;
  mood?: 'good' | 'bad' | 'alert';
  /** A session to link to. */
  child?: string;
}

/** An event in words. One with no wording of its own has its fields listed. */
export function noticeOf({ type, payload }: OrcaEvent): Notice {
  switch (type) {
    case 'message.received':
      return { title: `Received ${payload.type} from ${'id' in payload.sender ? payload.sender.id : 'the user'}` };
    case 'turn.started':
      return { title: `Turn ${payload.turn}`, text: payload.prompt ?? 'Resumed.' };
    case 'steering.queued':
      return { title: 'The user said', text: payload.text };
    case 'user.command':
      return { title: `The user ran ${payload.command}`, text: payload.output };
    case 'user.image':
      return { title: `The user attached ${payload.name}` };
    case 'reviewer.completed': {
      const findings = payload.findings.map(({ file, line, message }) => `${file}:${line}: ${message}`);
      const title = `The reviewer has ${plural(findings.length, 'finding')}`;
      return { title, text: [payload.summary, ...findings].join('\n'), child: payload.child_id };
    }
    case 'note.added':
      return { title: 'Orca told the model', text: payload.text };
    case 'hold.started':
      return { title: 'Held', text: describeHold(payload) };
    case 'guardrail.tripped':
    case 'warning':
      return { title: payload.code, text: payload.message, mood: 'alert' };
    case 'error':
      return { title: payload.code, text: payload.message, mood: 'bad' };
    case 'approval.resolved':
      return { title: `Answered: ${payload.decision}`, text: payload.text };
    case 'plan.updated':
      return { title: 'Plan', text: planLines(payload.plan).join('\n') };
    case 'workspace.changed':
      return { title: `Changed ${plural(payload.files.length, 'file')}`, text: payload.files.join('\n') };
    case 'backup.changed':
      return { title: `Kept ${plural(payload.files.length, 'more file')} for undo`, text: payload.files.join('\n') };
    case 'verification.started':
      return { title: 'Verifier', text: payload.command };
    case 'verification.completed':
      return payload.passed
        ? { title: 'The verifier passed', mood: 'good' }
        : { title: 'The verifier failed', text: payload.output, mood: 'bad' };
    case 'compaction.completed': {
      const sizes = `${formatTokens(payload.before_tokens)} → ${formatTokens(payload.after_tokens)} tokens`;
      return { title: `Compacted by ${payload.method}: ${sizes}`, text: payload.summary?.text };
    }
    case 'work.reviewed':
      return {
        title: plural(payload.cautions.length, 'caution'),
        text: payload.cautions.map(({ message }) => message).join('\n'),
        mood: 'alert',
      };
    case 'work.tested':
      return {
        title: `Tried on the old code: ${payload.evidence.proof ?? 'no result'}`,
        text: remarksText({ ...payload.evidence, cautions: payload.cautions }),
      };
    case 'merge.started':
      return { title: `Handed a merge with ${payload.theirs.slice(0, 7)} to finish` };
    case 'worktree.ready':
      return { title: 'Its workspace is ready' };
    case 'worktree.merged':
      return { title: `Merged into ${payload.into} as ${payload.commit.slice(0, 7)}`, mood: 'good' };
    case 'worktree.pruned':
      return { title: `Its workspace was freed${payload.merged ? ', since its work is merged' : ''}` };
    case 'workspace.undone':
      return {
        title: `Undo restored ${plural(payload.restored.length, 'file')}`,
        text: [...payload.restored, ...payload.refused.map(({ path, why }) => `Not ${path}: ${why}`)].join('\n'),
      };
    case 'team.joined':
      // A delegated child's link is on the card of its call.
      return {
        title: `${payload.name} joined`,
        text: payload.description,
        child: payload.delegated_by ? undefined : payload.session_id,
      };
    case 'team.status':
      return { title: `${payload.name} is ${payload.paused ? 'paused' : payload.status}`, text: payload.reason };
    case 'team.sent':
      return { title: `${payload.from} → ${payload.to}`, text: payload.text };
    case 'team.task':
      return { title: `${payload.by}: ${payload.action} ${payload.task.id}`, text: payload.task.subject };
    case 'team.changed':
      return {
        title: `${payload.name} changed ${plural(payload.files.length, 'file')}`,
        text: payload.files.join('\n'),
      };
    case 'mail.queued':
      return { title: `Mail from ${payload.from}`, text: payload.text };
    case 'mail.taken':
      return { title: `Read ${plural(payload.count, 'message')}` };
    case 'history.inherited':
      return { title: `Began with ${plural(payload.messages.length, 'message')} of its lead's` };
    case 'session.completed':
      return {
        title: `Outcome: ${describeVerdict(payload)}`,
        text: [payload.report, ...outcomeFindings(payload).map(describeFinding)].join('\n'),
        mood: payload.status === 'success' ? 'good' : 'bad',
      };
    default:
      return { title: capitalized(type.replace(/[._]/g, ' ')), text: fieldLines(payload).join('\n') };
  }
}

function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A line for each value, as in `flags model: deepseek-flash`. */
function fieldLines(value: unknown, path: string[] = []): string[] {
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object') return [`${path.join(' ').replaceAll('_', ' ')}: ${value as string}`];
  if (Array.isArray(value)) return value.flatMap((item) => fieldLines(item, path));
  return Object.entries(value).flatMap(([name, inner]) => fieldLines(inner, [...path, name]));
}

function remarksText(evidence: Partial<TaskEvidence>): string {
  return remarksOn(evidence)
    .flatMap((remark) => [describeFinding(remark), remark.detail ?? []].flat())
    .join('\n');
}

/** A batch's or a race's record in words. Undefined for one that is only bookkeeping. */
export function fleetNoticeOf(event: FleetEvent): Notice | undefined {
  const { type, payload } = event;
  if (type === 'message.received') return noticeOf(event as OrcaEvent);
  if (type === 'attempt.joined') return { title: `Attempt ${payload.session_id} joined` };
  if (type === 'attempt.won') return { title: `Attempt ${payload.session_id} won`, mood: 'good' };
  if (type === 'attempt.stopped') return { title: `Attempt ${payload.session_id} was stopped` };
  if (type === 'state.changed') return undefined;
  if (type === 'task.finished') {
    return {
      title: `Its session ended: ${payload.status}`,
      text: `${payload.reason ?? payload.report}\n${remarksText({ ...payload.evidence, cautions: payload.cautions })}`.trim(),
      mood: payload.status === 'success' ? 'good' : 'bad',
    };
  }
  if (type === 'task.deferred') return { title: `Waits for ${payload.behind} to resolve the same file` };
  if (type === 'batch.stopped') return { title: `Stopped: ${payload.status}`, text: payload.reason, mood: 'alert' };
  const title = describeBatchEvent(event);
  if (!title) return undefined;
  if (type === 'task.rejected') return { title, text: payload.failure?.output, mood: 'bad' };
  if (type !== 'base.checked' && type !== 'queue.verified' && type !== 'queue.tip_checked') return { title };
  return payload.passed ? { title, mood: 'good' } : { title, text: payload.output, mood: 'bad' };
}
