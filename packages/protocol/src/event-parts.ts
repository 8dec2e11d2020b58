// The schemas that several events share.
import * as z from 'zod';
import { array, boolean, number, object, string } from 'zod';
import { ALLOWANCES, EFFORTS, MODES, TOOLSETS, PROOFS } from './choices.ts';

export const status = z.enum([
  'success',
  'failed',
  'verification_failed',
  'approval_required',
  'budget_exhausted',
  'blocked',
  'cancelled',
]);
export const json = z.record(string(), z.unknown());
export const numbers = z.record(string(), number());
export const purpose = z.enum(['work', 'report', 'summary']);
export const usage = object({
  prompt_tokens: number(),
  cache_hit_tokens: number(),
  completion_tokens: number(),
  reasoning_tokens: number(),
});
const request = object({
  model: string(),
  effort: z.enum(EFFORTS),
  max_tokens: number(),
  dialect: object({
    strict: z.enum(['off', 'allowlist', 'all']),
    stream: boolean(),
    omit: array(string()),
    reasoning_field: z.enum(['reasoning_content', 'reasoning']),
    local_bounds: boolean().optional(),
    patience: number().optional(),
    text_only: boolean().optional(),
    extra_body: json.optional(),
  }),
});
export const setup = object({ request, context_window: number(), mode: z.enum(MODES), endpoint: string().optional() });
export const limits = object({
  max_steps: number(),
  max_tool_calls: number().optional(),
  max_tokens_total: number().optional(),
  max_cost_usd: number(),
  max_wall_time_secs: number().optional(),
});
export const role = object({
  name: string(),
  description: string(),
  prompt: string(),
  tools: array(string()).optional(),
  disallowed_tools: array(string()).optional(),
  read_only: boolean().optional(),
  model: string().optional(),
  effort: z.enum(EFFORTS).optional(),
  max_steps: number().optional(),
});
export const allowances = array(z.enum(ALLOWANCES));
export const flagsSchema = limits.partial().extend({
  model: string().optional(),
  effort: z.enum(EFFORTS).optional(),
  base_url: string().optional(),
  profile: string().optional(),
  mode: z.enum(MODES).optional(),
  verifier: z.union([string(), array(string())]).optional(),
  ratchet: boolean().optional(),
  off_peak: boolean().optional(),
  review: boolean().optional(),
  // A batch sets this for each task, from its backlog.
  allow: allowances.optional(),
  // These shape the prefix, so they count only when a session starts.
  agent: string().optional(),
  agents: array(role).optional(),
  instructions: string().optional(),
  toolset: z.enum(TOOLSETS).optional(),
  builtin_tools: array(string()).optional(),
  output_schema: json.optional(),
  team: boolean().optional(),
});
export const diffSize = object({ files: number(), added: number(), removed: number() });
export const notice = object({ code: string(), message: string() });
/** Who sent a message. An agent is named by its session's id, and a machine by a batch's, a race's or a session's. */
export const sender = z.discriminatedUnion('kind', [
  object({ kind: z.literal('user') }),
  object({ kind: z.enum(['agent', 'machine']), id: string() }),
]);
export const check = object({
  name: string(),
  passed: boolean(),
  runs: string().optional(),
  script: string().optional(),
  tests: object({ ran: number().optional(), failed: array(string()) }).optional(),
});
export const finding = object({
  file: string(),
  line: number(),
  severity: z.enum(['high', 'medium', 'low']),
  message: string(),
});
export const hook = object({ event: string(), command: string(), call_id: string().optional() });
export const cautions = array(
  object({
    kind: z.enum([
      'test_changed',
      'test_lost',
      'test_deleted',
      'test_shrunk',
      'skip_added',
      'protected_changed',
      'not_measured',
      'runner_changed',
      'ignored_source',
      'no_change',
      'plan_unfinished',
      'finding_open',
      'work_dropped',
    ]),
    path: string().optional(),
    message: string(),
  }),
);
/** What running tests showed of a piece of work. A field is left out where the runs could not tell. */
export const testEvidence = object({
  proof: z.enum(PROOFS).optional(),
  /** The work's own tests that fail on the old code. */
  proving_tests: array(string()).optional(),
  /** Tests that failed before the work, and pass after it. */
  fixed_tests: array(string()).optional(),
  /** Old tests that fail on the new code, no longer run, or no longer load. `diff` shows what was done to one. */
  changed_tests: array(
    object({ name: string(), how: z.enum(['changed', 'lost', 'interface']), diff: string().optional() }),
  ).optional(),
});
/** What Orca measured of a task's work, whatever its model says of it. */
export const evidence = testEvidence.extend({
  size: diffSize.optional(),
  /** The first of the files that it changed. */
  paths: array(string()).optional(),
  /** What the reviewer last found. */
  findings: array(finding).optional(),
  /** Answers that the model gave before its last, which may hold what that leaves out. */
  earlier_reports: array(string()).optional(),
});
