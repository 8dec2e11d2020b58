// Checks what callers pass, since not all of them have a type checker.
import { ALLOWANCES, EFFORTS, type Flags, MODES, TOOLSETS, type Role } from '@orca/protocol';
import { type Environment, OrcaError } from '@orca/base';
import { builtinName, BUILTIN_NAMES } from '@orca/runtime/roles';
import * as z from 'zod';
import { jsonSchemaOf } from './result.ts';
import type { Agent, Connection, StartOptions } from './types.ts';

const text = z.string().trim().min(1);
const count = z.int().positive().optional();
const flag = z.boolean().optional();
const anything = z.unknown();
export const callback = anything.refine((value) => typeof value === 'function', 'expected a function');
const signal = anything.refine((value) => value instanceof AbortSignal, 'expected an AbortSignal').optional();

const connection = {
  // `process.env` is no plain object.
  env: anything
    .transform((env) => (typeof env === 'object' && env !== null ? { ...env } : env))
    .pipe(z.record(z.string(), z.string().optional()))
    .optional(),
  apiKey: text.optional(),
};
const turn = {
  profile: text.optional(),
  baseUrl: text
    .refine((value) => {
      const url = URL.parse(value);
      return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
    }, 'expected an http:// or https:// URL without a user name or password')
    .optional(),
  model: text.optional(),
  effort: z.enum(EFFORTS).optional(),
  mode: z.enum(MODES).optional(),
  verifier: z.union([text, z.array(text).min(1).max(100)]).optional(),
  ratchet: z.boolean().optional(),
  maxSteps: count,
  maxToolCalls: count,
  maxTokensTotal: count,
  maxCostUsd: z.number().positive().optional(),
  maxWallTimeSecs: z.number().positive().max(2_000_000).optional(),
  onApproval: callback.optional(),
};
const prose = text.max(256 << 10);
const names = z.array(text).max(1000).optional();
const agent = z.strictObject({
  description: text.max(1024),
  prompt: prose,
  tools: names,
  disallowedTools: names,
  readOnly: flag,
  model: turn.model,
  effort: turn.effort,
  maxSteps: count,
});
/** What a session keeps from its start. */
const fixed = {
  instructions: prose.optional(),
  agent: text.optional(),
  agents: z.record(z.string().regex(/^[\w-]{1,64}$/), agent).optional(),
  toolset: z.enum(TOOLSETS).optional(),
  team: flag,
  builtinTools: anything
    .refine(
      (value) =>
        typeof value === 'boolean' || (Array.isArray(value) && value.every((name) => builtinName(String(name)))),
      `expected true, false, or a list from ${BUILTIN_NAMES.join(', ')}`,
    )
    .optional(),
  outputSchema: anything
    .refine((value) => typeof value === 'object' && value !== null, 'expected a zod object or a JSON Schema')
    .optional(),
};
const start = { ...turn, ...fixed, cwd: z.string().min(1).optional(), goal: flag, review: flag };
const local = { ...connection, tools: z.array(anything).optional() };
const { onApproval: _, outputSchema: __, ...batch } = start;
const maxBatchCostUsd = turn.maxCostUsd;

export const TASKS = z
  .array(
    z.strictObject({
      name: text.max(100),
      prompt: prose,
      after: names,
      verify: text.optional(),
      agent: text.optional(),
      allow: z.array(z.enum(ALLOWANCES)).optional(),
    }),
  )
  .min(1);

const OPTIONS = {
  startSession: { ...start, ...local },
  openSession: { ...turn, ...fixed, ...local, review: flag },
  connect: { ...connection, onWarning: callback.optional() },
  'daemon.startSession': { ...start, worktree: flag },
  'daemon.openSession': turn,
  'daemon.startBatch': { ...batch, maxBatchCostUsd },
  'batch.approve': { tasks: names },
  'batch.resume': { maxBatchCostUsd },
  merge: { squash: flag, message: text.optional(), verify: flag },
  send: { goal: flag },
  events: { after: z.int().min(0).optional(), signal },
  outcome: { signal },
};

export function checkShape(where: string, shape: z.ZodRawShape, value: unknown): void {
  const issue = z.strictObject(shape).safeParse(value).error?.issues[0];
  if (!issue) return;
  if (issue.code === 'unrecognized_keys') {
    throw new OrcaError(
      `${where} has no option ${issue.keys.join(' or ')}. It takes ${Object.keys(shape).join(', ')}.`,
    );
  }
  throw new OrcaError(`${where}: ${z.core.toDotPath(issue.path) || 'options'}: ${issue.message}.`);
}

export function checkOptions(method: keyof typeof OPTIONS, options: unknown): void {
  checkShape(method, OPTIONS[method], options);
}

export function checkString(what: string, value: unknown): void {
  if (typeof value !== 'string')
    throw new OrcaError(`${what} must be a string, not ${value === null ? null : typeof value}.`);
}

export function environmentOf({ env = process.env, apiKey }: Connection): Environment {
  return { ...env, ...(apiKey && { ORCA_API_KEY: apiKey }) };
}

function roleOf(name: string, { tools, disallowedTools, readOnly, maxSteps, ...same }: Agent): Role {
  const lists = { tools: tools && [...tools], disallowed_tools: disallowedTools && [...disallowedTools] };
  return { name, ...same, ...lists, read_only: readOnly, max_steps: maxSteps };
}

export function flagsOf(options: StartOptions): Flags {
  const { agents, builtinTools, outputSchema } = options;
  return {
    instructions: options.instructions,
    agent: options.agent,
    toolset: options.toolset,
    team: options.team,
    agents: agents && Object.entries(agents).map(([name, each]) => roleOf(name, each)),
    builtin_tools: typeof builtinTools === 'object' ? [...builtinTools] : builtinTools === false ? [] : undefined,
    output_schema: outputSchema && jsonSchemaOf(outputSchema),
    review: options.review,
    profile: options.profile?.trim(),
    base_url: options.baseUrl?.trim(),
    model: options.model?.trim(),
    effort: options.effort,
    mode: options.mode,
    verifier: options.verifier,
    ratchet: options.ratchet,
    max_steps: options.maxSteps,
    max_tool_calls: options.maxToolCalls,
    max_tokens_total: options.maxTokensTotal,
    max_cost_usd: options.maxCostUsd,
    max_wall_time_secs: options.maxWallTimeSecs,
  };
}

/** Later turns repeat the flags, so that they still outrank the environment. Naming the model would undo a fallback. */
export function repeatable(flags: Flags): Flags {
  return { ...flags, model: undefined, effort: undefined, profile: undefined };
}
