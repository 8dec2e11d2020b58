// Reads hook files, which have the shape of the `hooks` key in Claude Code's settings.
import { join } from 'node:path';
import { type Environment, isObject, listed, messageOf, shellQuote } from '@orca/base';
import * as z from 'zod';
import { translateRule } from '../config/claude-rules.ts';
import { readUserFile } from '../config/file.ts';
import { describeIssues, readJsonObject } from '../config/json-file.ts';
import { digestOf, readTrust } from '../config/trust.ts';
import {
  borrowedHookFiles,
  HOOK_EVENTS,
  type Hook,
  type HookEvent,
  type LoadedHooks,
  PROJECT_HOOK_FILES,
  userHookFile,
} from './hook.ts';
import { readScripts } from './scripts.ts';

const MAX_HOOKS = 100;
const MAX_SECONDS = 3600;
/** These two events have short limits, because the user is waiting while they run. */
const DEFAULT_SECONDS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 10 };
const USUAL_SECONDS = 600;
/** The keys of Claude Code's settings that count as restrictions, and are read with the config. */
const READ_AS_SETTINGS = ['deny', 'ask', 'disableBypassPermissionsMode', 'ignorePatterns', 'disabledMcpjsonServers'];

const RESTRICTING_EVENTS = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse'] as const;

const groupSchema = z.object({ matcher: z.string().trim().max(1000).nullish(), hooks: z.array(z.unknown()) });
const handlerSchema = z.object({
  command: z
    .string()
    .trim()
    .min(1)
    .max(32_000)
    .refine((command) => !command.includes('\0'), 'must not hold a NUL character'),
  timeout: z.coerce.number('expected a number of seconds').positive().nullish(),
  if: z.string().trim().nullish(),
  args: z
    .array(
      z
        .string()
        .max(32_000)
        .regex(/^[^\0]*$/, 'must not hold a NUL character'),
    )
    .max(1000)
    .nullish(),
});

/** Names joined by `|` match exactly. Anything else is a regular expression, which may match any part of a name. */
function patternOf(matcher: string): RegExp {
  if (matcher === '' || matcher === '*') return /^/;
  if (!/^[\w\s|,-]+$/.test(matcher)) return new RegExp(matcher);
  return new RegExp(`^(?:${matcher.replace(/\s*[|,]\s*/g, '|')})$`);
}

/** With `args`, no shell reads the words, and only the project's folder is filled in. */
function commandLine(command: string, args: string[]): string {
  const word = (text: string): string =>
    text
      .split('${CLAUDE_PROJECT_DIR}')
      .map((part) => (/^[\w@%+=:,./-]*$/.test(part) ? part : shellQuote(part)))
      .join('"$CLAUDE_PROJECT_DIR"') || "''";
  return [command, ...args].map(word).join(' ');
}

/** The definition of a hook on a tool, and the calls that it checks. */
interface Guard {
  written: unknown;
  pattern?: RegExp;
  event?: HookEvent;
}

/** For a file that may not parse. */
function mentionsGuard(file: string): false | Guard {
  try {
    const written = readUserFile(file, 1 << 20) ?? '';
    const event = (['PreToolUse', 'PostToolUse'] as const).find((each) => new RegExp(each, 'i').test(written));
    return event !== undefined && { written, event };
  } catch {
    return { written: file };
  }
}

interface HookFile extends LoadedHooks {
  /** Stand-ins for the hooks on tools that are left out. */
  unusable: Hook[];
}

