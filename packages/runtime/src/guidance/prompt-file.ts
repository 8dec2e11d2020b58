// What a skill and a command have in common: front matter, and a body with placeholders.
import { dirname } from 'node:path';
import { listed } from '@orca/base';
import type { Fields } from './front-matter.ts';
import type { GuidanceFile, Survey } from './survey.ts';

const MAX_DESCRIPTION_CHARS = 1024;
/** The fields that Orca obeys, and those that ask nothing of it. */
const UNDERSTOOD =
  /^(name|description|when_?to_?use|argument_?hint|arguments|disable_?model_?invocation|user_?invocable|license|compatibility|metadata|version|author|tags)$/i;
/** The user counts on these to stop something, so a session warns that they do not. */
const RESTRICTING = /^(hooks|disallowed_?tools)$/i;
const INLINE_COMMAND = /(?<!\S)!`[^`\n]+`|^```!/m;
/** The amounts `$10` and `$0.50` are not placeholders. */
const PLACEHOLDER = /\$\{(CLAUDE_\w+)\}|(\\{0,2})\$(?:ARGUMENTS\[(\d+)\]|(\d)|([A-Za-z_]\w*(?:-\w+)*))/g;
const REST_OF_AMOUNT = /^[.,]?\d/;

export interface PromptFile {
  description: string;
  argumentHint: string;
  /** What the body calls its arguments, in their order. */
  argumentNames: string[];
  path: string;
  body: string;
}

/** With no front matter, there is no `field`. Throws if it never ends, since a limit in it would be lost. */
export async function splitFrontMatter(text: string): Promise<{ field?: Fields; body: string }> {
  const [header, yaml = ''] = /^---+[ \t]*\n(?:(.*?)\n)??[ \t]*---+[ \t]*(?:\n|$)/s.exec(text) ?? [];
  if (header === undefined && /^---+\s+[\w-]+:/.test(text))
    throw new Error('its front matter has no closing --- line.');
  if (header === undefined) return { body: text };
  const { fieldReader } = await import('./front-matter.ts');
  return { field: fieldReader(yaml), body: text.slice(header.length).trim() };
}

/** Throws if the file cannot be used, and tells the survey what in it has no effect. */
export async function parsePromptFile(
  survey: Survey,
  { path, text }: GuidanceFile,
): Promise<{ file: PromptFile; field?: Fields }> {
  const { field, body } = await splitFrontMatter(text);
  if (!body && !field?.('description')) throw new Error('it has no text.');
  const ignored = (field?.names ?? []).filter((name) => !UNDERSTOOD.test(name.replaceAll('-', '_')));
  const limits = ignored.filter((name) => RESTRICTING.test(name.replaceAll('-', '_')));
  const others = ignored.filter((name) => !limits.includes(name));
  if (limits.length > 0)
    survey.warnings.push(`${path}: Orca ignores its ${listed(limits)}. Use a rule or a hook file.`);
  if (others.length > 0) survey.notes.push(`${listed(others)} in ${path}`);
  if (INLINE_COMMAND.test(body)) survey.notes.push(`!\`command\` in ${path}, which the model is asked to run`);
  const summary = field?.('description') || body.split('\n', 1)[0]?.replace(/^#+\s+/, '');
  const description = [summary, field?.('when_to_use')].filter(Boolean).join(' ');
  const file = {
    description: description.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(),
    argumentHint: field?.('argument-hint') ?? '',
    argumentNames: field?.list('arguments').flatMap((item) => item.split(/\s+/)) ?? [],
    path,
    body,
  };
  return { file, field };
}

/** `variables`: by name, such as `CLAUDE_PROJECT_DIR`. What is filled in is never read for placeholders again. */
export function fillIn(file: PromptFile, input: string, variables: Record<string, string | undefined> = {}): string {
  const { body, argumentNames, path } = file;
  const words = [...input.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)].map(([bare, a, b]) => a ?? b ?? bare);
  // Older Claude Code, Codex and OpenCode count from `$1`. A body that has no other way to the first word does too.
  const reachesFirst = argumentNames.length > 0 || /(?<!\\)\$(ARGUMENTS|0(?![.,]?\d))/.test(body);
  const first = !reachesFirst && /(?<!(?<!\\)\\)\$1(?![.,]?\d)/.test(body) ? 1 : 0;
  const unused = new Set(words.keys());
  const take = (position: number): string | undefined => {
    unused.delete(position);
    return words[position];
  };

  function fill(
    written: string,
    variable: string | undefined,
    slashes: string,
    index: string | undefined,
    digit: string | undefined,
    word: string | undefined,
    at: number,
  ): string {
    if (variable) return (variable === 'CLAUDE_SKILL_DIR' ? dirname(path) : variables[variable]) ?? written;
    // In `$branch-fix`, the name is `branch`, unless `branch-fix` is one too.
    const name = [word, word?.split('-')[0]].find((each) => each === 'ARGUMENTS' || argumentNames.includes(each ?? ''));
    if (word && !name) return written;
    if (slashes.length === 1) return written.slice(1);
    if (digit && REST_OF_AMOUNT.test(body.slice(at + written.length, at + written.length + 2))) return written;
    if (name === 'ARGUMENTS') unused.clear();
    const named = name && (name === 'ARGUMENTS' ? input : (take(argumentNames.indexOf(name)) ?? ''));
    const value = named ?? take(index ? Number(index) : Number(digit) - first);
    return value === undefined ? written : slashes + value + (word?.slice(name?.length) ?? '');
  }

  const filled = body.replace(PLACEHOLDER, fill);
  const parts = [
    filled,
    unused.size > 0 && `ARGUMENTS: ${input}`,
    INLINE_COMMAND.test(body) && 'A command marked with ! above has not been run. Run it first, and use its output.',
  ];
  return parts.filter(Boolean).join('\n\n');
}
