// Apart from the code that makes a summary, so that only a reader of cached ones pays for building it.
import * as z from 'zod';
import { boolean, number, object, string } from 'zod';
import { MODES } from './choices.ts';
import { testEvidence } from './event-parts.ts';
import { payloadSchemas } from './events.ts';

export const summarySchema = object({
  id: string(),
  title: string(),
  state: string(),
  /** The last outcome's, or null during a turn. */
  status: payloadSchemas['session.completed'].shape.status.nullable(),
  cwd: string(),
  /** The user's folder, if `cwd` is a worktree of it. */
  source: string().optional(),
  branch: string().nullable(),
  parent_id: string().nullable(),
  /** Its name in its parent's team. A delegated child has one too. */
  member: string().optional(),
  /** Only for a lead that has teammates. */
  team: object({ teammates: number(), at_work: number(), tasks: number(), open_tasks: number() }).optional(),
  /** Shared by the attempts at one task. */
  race: string().optional(),
  /** The batch whose task it is. */
  batch: string().optional(),
  /** Only for a remote session: the worker that has it, or had it last. Null while it waits for one. */
  worker: string().nullable().optional(),
  diff: payloadSchemas['workspace.changed'].shape.total.unwrap(),
  merged: boolean(),
  /** Its worktree and snapshots have been freed. */
  pruned: boolean().optional(),
  steps: number(),
  cost_usd: number(),
  model: string(),
  mode: z.enum(MODES),
  plan: object({ done: number(), total: number(), stale: boolean() }),
  verifier: z.enum(['passed', 'failed']).nullable(),
  /** Tests ran and none failed. Under a ratchet, or with no test, the verifier can pass without that. */
  verified: boolean().optional(),
  clean: boolean().optional(),
  known_failures: z.array(string()).optional(),
  flaky: z.array(string()).optional(),
  /** What the last turn's runs on the old code showed. */
  ...testEvidence.shape,
  /** What it is doing, or why it stopped. */
  activity: string(),
  /** The model's last report, cut if it is long. Absent during a turn. */
  report: string().optional(),
  /** What in its unmerged work weakens a pass. */
  cautions: payloadSchemas['work.reviewed'].shape.cautions.optional(),
  /** The last lines of the verifier's output, if it failed. */
  verifier_output: string().optional(),
  /** What qualifies the verdict or may explain a failure, such as flaky tests or files that stayed behind. */
  hints: z.array(string()).optional(),
  /** The journal could not be written, so it lacks this outcome. */
  unwritten: boolean().optional(),
  approval: payloadSchemas['approval.requested'].nullable(),
  hold: payloadSchemas['hold.started'].nullable(),
  created_ms: number(),
  prompted_ms: number(),
  updated_ms: number(),
});

/** One session at a glance: a row of `orca ps`. */
export type Summary = z.infer<typeof summarySchema>;
