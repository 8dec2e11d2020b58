import type { BatchIndex } from './batch-index.ts';
import type { FleetDetail, FleetEvent, Move } from './protocol.ts';
import { TransitionIndex } from './transition-index.ts';

/** A batch's or a race's events, indexed by transition. All of a batch's actors share one timeline. It does no I/O. */
export class FleetRecording {
  readonly index: TransitionIndex;
  private readonly details: (Omit<FleetDetail, 'session'> & { task?: string })[] = [];
  /** The records of each actor since its last transition. */
  private readonly records = new Map<string, FleetEvent[]>();
  private readonly sessions = new Map<string, string>();
  private readonly root: 'batch' | 'race';

  /** Without `batch`, it records a race. */
  constructor(batch?: BatchIndex) {
    this.index = new TransitionIndex(batch);
    this.root = batch ? 'batch' : 'race';
  }

  add(event: FleetEvent): void {
    const { type, payload, timestamp_ms } = event;
    if (type === 'task.started') this.sessions.set(payload.task, payload.session_id);

    const owner = type.startsWith('queue.') ? 'queue' : this.root;
    const { machine = owner, task, trial } = payload as Partial<Move>;
    const actor = machine === 'trial' ? `trial ${trial}` : task === undefined ? machine : `task ${task}`;
    if (type !== 'state.changed') {
      if (type !== 'task.spent') this.recordsOf(actor).push(event);
      // What the queue records of a trial also explains that trial's own end.
      if (trial !== undefined) this.recordsOf(`trial ${trial}`).push(event);
      return;
    }
    const before = this.recordsOf(actor);
    const after: FleetEvent[] = [];
    const message = 'message' in payload ? payload.message : undefined;
    this.records.set(actor, after);
    this.details.push({ transition: this.details.length, message, task, before, after });
    this.index.add({ ...payload, machine }, timestamp_ms, payload.numbers);
  }

  detail(transition: number): FleetDetail | undefined {
    const found = this.details[transition];
    if (!found) return undefined;
    const { task = '', ...detail } = found;
    return { ...detail, session: this.sessions.get(task) };
  }

  private recordsOf(actor: string): FleetEvent[] {
    const records = this.records.get(actor) ?? [];
    this.records.set(actor, records);
    return records;
  }
}
