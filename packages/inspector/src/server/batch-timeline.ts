import type { BatchEvent, BatchPayload } from '@orca/protocol';
import type { Check, Span } from './protocol.ts';

/** A task in any other state is doing nothing that takes time. */
const TIMED_STATES = new Set(['running', 'asking', 'queued', 'held']);
const CHECKING_STATES: Record<string, Check['kind']> = {
  checkingBase: 'base',
  verifying: 'trial',
  checkingTip: 'tip',
  bisecting: 'bisect',
};

/** When each task of a batch was in which state, and when the verifier ran. Its clock stops while the batch rests. */
export class BatchTimeline {
  readonly checks: Check[] = [];
  /** The clock's reading at the latest record. */
  elapsedMs = 0;
  private readonly spans = new Map<string, Span[]>();
  /** By the machine that runs them. */
  private readonly running = new Map<string, Check>();
  private candidate: string[] = [];
  private latestMs?: number;
  private atRest = false;

  spansOf(task: string): Span[] {
    return this.spans.get(task) ?? [];
  }

  /** `transition` is the position of the latest transition, which may be this record. */
  add({ type, payload, timestamp_ms }: BatchEvent, transition: number): void {
    // A crash is recorded at some later time, perhaps days later.
    const stopped = this.atRest || (type === 'state.changed' && payload.event === 'CRASH');
    if (!stopped) this.elapsedMs += Math.max(0, timestamp_ms - (this.latestMs ?? timestamp_ms));
    this.latestMs = timestamp_ms;

    if (type === 'state.changed') this.move(payload, transition);
    if (type === 'batch.started') this.startCheck('batch', 'base', 0);
    if (type === 'task.asked') this.enter(payload.task, payload.request === null ? 'running' : 'asking');
    if (type === 'queue.combined') this.candidate = payload.commits.map(({ task }) => task);
    if (type === 'base.checked' || type === 'queue.verified' || type === 'queue.tip_checked') {
      const check = this.running.get(type === 'base.checked' ? 'batch' : 'queue');
      if (check) check.passed = payload.passed;
    }
  }

  private move({ machine, task, to }: BatchPayload<'state.changed'>, transition: number): void {
    if (task !== undefined) return this.enter(task, to.split('.', 1).join(''));
    if (machine === 'batch') this.atRest = to === 'holding' || to === 'finished';
    Object.assign(this.running.get(machine) ?? {}, { to_ms: this.elapsedMs, transition });
    this.running.delete(machine);
    const kind = CHECKING_STATES[to];
    if (kind) this.startCheck(machine, kind, transition);
  }

  private startCheck(machine: string, kind: Check['kind'], transition: number): void {
    const check = { kind, tasks: kind === 'trial' ? this.candidate : [], from_ms: this.elapsedMs, transition };
    this.running.set(machine, check);
    this.checks.push(check);
  }

  private enter(task: string, state: string): void {
    const spans = this.spansOf(task);
    const open = spans.find(({ to_ms }) => to_ms === undefined);
    if (open?.state === state) return;
    if (open) open.to_ms = this.elapsedMs;
    if (TIMED_STATES.has(state)) spans.push({ state, from_ms: this.elapsedMs });
    this.spans.set(task, spans);
  }
}
