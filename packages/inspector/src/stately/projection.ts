// All that the bridge is ever sent. Fields are copied by name, so nothing new in a journal can slip out.
import type { RaceEvent } from '@orca/fleet/race-store';
import type { BatchEvent, OrcaEvent } from '@orca/protocol';
import { describeMachine } from '../chart/describe.ts';
import type { MachineName, RootMachine } from '../chart/statechart.ts';

/** Where one actor stands. */
export interface Actor {
  id: string;
  machine: MachineName;
  parent?: string;
  state: string;
  /** Only a trial ever ends. */
  status: 'active' | 'done';
  /** Only a session has these. */
  counters: { turns?: number; steps?: number; calls?: number; context_tokens?: number };
}

/** An actor that has appeared or, with `event`, one that has been sent something. */
export interface Projection {
  actor: Actor;
  at_ms: number;
  event?: { type: string; source?: string; guard?: string | null; numbers?: Record<string, number> };
  /** The event is a message, which by itself moves nothing. */
  isReceipt?: boolean;
}

export interface BridgeMessages {
  /** Each machine's definition, as JSON. */
  machines: Record<MachineName, string>;
  projections: Projection[];
}

/** The actors that share one journal: a session, a race, or a batch with its tasks, its queue and the queue's trials. */
export class ActorTree {
  /** By the addresses that `sender` uses, parents first. A task's address holds the user's text, so its id is a number. */
  private readonly actors = new Map<string, Actor>();
  private tasks = 0;
  private trials = 0;

  constructor(
    private readonly machine: RootMachine,
    private readonly id: string,
  ) {
    const root = this.spawn(machine, machine, id);
    if (machine === 'session') root.counters = { turns: 0, steps: 0, calls: 0, context_tokens: 0 };
  }

  /** Introduces each living actor as it stands. */
  announce(): Projection[] {
    return [...this.actors.values()]
      .filter(({ status }) => status === 'active')
      .map((actor) => ({ actor: { ...actor }, at_ms: Date.now() }));
  }

  /** Takes in a record, and returns what the bridge should hear of it. */
  apply({ type, payload, timestamp_ms: at_ms }: OrcaEvent | BatchEvent | RaceEvent): Projection[] {
    const { id, actors } = this;
    const root = actors.get(this.machine) as Actor;
    const count = (more: Actor['counters']): void => void (root.counters = { ...root.counters, ...more });
    const project = (actor: Actor, more?: Partial<Projection>): Projection => ({ actor: { ...actor }, at_ms, ...more });
    if (type === 'session.started') root.parent = this.idOf(payload.parent_id);
    if (type === 'turn.started') count({ turns: payload.turn });
    if (type === 'step.completed') count({ steps: payload.step, context_tokens: payload.context_tokens });
    if (type === 'tool.call.requested') count({ calls: (root.counters.calls ?? 0) + 1 });
    if (type === 'batch.started') {
      const tasks = this.addTasks(payload.backlog.tasks);
      return [...tasks, this.spawn('queue', 'queue', `${id}-queue`, id)].map((actor) => project(actor));
    }
    if (type === 'batch.updated') return this.addTasks(payload.tasks).map((actor) => project(actor));
    if (type === 'task.added') return this.addTasks([payload]).map((actor) => project(actor));
    if (type === 'queue.combined' && payload.commits.length > 0)
      return [
        project(this.spawn(`trial ${payload.trial ?? 0}`, 'trial', `${id}-trial-${++this.trials}`, `${id}-queue`)),
      ];
    if (type === 'message.received') {
      const source = this.idOf('id' in payload.sender ? payload.sender.id : undefined);
      return [project(root, { event: { type: payload.type, source }, isReceipt: true })];
    }
    if (type !== 'state.changed') return [];

    const { to, event, trigger = event, sender, guard, numbers } = payload;
    const {
      machine = this.machine,
      task,
      trial = 0,
    } = payload as { machine?: MachineName; task?: string; trial?: number };
    const actor = actors.get(machine === 'trial' ? `trial ${trial}` : task === undefined ? machine : `task ${task}`);
    if (!actor) return [];
    actor.state = to;
    if (machine === 'trial') actor.status = 'done';
    return [project(actor, { event: { type: trigger, source: this.idOf(sender), guard, numbers } })];
  }

  /** A task that was only reworded has its actor already. */
  private addTasks(tasks: { name: string }[]): Actor[] {
    return tasks
      .filter(({ name }) => !this.actors.has(`task ${name}`))
      .map(({ name }) => this.spawn(`task ${name}`, 'task', `${this.id}-task-${++this.tasks}`, this.id));
  }

  private spawn(address: string, machine: MachineName, id: string, parent?: string): Actor {
    const actor: Actor = {
      id,
      machine,
      parent,
      state: describeMachine(machine).initial,
      status: 'active',
      counters: {},
    };
    this.actors.set(address, actor);
    return actor;
  }

  /** A sender is an actor of this tree, or another journal's id. Anything else could be text, and is left out. */
  private idOf(sender = ''): string | undefined {
    return this.actors.get(sender)?.id ?? /^[\da-f]{10,32}$/.exec(sender)?.[0];
  }
}
