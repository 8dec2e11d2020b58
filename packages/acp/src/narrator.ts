// A session's events as the protocol's updates. The same code serves a live turn and the replay of a journal.
import type { PlanEntry, SessionUpdate } from '@agentclientprotocol/sdk';
import {
  describeHold,
  foldSnapshot,
  formatDuration,
  formatTokens,
  type OrcaEvent,
  type Payload,
  type SessionSnapshot,
} from '@orca/protocol';
import { Calls } from './calls.ts';
import type { Folder } from './folder.ts';
import { aside } from './content.ts';
import { evidence } from './outcome.ts';

type Chunk = 'user_message_chunk' | 'agent_message_chunk' | 'agent_thought_chunk';

const VOID = 'Ignore the unfinished reply above: it was discarded.';

export class Narrator {
  readonly calls: Calls;
  /** Folded from what has been told, since the session's own ledger runs ahead of its events. */
  private snapshot?: SessionSnapshot;
  /** The cost that the editor was last told. */
  private toldUsd = 0;
  private seq = 0;
  private stepSeq = 0;
  /** The channels on which the request under way has streamed. */
  private readonly streamed = new Set<Chunk>();
  /** The model's words in this turn, and whether they are the last thing shown. */
  private said = '';
  private speaking = false;
  /** Each reopening of a session warns of its settings again. */
  private readonly warned = new Set<string>();

  constructor(folder: Folder) {
    this.calls = new Calls(folder);
  }

  live(event: OrcaEvent): SessionUpdate[] {
    const { type, payload } = event;
    const updates = this.updates(event);
    if (type === 'hold.started') return this.note(`The next request is ${describeHold(payload)}.`);
    if (type !== 'step.failed') return updates;
    // The protocol cannot take text back.
    const retry = payload.retry_in_ms && `${payload.message} Retrying in ${formatDuration(payload.retry_in_ms + 499)}.`;
    return this.note([this.discard(), retry].filter(Boolean).join(' '));
  }

  /** Adds the user's side, which a live editor has shown by itself. */
  replayed(event: OrcaEvent): SessionUpdate[] {
    const { type, payload } = event;
    const updates = this.updates(event);
    if (type === 'turn.started') return this.chunk('user_message_chunk', payload.prompt);
    if (type === 'steering.queued') return this.chunk('user_message_chunk', payload.text);
    if (type === 'approval.requested' && payload.kind === 'question') return this.question(payload.detail);
    if (type === 'approval.resolved' && payload.decision === 'answer')
      return this.chunk('user_message_chunk', payload.text);
    return updates;
  }

  question(text: string): SessionUpdate[] {
    return this.chunk('agent_message_chunk', `\n\n${text}\n\n`);
  }

  private updates(event: OrcaEvent): SessionUpdate[] {
    this.snapshot = foldSnapshot(this.snapshot, event);
    this.seq = event.seq;
    if (event.type === 'tool.call.requested') this.speaking = false;
    return [...this.calls.updates(event), ...this.narrate(event, this.snapshot)];
  }

  private narrate({ type, payload }: OrcaEvent, snapshot: SessionSnapshot): SessionUpdate[] {
    switch (type) {
      case 'session.started':
        return [{ sessionUpdate: 'session_info_update', title: payload.title }];
      case 'turn.started':
        this.said = '';
        this.speaking = false;
        return [];
      case 'step.started':
        this.stepSeq = this.seq;
        return [];
      case 'assistant.reasoning.delta':
        return this.stream('agent_thought_chunk', payload.text);
      case 'assistant.message.delta':
        return this.stream('agent_message_chunk', payload.text);
      case 'step.completed':
        return payload.purpose === 'summary'
          ? []
          : [...this.finishReply(payload), this.usage(snapshot, payload.context_tokens)];
      case 'plan.updated':
        return [{ sessionUpdate: 'plan', entries: planEntries(payload) }];
      case 'compaction.completed': {
        const sizes = `${formatTokens(payload.before_tokens)} to ${formatTokens(payload.after_tokens)}`;
        return [
          ...this.note(`Compacted the history from ${sizes} tokens.`),
          this.usage(snapshot, payload.after_tokens),
        ];
      }
      case 'guardrail.tripped':
        return payload.ends ? [] : this.note(payload.message);
      case 'warning':
        if (payload.code === 'settings' && this.warned.has(payload.message)) return [];
        this.warned.add(payload.message);
        return this.note(`Warning: ${payload.message}`);
      case 'session.completed':
        return [
          // A tool or a child may have spent something since the last reply.
          ...(snapshot.costUsd === this.toldUsd ? [] : [this.usage(snapshot, snapshot.contextTokens)]),
          ...this.note([this.discard(), evidence(payload, snapshot.plan, this.said)].filter(Boolean).join('\n')),
        ];
      default:
        return [];
    }
  }

  private stream(channel: Chunk, text: string): SessionUpdate[] {
    if (!text) return [];
    const isText = channel === 'agent_message_chunk';
    // An editor that ignores message ids would run two replies together.
    const gap = isText && this.speaking && !this.streamed.has(channel) ? '\n\n' : '';
    this.streamed.add(channel);
    this.speaking ||= isText;
    const messageId = `${isText ? 'reply' : 'thought'}-${this.stepSeq}`;
    return [{ sessionUpdate: channel, messageId, content: { type: 'text', text: gap + text } }];
  }

  /** Deltas are not journalled, so in a replay the whole reply is sent here. */
  private finishReply({ reply }: Payload<'step.completed'>): SessionUpdate[] {
    const unsent = (channel: Chunk, text: string): SessionUpdate[] =>
      this.streamed.has(channel) ? [] : this.stream(channel, text);
    const updates = [...unsent('agent_thought_chunk', reply.reasoning), ...unsent('agent_message_chunk', reply.text)];
    this.streamed.clear();
    this.said += reply.text;
    return updates;
  }

  private discard(): string | false {
    const shown = this.streamed.size > 0;
    this.streamed.clear();
    return shown && VOID;
  }

  private usage({ setup, costUsd }: SessionSnapshot, used: number): SessionUpdate {
    this.toldUsd = costUsd;
    return {
      sessionUpdate: 'usage_update',
      used,
      size: setup.context_window,
      cost: { amount: costUsd, currency: 'USD' },
    };
  }

  private note(text: string): SessionUpdate[] {
    return this.chunk('agent_message_chunk', text && aside(text));
  }

  private chunk(sessionUpdate: Chunk, text?: string | null): SessionUpdate[] {
    if (!text) return [];
    this.speaking = false;
    return [{ sessionUpdate, messageId: `message-${this.seq}`, content: { type: 'text', text } }];
  }
}

/** The protocol has no stale plan, so each step says it, and none shows as under way. */
function planEntries({ plan, stale }: Payload<'plan.updated'>): PlanEntry[] {
  return plan.map(({ step, status }) => ({
    content: stale ? `(stale) ${step}` : step,
    priority: 'medium',
    status: stale && status === 'in_progress' ? 'pending' : status,
  }));
}
