// The one fold from a session's events to where it stands. Every front end reads it, and the runtime's ledger extends it.
import type { Approval, Caution, Header, OrcaEvent, Outcome, Payload } from './events.ts';
import { isAtRest, type StateName } from './states.ts';
import { TeamSnapshot } from './team.ts';
import { addUsage, type Charge, noUsage, Turn } from './turn.ts';
import { Work } from './work.ts';

export interface OpenCall extends Payload<'tool.call.requested'> {
  started?: boolean;
  answer?: Payload<'approval.resolved'>;
}

const HINTS = new Set(['left_behind', 'verifier_denied', 'not_clean', 'verdict', 'changed_after_verifying']);

/** It does no I/O and reads no clock. `apply` changes it in place, since it runs for every streamed token. */
export class SessionSnapshot {
  readonly header: Header;
  readonly createdAt: number;
  setup: Pick<Header, keyof Payload<'settings.changed'>>;
  title: string;
  updatedAt: number;
  state: StateName = 'idle';
  /** When it last left a state of rest. */
  busySince = 0;
  steps = 0;
  turns = 0;
  turn = new Turn({ max_steps: 0, max_cost_usd: 0 }, 0);
  /** The last turn's, even while another is open. */
  outcome?: Outcome;
  /** These two include the session's children. */
  readonly usage = noUsage();
  costUsd = 0;
  contextTokens = 0;
  plan: Payload<'plan.updated'> = { plan: [], stale: false };
  /** The user has sent a new prompt since the plan was last updated. */
  planIsOld = false;
  goal: Payload<'goal.updated'> = { goal: null, status: 'active' };
  /** What the user has said that the model has not yet been given. */
  readonly steering: string[] = [];
  /** The same, of what its team has said. */
  readonly mail: Payload<'mail.queued'>[] = [];
  /** Empty unless this is the session that the user started. */
  readonly team = new TeamSnapshot();
  readonly openCalls = new Map<string, OpenCall>();
  hold?: Payload<'hold.started'>;
  approval?: Approval;
  /** When the model last sent anything, while a request is open. */
  heardAt?: number;
  retry?: { message: string; at: number };
  readonly changes: Work = new Work();
  cautions: Caution[] = [];
  /** The ids of the messages that it has taken in. */
  readonly received = new Set<string>();
  /** Warnings that may explain a failure, by code. */
  readonly hints = new Map<string, string>();

  constructor({ payload, timestamp_ms }: OrcaEvent<'session.started'>) {
    const { request, context_window, mode, flags, endpoint } = payload;
    this.header = payload;
    this.title = payload.title;
    this.setup = { request, context_window, mode, flags, endpoint };
    this.createdAt = this.updatedAt = timestamp_ms;
    this.turn.open = false;
  }

  /** Whether a fork copied the event from its source. Those, and only those, are older than the fork. */
  isCopied({ timestamp_ms }: Pick<OrcaEvent, 'timestamp_ms'>): boolean {
    return this.header.forked_from !== undefined && timestamp_ms < this.createdAt;
  }

  /** What an event adds to this session's bill. */
  chargeOf(event: OrcaEvent): Charge | undefined {
    const { type, payload } = event;
    const paid =
      type === 'step.completed' || type === 'step.failed' || type === 'tool.call.completed' || type === 'child.spent';
    if (!paid || this.isCopied(event)) return undefined;
    return { usage: 'usage' in payload ? payload.usage : undefined, costUsd: payload.cost_usd ?? 0 };
  }

  apply(event: OrcaEvent): void {
    const { type, payload, timestamp_ms: at } = event;
    const charge = this.chargeOf(event);
    if (charge) this.pay(charge);
    this.updatedAt = at;
    if (this.turn.open) this.turn.apply(event);
    this.changes.apply(event);
    this.team.apply(event);
    switch (type) {
      case 'settings.changed':
        this.setup = { ...this.setup, ...payload };
        break;
      case 'message.received':
        this.received.add(payload.id);
        break;
      case 'turn.started':
        this.turns = payload.turn;
        this.planIsOld ||= payload.prompt !== null;
        this.turn = new Turn(payload.limits, at);
        this.hints.delete('changed_after_verifying');
        break;
      case 'verification.started':
        this.hints.delete('verifier_denied');
        this.hints.delete('verdict');
        break;
      case 'warning':
        if (HINTS.has(payload.code)) this.hints.set(payload.code, payload.message);
        break;
      case 'state.changed':
        if (isAtRest(this.state)) this.busySince = at;
        this.state = payload.to as StateName;
        this.hold = undefined;
        break;
      case 'hold.started':
        this.hold = payload;
        break;
      case 'steering.queued':
        this.steering.push(payload.text);
        break;
      case 'steering.taken':
        this.steering.splice(0, payload.count);
        break;
      case 'steering.withdrawn':
        this.steering.length = 0;
        break;
      case 'mail.queued':
        this.mail.push(payload);
        // A write that is torn here has lost the receipt that follows.
        this.received.add(payload.id);
        break;
      case 'mail.taken':
        this.mail.splice(0, payload.count);
        break;
      case 'session.renamed':
        this.title = payload.title;
        break;
      case 'step.started':
      case 'assistant.reasoning.delta':
      case 'assistant.message.delta':
        this.heardAt = at;
        this.retry = this.hold = undefined;
        break;
      case 'step.failed':
        this.heardAt = undefined;
        this.retry =
          payload.retry_in_ms === undefined ? undefined : { message: payload.message, at: at + payload.retry_in_ms };
        break;
      case 'step.completed':
        this.heardAt = undefined;
        this.steps = payload.step;
        this.contextTokens = payload.context_tokens;
        break;
      case 'compaction.completed':
        this.contextTokens = payload.after_tokens;
        break;
      case 'tool.call.requested':
        this.openCalls.set(payload.id, { ...payload });
        break;
      case 'tool.call.started':
        this.amendCall(payload.id, { started: true });
        break;
      case 'tool.call.completed':
        this.openCalls.delete(payload.id);
        if (payload.id === this.approval?.call_id) this.approval = undefined;
        break;
      case 'plan.updated':
        this.plan = payload;
        this.planIsOld = false;
        break;
      case 'goal.updated':
        this.goal = payload;
        break;
      case 'approval.requested':
        this.approval = payload;
        break;
      case 'approval.resolved':
        if (this.approval && payload.decision !== 'withdrawn')
          this.amendCall(this.approval.call_id, { answer: payload });
        this.approval = undefined;
        break;
      case 'work.reviewed':
        this.cautions = payload.cautions;
        break;
      case 'workspace.undone':
        // The files that the verifier judged are gone.
        this.turn.verdict = undefined;
        this.turn.verifierFailures = 0;
        break;
      case 'session.completed':
        this.outcome = payload;
        this.heardAt = this.retry = undefined;
        break;
      default:
    }
  }

  private pay({ usage, costUsd }: Charge): void {
    for (const account of this.turn.open ? [this, this.turn] : [this]) {
      addUsage(account.usage, usage);
      account.costUsd += costUsd;
    }
  }

  private amendCall(id: string, change: Partial<OpenCall>): void {
    Object.assign(this.openCalls.get(id) ?? {}, change);
  }
}

/** The step of a fold over a journal's records, the first of which is always `session.started`. */
export function foldSnapshot(snapshot: SessionSnapshot | undefined, event: OrcaEvent): SessionSnapshot {
  if (!snapshot) return new SessionSnapshot(event as OrcaEvent<'session.started'>);
  snapshot.apply(event);
  return snapshot;
}
