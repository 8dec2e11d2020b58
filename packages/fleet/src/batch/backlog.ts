// Reads a backlog: Markdown in which each `##` section is a task, or else each item of a top-level list.
import { listed, OrcaError } from '@orca/base';
import { ALLOWANCES, type Allowance, type Backlog, type TaskSpec } from '@orca/protocol';
import type { MarkedToken } from 'marked';
import { topLevelBlocks } from './markdown-blocks.ts';

const MAX_TASKS = 2000;
const MAX_NAME = 100;

const FRONT_MATTER = /^---\n(?:[\w-]+:.*\n|[ \t]+\S.*\n)+---\n/;
/** As in `after: a`, `- After: a` or `**after:** a`. */
const FIELD = /^\s*(?:[-*+]\s+)?[*_]{0,2}(after|verify|agent|allow)[*_]{0,2}\s*[:：](?:[*_]{1,2}(?=\s))?(.*)$/i;

interface BacklogItem {
  name: string;
  body: string;
  /** What it asks for if it has no body. */
  heading?: string;
  done: boolean;
}

/** `text` has `\n` line ends. `fileName` is the title if the text has none. */
export function parseBacklog(text: string, fileName: string): { backlog: Backlog; warnings: string[] } {
  if (text.includes('\0')) throw new OrcaError('It is not text. Save it as Markdown, in UTF-8.');
  const tokens = topLevelBlocks(text.replace(FRONT_MATTER, ''));
  const warnings: string[] = [];
  const { before, entries } = split(tokens, warnings);
  const open = entries.filter(({ done }) => !done);
  if (entries.length === 0)
    throw new OrcaError('It holds no tasks. Give each a `## name` heading, or write them as a list.');
  if (open.length === 0) throw new OrcaError('Every task is ticked, so there is nothing to do.');
  if (open.length > MAX_TASKS)
    throw new OrcaError(`It has ${open.length} tasks, and a batch takes ${MAX_TASKS}. Split it.`);

  const byName = new Map<string, BacklogItem>();
  for (const entry of entries) {
    const { name } = entry;
    if (!name) throw new OrcaError('A `##` heading is empty. Give its task a name.');
    if (name.length > MAX_NAME) throw new OrcaError(`The name "${name.slice(0, 40)}…" is over ${MAX_NAME} characters.`);
    if (byName.has(keyOf(name))) throw new OrcaError(`Two tasks are named "${name}". Rename one.`);
    byName.set(keyOf(name), entry);
  }
  const { preamble, allow } = readPreamble(before);
  const tasks = open.map((entry) => readTask(entry, allow, byName, warnings));
  checkOrder(tasks);
  const heading = before.find((token) => token.type === 'heading');
  const title = (heading?.text.split('\n', 1)[0] || fileName).slice(0, 200).toWellFormed();
  return { backlog: { title, preamble, tasks }, warnings };
}

function readField(line: string): { field?: 'after' | 'verify' | 'agent' | 'allow'; value: string } {
  const [, label, text = ''] = FIELD.exec(line) ?? [];
  const field = label?.toLowerCase() as ReturnType<typeof readField>['field'];
  return { field, value: text.trim().replace(/^`([^`]+)`$/, '$1') };
}

/** The text before the first task, less its `allow:` lines, which count for every task. */
function readPreamble(tokens: MarkedToken[]): { preamble: string; allow: Allowance[] } {
  const allow: Allowance[] = [];
  const sources = tokens.map(({ type, raw }) => {
    if (type !== 'paragraph' && type !== 'list' && type !== 'heading') return raw;
    const kept: string[] = [];
    for (const line of raw.split('\n')) {
      const { field, value } = readField(line);
      if (field === 'allow') allow.push(...allowances('The text before the first task', value));
      else kept.push(line);
    }
    return kept.join('\n');
  });
  return { preamble: sources.join('').trim(), allow: [...new Set(allow)] };
}

function allowances(owner: string, value: string): Allowance[] {
  const words = new Set(value.toLowerCase().match(/[^\s,，、`]+/g));
  const named = ALLOWANCES.filter((allowance) => words.has(allowance));
  if (named.length > 0 && named.length === words.size) return named;
  const line = `allow: ${value.slice(0, MAX_NAME)}`.trim();
  throw new OrcaError(`${owner} has "${line}". That line takes ${ALLOWANCES.join(', ')}, or both.`);
}

function sourceOf(tokens: MarkedToken[]): string {
  const sources = tokens.map(({ raw }) => raw);
  return sources.join('').trim();
}

