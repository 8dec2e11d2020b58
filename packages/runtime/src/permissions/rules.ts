import type { Rule } from '../config/claude-rules.ts';
import { builtinName, claudeNames } from '../config/tool-names.ts';
import { allowSpellings, asTyped, couldMatch, guardSpellings, matchesCommand } from './command-patterns.ts';
import { allowsPath, guardsGlob, guardsPath, type PathSubject } from './path-patterns.ts';
import { readShell } from './shell-segments.ts';
import { isDynamic, programOf, type ShellWord } from './shell-wrappers.ts';
import { escapeWildcard, matchesWildcard } from './wildcard.ts';

export type RuleSubject = { command: string } | PathSubject | { text: string };

export interface RuleMatch {
  decision: Rule['decision'];
  rule?: Rule;
  why: string;
}

/** Stands for a command that changes a file. Unlike the file tools, it shows the model nothing of what was there. */
export const COMMAND_WRITE = 'write by command';
const WRITERS = ['write_file', 'edit_file'];
/** Tools that have the same effect share their rules, so a denied edit cannot be made with a write instead. */
const GUARDED_AS: Record<string, string[]> = {
  write_file: WRITERS,
  edit_file: WRITERS,
  [COMMAND_WRITE]: WRITERS,
  grep: ['grep', 'read_file'],
  'bash:network': ['bash', 'bash:network'],
  'bash:unsandboxed': ['bash', 'bash:network', 'bash:unsandboxed'],
};
/** A rule that allows a command does not also allow running it outside the sandbox. */
const ALLOWED_AS: Record<string, string[]> = {
  ...GUARDED_AS,
  'bash:network': ['bash:network', 'bash:unsandboxed'],
  'bash:unsandboxed': ['bash:unsandboxed'],
};

function speaksOf(rule: Rule, tool: string): boolean {
  const allows = rule.decision === 'allow';
  if (allows && tool.startsWith('bash:') && !rule.tool.includes(':')) return false;
  const names = (allows ? ALLOWED_AS : GUARDED_AS)[tool] ?? [tool];
  // An edit shows the lines around it, and a write would replace what the model could not look at.
  const unseen = rule.decision === 'deny' && rule.pattern !== '*' && WRITERS.includes(tool) ? ['read_file'] : [];
  const known = (name: string): string[] => (allows ? [name] : [name, ...(claudeNames(name).same ?? [])]);
  const written = ((!allows && builtinName(rule.tool)) || rule.tool).toLowerCase();
  if (!written.includes('*')) return [...names, ...unseen].some((name) => name.toLowerCase() === written);
  return [...names, ...unseen].flatMap(known).some((name) => matchesWildcard(written, name.toLowerCase()));
}

/** Deny wins over ask, and ask over allow. `undefined` leaves the call to the mode. */
export function matchRules(rules: readonly Rule[], tool: string, subject: RuleSubject): RuleMatch | undefined {
  const ordered = (['deny', 'ask', 'allow'] as const).flatMap((decision) =>
    rules.filter((rule) => rule.decision === decision && !rule.parameter && speaksOf(rule, tool)),
  );
  if (ordered.length === 0) return undefined;
  if ('command' in subject) return matchCommand(ordered, subject.command);
  const rule = ordered.find(({ pattern, decision, glob }) => {
    if ('text' in subject) return matchesWildcard(pattern, subject.text);
    if (glob) return guardsGlob(pattern, subject);
    return decision === 'allow' ? allowsPath(pattern, subject) : guardsPath(pattern, subject);
  });
  return rule && decidedBy(rule);
}

/** For the rules about one argument of a call, such as `Agent(explorer)`. They only ever deny or ask. */
export function matchArguments(
  rules: readonly Rule[],
  tool: string,
  args: Record<string, unknown>,
): RuleMatch | undefined {
  const { renamed = {} } = claudeNames(tool);
  const values = new Map(Object.entries(args).map(([name, value]) => [renamed[name] ?? name, value]));
  if (typeof args.url === 'string' && tool === 'fetch_page')
    values.set('domain', URL.parse(args.url)?.hostname.replace(/\.$/, ''));
  if (tool === 'delegate_task' && !args.agent) values.set('subagent_type', 'general-purpose');
  const found = rules.filter((rule) => {
    const value = rule.parameter && speaksOf(rule, tool) ? values.get(rule.parameter) : undefined;
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return value !== undefined && matchesWildcard(rule.pattern.toLowerCase(), text.trim().toLowerCase());
  });
  const rule = found.find(({ decision }) => decision === 'deny') ?? found[0];
  return rule && decidedBy(rule);
}

/** Whether any of the rules restricts this tool. */
export function restricts(rules: readonly Rule[], tool: string): boolean {
  return rules.some((rule) => rule.decision !== 'allow' && speaksOf(rule, tool));
}

function describe(rule: Rule): string {
  if (rule.origin) return `the ${rule.decision} rule ${rule.origin}`;
  return `the ${rule.decision} rule "${rule.pattern}" for ${rule.tool}`;
}

function decidedBy(rule: Rule): RuleMatch {
  return { decision: rule.decision, rule, why: `It matches ${describe(rule)}.` };
}

