// Every record of a batch's journal. As with a session's events, import the types with `import type`.
import * as z from 'zod';
import { array, boolean, number, object, string } from 'zod';
import { allowances, evidence } from './event-parts.ts';
import { flagsSchema, payloadSchemas } from './events.ts';

const status = payloadSchemas['session.completed'].shape.status;
const task = string();
/** Trials are numbered from 1. An earlier Orca made one at a time, and gave it no number. */
const trial = number().optional();
const caution = payloadSchemas['work.reviewed'].shape.cautions.element;
const commits = array(object({ task, commit: string() }));
const work = object({
  start: string(),
  commit: string(),
  empty: boolean(),
  /** A commit of the user's that becomes a second parent when the work lands. */
  merges: string().optional(),
  /** What the session's own commits say, if it made any. */
  message: object({ text: string(), trailers: array(string()) }).optional(),
});

const taskSpec = object({
  name: string(),
  prompt: string(),
  after: array(string()),
  verify: string().optional(),
  agent: string().optional(),
  allow: allowances.optional(),
});

export const backlogSchema = object({
  title: string(),
  /** Goes to every task. */
  preamble: string(),
  tasks: array(taskSpec),
  /** Where it was read from, so that a later change to that file can be noticed. */
  file: object({ path: string(), sha256: string() }).optional(),
});

const terms = object({
  flags: flagsSchema,
  verifier: flagsSchema.shape.verifier,
  ratchet: boolean().optional(),
  max_cost_usd: number(),
  max_parallel: number(),
});

/** What the judge said of one commit. A list of tests is left out if it is empty. */
const verdict = object({
  passed: boolean(),
  /** The command that failed, or all that passed. Empty if there are none. */
  command: string(),
  output: string(),
  clean: boolean().optional(),
  /** What the output does not show, such as which failures are new. */
  explanation: string().optional(),
  known_failures: array(string()).optional(),
  /** It failed on `known_failures` alone, so a ratchet would accept it. */
  only_known: boolean().optional(),
  flaky: array(string()).optional(),
  no_tests: boolean().optional(),
  /** Why verdicts on this project are not clean. */
  notes: array(string()).optional(),
  /** How many runs it took. What is remembered takes none. */
  runs: number().optional(),
});
const failure = verdict.pick({ command: true, output: true, explanation: true });

