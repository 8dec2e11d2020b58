import type { BatchEvent, BatchPayload } from '@orca/protocol';
import type { Check, Span } from './protocol.ts';

/** A task in any other state is doing nothing that takes time. */
const TIMED_STATES = new Set(['running', 'asking', 'queued', 'held']);
const CHECKING_STATES: Record<string, Check['kind']> = {
  checkingBase: 'base',
  checkingTip: 'tip',
  bisecting: 'bisect',
};

const trialActor = ({ trial = 0 }: { trial?: number }): string => `trial ${trial}`;

/** When each task of a batch was in which state, and when the verifier ran. Its clock stops while the batch rests. */
export class BatchTimeline {
  readonly checks: Check[] = [];
  /** The clock's reading at the latest record. */
  elapsedMs = 0;
  private readonly spans = new Map<string, Span[]>();
  /** By the actor that runs them. */
  private readonly running = new Map<string, Check>();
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
    if (type === 'queue.combined' && payload.commits.length > 0) {
      const tasks = payload.commits.map(({ task }) => task);
      this.startCheck(trialActor(payload), 'trial', transition, { tasks, trial: payload.trial });
    }
    if (type === 'base.checked') this.judge('batch', payload);
    if (type === 'queue.tip_checked') this.judge('queue', payload);
    if (type === 'queue.verified') this.judge(trialActor(payload), payload);
  }

  private move(move: BatchPayload<'state.changed'>, transition: number): void {
    const { machine, task, from, to } = move;
    if (task !== undefined) return this.enter(task, to.split('.', 1).join(''));
    if (machine === 'batch') this.atRest = to === 'holding' || to === 'finished';
    this.endCheck(machine === 'trial' ? trialActor(move) : machine, transition);
    // An earlier Orca gave its one trial no number, and recorded no end of it.
    if (from === 'verifying') this.endCheck(trialActor({}), transition);
    const kind = CHECKING_STATES[to];
    if (kind) this.startCheck(machine, kind, transition);
  }

  private startCheck(actor: string, kind: Check['kind'], began: number, more?: Partial<Check>): void {
    const check = { kind, tasks: [], from_ms: this.elapsedMs, began, ...more };
    this.running.set(actor, check);
    this.checks.push(check);
  }

  private judge(actor: string, { passed }: { passed: boolean }): void {
    Object.assign(this.running.get(actor) ?? {}, { passed });
  }

  private endCheck(actor: string, ended: number): void {
    Object.assign(this.running.get(actor) ?? {}, { to_ms: this.elapsedMs, ended });
    this.running.delete(actor);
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