function matchCommand(rules: Rule[], command: string): RuleMatch | undefined {
  const { segments, unknown, sideEffects } = readShell(command);
  const guards = rules.filter(({ decision }) => decision !== 'allow');
  if (guards.length > 0) {
    const spellings = segments.map(guardSpellings);
    const texts = [...new Set(spellings.flatMap(({ texts }) => texts))];
    const guard = guards.find(
      ({ pattern }) =>
        texts.some((text) => matchesCommand(pattern, text)) ||
        // A pattern such as `curl * | sh` is about the whole line.
        (/^\*+$|[|&;<>]/.test(pattern) && matchesCommand(pattern, command.trim())),
    );
    if (guard) return decidedBy(guard);
    if (unknown) return { decision: 'ask', why: `The rules cannot be checked against this command: ${unknown}.` };
    const starts = spellings.flatMap(({ starts }) => starts);
    const near = guards.find(({ pattern }) => starts.some((start) => couldMatch(pattern, start)));
    if (near) {
      return { decision: 'ask', rule: near, why: `Once expanded, its arguments could match ${describe(near)}.` };
    }
  }
  if (unknown || sideEffects) return undefined;
  const allowing = segments.map((words) => {
    const texts = allowSpellings(words);
    return rules.find(
      ({ decision, pattern }) => decision === 'allow' && texts.some((text) => matchesCommand(pattern, text)),
    );
  });
  return allowing[0] && allowing.every(Boolean) ? decidedBy(allowing[0]) : undefined;
}

/** Programs that do little whatever their arguments. */
const ANY_ARGUMENTS = /^(cd|pwd|ls|cat|head|tail|wc|grep|echo|which|diff|stat|sleep|mkdir|tsc|pytest|vitest|jest)$/;
/** Programs whose first argument says what they do. */
const HAS_SUBCOMMANDS = /^(git|npm|pnpm|yarn|bun|cargo|go|pip3?|uv|poetry|bundle|dotnet|mvn|gradle|make)$/;
/** Subcommands that run what they are given, or that destroy work. */
const NEEDS_EXACT =
  /^(run|run-script|exec|x|dlx|eval|tool|env|create|init|explore|node|workspaces?|config|rebase|bisect|submodule|push|reset|clean|checkout|restore|rm|publish|unpublish)$/;
const INTERPRETER = /^(python[\d.]*|node|deno|bun|ruby|perl|php|lua|psql|mysql|sqlite3)$/;
const WORD = /^[a-z][\w:-]*$/;

/** The allow patterns that answering "always" grants: one for each segment, or none at all. `exact`: no wildcards. */
export function alwaysPatterns(command: string, exact = false): string[] {
  const { segments, unknown, sideEffects } = readShell(command);
  if (unknown || sideEffects) return [];
  const patterns = segments.map((words) => (exact ? undefined : widePattern(words)) ?? exactPattern(words));
  return patterns.every((pattern) => pattern !== undefined) ? [...new Set(patterns)] : [];
}

function widePattern(words: ShellWord[]): string | undefined {
  const [name = '', subcommand = '', script = ''] = words.map(({ source }) => source);
  if (ANY_ARGUMENTS.test(name)) return `${name} *`;
  if (HAS_SUBCOMMANDS.test(name) && WORD.test(subcommand) && !NEEDS_EXACT.test(subcommand)) {
    return `${name} ${subcommand} *`;
  }
  if (/^(npm|pnpm|yarn)$/.test(name) && subcommand === 'run' && WORD.test(script)) return `${name} run ${script} *`;
  return undefined;
}

function exactPattern(words: ShellWord[]): string | undefined {
  // With a variable, or a program on standard input, the same text does something else next time.
  if (words.some((word) => isDynamic(word) && /\$|^$/.test(word.source))) return undefined;
  const args = words.slice(1).map(({ value }) => value);
  const readsProgram = args.includes('-') || args.every((arg) => /^-(?!-version$)/.test(arg));
  if (INTERPRETER.test(programOf(words)) && readsProgram) return undefined;
  return escapeWildcard(asTyped(words));
}

/** The parts that end processes chosen by name, or all of them, which can take the user's own along. */
function killsIn(command: string): ShellWord[][] {
  const { segments } = readShell(command);
  const searches = segments.some((words) => /^(pgrep|pidof|ps)$/.test(programOf(words)));
  return segments.filter((words) => {
    const program = programOf(words);
    const args = words.slice(1);
    if (/^(-0|-l|-L|--help|--version)$/.test(args[0]?.value ?? '')) return false;
    if (/^(pkill|killall5?)$/.test(program)) return true;
    if (program !== 'kill') return false;
    // In first place, -1 is a signal.
    if (args.slice(1).some(({ value }) => value === '-1')) return true;
    return args.some((word) => isDynamic(word) && word.value !== '$!' && (searches || /^(\{\})?$/.test(word.value)));
  });
}

/** Whether it kills by name, leaving aside each such kill that one of `rules` allows outside the sandbox. */
export function killsByName(command: string, rules: readonly Rule[] = []): boolean {
  const allowing = rules.filter((rule) => rule.decision === 'allow' && speaksOf(rule, 'bash:unsandboxed'));
  const isAllowed = (words: ShellWord[]): boolean =>
    allowSpellings(words).some((text) => allowing.some(({ pattern }) => matchesCommand(pattern, text)));
  return !killsIn(command).every(isAllowed);
}
