import { OrcaError } from '@orca/base';
import type { ActorKind, JournalRecord } from './kind.ts';
import type { Cursor } from './reader.ts';

/** Where one kind's journals are kept. Anyone may read, reading never writes, and only the holder of a lease appends. */
export interface Store<Event extends JournalRecord, State = unknown, Summary = unknown> {
  readonly kind: ActorKind<Event, State, Summary>;
  /** The ids of all its actors, some of which may have no record yet. */
  list(): Promise<string[]>;
  /** Visits each whole record after `from`, and returns where to go on. A journal that is not there is `ENOENT`. */
  read(id: string, visit: (event: Event) => void | Promise<void>, from?: Cursor): Promise<Cursor>;
  /**
   * With an id, calls `listener` whenever that journal may have grown. Without, it is called with the id of an actor
   * that has appeared, gone or written a notable record. Returns the way to stop.
   */
  watch(listener: (id: string) => void, id?: string): () => void;
  /** Whether someone has the lease. */
  isHeld(id: string): Promise<boolean>;
  /** The summary that the last writer left, if nothing has been written since. It saves a read. */
  lastSummary(id: string): Promise<Summary | undefined>;
  create(id: string): Promise<Lease<Event, Summary>>;
  /** Becomes the one writer, after replaying what is there. Throws `Busy` if there is another. */
  acquire(id: string, replay: (event: Event) => void): Promise<Lease<Event, Summary>>;
}

export interface Lease<Event, Summary> {
  /** The number of the last record when the lease began. */
  readonly seq: number;
  /** Not called again until it has resolved. `durable`: it must survive the machine. A failure is an `OrcaError`. */
  append(records: readonly Event[], durable: boolean): Promise<void>;
  release(summary?: Summary): Promise<void>;
}

/** The actor is at work, or another process holds its journal. */
export class Busy extends OrcaError {}

export function heldElsewhere({ noun }: { noun: string }, id: string): Busy {
  return new Busy(
    `${noun} ${id} is open in another process, such as \`orca exec\` or an editor, and takes commands only from there. ` +
      `Close it there first, or follow it with \`orca logs ${id} --follow\`.`,
  );
}