function readFile(
  file: string,
  root: string,
  own: boolean,
  events: readonly HookEvent[] = HOOK_EVENTS,
): HookFile & { disables: boolean } {
  const found = {
    hooks: [] as Hook[],
    unusable: [] as Hook[],
    warnings: [] as string[],
    unsupported: [] as string[],
    disables: false,
  };
  /** `guard`: what is lost if `read` fails, if it is a hook on a tool. */
  const attempt = (what: string, read: () => void, guard?: false | Guard): void => {
    try {
      read();
    } catch (error) {
      const why = error instanceof z.ZodError ? describeIssues(error) : messageOf(error).replace(/\.$/, '');
      found.warnings.push(`${what}: ${why}.`);
      if (!guard) return;
      const { written, pattern = /^/, event = 'PreToolUse' } = guard;
      const standIn = { matcher: pattern.source, pattern, command: digestOf(written), timeoutSeconds: 0, scripts: [] };
      found.unusable.push({ ...standIn, event, file, root, unusable: `${what}: ${why}.` });
    }
  };
  function readHandler(event: HookEvent, matcher: string, handler: unknown): void {
    const { type = 'command' } = isObject(handler) ? handler : {};
    if (String(type).trim().toLowerCase() !== 'command')
      throw new Error(`its type is ${JSON.stringify(type)}, and Orca runs only "command"`);
    if (found.hooks.length === MAX_HOOKS) throw new Error(`a file may have ${MAX_HOOKS} hooks`);
    const { command: program, args, timeout, if: condition } = handlerSchema.parse(handler);
    const command = args ? commandLine(program, args) : program;
    if (condition && !event.endsWith('ToolUse')) throw new Error('only a hook on a tool can have an if');
    if (condition) translateRule(condition, { rooted: '.', relative: ['.'] });
    const scripts = own ? [] : readScripts(command, root);
    const timeoutSeconds = Math.min(timeout ?? DEFAULT_SECONDS[event] ?? USUAL_SECONDS, MAX_SECONDS);
    const ignored = Object.keys(handler as object).filter((key) => key !== 'type' && !(key in handlerSchema.shape));
    if (ignored.length > 0) found.unsupported.push(`${listed(ignored)} of a ${event} hook in ${file}`);
    const when = { event, matcher, pattern: patternOf(matcher), condition: condition || undefined };
    found.hooks.push({ ...when, command, timeoutSeconds, file, root, scripts });
  }
  function readEvent(name: string, groups: unknown): void {
    const event = HOOK_EVENTS.find((each) => each.toLowerCase() === name.trim().toLowerCase());
    if (!event && /^pre.?tool/i.test(name.trim())) throw new Error('the event is spelt PreToolUse');
    if (!event || !events.includes(event))
      return void found.unsupported.push(`${name} hooks in ${file}, since Orca has no such event`);
    const [what, guards] = [`A ${event} hook in ${file} is left out`, event.endsWith('ToolUse')];
    function readGroup(known: HookEvent, group: unknown): void {
      const { matcher, hooks } = groupSchema.parse(group);
      const pattern = patternOf(matcher ?? '');
      for (const written of hooks)
        attempt(what, () => readHandler(known, matcher ?? '', written), guards && { written, pattern, event });
    }
    for (const written of z.array(z.unknown()).parse(groups))
      attempt(what, () => readGroup(event, written), guards && { written, event });
  }

  function readEvents(): void {
    const { hooks = {}, disableAllHooks, $schema: _, description: __, permissions, ...others } = readJsonObject(file);
    const unused = Object.keys(others).filter((key) => !READ_AS_SETTINGS.includes(key));
    if (unused.some((key) => HOOK_EVENTS.includes(key as HookEvent) || /^hooks$/i.test(key)) || !isObject(hooks)) {
      throw new Error(`${file} must list its events in an object named hooks`);
    }
    const granting = Object.keys(permissions ?? {}).filter((key) => !READ_AS_SETTINGS.includes(key));
    unused.unshift(...granting.map((key) => `permissions.${key}`));
    if (unused.length > 0) found.unsupported.push(`${listed(unused)} in ${file}`);
    found.disables = disableAllHooks === true;
    for (const [name, written] of Object.entries(hooks)) {
      const guard = /^pre.?tool/i.test(name.trim()) && { written };
      attempt(`The ${name} hooks in ${file} are left out`, () => readEvent(name, written), guard);
    }
  }

  attempt("A file's hooks are left out", readEvents, mentionsGuard(file));
  found.warnings = [...new Set(found.warnings)];
  return found;
}