function split(tokens: MarkedToken[], warnings: string[]): { before: MarkedToken[]; entries: BacklogItem[] } {
  const headings = tokens.flatMap((token, at) =>
    token.type === 'heading' && token.depth === 2 ? { ...token, at } : [],
  );
  const marked = headings.filter(({ raw }) => raw.trimStart().startsWith('##'));
  const firstList = tokens.findIndex(({ type }) => type === 'list');
  // Text above a `---` is a heading too, though more often the line is meant as a rule.
  const starts = marked.length > 0 || firstList >= 0 ? marked : headings;
  for (const token of tokens) {
    const [slip] = (token.type === 'paragraph' && /^##[^#\s].{0,60}/m.exec(token.raw)) || [];
    if (slip) throw new OrcaError(`"${slip}" is not a heading. Put a space after the ##.`);
    if (starts.length > 0 && token === tokens.at(-1) && token.type === 'code' && isUnclosed(token.raw))
      throw new OrcaError('A code fence is never closed, so it hides the headings below it.');
  }
  if (starts.length > 0) {
    const entries = starts.map(({ text, at }, index) => {
      const [, tick = '', heading = ''] = /^(?:\[([ xX])\]\s+)?([^]*)$/.exec(text) ?? [];
      const body = sourceOf(tokens.slice(at + 1, starts[index + 1]?.at));
      return { name: plain(heading), heading, body, done: tick.trim() !== '' };
    });
    return { before: tokens.slice(0, starts[0]?.at), entries };
  }
  const rest = firstList < 0 ? [] : tokens.slice(firstList);
  const [stray] = rest.filter(({ type }) => !['list', 'space', 'hr'].includes(type));
  if (stray)
    warnings.push(`Text between or below the list's items goes to no task: "${stray.raw.trim().slice(0, 60)}"`);
  const items = rest.flatMap((token) => (token.type === 'list' ? token.items : []));
  const entries = items.map(({ text, checked }, at) => ({
    name: `task-${at + 1}`,
    body: text,
    done: checked === true,
  }));
  return {
    before: tokens.slice(0, firstList),
    entries: entries.filter(({ body }) => !/^(?:\[ \])?$/.test(body.trim())),
  };
}

function isUnclosed(code: string): boolean {
  const [fence] = /^(?:`{3,}|~{3,})/.exec(code.trimStart()) ?? [];
  return fence !== undefined && !code.trimEnd().endsWith(fence) && /^## /m.test(code);
}

/** Without the emphasis or code marks around it. */
function plain(name: string): string {
  const spaced = name.trim().replace(/\s+/g, ' ');
  return spaced.replace(/^(`|\*\*?|__)(.+)\1$/, '$2');
}

function keyOf(name: string): string {
  return plain(name).normalize('NFC').toLowerCase();
}

function readTask(
  { name, body, heading }: BacklogItem,
  allowedToAll: Allowance[],
  byName: Map<string, BacklogItem>,
  warnings: string[],
): TaskSpec {
  const allow = new Set(allowedToAll);
  const lines = body.split('\n');
  const end = lines.findIndex((line) => line.trim() && !FIELD.test(line));
  const rest = end < 0 ? [] : lines.slice(end);
  const task: TaskSpec = { name, prompt: rest.join('\n').trim() || (heading ?? ''), after: [] };
  if (!task.prompt) throw new OrcaError(`Task "${name}" does not say what to do.`);

  for (const line of lines.slice(0, lines.length - rest.length)) {
    const { field, value } = readField(line);
    if (!field) continue;
    if (field === 'after') for (const each of dependencies(name, value, byName)) task.after.push(each);
    else if (field === 'allow') for (const each of allowances(`Task "${name}"`, value)) allow.add(each);
    else if (!value) throw new OrcaError(`Task "${name}" has an empty \`${field}:\`.`);
    else if (task[field]) throw new OrcaError(`Task "${name}" has two \`${field}:\` lines.`);
    else task[field] = value;
  }
  const late = rest.find((line) => /^(?:after|verify|agent|allow):/.test(line));
  if (late) warnings.push(`In task "${name}", "${late.slice(0, 60)}" is only text. To make it count, put it first.`);
  return { ...task, after: [...new Set(task.after)], ...(allow.size > 0 && { allow: [...allow] }) };
}

/** Names are parted by commas, or by spaces where that is the only reading. A ticked task is no longer waited for. */
function dependencies(task: string, value: string, byName: Map<string, BacklogItem>): string[] {
  const known = (name: string): boolean => byName.has(keyOf(name));
  const parts = known(value) ? [value] : value.split(/[,，、]/).filter((part) => part.trim());
  return parts.flatMap((part) => {
    const names = known(part) ? [part] : part.trim().split(/\s+/);
    if (!names.every(known)) {
      const all = listed(
        [...byName.values()].map(({ name }) => name),
        12,
      );
      throw new OrcaError(
        `Task "${task}" is after "${part.trim().slice(0, MAX_NAME)}", which is not a task. There are: ${all}.`,
      );
    }
    return names.flatMap((name) => byName.get(keyOf(name)) ?? []).flatMap(({ name, done }) => (done ? [] : name));
  });
}

/** For tasks that a program made, and that no parser has therefore checked. */
export function checkTasks(tasks: TaskSpec[]): void {
  if (tasks.length > MAX_TASKS) throw new OrcaError(`A batch takes ${MAX_TASKS} tasks, not ${tasks.length}. Split it.`);
  const names = new Set<string>();
  for (const { name } of tasks) {
    if (names.has(name)) throw new OrcaError(`Two tasks are named "${name}". Rename one.`);
    names.add(name);
  }
  for (const { name, after } of tasks) {
    const unknown = after.find((each) => !names.has(each));
    if (unknown !== undefined) throw new OrcaError(`Task "${name}" is after "${unknown}", which is not a task.`);
  }
  checkOrder(tasks);
}

function checkOrder(tasks: TaskSpec[]): void {
  const after = new Map(tasks.map((task) => [task.name, task.after]));
  const sound = new Set<string>();
  const path: string[] = [];
  const visit = (name: string): void => {
    if (sound.has(name)) return;
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name];
      throw new OrcaError(`These tasks wait for one another in a cycle: ${cycle.join(' after ').slice(0, 1000)}.`);
    }
    path.push(name);
    for (const each of after.get(name) ?? []) visit(each);
    path.pop();
    sound.add(name);
  };
  for (const { name } of tasks) visit(name);
}
