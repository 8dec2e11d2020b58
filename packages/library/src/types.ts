// Written out rather than derived, so that no change inside the runtime can change them unnoticed.
import type { Approval, OrcaEvent, Outcome } from '@orca/protocol/events';

/** A Standard Schema that also gives its JSON Schema, as those of zod 4.2 and later do. */
export interface Schema<Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validated<Output> | Promise<Validated<Output>>;
    readonly jsonSchema: { readonly input: (options: { target: 'draft-2020-12' }) => Record<string, unknown> };
  };
}

export type Validated<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly {
        readonly message: string;
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
      }[];
    };

/** A zod object, or any JSON Schema. */
export type OutputSchema<Result = unknown> =
  Schema<Result> | { readonly [keyword: string]: unknown; '~standard'?: never };

/** A role, as an agent file gives one. */
export interface Agent {
  /** When to delegate to it. */
  description: string;
  prompt: string;
  /** By Orca's names or Claude Code's. Default: all that the session has. */
  tools?: readonly string[] | undefined;
  disallowedTools?: readonly string[] | undefined;
  /** Neither its tools nor its commands can change a file. */
  readOnly?: boolean | undefined;
  model?: string | undefined;
  effort?: 'low' | 'high' | 'max' | undefined;
  maxSteps?: number | undefined;
}

export interface ToolContext {
  /** Aborts on a cancel, or when the turn's time is up. A second later, Orca stops waiting for the call. */
  signal: AbortSignal;
  /** The session's working folder. */
  cwd: string;
}

export interface Tool<Arguments = unknown> {
  /** Up to 64 letters, digits, `_` and `-`. */
  readonly name: string;
  /** What it does, and when to use it. Its first sentence also goes into the system prompt. */
  readonly description: string;
  /** An object schema. Calls are repaired to fit it, or refused. */
  readonly schema: Schema<Arguments>;
  /** It changes nothing, so its calls run in parallel, and in plan mode. */
  readonly readOnly?: boolean | undefined;
  /** Each call waits for `onApproval`, in full-auto too. In other modes, a rule can allow it. */
  readonly needsApproval?: boolean | undefined;
  /** The model reads what this returns, or the message of what it throws. */
  run(args: Arguments, context: ToolContext): unknown;
}

/** `true` allows a call once. `deny` gives the model a reason, and `answer` answers its question. */
export type Answer = boolean | 'always' | { deny: string } | { answer: string };

export interface Connection {
  /** In place of `process.env`, for Orca's own variables and for commands. */
  env?: Record<string, string | undefined> | undefined;
  apiKey?: string | undefined;
}

/** What is left out comes from the environment and the config files, as it does for `orca exec`. */
export interface TurnOptions {
  /** A host and model from `[profiles.NAME]` in the user's config. */
  profile?: string | undefined;
  baseUrl?: string | undefined;
  model?: string | undefined;
  effort?: 'low' | 'high' | 'max' | undefined;
  mode?: 'suggest' | 'auto-edit' | 'full-auto' | 'plan' | undefined;
  /** A command that must pass before a turn counts as a success, or several that are each judged by themselves. */
  verifier?: string | string[] | undefined;
  /** Tests that fail at the start may go on failing, and no others. */
  ratchet?: boolean | undefined;
  /** Model requests in a turn. */
  maxSteps?: number | undefined;
  maxToolCalls?: number | undefined;
  maxTokensTotal?: number | undefined;
  maxCostUsd?: number | undefined;
  maxWallTimeSecs?: number | undefined;
  /** `signal` aborts if the request is withdrawn. A throw cancels the turn, and `outcome()` rejects with it. */
  onApproval?: ((request: Approval, context: { signal: AbortSignal }) => Answer | Promise<Answer>) | undefined;
}

export interface StartOptions<Result = unknown> extends TurnOptions {
  /** Default: the process's. */
  cwd?: string | undefined;
  /** Treats the prompt as a goal: the model goes on until it declares it met or blocked. */
  goal?: boolean | undefined;
  /** Added to the system prompt, for the session and its children. */
  instructions?: string | undefined;
  /** The role to take: a shipped one, one from an agent file, or one of `agents`. */
  agent?: string | undefined;
  /** More roles, by name, for `agent` and for the model to delegate to. */
  agents?: Readonly<Record<string, Agent>> | undefined;
  /**
   * The names of those to keep. False takes away the files, the shell and AGENTS.md. The plan, the goal and MCP servers
   * always stay. Default: true.
   */
  builtinTools?: boolean | readonly string[] | undefined;
  /** `shell` offers only `bash`, its jobs and the way to give up. Default: the setting. */
  toolset?: 'standard' | 'shell' | undefined;
  /** The model may lead teammates, through messages and a task board. Their requests come to `onApproval`. */
  team?: boolean | undefined;
  /** A turn succeeds only with a `result` that fits this. */
  outputSchema?: OutputSchema<Result> | undefined;
  /** A fresh reviewer reads the diff before the work counts as done, and its findings go back once. */
  review?: boolean | undefined;
}

export interface SessionOptions<Result = unknown> extends StartOptions<Result>, Connection {
  tools?: readonly Tool[] | undefined;
}

