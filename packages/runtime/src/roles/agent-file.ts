// One agent file, in Claude Code's format: front matter, then the role's prompt.
import { basename } from 'node:path';
import { isObject, listed } from '@orca/base';
import type { Role } from '@orca/protocol';
import { fieldReader, plainKey, readYaml } from '../guidance/front-matter.ts';
import { builtinName, isMisspelt, misspeltTool } from '../config/tool-names.ts';

const MAX_DESCRIPTION_CHARS = 1024;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N} _.:-]{0,63}$/u;
const HEADER = /^---+[ \t]*\n(.*?)\n[ \t]*---+[ \t]*(?:\n|$)/s;
/** A name, with the `(git diff:*)` that may follow it. */
const TOOL = /[\w*][\w*.-]*(?:\s*\([^)]*\)?)?/g;
/** Ways to say "not this one" that a list of names would read as "this one". */
const NEGATION = /[:=!]|(?<!\S)-\w|\b(?:no|not|never|except|without|but|false|deny)\b/i;
/** Other vendors' models, for which the session's own stands in. */
const FOREIGN_MODEL = /^(inherit|default|best|sonnet|opus|haiku|fable|claude|gpt-\d|o\d|gemini|codex)/i;
const EFFORTS = new Map<string, Role['effort']>([
  ['low', 'low'],
  ['medium', 'high'],
  ['high', 'high'],
  ['xhigh', 'max'],
  ['max', 'max'],
]);
const PERMISSION_MODES = /^(|plan|default|manual|acceptEdits|auto|dontAsk|bypassPermissions|ignore)$/i;
const LIMITS = ['tools', 'allowedTools', 'disallowedTools', 'permissionMode', 'permission', 'maxTurns', 'readonly'];
/** OpenCode's names for tools. */
const OTHER_NAMES = new Map([
  ['patch', 'Edit'],
  ['list', 'Glob'],
]);
/** Those that Orca obeys, and those that ask nothing of it. */
const UNDERSTOOD = [...LIMITS, 'name', 'description', 'model', 'effort', 'color'].map(plainKey);
const LOOKING = ['Read', 'Grep', 'Glob'];

