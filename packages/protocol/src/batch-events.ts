// Every record of a batch's journal. As with a session's events, import the types with `import type`.
import * as z from 'zod';
import { array, boolean, number, object, string } from 'zod';
import { allowances, evidence } from './event-parts.ts';
import { flagsSchema, payloadSchemas } from './events.ts';

const status = payloadSchemas['session.completed'].shape.status;
const task = string();
const commits = array(object({ task, commit: string() }));

export const backlogSchema = object({
  title: string(),
  /** Goes to every task. */
  preamble: string(),
  tasks: array(
    object({
      name: string(),
      prompt: string(),
      after: array(string()),
      verify: string().optional(),
      agent: string().optional(),
      allow: allowances.optional(),
    }),
  ),
});

const terms = object({
  flags: flagsSchema,
  verifier: string().optional(),
  max_cost_usd: number(),
  max_parallel: number(),
});

export const batchPayloadSchemas = {
  'batch.started': object({
    journal_format: number(),
    backlog: backlogSchema,
    worktree: payloadSchemas['session.started'].shape.worktree.unwrap(),
    goal: boolean().optional(),
    remote: boolean().optional(),
    terms,
  }).describe("The first record. `worktree` names the batch's branch and base; a batch has no folder."),
  'batch.resumed': object({ terms }).describe('The user set it going again, on these terms.'),
  'batch.stopped': object({ status, reason: string() }).describe('The user, a shutdown or a fault is stopping it.'),
  'batch.merged': object({ commit: string(), into: string() }).describe("Its branch was merged into the user's."),
  'state.changed': payloadSchemas['state.changed']
    .extend({
      machine: z.enum(['batch', 'queue', 'task']),
      task: task.optional(),
      message: string().optional(),
      ends: status.optional(),
    })
    .describe('A machine took a transition. `message` and `ends` are what its guard says of it.'),
  'base.checked': object({ commit: string(), passed: boolean(), output: string() }).describe(
    'The verifier ran on a commit that the queue did not make.',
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
    work: object({ start: string(), commit: string(), empty: boolean() }).optional(),
    evidence: evidence.optional(),
  }).describe('Its session came to rest. `work` is what `commit` changes from `start`.'),
  'task.work_missing': object({ task }).describe(
    "The repository has lost its commit, so its session's files are read again.",
  ),
  'task.approved': object({ task, cautions: array(string()) }).describe('The user accepted these cautions.'),
  'task.deferred': object({ task, behind: task }).describe(
    'It conflicts in a file that another task is resolving, and waits for that one.',
  ),
  'task.rejected': object({
    task,
    conflicts: array(string()),
    failure: object({ command: string(), output: string() }).optional(),
  }).describe("Its work conflicts with the batch's branch, or fails a verifier when merged with it."),
  'task.sent_back': object({ task }).describe('Its session has been told of that, and has the newer files.'),
  'task.freed': object({ task, kept: string().optional() }).describe(
    'Its workspace is gone, unless `kept` says why not.',
  ),
  'queue.combined': object({ commits }).describe('The candidate: one commit for each task, above the tip.'),
  'queue.verified': object({ command: string(), passed: boolean(), output: string() }).describe(
    'The verifiers ran on the candidate. `command` is the last that ran, and is empty if there is none.',
  ),
  'queue.landed': object({ commits }).describe("The batch's branch moved to the last of these."),
};

export type BatchEventType = keyof typeof batchPayloadSchemas;
export type BatchPayload<Type extends BatchEventType> = z.infer<(typeof batchPayloadSchemas)[Type]>;

export type BatchEvent<Type extends BatchEventType = BatchEventType> = {
  [Each in Type]: { version: '1'; seq: number; timestamp_ms: number; type: Each; payload: BatchPayload<Each> };
}[Type];

export type Backlog = z.infer<typeof backlogSchema>;
export type TaskSpec = Backlog['tasks'][number];
export type BatchTerms = z.infer<typeof terms>;
export type TaskWork = NonNullable<BatchPayload<'task.finished'>['work']>;
