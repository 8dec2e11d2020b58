import type { ZodType } from 'zod';

export interface JournalRecord {
  version: '1';
  seq: number;
  timestamp_ms: number;
  type: string;
  payload: unknown;
}

/** Appends a record to the journal and folds it into the actor's state. */
export type Recorder<Event extends JournalRecord> = <Type extends Event['type']>(
  type: Type,
  payload: Extract<Event, { type: Type }>['payload'],
) => void;

/** How records become state. */
export interface Fold<Event, State> {
  /** Undefined until the first record. */
  fold(state: State | undefined, event: Event, id: string): State | undefined;
  /** Whether it has nothing under way that needs a living writer. */
  isAtRest(state: State): boolean;
}

/** All that sets one kind of actor's journals apart from another's: a session's, a batch's or a race's. */
export interface ActorKind<Event extends JournalRecord, State = unknown, Summary = unknown> extends Fold<Event, State> {
  /** As in "Session 1a2b is open in another process". */
  noun: string;
  /** As in "Session 1a2b is in a turn". Default: "at work". */
  whenBusy?: string;
  /** The record that must come first, and the highest `journal_format` in it that this Orca reads. */
  header?: { type: Event['type']; format: number };
  /** For a kind with no header: its state before any record. */
  blank?(): State;
  /** Loaded late, since building schemas takes time that only a reader should pay. */
  loadSchemas(): Promise<Record<string, ZodType>>;
  /** Fields that every record has beside the common ones. */
  envelope?(id: string): object;
  /** A live event is announced and never written, which leaves a gap in the numbering. */
  isLive?(type: Event['type']): boolean;
  /** A record that a list of actors would show, such as a turn's end. It is forced to the disk if it is `final`. */
  weightOf?(type: Event['type']): 'notable' | 'final' | undefined;
  /** The event as listeners should hear it once the journal cannot be written. */
  unwritten?(event: Event, why: Error): Event;
  /** Records the end of whatever a dead writer left under way. The next writer journals it, and a reader foresees it. */
  endInterrupted(state: State, record: Recorder<Event>): void;
  summarize(state: State, id: string): Summary;
  /** With this, a writer leaves its last summary for readers. Raise `version` when the summary changes. */
  summaryCache?: { version: number; loadSchema(): Promise<ZodType<Summary>> };
}

export function makeRecord<Event extends JournalRecord>(
  kind: ActorKind<Event>,
  id: string,
  fields: Omit<JournalRecord, 'version'>,
): Event {
  return { version: '1', ...kind.envelope?.(id), ...fields } as Event;
}