/** Throws if the file cannot be used. `notes` says what in it has no effect. */
export function parseAgent(path: string, text: string): { role: Role; notes: string[] } {
  const [header, yaml = ''] = HEADER.exec(text) ?? [];
  if (header === undefined) throw new Error('it must start with a name and a description between two --- lines.');
  // A list's lines are joined, so a comment must not lend it words: `- Read # never Write`.
  const plain = yaml.replace(/^([ \t]*-[ \t].*?|[ \t]*|[\w-]*tools[ \t]*:.*?)(?<!\S)#.*$/gim, '$1');
  const field = fieldReader(plain);
  const blocks = limitsIn(plain);

  const name = field('name') || basename(path).replace(/\.md$/i, '');
  if (!NAME.test(name)) throw new Error('its name must be up to 64 letters, digits and dashes.');
  const description = field('description').slice(0, MAX_DESCRIPTION_CHARS).toWellFormed();
  if (!description) throw new Error('it has no description. Between the --- lines, add `description: When to use it`.');
  const [effort, turns, mode, model] = [field('effort'), field('maxTurns'), field('permissionMode'), field('model')];
  if (effort && !EFFORTS.has(effort.toLowerCase())) throw new Error(`its effort is ${effort}. Use low, high or max.`);
  if (!/^([1-9]\d{0,8})?$/.test(turns)) throw new Error(`its maxTurns is ${turns}. Use a whole number above 0.`);
  if (!PERMISSION_MODES.test(mode)) throw new Error(`its permissionMode is ${mode}. Use plan, or leave it out.`);

  const ignored = field.names.filter((key) => !UNDERSTOOD.includes(plainKey(key)) && field(key));
  const notes = [...new Set(ignored)].map((key) => `its ${key} field is ignored.`);
  if (field('hooks').includes('PreToolUse'))
    throw new Error('its PreToolUse hooks would not run. Move them to .claude/settings.json, or use a rule.');
  const allowed = field('tools') || field('allowedTools');
  const switches = switchesIn(blocks.get('tools') ?? blocks.get('allowedtools'));
  const permitted = switchesIn(blocks.get('permission'));
  if (field('permission') && !permitted) throw new Error('its permission must give allow or deny for each tool.');
  const off = [
    ...(switches?.off ?? []),
    ...(permitted?.off ?? []).flatMap((tool) => (tool === 'edit' ? [tool, 'write'] : tool)),
  ];
  if (!/^(|true|false|yes|no)$/i.test(field('readOnly'))) throw new Error('its readonly must be true or false.');
  const role: Role = {
    name,
    description,
    prompt: text.slice(header.length).trim(),
    tools: switches
      ? switches.only
      : allowed
        ? allowedTools(allowed, notes)
        : permitted?.closed
          ? permitted.only
          : undefined,
    disallowed_tools: disallowedTools([field('disallowedTools'), ...off].join(' '), notes),
    read_only: mode.toLowerCase() === 'plan' || /^(true|yes)$/i.test(field('readOnly')),
    model: model && !FOREIGN_MODEL.test(model) ? model : undefined,
    effort: EFFORTS.get(effort.toLowerCase()),
    max_steps: turns ? Number(turns) : undefined,
  };
  return { role, notes };
}

/** The text of each field that limits the agent, by its name in lower case. Throws if one would be missed. */
function limitsIn(frontMatter: string): Map<string, string> {
  const margin = /^ */.exec(frontMatter)?.[0] ?? '';
  const blocks = new Map<string, string>();
  for (const block of frontMatter
    .replaceAll(`\n${margin}`, '\n')
    .trim()
    .split(/\n(?=["']?[\w-]+["']?[ \t]*[:：])/)) {
    const [start = '', written = ''] = /^["']?([\w-]+)["']?[ \t]*[:：]/.exec(block) ?? [];
    const key = plainKey(written);
    const known = LIMITS.some((limit) => limit.toLowerCase() === key);
    const meant = /^(deny|denied|disabled?|excluded?|forbidden|blocked)tools$/.test(key)
      ? 'disallowedTools'
      : !known && LIMITS.find((limit) => isMisspelt(key, limit));
    if (meant) throw new Error(`its ${written} would be ignored. The field is ${meant}.`);
    if (blocks.has(key)) throw new Error(`its ${written} is given twice.`);
    if (known) blocks.set(key, block.slice(start.length));
  }
  return blocks;
}

/** OpenCode's form, in which each tool is turned on or off. Undefined for any other. `closed`: the rest are off. */
function switchesIn(block = ''): { only?: string[]; off: string[]; closed: boolean } | undefined {
  const value = readYaml(block);
  if (!isObject(value)) return undefined;
  const [on, off] = [[] as string[], [] as string[]];
  for (const [written, state] of Object.entries(value)) {
    if (Array.isArray(state) || !/^[\w*.-]+$/.test(written)) return undefined;
    const tool = OTHER_NAMES.get(written.toLowerCase()) ?? written;
    // To ask first, or to allow only some calls, is part of a tool, which an agent cannot have.
    if (typeof state === 'string' && /^(true|yes|on|allow)$/i.test(state)) on.push(tool);
    else if (isObject(state) || /^(false|no|off|deny|ask)$/i.test(state as string)) off.push(tool);
    else return undefined;
  }
  const closed = off.includes('*');
  // A server's tools are `NAME_*` there.
  const named = off.flatMap((tool) => (tool === '*' ? [] : tool.replace(/^(?!mcp__)(.+?)_?\*$/, 'mcp__$1*')));
  const only = closed ? on : on.length === 0 ? undefined : off.length > 0 ? [...on, ...LOOKING] : on;
  return { only, off: named, closed };
}

/** Part of a tool cannot be granted, and the whole would be more than the file allows. */
function allowedTools(list: string, notes: string[]): string[] {
  if (NEGATION.test(list.replace(/\([^)]*\)?/g, '')))
    throw new Error('its tools must be a list of those that it may use. Put any others in disallowedTools.');
  const entries = [...(list.replace(/\(\s*\*\s*\)/g, '').match(TOOL) ?? [])];
  const partial = entries.filter((entry) => entry.includes('('));
  if (partial.length) notes.push(`it does not get ${listed(partial)}. Name the whole tool, and limit it with a rule.`);
  const whole = entries.filter((entry) => !entry.includes('('));
  noteUnknown(whole, notes);
  return whole;
}

/** Where part of a tool is refused, all of it is. */
function disallowedTools(list: string, notes: string[]): string[] {
  const names = (list.match(TOOL) ?? []).map((entry) => entry.replace(/\s*\(.*/, ''));
  const slip = names.find(misspeltTool);
  if (slip) throw new Error(`its disallowed tool ${slip} does not exist. Is it ${misspeltTool(slip)}?`);
  noteUnknown(names, notes);
  return names;
}

function noteUnknown(names: string[], notes: string[]): void {
  const unknown = names.filter((name) => !builtinName(name) && !/^mcp__|\*$/.test(name));
  if (unknown.length) notes.push(`Orca has no built-in tool ${listed(unknown)}.`);
}
