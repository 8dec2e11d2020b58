// The events that the transcript shows as one line of text.
import { listed, plural } from '@orca/base';
import { formatTokens, type OrcaEvent, type Payload } from '@orca/protocol';
import type { Tone } from '../text/line.ts';

type Notice = [text: string, tone: Tone];

/** `redo`: it reversed an undo. */
export function undoNotice({ restored, refused }: Payload<'workspace.undone'>, redo: boolean): Notice {
  const files = `Put back ${plural(restored.length, 'file')}: ${listed(restored, 5)}.`;
  const done = redo ? `Redone. ${files} /undo undoes it again` : `Undone. ${files} /undo again redoes it`;
  const left = refused.map(({ path, why }) => `Left alone ${path}: ${why}`);
  return [
    (restored.length > 0 ? [done, ...left] : ['Nothing was put back.', ...left]).join('\n'),
    left.length ? 'warn' : 'muted',
  ];
}

export function noticeOf({ type, payload }: OrcaEvent): Notice | undefined {
  switch (type) {
    case 'session.started': {
      if (!payload.forked_from) return undefined;
      const { id, step, before_turn } = payload.forked_from;
      if (before_turn) return [`Rewound to before turn ${before_turn}. The later turns are in ${id}`, 'muted'];
      return [`Forked from ${id} at step ${step}`, 'muted'];
    }
    case 'user.image':
      return [`Attached ${payload.name}`, 'muted'];
    case 'step.failed':
      return payload.retry_in_ms === undefined ? undefined : [`Request failed: ${payload.message}`, 'warn'];
    case 'compaction.completed':
      return [
        `Compacted from ${formatTokens(payload.before_tokens)} to ${formatTokens(payload.after_tokens)} tokens`,
        'muted',
      ];
    case 'guardrail.tripped':
      // A guardrail that ends the turn is shown by the outcome instead.
      return payload.ends ? undefined : [payload.message, 'warn'];
    case 'reviewer.completed': {
      const findings = payload.findings.map(
        ({ file, line, message }) => `${[file, line].filter(Boolean).join(':')} ${message}`,
      );
      return [[`Reviewed: ${payload.summary}`, ...findings].join('\n'), findings.length ? 'warn' : 'muted'];
    }
    case 'warning':
      return [payload.message, 'warn'];
    case 'error':
      return [payload.message, 'bad'];
    case 'worktree.merged':
      return [`Merged into ${payload.into} as ${payload.commit.slice(0, 7)}`, 'good'];
    default:
      return undefined;
  }
}
