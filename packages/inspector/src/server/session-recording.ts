import { compactionThreshold } from '@orca/fleet/client';
import { type Approval, describeCall, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import type { CallPoint, SessionDetail } from './protocol.ts';
import { childOf, describeStep, type StepSpan } from './step-detail.ts';
import { TransitionIndex } from './transition-index.ts';

const LABEL_CHARACTERS = 60;
/** The step's own view shows these, or the question's. A child's spending is in the plots, and deliveries in the diagram. */
const SHOWN_ELSEWHERE = /^(state|step|tool|child)\.|^approval\.requested|^team\.delivered/;
const TEAM_RECORDS = /^team\.(joined|status|sent|delivered|task)$/;
const PROMPT_RECORDS = new Set(['user.command', 'user.image', 'turn.started']);

/** A session's events, indexed by transition and by step. It does no I/O. */
export class SessionRecording {
  readonly index = new TransitionIndex();
  /** What the diagram and the board of its team are drawn from. */
  readonly teamEvents: OrcaEvent[] = [];
  private readonly events: OrcaEvent[] = [];
  /** Where in `events` each transition's records begin. */
  private readonly starts: number[] = [];
  /** One for each of the index's steps. */
  private readonly spans: StepSpan[] = [];
  /** The latest step's, by call id. */
  private readonly calls = new Map<string, { point: CallPoint; started?: boolean }>();
  /** By transition. */
  private readonly questions = new Map<number, Approval>();
  private openQuestion?: Approval;
  private lastEvent?: string;

  add(event: OrcaEvent, snapshot: SessionSnapshot): void {
    const { type, payload } = event;
    // What the user asked for is plain from the records beside its receipt.
    if (type === 'message.received' && payload.sender.kind === 'user') return;
    if (type === 'state.changed') this.addTransition(event, snapshot);
    if (type === 'step.started') this.addAttempt(payload.step, snapshot);
    this.followCall(event, snapshot);
    this.openQuestion = snapshot.approval;

    const step = this.index.steps.at(-1);
    if (step) step.cost_usd += snapshot.chargeOf(event)?.costUsd ?? 0;
    if (step && type === 'step.completed') {
      const { prompt_tokens, cache_hit_tokens: hit } = payload.usage;
      step.tokens = { context: payload.context_tokens, hit, miss: prompt_tokens - hit };
    }
    if (TEAM_RECORDS.test(type)) this.teamEvents.push(event);
    this.events.push(event);
  }

  detail(transition: number): SessionDetail | undefined {
    const { events, starts, spans, index } = this;
    if (transition > this.latest) return undefined;
    const at = index.steps.findLastIndex((step) => step.transition <= transition);
    const span = spans[at];
    const question = this.questions.get(transition);
    return {
      transition,
      events: events
        .slice(starts[transition], starts[transition + 1])
        .filter(({ type }) => !SHOWN_ELSEWHERE.test(type)),
      question: question && { ...question, open: question.id === this.openQuestion?.id },
      step: span && describeStep(span, events.slice(span.start, spans[at + 1]?.start)),
    };
  }

  private get latest(): number {
    return this.index.transitions.length - 1;
  }

  private addTransition({ payload, timestamp_ms }: OrcaEvent<'state.changed'>, { approval }: SessionSnapshot): void {
    this.index.add(payload, timestamp_ms, payload.numbers);
    this.lastEvent = payload.event;
    if (approval) {
      this.questions.set(this.latest, approval);
      this.showCall(approval.call_id);
    }

    // A prompt and its attachments are recorded just before the transition that they cause, and belong with it.
    const earliest = this.starts.at(-1) ?? 0;
    const prompted = ['PROMPT', 'RESUME', 'always'].includes(payload.event);
    const offset = prompted ? this.events.slice(earliest).findIndex(({ type }) => PROMPT_RECORDS.has(type)) : -1;
    this.starts.push(offset > 0 ? earliest + offset : this.events.length);
  }

  /** A retry joins its step. Any other request begins a new one, even with the number of a step that was cancelled. */
  private addAttempt(step: number, { setup }: SessionSnapshot): void {
    const threshold = compactionThreshold(setup.request.max_tokens, setup.context_window);
    const [point, span] = [this.index.steps.at(-1), this.spans.at(-1)];
    const before = span?.step === step ? span.attempts.at(-1) : undefined;
    const attempt = { number: (before?.number ?? 0) + 1, transition: this.latest };
    if (point && span && before && (this.lastEvent === 'after' || before.transition === this.latest)) {
      point.threshold = threshold;
      span.attempts.push(attempt);
      return;
    }
    this.index.steps.push({ step, transition: this.latest, tokens: null, threshold, cost_usd: 0, calls: [] });
    this.spans.push({ step, start: this.events.length, attempts: [attempt] });
    this.calls.clear();
  }

  private followCall({ type, payload }: OrcaEvent, { state, turn }: SessionSnapshot): void {
    if (type === 'tool.call.requested') {
      const text = describeCall(payload);
      const label = text.length > LABEL_CHARACTERS ? `${text.slice(0, LABEL_CHARACTERS).toWellFormed()}…` : text;
      const point: CallPoint = { label, marks: payload.repairs.length > 0 ? ['repaired'] : [], transitions: [] };
      this.calls.set(payload.id, { point });
      this.index.steps.at(-1)?.calls.push(point);
    }
    if (type !== 'tool.call.started' && type !== 'tool.call.completed') return;
    const call = this.calls.get(payload.id);
    if (!call) return;
    this.showCall(payload.id);
    if (type === 'tool.call.started') {
      call.started = true;
      return;
    }
    call.point.child = childOf(payload);
    // A call that is left over when its turn ends did not start either, but nobody refused it.
    const refused = !call.started && state === 'toolCalling.running' && !turn.ending;
    if (payload.status === 'error') call.point.marks.push(refused ? 'refused' : 'failed');
  }

  /** Names a call in the timeline's latest row. */
  private showCall(id: string): void {
    const rows = this.calls.get(id)?.point.transitions;
    if (rows && rows.at(-1) !== this.latest) rows.push(this.latest);
  }
}
