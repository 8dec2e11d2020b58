// All that a batch's effects may use. Sessions and git are reached only through these two interfaces.
import type { Recorder } from '@orca/actors';
import type { Decision } from '@orca/actors/chart';
import type {
  BatchEvent,
  BatchSnapshot,
  BatchVerdict,
  Caution,
  Flags,
  Status,
  TaskFailure,
  TaskWork,
} from '@orca/protocol';

/** Why one of a batch's guards holds, and what follows from it. */
export interface BatchDecision extends Decision {
  /** For the user. */
  message?: string;
  ends?: Status;
}

export interface SessionStatus {
  costUsd: number;
  /** What it waits for the user to answer. */
  request: string | null;
  /** Null during a turn. */
  status: Status | null;
  reason: string;
  report: string;
  /** What its own verifier said. */
  verdict?: Pick<BatchVerdict, 'clean' | 'known_failures' | 'flaky'>;
  /** Its turn was seen to end with a checkpoint, so its files need not be read again. */
  checkpointed?: boolean;
}

interface Assignment {
  title: string;
  prompt: string;
  /** The id of the message that carries the prompt. */
  messageId?: string;
  /** What it should know of the other tasks. */
  briefing?: string;
  /** The commit to start from. */
  base: string;
  flags: Flags;
  /** Work that it starts with, such as what was taken off the branch, and why that cannot land. */
  earlier?: { work: TaskWork; failure?: TaskFailure };
}

export interface Sessions {
  newId(): string;
  /** Undefined if it never started, or has been removed. */
  look(id: string): Promise<SessionStatus | undefined>;
  start(id: string, assignment: Assignment): Promise<void>;
  /** Makes a session, at rest, with the conversation of `from` and the files of `base`. False if that cannot be had. */
  fork(id: string, from: string, base: string): Promise<boolean>;
  /** Passes on a message of the user's, which is obeyed once however often it is sent. */
  send(id: string, message: { id: string; text: string; flags: Flags }): Promise<void>;
  resume(id: string, flags: Flags): Promise<void>;
  /** Merges `tip` into its workspace, and starts a turn on the conflicts, or on `failure` if there are none. */
  sendBack(id: string, tip: string, failure: TaskFailure | undefined, flags: Flags): Promise<void>;
  /** Has it report how it stands, now and at each change, until it is at rest or `signal` aborts. */
  listen(id: string, hear: (status: SessionStatus) => void, signal: AbortSignal): Promise<void>;
  /** Cancels its turn, if it is still in one, and returns how that ended. */
  stop(id: string, reason: string): Promise<SessionStatus>;
  /** Its work as that is now. With `conflicts`, it has left those unresolved. */
  collect(id: string, checkpointed?: boolean): Promise<{ work: TaskWork; cautions: Caution[]; conflicts: string[] }>;
  /** Frees its workspace, now that `work` has landed as `commit`. Returns why not, if that would lose anything. */
  free(id: string, work: TaskWork, commit: string): Promise<string | undefined>;
}

export interface Question {
  commit: string;
  /** What it would take the place of. */
  against: string;
  /** The last commit at or beneath `against` that has passed. */
  accepted?: string;
  commands: string[];
  ratchet: boolean;
  grade: 'quick' | 'cold';
  /** Whether a failure is worth the runs that would tell a flaky one. */
  retry: boolean;
}

/** A verdict, with how its tests compare with those of `against`. */
export interface Ruling extends BatchVerdict {
  fixed: string[];
  lost: string[];
  /** It failed in a way that `retry` would have run again. */
  unconfirmed?: boolean;
}

export interface Branch {
  /** Where the branch is, which must be `known` or above it. */
  read(known: string): Promise<string>;
  /** Makes a commit of `work` above `onto`, and does not move the branch. `missing`: the repository has lost `work`. */
  combine(
    onto: string,
    work: TaskWork,
    message: string,
    signal: AbortSignal,
  ): Promise<{ commit: string } | { conflicts: string[] } | { missing: true }>;
  /** Whether tasks can start from `commit`. This and `judge` throw if the fault is the room's, and not the tree's. */
  judgeBase(commit: string, commands: string[], ratchet: boolean, signal: AbortSignal): Promise<Ruling>;
  judge(question: Question, signal: AbortSignal): Promise<Ruling>;
  /** How many runs of these commands the machine allows at once. */
  slots(commands: string[]): Promise<number>;
  /** Fails unless the branch is at `from`. */
  advance(from: string, to: string): Promise<void>;
}

export interface Ports {
  readonly sessions: Sessions;
  readonly branch: Branch;
}

export interface BatchScope extends Ports {
  readonly batch: BatchSnapshot;
  readonly record: Recorder<BatchEvent>;
  readonly flush: () => Promise<void>;
  /** Stops the batch, for a fault that is no one task's. */
  readonly fail: (error: unknown) => void;
}
