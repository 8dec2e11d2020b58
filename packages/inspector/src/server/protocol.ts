// All that the server sends to the page.
import type { RaceEvent } from '@orca/fleet/race-store';
import type { Approval, BatchEvent, BatchSummary, OrcaEvent, Payload, TaskState, TaskSummary } from '@orca/protocol';
import type { MachineName } from '../chart/statechart.ts';

export type FleetEvent = BatchEvent | RaceEvent;

/** A row of the list: a session, a batch or a race. */
export interface SessionRow {
  id: string;
  /** A `team` is the session that leads one. */
  kind: 'session' | 'team' | 'batch' | 'race';
  title: string;
  /** That of its task in a batch, or its own in a team. */
  name?: string;
  /** How many ancestors it has. Children follow their parent. */
  depth: number;
  /** The session that delegated to it, or the batch or race that it works for. */
  parent: string | null;
  /** The state whose colour it has. */
  tone: string;
  /** Where it stands, in a word or two. */
  status: string;
  busy: boolean;
  needs_user: boolean;
  /** For the heading, such as the model and the number of steps. */
  facts: string[];
  cost_usd: number;
}

/** A transition without its time and numbers. A session's has no `machine`. */
export interface Move extends Omit<Payload<'state.changed'>, 'numbers' | 'sender'> {
  machine?: MachineName;
  task?: string;
  trial?: number;
}

/** A long session repeats a few dozen moves, so a transition names its move by position. */
export type PackedTransition = [move: number, at_ms: number, numbers?: Record<string, number>];

/** `refused`: Orca or the user did not let it run. `failed`: any other error. */
type CallMark = 'repaired' | 'refused' | 'failed';

/** A call as the timeline shows it. */
export interface CallPoint {
  label: string;
  marks: CallMark[];
  /** The transitions into the states in which it waited for the user, ran or ended. */
  transitions: number[];
  /** The session that it delegated to, once that has ended. */
  child?: string;
}

/** A request and its retries. A step that is begun again after a cancel or a crash has one of these each time. */
export interface StepPoint {
  step: number;
  /** The transition into the state that sent its request. */
  transition: number;
  /** Null until a reply has arrived. */
  tokens: { context: number; hit: number; miss: number } | null;
  threshold: number;
  /** With its failed attempts, its paid calls, and the children that it delegated to. */
  cost_usd: number;
  calls: CallPoint[];
}

export type TaskStatus = TaskState | 'asking';

/** A stretch of a batch's own time, which starts at 0 and stops while the batch rests. It has no end while it lasts. */
export interface Stretch {
  from_ms: number;
  to_ms?: number;
}

export interface Span extends Stretch {
  state: string;
}

/** The verifier's work for a batch: on its base, on a candidate, on its tip, or in search of what broke that. */
export interface Check extends Stretch {
  kind: 'base' | 'trial' | 'tip' | 'bisect';
  /** A trial's number. An earlier Orca gave it none. */
  trial?: number;
  /** The tasks on trial, or their parts. */
  tasks: string[];
  /** Unset while it runs, and if it was stopped. */
  passed?: boolean;
  /** The transitions at which it began and ended. */
  began: number;
  ended?: number;
}

type TaskFact = 'name' | 'title' | 'after' | 'session_id' | 'cost_usd' | 'needs_user' | 'activity' | 'size' | 'proof';

export interface TaskRow extends Pick<TaskSummary, TaskFact> {
  status: TaskStatus;
  /** Its own name, then those of its follow-ups and reverts, which the journal knows as tasks of their own. */
  parts: string[];
  reverts: string[];
  /** How many cautions, findings and changed tests it has. */
  doubts: number;
  spans: Span[];
}

export interface TaskDetail extends TaskSummary {
  prompt: string;
  /** What the user has since asked of it, and how each stands. */
  amendments: { name: string; state: string; prompt: string }[];
}

type BatchFact = 'status' | 'reason' | 'branch' | 'verifier' | 'verifier_output' | 'remarks' | 'merged';

export interface BatchOverview extends Pick<BatchSummary, BatchFact | 'max_cost_usd' | 'updated_ms'> {
  /** What the merge queue is doing, in words. */
  queue: string;
  /** The batch's own time at `updated_ms`. */
  elapsed_ms: number;
}

export interface ListUpdate<Item> {
  length: number;
  changed: [position: number, item: Item][];
}

export interface BatchUpdate {
  overview: BatchOverview;
  tasks: ListUpdate<TaskRow>;
  checks: ListUpdate<Check>;
}

export interface Position {
  moves: number;
  transitions: number;
  steps: number;
  /** Of a batch's tasks and checks. */
  revision: number;
}

/** Each list replaces the reader's own from the position in `from`. Only a session has steps. */
export interface IndexUpdate {
  from: Position;
  moves: Move[];
  transitions: PackedTransition[];
  steps: StepPoint[];
  batch?: BatchUpdate;
}

/** `events` replace the reader's own from the position `from`. */
export interface TeamUpdate {
  from: number;
  events: OrcaEvent[];
  /** The teammates', by session id. */
  indexes: Record<string, IndexUpdate>;
}

export interface CallDetail {
  raw: Payload<'step.completed'>['reply']['calls'][number];
  repaired?: Payload<'tool.call.requested'>;
  started?: boolean;
  result?: Payload<'tool.call.completed'>;
  child?: string;
}

/** One sending of a step's request. */
export interface Attempt {
  /** Counted from 1 over all the requests that had this step's number. */
  number: number;
  transition: number;
  failure?: Payload<'step.failed'>;
  /** How long the wait after its failure really lasted. Unknown while it lasts, and when a crash ended it. */
  waited_ms?: number;
}

export interface StepDetail {
  step: number;
  attempts: Attempt[];
  completed?: Payload<'step.completed'>;
  calls: CallDetail[];
}

export interface SessionDetail {
  transition: number;
  /** What was recorded in the state that it led to, other than the step itself. */
  events: OrcaEvent[];
  /** What the session was asking the user in that state. `open`: it still is. */
  question?: Approval & { open: boolean };
  step?: StepDetail;
}

export interface FleetDetail {
  transition: number;
  /** What its guard said of it. */
  message?: string;
  /** The session of its task. */
  session?: string;
  /** The records of its machine, or its task, in the state that it left and in the one that it entered. */
  before: FleetEvent[];
  after: FleetEvent[];
}

/** The page's event stream, by event name. */
export interface Messages {
  sessions: SessionRow[];
  index: IndexUpdate;
  team: TeamUpdate;
  problem: string;
}