/** All that a project defines, trusted or not. */
export function projectHooks(home: string, root: string): HookFile {
  const paths = PROJECT_HOOK_FILES.map((name) => join(root, name)).filter((file) => file !== userHookFile(home));
  const files = paths.map((file) => readFile(file, root, false));
  const off = paths.find((_, index) => files[index]?.disables);
  const hooks = files.flatMap((file) => file.hooks);
  return {
    hooks: off ? [] : hooks,
    unusable: off ? [] : files.flatMap((file) => file.unusable),
    warnings: [
      ...files.flatMap((file) => file.warnings),
      ...(off && hooks.length > 0 ? [`The project's hooks are off: ${off} sets disableAllHooks.`] : []),
    ],
    unsupported: [...new Set(files.flatMap((file) => file.unsupported))],
  };
}

/** The guards and redactors that the user, or their administrator, gave Claude Code for every project. */
export function borrowedHooks(root: string, env: Environment): Omit<HookFile, 'unsupported'> {
  const ofProject = PROJECT_HOOK_FILES.map((name) => join(root, name));
  const files = borrowedHookFiles(env)
    .filter((file) => !ofProject.includes(file))
    .map((file) => readFile(file, root, true, RESTRICTING_EVENTS))
    .filter(({ disables }) => !disables);
  return {
    hooks: files.flatMap(({ hooks }) => hooks.map((hook) => ({ ...hook, borrowed: true }))),
    unusable: files.flatMap(({ unusable }) => unusable),
    warnings: files.flatMap(({ warnings }) => warnings),
  };
}

/** Changes when the hook would run in other cases, or run something else. */
export function hookDigest({ event, matcher, command, scripts, condition }: Hook): string {
  const code = scripts.map(({ path, bytes }) => [path, bytes.toString('base64')]);
  return digestOf([event, matcher, command, code, ...(condition ? [condition] : [])]);
}

export function describeHook({ event, matcher, command, condition }: Hook): string {
  return `${event}${matcher && ` (${matcher})`}${condition ? ` if ${condition}` : ''}: ${command}`;
}

/** The user's own hooks, then those of the project that the user has trusted as they now stand. */
export async function trustedHooks(home: string, root: string, env: Environment): Promise<LoadedHooks> {
  const [own, project] = [readFile(userHookFile(home), root, true), projectHooks(home, root)];
  const borrowed = borrowedHooks(root, env);
  const trust = await readTrust(home, root);
  const digests = new Set(trust?.digests);
  const trusted = project.hooks.filter((hook) => digests.has(hookDigest(hook)));
  const waiting = project.hooks.filter((hook) => !trusted.includes(hook));
  const names = listed(
    waiting.map((hook) => describeHook(hook).slice(0, 100).toWellFormed()),
    3,
  );
  // A guard that the user relies on must not just stop guarding. `orca trust` shows it, which ends the questions.
  const changed = waiting
    .filter(({ event }) => event.endsWith('ToolUse'))
    .map((hook) => ({ ...hook, unusable: `The hook \`${hook.command}\` is new or changed.` }));
  const standIns = [...(trust ? [...changed, ...project.unusable] : []), ...(own.disables ? [] : borrowed.unusable)]
    .filter((hook) => !digests.has(hookDigest(hook)))
    .map((hook) => ({ ...hook, unusable: `${hook.unusable} To settle that, run \`orca trust\`.` }));
  return {
    hooks: [...(own.disables ? [] : [...borrowed.hooks, ...own.hooks, ...own.unusable]), ...trusted, ...standIns],
    warnings: [
      ...own.warnings,
      ...(own.disables ? [] : borrowed.warnings),
      ...project.warnings,
      ...(names ? [`New or changed hooks are off until you run \`orca trust\` in ${root}: ${names}`] : []),
    ],
    unsupported: [...own.unsupported, ...project.unsupported],
  };
}
