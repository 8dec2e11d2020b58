import type { OrcaEvent, Payload } from '@orca/protocol';
import { isBookkeeping } from './evidence.ts';
import { movesTeam } from './teamwork.ts';

/** The longest cycle that counts as a loop. Reading a file again after longer than this is ordinary work. */
const CYCLE_STEPS = 6;
/** How long a poll may go on giving one result before it counts as a repeat. */
const POLLING_MS = 10 * 60_000;

interface Repeat {
  tool: string;
  result: string;
  exact: string;
  /** How many times in a row this call got exactly this result, counting once for each step. */
  count: number;
  /** The same, leaving times and ids aside. */
  similar: number;
  step: number;
  /** When it first got this result. */
  sinceMs: number;
  /** The call changes things itself. */
  acts: boolean;
}

/** Which calls keep coming back with the same result while nothing else moves. */
export class Repeats {
  /** Goal continuations since a call last brought something new. */
  idleContinuations = 0;
  private readonly calls = new Map<string, Repeat>();
  private readonly changes = new Set<string>();
  private step = 0;
  private succeeded = false;
  private lastCall = '';

  of(call: string): Repeat | undefined {
    const repeat = this.calls.get(call);
    return repeat && this.step - repeat.step <= CYCLE_STEPS ? repeat : undefined;
  }

  /** The most repeated call of the latest step. */
  get worst(): Repeat | undefined {
    return [...this.calls.values()]
      .filter(({ step }) => step === this.step)
      .sort((a, b) => b.count - a.count || b.similar - a.similar)[0];
  }

  apply({ type, payload, timestamp_ms }: OrcaEvent): void {
    switch (type) {
      case 'step.completed':
        this.step++;
        for (const call of this.calls.keys()) if (!this.of(call)) this.calls.delete(call);
        break;
      case 'tool.call.started':
        // A change recorded during a call was made by a child session, so it counts even if the last call failed.
        this.succeeded = true;
        break;
      case 'tool.call.completed':
        this.addResult(payload, timestamp_ms);
        if (movesTeam(payload)) this.calls.clear();
        break;
      case 'workspace.changed':
        if (payload.after && this.succeeded) this.addChange(payload.after);
        else if (payload.after) this.addFailedChange();
        break;
      case 'guardrail.tripped':
        if (payload.code === 'goalOpen') this.idleContinuations++;
        break;
      case 'note.added':
        if (payload.code === 'files_changed' || payload.code === 'jobs_finished') this.calls.clear();
        break;
      case 'compaction.completed':
        // The model no longer has the old results, and was told to run their calls again.
        this.calls.clear();
        break;
      case 'steering.taken':
      case 'mail.taken':
        this.idleContinuations = 0;
        this.calls.clear();
        break;
      default:
    }
  }

  private addResult({ name, status, fingerprint }: Payload<'tool.call.completed'>, nowMs: number): void {
    this.succeeded = status === 'success';
    // Only a wait on a running job succeeds without a fingerprint, and that is work.
    if (!fingerprint && this.succeeded) this.idleContinuations = 0;
    if (!fingerprint) return;
    const { call, result, exact = result, change, polls } = fingerprint;
    this.lastCall = call;
    // If we only assume that a command changed something (`change === call`), count that the first time it runs.
    if (change && (change !== call || !this.changes.has(change))) this.addChange(change);
    const before = this.of(call);
    const same = before?.result === result;
    // Identical calls in one step count once: the model has not yet seen the first one's result.
    const isNew = before?.step !== this.step;
    const sinceMs = same ? before.sinceMs : nowMs;
    const more = Number(isNew && !(polls && nowMs - sinceMs < POLLING_MS));
    this.calls.set(call, {
      tool: name,
      result,
      exact,
      count: before?.exact === exact ? before.count + more : 1,
      similar: same ? before.similar + more : 1,
      step: this.step,
      sinceMs,
      acts: change !== undefined || before?.acts === true,
    });
    if (!same && this.succeeded && !isBookkeeping(name)) this.idleContinuations = 0;
  }

  /** `sed -i … && npm test` edits though it fails. Only the first time counts: a failing test may just write a log. */
  private addFailedChange(): void {
    const own = this.calls.get(this.lastCall);
    if (!own || this.changes.has(this.lastCall)) return;
    this.addChange(this.lastCall);
    this.calls.set(this.lastCall, own);
  }

  /**
   * After any change, reads and tests may be repeated, so their counts are reset. The counts of edits are reset only if
   * the files reach a state not seen before: editing A to B and back, again and again, is a loop.
   */
  private addChange(state: string): void {
    const known = this.changes.has(state);
    this.changes.add(state);
    for (const [call, { acts }] of this.calls) if (!known || !acts) this.calls.delete(call);
  }
}