export interface MergeOptions {
  squash?: boolean | undefined;
  message?: string | undefined;
  /** False merges without running the verifier on the merged result. */
  verify?: boolean | undefined;
}

/** Unless it is `merged`, the checkout is as it was. */
export type MergeResult =
  | { status: 'merged'; commit: string; into: string; verified: boolean; warning: string | null }
  | { status: 'nothing' }
  | { status: 'conflict'; files: string[] }
  | { status: 'verification_failed'; command: string; output: string };

/** What a session or a batch has changed. */
export interface Work {
  /** A unified diff, for reading. `warning` names what it leaves out. */
  diff(): Promise<{ patch: string; warning: string | null }>;
  /** As `orca merge`. A session needs a worktree, and must be at rest. */
  merge(options?: MergeOptions): Promise<MergeResult>;
}

/** Between turns it holds no file, process or socket, so there is nothing to close. */
export interface Session<Result = unknown> extends Work {
  readonly id: string;
  /**
   * Ends when the session comes to rest. It starts after the last event that this object yielded, at first from the
   * session's beginning, or after the sequence number `after`. `signal` ends the iteration, not the turn.
   */
  events(options?: { after?: number | undefined; signal?: AbortSignal | undefined }): AsyncIterable<OrcaEvent>;
  /** How the latest turn ended, once it has. A failed turn resolves too. `signal` ends the wait, not the turn. */
  outcome(options?: { signal?: AbortSignal | undefined }): Promise<Outcome & { result?: Result }>;
  /** Steers the turn under way, or starts the next. Resolves once the journal holds the text. */
  send(text: string, options?: { goal?: boolean | undefined }): Promise<void>;
  /** Goes on with an unfinished task, on a new budget. */
  resume(): Promise<void>;
  /** Resolves once the turn has ended. */
  cancel(): Promise<void>;
}

export interface SessionInfo {
  id: string;
  title: string;
  /** `waiting`: for an approval or an answer. `new`: it has had no turn. */
  status: 'new' | 'running' | 'waiting' | Outcome['status'];
  cwd: string;
  /** Its worktree's. */
  branch: string | null;
  parent_id: string | null;
  cost_usd: number;
}

export interface Task {
  name: string;
  prompt: string;
  /** The tasks that must land first. */
  after?: readonly string[] | undefined;
  /** This task's own verifier. */
  verify?: string | undefined;
  agent?: string | undefined;
  /** What it may do without being held. */
  allow?: readonly ('test-changes' | 'no-change')[] | undefined;
}

export interface BatchOptions extends Omit<StartOptions, 'onApproval' | 'outputSchema'> {
  /** For all its tasks together. Default: 20. */
  maxBatchCostUsd?: number | undefined;
}

export interface BatchInfo {
  id: string;
  /** `success` once every task has landed. */
  status: 'running' | Outcome['status'];
  reason: string;
  /** It gains one commit for each task that lands. */
  branch: string;
  cost_usd: number;
  tasks: {
    name: string;
    state: 'waiting' | 'running' | 'queued' | 'landed' | 'held' | 'failed' | 'skipped' | 'dropped';
    session_id: string | null;
    report: string;
  }[];
}

export interface Batch extends Work {
  readonly id: string;
  info(): Promise<BatchInfo>;
  /** Resolves once it has finished, or can go no further without you. `signal` ends the wait, not the batch. */
  outcome(options?: { signal?: AbortSignal | undefined }): Promise<BatchInfo>;
  /** Accepts the cautions of these held tasks, or of all. */
  approve(tasks?: readonly string[]): Promise<void>;
  resume(options?: { maxBatchCostUsd?: number | undefined }): Promise<void>;
  /** Steers a task, or sends it back. One that has landed goes on from the tip, and lands the result. */
  send(task: string, text: string): Promise<void>;
  /** Takes out a task that has not landed. */
  drop(task: string): Promise<void>;
  /** Takes a landed task off the branch, through the queue. */
  undo(task: string): Promise<void>;
  /** Adds new tasks, and rewords or drops those that have not started. `started` differ too, and were left alone. */
  update(backlog: string | readonly Task[]): Promise<Record<'added' | 'reworded' | 'dropped' | 'started', string[]>>;
  cancel(): Promise<void>;
}

/** Its sessions outlive your process, and so cannot call your tools. */
export interface Daemon {
  /** `worktree` gives the session its own copy of a git repository. Default: true. */
  startSession<Result = unknown>(
    prompt: string,
    options?: StartOptions<Result> & { worktree?: boolean | undefined },
  ): Promise<Session<Result>>;
  /** Takes an id, a unique prefix of one, or `last`. */
  openSession(id: string, options?: TurnOptions): Promise<Session>;
  /** Every stored session, most recently prompted first. */
  list(): Promise<SessionInfo[]>;
  /** As `orca batch`. Takes tasks, or the text of a backlog. */
  startBatch(backlog: string | readonly Task[], options?: BatchOptions): Promise<Batch>;
  /** Takes an id, or a unique prefix of one. */
  openBatch(id: string): Promise<Batch>;
}
