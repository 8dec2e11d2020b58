import { KeyedQueue } from '@orca/base';
import { EventEmitter } from 'eventemitter3';
import type { JournalRecord } from './journal/kind.ts';
import { Busy, type Store } from './journal/store.ts';

/** An actor in memory, holding its journal's lease. */
export interface Hosted<Reason> {
  readonly id: string;
  /** Whether it has work under way. */
  readonly busy: boolean;
  /** A child is closed by its parent, and never by the host. */
  readonly isChild?: boolean;
  /** Set by the host, for the actor to call when it comes to rest, and once it has closed. */
  onRest?: () => void;
  onClose?: () => void;
  /** Ends the work under way, and resolves once it is at rest. */
  stop(why?: Reason): Promise<void>;
  close(): Promise<void>;
}

/** Keeps actors in memory while they are at work, and has all that is done to one take turns. */
export class Host<Actor extends Hosted<Reason>, Kept extends Store<JournalRecord>, Reason> {
  /** `loaded` comes before the actor's first message, and for children too. */
  readonly events = new EventEmitter<{ loaded: [Actor]; unloaded: [Actor] }>();
  readonly #loaded = new Map<string, Actor>();
  readonly #turns = new KeyedQueue();
  readonly #arrivals = new KeyedQueue();
  #opening = 0;

  /** `keeps` says whether an actor at rest stays in memory. By default the next message opens it again. */
  constructor(
    readonly store: Kept,
    private readonly keeps?: (actor: Actor) => boolean,
  ) {}

  get actors(): Actor[] {
    return [...this.#loaded.values()];
  }

  /** Whether closing would cut work short, or a message that is about to start some. */
  get working(): boolean {
    return this.#opening > 0 || this.actors.some((actor) => actor.busy);
  }

  get(id: string): Actor | undefined {
    return this.#loaded.get(id);
  }

  /** Unloads an actor, so that another process can take its journal. With `force`, its work is stopped first. */
  release(id: string, { force = false } = {}): Promise<void> {
    return this.inOrder(id, () => this.unload(id, { force }));
  }

  /** Resolves after the messages given so far, and unloads the actor if nothing keeps it. */
  sweep(id: string): Promise<void> {
    return this.inOrder(id, async () => undefined);
  }

  /** Unloads every actor. `why` ends the work under way, and any that a waiting message is about to start. */
  async close(why?: Reason): Promise<void> {
    // Out of turn, since a message that is ahead may be waiting for just this.
    if (why) for (const actor of this.actors.filter(({ busy }) => busy)) void actor.stop(why);
    const stop = async (id: string): Promise<void> => {
      if (why && this.get(id)?.busy) await this.get(id)?.stop(why);
      await this.unload(id, { force: true });
    };
    const ids = new Set([...this.#loaded.keys(), ...this.#turns.keys]);
    await Promise.allSettled([...ids].map((id) => this.inOrder(id, () => stop(id))));
  }

  /** Runs a message's checks before its turn. They may read the disk, so they queue too, and no message overtakes another. */
  admit<Value>(id: string, check: () => Promise<Value>): Promise<Value> {
    this.#opening++;
    return this.#arrivals.run(id, check).finally(() => this.#opening--);
  }

  /** Runs `use` on the loaded actor if `fits` says that it will do, and otherwise on the one that `open` gives. */
  protected using<Opened extends Actor, Value>(
    id: string,
    { open, fits }: { open: () => Promise<Opened>; fits?: (actor: Actor) => boolean | Promise<boolean> },
    use: (actor: Opened) => Value | Promise<Value>,
  ): Promise<Value> {
    this.#opening++;
    const work = async (): Promise<Value> => {
      const loaded = this.get(id);
      if (loaded && (await fits?.(loaded)) !== false) return use(loaded as Opened);
      await this.unload(id);
      return use(this.adopt(await open()));
    };
    return this.inOrder(id, work).finally(() => this.#opening--);
  }

  /** All that is done to one actor takes turns, so nothing finds it half opened or half closed. */
  protected inOrder<Value>(id: string, work: () => Promise<Value>): Promise<Value> {
    return this.#turns.run(id, async () => {
      try {
        return await work();
      } finally {
        const actor = this.get(id);
        if (actor && !actor.busy && !this.keeps?.(actor))
          await this.unload(id).catch((error: Error) => process.emitWarning(error));
      }
    });
  }

  protected adopt<Opened extends Actor>(actor: Opened): Opened {
    const { id } = actor;
    this.#loaded.set(id, actor);
    actor.onRest = () => void this.sweep(id);
    actor.onClose = () => {
      this.#loaded.delete(id);
      this.events.emit('unloaded', actor);
    };
    this.events.emit('loaded', actor);
    return actor;
  }

  private async unload(id: string, { force = false } = {}): Promise<void> {
    const actor = this.get(id);
    const { noun, whenBusy = 'at work' } = this.store.kind;
    if (actor?.busy && !force)
      throw new Busy(`${noun} ${id} is ${whenBusy}. Wait for it, or run \`orca cancel ${id}\`.`);
    if (!actor?.isChild) await actor?.close();
  }
}
