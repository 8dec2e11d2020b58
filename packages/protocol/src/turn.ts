import type { OrcaEvent, Payload, Status, Usage } from './events.ts';
import type { StateName } from './states.ts';

export type ReplyKind = Payload<'step.completed'>['kind'];

export interface Charge {
  usage?: Usage;
  costUsd: number;
}

const WAITING_STATES: ReadonlySet<string> = new Set<StateName>([
  'waiting',
  'toolCalling.awaitingUser',
  'finishing.queued',
]);

/** Why a turn was cancelled, when it was not the user's doing. */
export const SHUT_DOWN = 'The daemon was shut down in the middle of this turn. Resume to go on.';

/** Whether the session waits for the endpoint to answer again. */
export function isEndpointHold(hold: Payload<'hold.started'> | null | undefined): boolean {
  return hold?.reason === 'outage' || hold?.reason === 'balance';
}

export function noUsage(): Usage {
  return { prompt_tokens: 0, cache_hit_tokens: 0, completion_tokens: 0, reasoning_tokens: 0 };
}

export function addUsage(total: Usage, more: Usage | undefined): void {
  for (const key of Object.keys(total) as (keyof Usage)[]) total[key] += more?.[key] ?? 0;
}

/** Whether the reply can serve as the final report. A short lead-in to a call, such as "Let me check", cannot. */
function isReport({ kind, reply }: Payload<'step.completed'>): boolean {
  return kind === 'answer' || kind === 'truncated' || reply.text.length > 200;
}

/** What one turn has spent and how it is going: the counters that guards read. */
export class Turn {
  open = true;
  steps = 0;
  toolCalls = 0;
  /** The snapshot adds to these two as it adds to its own. */
  readonly usage = noUsage();
  costUsd = 0;
  /** The model's latest words, joined across replies that hit the output cap. */
  answer = '';
  report = '';
  reply: ReplyKind | null = null;
  /** Unusable replies by kind, and failed requests by code, since the last good one. */
  badReplies: Partial<Record<ReplyKind, number>> = {};
  failures: Record<string, number> = {};
  /** How often each guardrail has tripped. */
  trips: Record<string, number> = {};
  verifierFailures = 0;
  /** The verifier's last word, until the files or the task change. */
  verdict?: Payload<'verification.completed'>;
  /** Refusals in a row that were only for the same failures from before the work. */
  knownRefusals = 0;
  /** What was added to the project's memory. */
  readonly remembered: string[] = [];
  /** Why a hook has asked for the turn to end. */
  halted?: string;
  ending?: { status: Status; reason: string };
  private waitedMs = 0;
  private waitingSince?: number;

  constructor(
    readonly limits: Payload<'turn.started'>['limits'],
    readonly startedAt: number,
  ) {}

  get toolCallsSpent(): boolean {
    return this.toolCalls >= (this.limits.max_tool_calls ?? Number.POSITIVE_INFINITY);
  }

  /** Tests ran on the work as it is, and none failed. */
  get verified(): boolean {
    const { passed = false, known_failures, no_tests } = this.verdict ?? {};
    return passed && !known_failures && !no_tests;
  }

  /** Wall time, less the time spent waiting for the user or for a place in the queue. */
  elapsedMs(now: number): number {
    return (this.waitingSince ?? now) - this.startedAt - this.waitedMs;
  }

  apply({ type, payload, timestamp_ms }: OrcaEvent): void {
    switch (type) {
      case 'state.changed':
        this.waitedMs += timestamp_ms - (this.waitingSince ?? timestamp_ms);
        this.waitingSince = WAITING_STATES.has(payload.to) ? timestamp_ms : undefined;
        if (payload.to === 'cancelling') this.ending = { status: 'cancelled', reason: 'Stopped by the user.' };
        break;
      case 'hold.started':
        // What failed in an outage does not use up the retries that follow it.
        if (isEndpointHold(payload)) this.failures = {};
        break;
      case 'step.failed':
        this.failures[payload.code] = (this.failures[payload.code] ?? 0) + 1;
        this.reply = null;
        break;
      case 'step.completed':
        if (payload.purpose === 'report' && isReport(payload)) this.report = payload.reply.text.trim();
        if (payload.purpose === 'work') this.countReply(payload);
        break;
      case 'tool.call.started':
        this.toolCalls++;
        break;
      case 'tool.call.completed':
        if (payload.details?.remembered) this.remembered.push(payload.details.remembered);
        break;
      case 'hook.completed':
        if (payload.decision === 'halt')
          this.halted = `A hook ended the turn: ${payload.reason ?? 'it gave no reason.'}`;
        break;
      case 'child.spent':
        this.steps += payload.steps ?? 0;
        this.toolCalls += payload.tool_calls ?? 0;
        break;
      case 'steering.taken':
      case 'mail.taken':
        this.badReplies = {};
        if (this.verdict?.passed) this.verdict = undefined;
        break;
      case 'warning':
        if (payload.code === 'changed_after_verifying') this.verdict = undefined;
        break;
      case 'verification.completed': {
        const alike = payload.known_failures?.length === this.verdict?.known_failures?.length;
        this.knownRefusals = payload.only_known ? (alike ? this.knownRefusals : 0) + 1 : 0;
        this.verdict = payload;
        if (!payload.passed) this.verifierFailures++;
        break;
      }
      case 'guardrail.tripped':
        this.trips[payload.code] = (this.trips[payload.code] ?? 0) + 1;
        if (payload.ends) this.ending = { status: payload.ends, reason: payload.message };
        break;
      case 'error':
        this.ending = { status: 'failed', reason: payload.message };
        break;
      case 'session.completed':
        this.open = false;
        break;
      default:
    }
  }

  private countReply({ kind, reply }: Payload<'step.completed'>): void {
    this.steps++;
    this.failures = {};
    this.answer = (this.badReplies.truncated ? this.answer : '') + reply.text;
    this.reply = kind;
    // Keep the count of reasoning-only replies, or a model could alternate them with calls and never reach the limit.
    if (kind === 'calls') this.badReplies = { reasoning_only: this.badReplies.reasoning_only };
    else if (kind === 'answer') this.badReplies = {};
    else this.badReplies[kind] = (this.badReplies[kind] ?? 0) + 1;
    if (kind === 'truncated' && reply.calls.length) this.answer = '';
  }
}
