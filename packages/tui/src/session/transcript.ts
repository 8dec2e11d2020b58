// Turns events into the transcript's blocks. A block is replaced, never changed, so its lines can be cached.
import { type Approval, FROM_USER, type OrcaEvent, type Outcome, type Payload } from '@orca/protocol';
import type { Tone } from '../text/line.ts';
import { type Passage, passages } from '../text/passages.ts';
import { noticeOf, undoNotice } from './notices.ts';

export interface Call {
  kind: 'call';
  request: Pick<Payload<'tool.call.requested'>, 'name' | 'arguments' | 'repairs'>;
  approval?: Approval;
  answer?: Payload<'approval.resolved'>;
  startedAt?: number;
  endedAt?: number;
  output: string;
  result?: Pick<Payload<'tool.call.completed'>, 'status' | 'message' | 'data' | 'details'>;
}

/** A command of the user's own. It has no `exit_code` while it runs. */
interface UserCommand {
  kind: 'command';
  command: string;
  output: string;
  exit_code?: number | null;
}

/** A teammate's request, which its lead puts to the user. */
interface RelayedRequest {
  kind: 'request';
  from: string;
  approval: Approval;
}

export type Block =
  | Call
  | UserCommand
  | ({ kind: 'reply' } & Passage)
  | { kind: 'prompt'; text: string }
  | { kind: 'mail'; from: string; text: string }
  | RelayedRequest
  | { kind: 'reasoning'; text: string; live: boolean }
  | { kind: 'notice'; text: string; tone: Tone; brief?: boolean }
  | { kind: 'outcome'; outcome: Outcome; repeated: boolean; tookMs: number };

const MAX_LIVE_OUTPUT = 16_000;
/** The verifier is shown as a call, under an id that no call has. */
const VERIFIER = '';

export class Transcript {
  readonly blocks: Block[] = [];
  /** Steering that the model has not yet been given. */
  readonly queued: string[] = [];
  /** The prompts that a rewind can go back to. */
  readonly prompts: { turn: number; text: string }[] = [];
  /** The model's latest words, from any turn. */
  lastAnswer = '';
  private readonly open = new Map<string, { call: Call; index?: number }>();
  private readonly live: Block[] = [];
  private relayed?: RelayedRequest;
  private runningCommand?: UserCommand;
  /** Whether the last change to the files was an undo, so that another is a redo. */
  private undone = false;
  private summarising = false;
  private asking = '';
  private lastReply = '';
  private turnStartedAt = 0;

  apply(event: OrcaEvent): void {
    this.aboveRequest(() => this.take(event));
  }

  /** A lead works on while a teammate's request is open, and must not push that out of the user's sight. */
  private aboveRequest(change: () => void): void {
    if (this.relayed) this.blocks.splice(this.blocks.lastIndexOf(this.relayed), 1);
    change();
    if (this.relayed) this.blocks.push(this.relayed);
  }

  private take(event: OrcaEvent): void {
    const { type, payload, timestamp_ms: at } = event;
    switch (type) {
      case 'turn.started':
        this.turnStartedAt = at;
        this.lastReply = '';
        if (payload.prompt === null) return;
        this.prompts.push({ turn: payload.turn, text: payload.prompt });
        return void this.blocks.push({ kind: 'prompt', text: payload.prompt });
      case 'user.command':
        return this.showCommand(payload);
      case 'workspace.changed':
        this.undone = false;
        return;
      case 'workspace.undone':
        this.undone = !this.undone;
        return this.note(...undoNotice(payload, !this.undone));
      case 'steering.withdrawn':
        return void this.queued.splice(0);
      case 'steering.queued':
        return void this.queued.push(payload.text);
      case 'steering.taken':
        for (const text of this.queued.splice(0, payload.count)) this.blocks.push({ kind: 'prompt', text });
        return;
      case 'mail.queued':
        return void this.blocks.push({ kind: 'mail', from: payload.from, text: payload.text });
      case 'team.sent':
        return payload.from === FROM_USER
          ? this.note(`You to ${payload.to}: ${payload.text}`, 'muted', true)
          : undefined;
      case 'step.started':
        this.summarising = payload.purpose === 'summary';
        return this.dropLive();
      case 'assistant.reasoning.delta':
        return this.stream('reasoning', payload.text);
      case 'assistant.message.delta':
        return this.stream('reply', payload.text);
      case 'step.completed':
        return this.completeStep(payload);
      case 'tool.call.requested':
        return void this.open.set(payload.id, { call: { kind: 'call', request: payload, output: '' } });
      case 'approval.requested':
        this.asking = payload.call_id;
        this.relayed = payload.teammate && { kind: 'request', from: payload.teammate.name, approval: payload };
        return this.update(payload.call_id, { approval: payload, answer: undefined });
      case 'approval.resolved':
        if (this.relayed) this.note(describeAnswer(this.relayed, payload), 'muted', true);
        this.relayed = undefined;
        return this.update(this.asking, { answer: payload });
      case 'tool.call.started':
        return this.update(payload.id, { startedAt: at });
      case 'tool.call.output': {
        const output = (this.open.get(payload.id)?.call.output ?? '') + payload.text;
        return this.update(payload.id, { output: output.slice(-MAX_LIVE_OUTPUT) });
      }
      case 'tool.call.completed':
        return this.finish(payload.id, payload, at);
      case 'verification.started': {
        const request = { name: 'verifier', arguments: payload, repairs: [] };
        this.open.set(VERIFIER, { call: { kind: 'call', request, output: '' } });
        return this.update(VERIFIER, { startedAt: at });
      }
      case 'verification.completed': {
        const { passed, output: data, exit_code: code, command } = payload;
        const message = passed ? 'passed' : `The verifier failed${code === null ? '' : ` with exit code ${code}`}.`;
        const details = { exit: { command, code } };
        return this.finish(VERIFIER, { status: passed ? 'success' : 'error', message, data, details }, at);
      }
      case 'session.completed': {
        this.dropLive();
        this.finish(VERIFIER, { status: 'error', message: 'The verifier did not finish.' }, at);
        // The outcome gives the error that ended the turn, so drop the notice that says the same.
        const last = this.blocks.at(-1);
        if (last?.kind === 'notice' && last.text === payload.reason) this.blocks.pop();
        const repeated = payload.report.trim() === this.lastReply;
        return void this.blocks.push({ kind: 'outcome', outcome: payload, repeated, tookMs: at - this.turnStartedAt });
      }
      default: {
        if (type === 'step.failed') this.dropLive();
        const notice = noticeOf(event);
        if (notice) this.note(...notice, type === 'step.failed' || type === 'guardrail.tripped');
      }
    }
  }