export const batchPayloadSchemas = {
  'batch.started': object({
    journal_format: number(),
    backlog: backlogSchema,
    worktree: payloadSchemas['session.started'].shape.worktree.unwrap(),
    goal: boolean().optional(),
    remote: boolean().optional(),
    terms,
  }).describe("The first record. `worktree` names the batch's branch and base; a batch has no folder."),
  'message.received': payloadSchemas['message.received'],
  'batch.resumed': object({ terms }).describe('The user set it going again, on these terms.'),
  'batch.stopped': object({ status, reason: string() }).describe('The user, a shutdown or a fault is stopping it.'),
  'batch.updated': backlogSchema.describe('The user gave it a newer backlog. `tasks` are the new and reworded ones.'),
  'batch.merged': object({ commit: string(), into: string(), tip: string().optional() }).describe(
    "Its branch was merged into the user's; up to `tip`, if it was still at work.",
  ),
  'state.changed': payloadSchemas['state.changed']
    .extend({
      machine: z.enum(['batch', 'queue', 'task', 'trial']),
      task: task.optional(),
      trial,
      message: string().optional(),
      ends: status.optional(),
    })
    .describe('A machine took a transition. `message` and `ends` are what its guard says of it.'),
  'base.checked': verdict
    .partial({ command: true })
    .extend({ commit: string() })
    .describe('The verifier ran on a commit that the queue did not make.'),
  'task.added': taskSpec
    .extend({
      /** The landed task that it is a follow-up to, or a revert of. */
      amends: task.optional(),
      /** The part of that task whose commit it reverts. */
      reverts: task.optional(),
      /** It brings in the user's branch, and needs a session only if the queue refuses that. */
      merges: work.optional(),
    })
    .describe('The user asked for work that no backlog lists.'),
  'task.messaged': object({ task, id: string(), text: string(), flags: flagsSchema.optional() }).describe(
    'The user sent it a message, for its session.',
  ),
  'task.told': object({ task, ids: array(string()) }).describe('Its session has those messages.'),
  'task.dropped': object({ task, by: z.enum(['user', 'backlog']).nullable() }).describe(
    'The user took it out, by name or by an update; with null, put it back.',
  ),
  'task.started': object({ task, session_id: string() }).describe("A task's session is about to be made."),
  'task.spent': object({ task, cost_usd: number() }).describe('All that its session has cost so far.'),
  'task.asked': object({ task, request: string().nullable() }).describe(
    'Its session waits for the user; with null, no longer.',
  ),
  'task.finished': object({
    task,
    status,
    reason: string().optional(),
    report: string(),
    cautions: payloadSchemas['work.reviewed'].shape.cautions,
    work: work.optional(),
    evidence: evidence.optional(),
    ...verdict.pick({ clean: true, known_failures: true, flaky: true }).shape,
  }).describe('Its session came to rest. `work` is what `commit` changes from `start`.'),
  'task.work_missing': object({ task }).describe(
    "The repository has lost its commit, so its session's files are read again.",
  ),
  'task.cautioned': object({ task, caution }).describe('The queue found something that its session could not.'),
  'task.approved': object({ task, cautions: array(string()) }).describe('The user accepted these cautions.'),
  'task.deferred': object({ task, behind: task }).describe(
    'It conflicts in a file that another task is resolving, and waits for that one.',
  ),
  'task.rejected': object({
    task,
    conflicts: array(string()),
    failure: failure.optional(),
    /** It did what it was sent back for, and only what landed meanwhile is in its way. */
    overtaken: boolean().optional(),
  }).describe("Its work conflicts with the batch's branch, or fails a verifier when merged with it."),
  'task.sent_back': object({ task }).describe('Its session has been told of that, and has the newer files.'),
  'task.freed': object({ task, kept: string().optional() }).describe(
    'Its workspace is gone, unless `kept` says why not.',
  ),
  'queue.combined': object({
    trial,
    onto: string().optional(),
    commits,
    /** It runs a failure again, to tell a flake. */
    recheck: boolean().optional(),
    /** Tasks that were left out, since they conflict with one that has yet to land. */
    clashing: array(task).optional(),
    /** How many verifiers may run at once. */
    slots: number().optional(),
  }).describe('A trial starts, unless `commits` is empty: one commit for each task, above `onto`.'),
  'queue.verified': verdict
    .extend({
      trial,
      doubt: z.enum(['lost_test', 'undone_fix']).optional(),
      caution: caution.optional(),
      /** Its one task failed once, which may be a flake. */
      unconfirmed: boolean().optional(),
      overtaken: boolean().optional(),
    })
    .describe("A trial's verdict. With `doubt`, its commands passed, but it may not land as it is."),
  'queue.split': object({ trial: number() }).describe("One of that trial's tasks fails, so they are tried in parts."),
  'queue.discarded': object({ trials: array(number()) }).describe('These trials will not land.'),
  'queue.landed': object({ commits }).describe("The batch's branch moved to the last of these."),
  'queue.tip_checked': verdict
    .extend({ commit: string() })
    .describe("The tip was judged cold, by the verifier and by every landed task's own."),
  'queue.bisected': object({
    runs: number(),
    blame: object({ culprit: task, onto: string(), failure }).optional(),
  }).describe('The search for the task that made the tip fail ended. The branch is about to go back to `onto`.'),
  'queue.took_off': object({}).describe('The branch went back. That task and all after it are in the queue again.'),
};

export type BatchEventType = keyof typeof batchPayloadSchemas;
export type BatchPayload<Type extends BatchEventType> = z.infer<(typeof batchPayloadSchemas)[Type]>;

export type BatchEvent<Type extends BatchEventType = BatchEventType> = {
  [Each in Type]: { version: '1'; seq: number; timestamp_ms: number; type: Each; payload: BatchPayload<Each> };
}[Type];

export type Backlog = z.infer<typeof backlogSchema>;
export type TaskSpec = Backlog['tasks'][number];
export type BatchTerms = z.infer<typeof terms>;
export type BatchVerdict = z.infer<typeof verdict>;
export type TaskFailure = z.infer<typeof failure>;
export type TaskWork = z.infer<typeof work>;
