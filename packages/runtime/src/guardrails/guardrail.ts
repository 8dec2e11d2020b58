import type { FailureKind } from '@orca/provider';
import type { Limits } from '../config/settings.ts';
import { type Outcome, type Payload, type ReplyKind, type Status } from '@orca/protocol';

/** The machine's context, and all that a guard may read. It never holds the transcript or a key. */
export interface Facts {
  turnOpen: boolean;
  lastStatus: Status | null;
  limits: Limits;
  spent: Record<keyof Limits, number>;
  trips: Record<string, number>;
  reply: ReplyKind | null;
  badReplies: Partial<Record<ReplyKind, number>>;
  /** The latest request failed. `count` is for its kind, `attempts` for all kinds, since the last reply. */
  failure: { kind: FailureKind; message: string; count: number; attempts: number; retryInMs: number | null } | null;
  openCalls: number;
  approvalId: string | null;
  /** Whether anyone can answer a question. */
  attended: boolean;
  steering: number;
  /** The user spoke after the turn's end was decided. Only the machine sets this. */
  steeredLate?: boolean;
  /** `count` is of identical results, and `similar` of those that differ at most in times and ids. */
  repeat: { tool: string; count: number; similar: number } | null;
  goal: Payload<'goal.updated'>;
  idleContinuations: number;
  context: { tokens: number; threshold: number; window: number; compactable: boolean };
  /** `knownRefusals`: how many of the last failures were only of the same tests that failed before the work. */
  verifier: { passed: boolean; failures: number; knownRefusals?: number; broken?: string[] } | null;
  evidence: {
    failures: Outcome['unresolved_failures'];
    filesChanged: number;
    emptyLookups: number;
    /** Failing checks that a later pass may have covered. */
    unclear: string[];
  };
  /** Why a hook ends the turn, and why a Stop hook will not let it end. */
  halted?: string;
  stopHook?: string | null;
  /** Null unless the session's role limits its steps. */
  role: { name: string; steps: number; maxSteps: number } | null;
  /** Null without an output schema. */
  result: { submitted: boolean; reminders: number } | null;
  /** Null unless the session is a batch's task, and may change files. */
  task: { owesChange: boolean; steps: number; openSteps: string[] } | null;
  /** The guards that have challenged this task, in any of its turns. */
  challenged: string[];
  /** Whether it was handed a merge to finish. Only the `compare` effect says what it has dropped from that. */
  merging: boolean;
  dropped: (Payload<'merge.started'> & { own: string[]; landed: string[] }) | null;
  /** Only the `review` effect says anything but `due`. `unanswered` and `checked` follow a review with findings. */
  review:
    | { status: 'due' }
    | { status: 'done'; findings: number }
    | { status: 'unanswered' | 'checked'; serious: number }
    | { status: 'failed'; why: string }
    | null;
  /** Null unless the session has the team's tools. */
  team: TeamFacts | null;
  /** Why the next request must wait. */
  hold: Payload<'hold.started'>['reason'] | null;
}

export interface TeamFacts {
  /** Unread messages. */
  mail: number;
  /** Teammates that are at work or have mail. This and the next two are empty for all but the lead. */
  atWork: number;
  openTasks: string[];
  /** The teammate whose request is before the user. */
  asking: string | null;
  /** The longest exchange since the team last made progress, if it concerns this member. */
  chatter: { between: [string, string]; count: number; warned: boolean } | null;
  incidents: readonly Incident[];
}

/** What happened in the team since this member's last step, for the guard of that name to report. */
export interface Incident {
  guard: 'everyoneWaiting' | 'teamLimit' | 'teammateFailed' | 'fileShared';
  numbers: Record<string, number>;
  message: string;
}

/** Why a guard holds, and what follows from it. */
export interface Verdict {
  numbers: Record<string, number>;
  /** For the user. With one, the transition is reported as `guardrail.tripped`. */
  message?: string;
  /** For the model. */
  note?: string;
  ends?: Status;
}

export function isOpen({ goal, status }: Facts['goal']): boolean {
  return goal !== null && status === 'active';
}

export type Guardrail = (facts: Facts) => Verdict | false;