  note(text: string, tone: Tone, brief = false): void {
    this.blocks.push({ kind: 'notice', text, tone, brief });
  }

  /** Shows the user's command, replacing its block if it is already shown as running. */
  showCommand(state: Omit<UserCommand, 'kind'>): void {
    const block: UserCommand = { kind: 'command', ...state };
    const at = this.runningCommand ? this.blocks.lastIndexOf(this.runningCommand) : this.blocks.length;
    this.blocks[at] = block;
    this.runningCommand = block.exit_code === undefined ? block : undefined;
  }

  private stream(kind: 'reasoning' | 'reply', delta: string): void {
    if (this.summarising) return;
    const last = this.live.at(-1);
    if (last?.kind === 'reasoning' && kind === 'reply') this.replaceLive([{ ...last, live: false }]);
    const grown = last?.kind === kind ? last : undefined;
    const text = (grown?.text ?? '') + delta;
    const continues = grown?.kind === 'reply' && grown.continues;
    const next: Block[] = kind === 'reply' ? replyBlocks({ text, continues }) : [{ kind, text, live: true }];
    if (grown) return this.replaceLive(next);
    this.live.push(...next);
    this.blocks.push(...next);
  }

  /** Replaces the last streamed block. A notice may have come after it. */
  private replaceLive(blocks: Block[]): void {
    this.blocks.splice(this.blocks.lastIndexOf(this.live.pop() as Block), 1, ...blocks);
    this.live.push(...blocks);
  }

  private dropLive(): void {
    while (this.live.length) this.replaceLive([]);
  }

  /** The journal's copy of the reply takes the place of the streamed one. */
  private completeStep({ purpose, reply }: Payload<'step.completed'>): void {
    this.dropLive();
    if (purpose === 'summary') return;
    if (reply.reasoning.trim()) this.blocks.push({ kind: 'reasoning', text: reply.reasoning, live: false });
    if (!reply.text.trim()) return;
    this.lastAnswer = this.lastReply = reply.text.trim();
    this.blocks.push(...replyBlocks({ text: reply.text, continues: false }));
  }

  /** A call appears when something first happens to it, so a request for approval is the last thing on screen. */
  private update(id: string, change: Partial<Call>): void {
    const entry = this.open.get(id);
    if (!entry) return;
    entry.call = { ...entry.call, ...change };
    entry.index ??= this.blocks.length;
    this.blocks[entry.index] = entry.call;
  }

  private finish(id: string, result: Call['result'], endedAt: number): void {
    this.update(id, { result, endedAt, output: '' });
    this.open.delete(id);
  }
}

function describeAnswer({ from, approval }: RelayedRequest, { decision, text }: Payload<'approval.resolved'>): string {
  if (decision === 'withdrawn') return `${from} no longer asks.`;
  if (decision === 'answer') return `You to ${from}: ${text}`;
  return `You ${decision === 'deny' ? 'denied' : 'approved'} ${approval.tool} for ${from}.`;
}

function replyBlocks(reply: Passage): Block[] {
  return passages(reply).map((passage) => ({ kind: 'reply', ...passage }));
}
