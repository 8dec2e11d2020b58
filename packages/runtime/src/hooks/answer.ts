// What a hook meant by its exit code and its output.
import { basename } from 'node:path';
import { isObject, parseJson } from '@orca/base';
import { type Arguments, clip } from '@orca/tools';
import * as z from 'zod';
import { describeIssues } from '../config/json-file.ts';
import type { HookEvent } from './hook.ts';

const MAX_TEXT_BYTES = 10_000;
/** How Python and dash say that a script is missing. Each exits with 2, as a hook does to block. */
const NO_SCRIPT =
  /^(?:\S+: can't open file '(.+)': \[Errno \d+\] .+|\S+: \d+: (?:\.: )?(?:Can't|cannot) open ([^:\n]+)(?:: .+)?)$/;
/** uv exits with 2 when it cannot find the script, its Python or its packages. */
const UV_FAILED = /^error: (?:Failed to (?:spawn|fetch|download)|No interpreter found)/m;

export interface HookAnswer {
  /** `halt` ends the turn. `block` refuses the prompt or the call, or refuses to let the turn end. */
  decision?: 'allow' | 'ask' | 'block' | 'halt';
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  updatedInput?: Arguments;
  /** Replaces the call's result. */
  updatedOutput?: unknown;
  /** Why the hook counts as broken. The action then goes on. */
  problem?: string;
}

const text = z
  .string()
  .transform((value) => clip(value.trim(), MAX_TEXT_BYTES))
  .nullish();
const outputSchema = z.object({
  continue: z.boolean().nullish(),
  stopReason: text,
  systemMessage: text,
  decision: z.enum(['block', 'approve', 'allow', 'deny']).nullish(),
  reason: text,
  hookSpecificOutput: z
    .object({
      permissionDecision: z.enum(['allow', 'ask', 'deny']).nullish(),
      permissionDecisionReason: text,
      additionalContext: text,
      updatedInput: z.record(z.string(), z.unknown()).nullish(),
    })
    .nullish(),
});
const DECISIONS = { block: 'block', deny: 'block', approve: 'allow', allow: 'allow', ask: 'ask' } as const;
const BY_STRICTNESS = ['halt', 'block', 'ask', 'allow'] as const;

/**
 * Whether exit 2 came from an interpreter that never started the hook. The script must be one that the command names,
 * since a hook may also be passing on why the model's own program failed.
 */
export function neverStarted(command: string, stdout: string, stderr: string): boolean {
  const script = NO_SCRIPT.exec(stderr.trim().slice(0, MAX_TEXT_BYTES))?.slice(1).find(Boolean);
  const isMissing = script !== undefined && command.includes(basename(script));
  return !stdout.trim() && (isMissing || (/\buv(?:x| run) /.test(command) && UV_FAILED.test(stderr)));
}

/** As in Claude Code, JSON counts whatever the exit code, and exit 2 blocks whatever the JSON. */
export function readAnswer(event: HookEvent, code: number | null, stdout: string, stderr: string): HookAnswer {
  const complaint = clip(stderr.trim(), MAX_TEXT_BYTES);
  const canBlock = event !== 'SessionStart' && event !== 'SessionEnd';
  const printed = stdout.trim();
  const json = parseJson(printed);
  const said = isObject(json) ? readJson(event, json, canBlock) : undefined;
  if (code === 2 && canBlock) {
    const blocks = said?.decision === 'block' || said?.decision === 'halt';
    const reason = (blocks && said.reason) || complaint || said?.reason;
    return { ...said, decision: blocks ? said.decision : 'block', reason, problem: undefined };
  }
  const isEmpty = Object.values(said ?? {}).every((value) => value === undefined);
  if (code !== 0 && isEmpty) {
    const how = code === null ? 'was killed' : `exited with ${code}`;
    return { problem: complaint ? `${how}: ${clip(complaint, 1000)}` : `${how}.` };
  }
  if (said) return said;
  if (event === 'SessionStart' || event === 'UserPromptSubmit')
    return printed ? { context: clip(printed, MAX_TEXT_BYTES) } : {};
  return printed.startsWith('{') ? { problem: 'printed something that is not valid JSON.' } : {};
}

function readJson(event: HookEvent, json: Arguments, canBlock: boolean): HookAnswer {
  // A refusal or a redaction is read by itself, so that it holds in the wrong place or beside a wrong field.
  const fields = { ...json, ...(isObject(json.hookSpecificOutput) && json.hookSpecificOutput) };
  const words = [fields.decision, json.decision, event === 'PreToolUse' && fields.permissionDecision];
  const strict = words.map((word) => DECISIONS[String(word).trim().toLowerCase() as keyof typeof DECISIONS]);
  const halts = json.continue === false && event !== 'SessionEnd';
  const restriction = halts
    ? 'halt'
    : canBlock
      ? (['block', 'ask'] as const).find((each) => strict.includes(each))
      : undefined;
  const updatedOutput =
    event === 'PostToolUse' ? (fields.updatedToolOutput ?? fields.updatedMCPToolOutput ?? undefined) : undefined;

  const { data, error } = outputSchema.safeParse(json);
  if (!data) {
    const problem = `printed JSON that Orca cannot use: ${describeIssues(error)}.`;
    return { decision: restriction, updatedOutput, problem };
  }
  const specific = data.hookSpecificOutput;
  const said = (event === 'PreToolUse' && specific?.permissionDecision) || data.decision;
  return {
    decision: restriction ?? (said && canBlock ? DECISIONS[said] : undefined),
    reason: (halts ? data.stopReason : specific?.permissionDecisionReason) || data.reason || undefined,
    context: specific?.additionalContext || undefined,
    message: data.systemMessage || undefined,
    updatedInput: (event === 'PreToolUse' && specific?.updatedInput) || undefined,
    updatedOutput,
  };
}

/** Of several hooks on one event, the strictest decides. */
export function combineAnswers(answers: HookAnswer[]): HookAnswer {
  const decision = BY_STRICTNESS.find((each) => answers.some((answer) => answer.decision === each));
  const joined = (texts: (string | undefined)[]): string | undefined => texts.filter(Boolean).join('\n') || undefined;
  return {
    decision,
    reason: joined(answers.filter((answer) => answer.decision === decision).map(({ reason }) => reason)),
    context: joined(answers.map(({ context }) => context)),
    updatedInput: answers.findLast(({ updatedInput }) => updatedInput)?.updatedInput,
    updatedOutput: answers.findLast(({ updatedOutput }) => updatedOutput !== undefined)?.updatedOutput,
  };
}
