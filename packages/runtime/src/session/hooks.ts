// When a session runs its hooks, and what it does with their answers. Loaded only by a session that has any.
import { mkdirSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { shellQuote } from '@orca/base';
import type { Mode, OpenCall } from '@orca/protocol';
import { type Arguments, type Envelope, hashFile, type Tool } from '@orca/tools';
import { MAX_STOP_CONTINUATIONS } from '../guardrails/hooks.ts';
import { combineAnswers, type HookAnswer } from '../hooks/answer.ts';
import type { Hook, HookEvent } from '../hooks/hook.ts';
import { runHook } from '../hooks/run.ts';
import { fromHookInput, hookToolName, matcherNames, toHookInput } from '../hooks/tool-input.ts';
import { fromHookOutput, toHookOutput } from '../hooks/tool-output.ts';
import { journalPath, sessionFolder } from '../journal/paths.ts';
import { modeOf, placeOf } from '../permissions/policy.ts';
import { type Recorder, tell } from '../ledger/recorder.ts';
import type { Scope } from './scope.ts';

export type HookNeeds = Recorder &
  Pick<
    Scope,
    'id' | 'home' | 'cwd' | 'env' | 'tools' | 'journal' | 'hooks' | 'site' | 'shell' | 'files' | 'root' | 'done'
  >;

const PERMISSION_MODES: Record<Mode, string> = {
  suggest: 'default',
  'auto-edit': 'acceptEdits',
  'full-auto': 'bypassPermissions',
  plan: 'plan',
};

/** With no `names`, the event has no matchers. A command that two files give runs once. */
function matching({ hooks }: Pick<Scope, 'hooks'>, event: HookEvent, ...names: string[]): Hook[] {
  const matches = ({ pattern }: Hook): boolean => names.length === 0 || names.some((name) => pattern.test(name));
  const found = hooks.filter((hook) => hook.event === event && matches(hook));
  return [...new Map(found.map((hook) => [`${hook.command}\0${hook.condition}\0${hook.unusable}`, hook])).values()];
}

/** A broken hook goes on being tried, since it may be mended, but the same failure is a warning only once. */
function reportOnce({ ledger, record }: HookNeeds, message: string): void {
  if (!ledger.hookFailures.has(message)) record('warning', { code: 'hook_failed', message });
}

/** Hooks run one after another, since two formatters would otherwise write one file at once. */
async function runAll(
  scope: HookNeeds,
  hooks: Hook[],
  more: Arguments & { tool_use_id?: string },
  signal?: AbortSignal,
): Promise<HookAnswer> {
  const { id, home, cwd, site, shell, record, journal } = scope;
  const answers: HookAnswer[] = [];
  for (const hook of hooks) {
    if (signal?.aborted) break;
    const { event, command, unusable } = hook;
    if (unusable) {
      answers.push({ decision: 'ask', reason: `it cannot check this call. ${unusable}` });
      continue;
    }
    const here = (await site.locate('none')).cwd;
    const toRoot = relative(site.worktree?.source ?? cwd, hook.root);
    const privateFolder = sessionFolder(home, id);
    const place = { shell, privateFolder, copy: join(cwd, toRoot), projectDir: join(here, toRoot) };
    const input = {
      session_id: id,
      transcript_path: journalPath(home, id),
      cwd: here,
      permission_mode: PERMISSION_MODES[modeOf(scope)],
      hook_event_name: event,
      ...more,
    };
    mkdirSync(privateFolder, { recursive: true, mode: 0o700 });
    const about = { event, command, call_id: more.tool_use_id };
    record('hook.started', about);
    await journal.flush();
    const { code, answer } = await runHook(hook, input, place, signal);
    const { decision, reason, updatedInput: updated_input, problem, message } = answer;
    record('hook.completed', { ...about, exit_code: code, decision, reason, updated_input, problem });
    if (problem) reportOnce(scope, `The ${event} hook \`${command}\` ${problem}`);
    if (message) record('warning', { code: 'hook_message', message });
    answers.push(hook.borrowed && decision === 'allow' ? { ...answer, decision: undefined } : answer);
  }
  return combineAnswers(answers);
}

export async function onSessionStart(scope: HookNeeds, signal: AbortSignal): Promise<void> {
  const { ledger } = scope;
  const { messages } = ledger.transcript;
  if (scope.done.started === messages) return;
  const source = scope.done.started ? 'compact' : ledger.steps > 0 ? 'resume' : 'startup';
  const hooks = matching(scope, 'SessionStart', source);
  const input = { source, model: ledger.setup.request.model };
  const { context } = await runAll(scope, hooks, input, signal);
  if (!signal.aborted) scope.done.started = messages;
  if (context) tell(scope, 'hook', `From the user's SessionStart hook:\n${context}`);
}

/** Resolves to why the prompt is refused, if it is. */
export async function onPrompt(scope: HookNeeds, prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const { decision, reason, context } = await runAll(scope, matching(scope, 'UserPromptSubmit'), { prompt }, signal);
  if (decision === 'block' || decision === 'halt')
    return `A hook refused the prompt: ${reason ?? 'it gave no reason.'}`;
  if (context) tell(scope, 'hook', `From the user's UserPromptSubmit hook:\n${context}`);
  return undefined;
}

export function hooksFor(scope: Pick<Scope, 'hooks'>, event: HookEvent, tool: string): Hook[] {
  return matching(scope, event, ...matcherNames(tool));
}

/** Those for this call's tool, less any whose `if` it does not meet. */
async function hooksOn(scope: HookNeeds, event: HookEvent, call: OpenCall): Promise<Hook[]> {
  const hooks = hooksFor(scope, event, call.name);
  const access = hooks.some(({ condition }) => condition) && scope.tools.get(call.name)?.access(call.arguments);
  if (!access) return hooks;
  const { meetsCondition } = await import('../hooks/condition.ts');
  const source = scope.site.worktree?.source ?? scope.cwd;
  const meeting = hooks.filter((hook) => meetsCondition(hook, source, placeOf(scope), call, access));
  return [...new Map(meeting.map((hook) => [`${hook.command}\0${hook.unusable}`, hook])).values()];
}

async function describeCall({ site, cwd }: HookNeeds, { id, name, arguments: args }: OpenCall): Promise<Arguments> {
  const here = (await site.locate('none')).cwd;
  const { worktree } = site;
  // A path in the user's checkout means that path among the session's files, to a hook as to a file tool.
  const absolute = (written: string): string => {
    const path = resolve(cwd, written);
    const within = (folder = '\0'): boolean => `${path}/`.startsWith(`${folder}/`);
    if (within(worktree?.path)) return resolve(here, relative(cwd, path));
    return worktree && within(worktree.repository) ? resolve(here, relative(worktree.source, path)) : path;
  };
  return { tool_name: hookToolName(name), tool_input: toHookInput(name, args, absolute), tool_use_id: id };
}

export interface BeforeCall {
  /** With any change that a hook made. */
  call: OpenCall;
  refusal?: string;
  /** Why a hook wants the user to be asked. */
  question?: string;
  allowed?: boolean;
}

export async function beforeCall(
  scope: HookNeeds,
  call: OpenCall,
  tool: Tool,
  signal: AbortSignal,
): Promise<BeforeCall> {
  // A hook that cannot run after this call may be one that redacts. An edit shows only what the model has read.
  const edits = call.name === 'edit_file' || call.name === 'write_file';
  const missed = edits ? [] : (await hooksOn(scope, 'PostToolUse', call)).filter(({ unusable }) => unusable);
  const hooks = [...(await hooksOn(scope, 'PreToolUse', call)), ...missed];
  const open = scope.ledger.openCalls.get(call.id) ?? call;
  if (scope.ledger.turn.halted) return { call, refusal: 'Not run: a hook has ended the turn.' };
  if (hooks.length === 0) return { call };
  const answer =
    scope.done.hookAnswers.get(open) ?? (await runAll(scope, hooks, await describeCall(scope, call), signal));
  if (signal.aborted) return { call, refusal: 'Not run: the turn ended while a hook was checking this call.' };
  scope.done.hookAnswers.set(open, answer);

  const { decision, reason = 'It gave no reason.', updatedInput } = answer;
  if (decision === 'block' || decision === 'halt') {
    return { call, refusal: `Not run: the user's hook refused this call. ${reason}` };
  }
  const known = Object.keys(tool.parameters.properties ?? {});
  const args = updatedInput ? fromHookInput(call.name, call.arguments, updatedInput, known) : call.arguments;
  const [issue] = updatedInput ? tool.validate(args) : [];
  if (issue) {
    const message = `A PreToolUse hook gave ${call.name} a bad updatedInput: ${issue.path.join('.')}: ${issue.message}`;
    scope.record('warning', { code: 'hook_failed', message });
    return { call, refusal: `Not run: ${message}` };
  }
  const question = decision === 'ask' ? `A hook wants you to decide: ${reason}` : undefined;
  return { call: { ...call, arguments: args }, question, allowed: decision === 'allow' };
}

/** For a call that shows a job's output or a saved log: a `bash` call that would have printed it. */
function asCommand({ shell, site, cwd }: HookNeeds, call: OpenCall): OpenCall | undefined {
  const { job_id, path } = call.arguments;
  const as = (command: string): OpenCall => ({ ...call, name: 'bash', arguments: { command } });
  if (/^(await|stop)_job$/.test(call.name)) return as(shell.job(String(job_id)).command);
  const file = /^(read_file|grep)$/.test(call.name) && typeof path === 'string' ? resolve(cwd, path) : '';
  return [file, dirname(file)].includes(site.scratch) ? as(`cat ${shellQuote(file)}`) : undefined;
}

/** Adds to a result all that the hooks before and after its call have for the model. */
export async function afterCall(
  scope: HookNeeds,
  call: OpenCall,
  envelope: Envelope,
  signal: AbortSignal,
): Promise<Envelope> {
  const before = scope.done.hookAnswers.get(scope.ledger.openCalls.get(call.id) ?? call);
  const { status, details } = envelope;
  // A failed command's output needs redacting as much as any.
  const shown = status === 'success' || (envelope.data && (details?.exit || call.name.startsWith('mcp__')));
  const calls = shown ? [call, (envelope.data && asCommand(scope, call)) || []].flat() : [];
  const ran = new Set<Hook>();
  const answers: HookAnswer[] = [];
  let [result, rewritten] = [envelope, false];
  for (const seenAs of calls) {
    const hooks = (await hooksOn(scope, 'PostToolUse', seenAs)).filter((hook) => !hook.unusable && !ran.has(hook));
    if (hooks.length === 0) continue;
    const input = await describeCall(scope, seenAs);
    const { file_path: filePath } = input.tool_input as Arguments;
    // Each sees what the one before it left, so that no hook undoes another's redaction.
    for (const hook of hooks) {
      ran.add(hook);
      const tool_response = toHookOutput(seenAs.name, result, filePath);
      const answer = await runAll(scope, [hook], { ...input, tool_response }, signal);
      if (answer.updatedOutput !== undefined) result = fromHookOutput(result, answer.updatedOutput);
      answers.push(answer);
    }
    if (signal.aborted && result.data)
      result = fromHookOutput(result, "The turn ended before the user's hook had seen the output, so it is left out.");
    const now = details?.diff && details.file && (await hashFile(details.file.path));
    rewritten = Boolean(now) && now !== details?.file?.hash;
  }
  const after = combineAnswers(answers);
  const notes = [
    before?.updatedInput && `The user's hook changed this call: ${JSON.stringify(before.updatedInput).slice(0, 500)}`,
    rewritten && "The user's hook has since changed this file. Read it again before you edit it.",
    ...[before?.context, after.reason, after.context].map((text) => text && `From the user's hook: ${text}`),
  ].flatMap((text) => (text ? `<note>${text.toWellFormed()}</note>` : []));
  return notes.length > 0 ? { ...result, data: [result.data, ...notes].filter(Boolean).join('\n') } : result;
}

/** Resolves to why the turn must go on, if a hook says that it must. */
export async function onStop(scope: HookNeeds, signal: AbortSignal): Promise<string | null> {
  const hooks = matching(scope, 'Stop');
  if (hooks.length === 0) return null;
  const { turn } = scope.ledger;
  const continuations = turn.trips.stopHookBlocked ?? 0;
  const input = { stop_hook_active: continuations > 0, last_assistant_message: turn.answer };
  const answer = await scope.files.trackChanges(() => runAll(scope, hooks, input, signal));
  const { decision, context, reason = context ?? 'It gave no reason.' } = answer;
  if (decision !== 'block' && (!context || decision === 'halt')) return null;
  if (continuations < MAX_STOP_CONTINUATIONS) return reason;
  const message = `A Stop hook still objects after ${continuations} continuations, and the turn ends anyway: ${reason}`;
  scope.record('warning', { code: 'hook_overruled', message });
  return null;
}

/** A session that was opened only to be looked at has not started, and so does not end. */
export async function onSessionEnd(scope: HookNeeds): Promise<void> {
  if (scope.done.started) await runAll(scope, matching(scope, 'SessionEnd', 'other'), { reason: 'other' });
}
